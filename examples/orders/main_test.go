package main

import (
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/runtime/provider/jetstream/natstest"
)

const want = `order.created: c-17 ordered for 24.50 EUR in eu
payment.completed: teashop was paid with the card ending in 4242
order.cancelled: accounting cancelled it: out of stock
refused: /lines/0/quantity must be at least 1
`

func TestRun(t *testing.T) {
	server := natstest.Run(t)
	// The last run finds the streams and groups of the one before.
	for _, url := range []string{"", server.URL(), server.URL()} {
		var out strings.Builder
		if err := run(url, &out); err != nil || out.String() != want {
			t.Fatalf("run(%q) returned %v and printed:\n%s", url, err, &out)
		}
	}
}
