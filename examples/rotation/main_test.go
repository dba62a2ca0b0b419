package main

import (
	"strings"
	"testing"
)

func TestNoPaymentIsLost(t *testing.T) {
	var out strings.Builder
	if err := run(&out); err != nil {
		t.Fatal(err)
	}
	if want := "key-5 encrypts, and key-4 is retired\nall 6000 payments arrived, with 0 dead letters\n"; !strings.HasSuffix(out.String(), want) {
		t.Errorf("it printed\n%s", &out)
	}
}
