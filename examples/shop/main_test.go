package main

import (
	"strings"
	"testing"
)

const want = `tea: shipped
teapot: cancelled
ada has 2550 cents left, and 0 deadlines are open
`

func TestRun(t *testing.T) {
	var out strings.Builder
	if err := run(&out); err != nil || out.String() != want {
		t.Fatalf("run returned %v and printed:\n%s", err, &out)
	}
}
