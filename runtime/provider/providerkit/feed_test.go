package providerkit_test

import (
	"context"
	"errors"
	"log/slog"
	"testing"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

func TestAWindowBoundsCountAndBytes(t *testing.T) {
	w := providerkit.NewWindow(2)
	first, err := w.Hold(t.Context(), t.Context(), provider.Incoming{})
	if err != nil || !w.Reserve(provider.MaxPendingBytes) || w.Reserve(0) {
		t.Fatalf("a window of two did not take exactly two: %v", err)
	}
	first.Ack()
	if w.Reserve(0) {
		t.Error("a window that is full by its bytes took more")
	}
	go w.Release(provider.MaxPendingBytes)
	if room, err := w.Room(t.Context()); room != 2 || err != nil {
		t.Errorf("an empty window has room for %d: %v", room, err)
	}
}

func TestAFeedReplacesItsConnectionUntilItIsClosed(t *testing.T) {
	reports := make(chan provider.Status, 8)
	bodies := make(chan string, 8)
	s := provider.Subscription{Monitor: func(s provider.Status) { reports <- s }}
	f := providerkit.NewFeed(t.Context(), s, func(d provider.Delivery) { bodies <- string(d.Message().Body) })
	lost := errors.New("lost")
	var connections []context.Context
	connect := func(ctx context.Context, _ context.CancelCauseFunc) (func() error, error) {
		connections = append(connections, ctx)
		if len(connections) == 1 {
			return func() error { return lost }, nil
		}
		return func() error {
			f.Offer(provider.Incoming{Message: provider.Message{Body: []byte("second")}})
			<-ctx.Done()
			return ctx.Err()
		}, nil
	}
	if err := f.Keep(t.Context(), slog.New(slog.DiscardHandler), connect); err != nil {
		t.Fatal(err)
	}
	if got := <-reports; got.Kind != provider.StatusFailing || !errors.Is(got.Err, lost) {
		t.Errorf("a lost connection was reported as %+v", got)
	}
	if got := <-reports; got.Kind != provider.StatusWorking || <-bodies != "second" {
		t.Errorf("a new connection was reported as %+v", got)
	}
	if err := f.Close(t.Context()); err != nil || len(reports) > 0 {
		t.Errorf("Close gave %v and %d reports", err, len(reports))
	}
	for i, connection := range connections {
		if connection.Err() == nil {
			t.Errorf("connection %d is left open", i)
		}
	}
}
