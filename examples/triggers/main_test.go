package main

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/runtime/provider/jetstream/natstest"
)

const want = `audit: a copy of an order for 1200 EUR
payments: recorded the card ending in 4242
warehouse: order.created got 503
warehouse: order.created got 202
warehouse: order.cancelled got 410
warehouse: order.cancelled is parked (permanent)
`

func TestRun(t *testing.T) {
	server := natstest.Run(t)
	// The last run resumes the groups of the one before, and so must see nothing of it.
	for _, url := range []string{"memory://", server.URL(), server.URL()} {
		var out, log strings.Builder
		if err := run(url, &out, slog.New(slog.NewTextHandler(&log, nil))); err != nil || out.String() != want {
			t.Fatalf("run(%q) returned %v and printed:\n%s\nThe log:\n%s", url, err, &out, &log)
		}
		// Two orders and a cancellation, and not the copy on the audit channel.
		if text := log.String(); strings.Count(text, "trigger=log-orders") != 3 || strings.Contains(text, "Sencha") {
			t.Errorf("on %s the log is:\n%s", url, text)
		}
	}
}
