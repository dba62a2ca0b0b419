package outbox_test

import (
	"context"
	"database/sql"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/outbox"
	_ "github.com/evgen-dev/evgen/runtime/provider/jetstream"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream/natstest"
)

// The events are written while the broker is down, and one is more than it takes.
func TestOutageAndRefusalOnJetStream(t *testing.T) {
	t.Parallel()
	server := natstest.Run(t)
	r := newRig(t, outbox.SQLite, onSQLite)
	log := slog.New(slog.NewTextHandler(t.Output(), nil))
	r.bus = must(bus.Connect(t.Context(), changed.Channel.Document(), bus.URL(server.URL()), bus.WithLogger(log), bus.WithPublishTimeout(3*time.Second)))
	defer func() { r.ok(r.bus.Close(t.Context())) }()
	got := make(chan string, 8)
	r.start(r.bus, r.box.Relay(), changed.Subscribe("g", func(_ context.Context, e changeEvent) error {
		got <- e.Payload.String()
		return nil
	}))
	expect := func(want string) {
		r.await(want, func() bool { return len(got) > 0 })
		if next := <-got; next != want {
			t.Fatalf("got %s, want %s", next, want)
		}
	}

	r.await("the relay to start", func() bool { return r.rows("outbox_leases") > 0 })
	server.Stop()
	r.ok(r.box.Transact(t.Context(), func(ctx context.Context, _ *sql.Tx) error {
		_, err := changed.Publish(ctx, r.bus, change{Key: "large", Version: 1, Padding: strings.Repeat("x", 9<<20)})
		return err
	}))
	r.write("large", 2)
	r.write("other", 1)
	r.await("the relay to fail", func() bool { return r.rows("outbox_leases") == 0 })
	r.ok(server.Restart())
	expect("other1")
	r.await("the refusal", func() bool { return r.rows("outbox_refused") > 0 })
	refused := must(r.box.Refused(t.Context()))
	if len(refused) != 1 || !strings.Contains(refused[0].Reason, "too large") {
		t.Fatalf("got %+v", refused)
	}
	r.ok(r.box.Discard(t.Context(), refused[0]))
	expect("large2")
}
