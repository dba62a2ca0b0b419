package golden_test

import (
	"context"
	"reflect"
	"testing"
	"time"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/bustest"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// record is a handler that keeps its events.
type record[E any] []E

func (r *record[E]) handle(_ context.Context, e E) error {
	*r = append(*r, e)
	return nil
}

// only returns the one event that was handled.
func only[E any](t *testing.T, k *bustest.Kit, r *record[E]) E {
	t.Helper()
	if k.Wait(); len(*r) != 1 {
		t.Fatalf("handled %d events, want 1; dead letters: %v", len(*r), bustest.DeadLetters[any](k))
	}
	return (*r)[0]
}

// feed is a handler for a real broker, whose events have to be waited for.
type feed[E any] chan E

func (f feed[E]) handle(_ context.Context, e E) error {
	f <- e
	return nil
}

func (f feed[E]) next(ctx context.Context, t *testing.T) (e E) {
	t.Helper()
	select {
	case e = <-f:
	case <-ctx.Done():
		t.Fatal("no event arrived")
	}
	return e
}

// tap keeps the messages that a bus publishes, as they travel.
func tap(b *bus.Bus) *[]*provider.Message {
	var sent []*provider.Message
	b.Tap(func(_ context.Context, e *bus.RawEvent) { sent = append(sent, e.Wire) })
	return &sent
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

// must returns v, and panics on an error, which fails the test at the line of the call.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func deadline(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func closing(t *testing.T, b *bus.Bus) *bus.Bus {
	t.Cleanup(func() {
		if err := b.Close(context.Background()); err != nil {
			t.Error(err)
		}
	})
	return b
}
