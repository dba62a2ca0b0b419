// Package bustest tests handlers with no broker and no waiting.
//
// A [Kit] is a real bus on the in-memory provider, so events are validated,
// ordered, retried and dead-lettered as in production. Only the pauses between
// attempts are skipped. Anything that goes wrong in the kit itself fails the test.
package bustest

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/provider/memory"
)

// patience is how long a kit waits for handlers before it fails the test.
const patience = 30 * time.Second

// Kit is a bus for one test.
type Kit struct {
	// Bus is for the publishers of the code under test.
	Bus *bus.Bus

	t        testing.TB
	provider *memory.Provider

	mu        sync.Mutex
	channels  []*bus.Channel
	published []*bus.RawEvent
	// payloads holds each dead letter's decoded payload, by the letter's id.
	payloads map[string]any
	waits    []time.Duration
	// failures are the errors of the next publishes.
	failures []error
}

// New returns a kit for a document, which is closed when the test ends. The bus
// logs to the test. opts come after the kit's own.
func New(t testing.TB, d *bus.Document, opts ...bus.Option) *Kit {
	t.Helper()
	k := &Kit{t: t, provider: memory.New(), payloads: map[string]any{}}
	k.Bus = bus.New(failingProvider{k.provider, k}, append([]bus.Option{
		bus.WithLogger(slog.New(slog.NewTextHandler(t.Output(), nil))),
		bus.WithClock(clock{k}),
		bus.WithDeadLetterHandler(bus.DeadLetterFunc(k.keepLetter)),
		bus.WithoutKeys(),
	}, opts...)...)
	k.Bus.Tap(k.record)
	t.Cleanup(func() {
		if err := k.Bus.Close(context.Background()); err != nil {
			t.Errorf("bustest: %v", err)
		}
	})
	k.Use(d)
	return k
}

// Use adds a further document.
func (k *Kit) Use(d *bus.Document) {
	k.t.Helper()
	k.must(k.Bus.Prepare(k.t.Context(), d))
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, c := range d.Channels() {
		if !slices.Contains(k.channels, c) {
			k.channels = append(k.channels, c)
		}
	}
}

// Start runs subscriptions, and waits until they have handled what was published before.
func (k *Kit) Start(subs ...bus.Subscription) *bus.Running {
	k.t.Helper()
	running, err := k.Bus.Subscribe(k.t.Context(), subs...)
	k.must(err)
	k.Wait()
	return running
}

// Wait returns once every running subscription has handled or dead-lettered
// each of its events, those that handlers published on the way included.
// If an outbox's relay runs, it also waits for what is committed and due.
func (k *Kit) Wait() {
	k.t.Helper()
	ctx, cancel := context.WithTimeout(k.t.Context(), patience)
	defer cancel()
	if k.waitIdle(ctx) != nil {
		k.t.Fatalf("bustest: the bus is still busy after %v: a handler is blocked, has not settled an event that it took over, or publishes in a loop", patience)
	}
}

// Backoffs returns the pauses before retries that the kit has skipped, in order.
func (k *Kit) Backoffs() []time.Duration {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Clone(k.waits)
}

func (k *Kit) must(err error) {
	k.t.Helper()
	if err != nil {
		k.t.Fatalf("bustest: %v", err)
	}
}

// clock ends each pause at once.
type clock struct{ kit *Kit }

func (c clock) AfterFunc(d time.Duration, f func()) (stop func() bool) {
	c.kit.mu.Lock()
	defer c.kit.mu.Unlock()
	c.kit.waits = append(c.kit.waits, d)
	return time.AfterFunc(0, f).Stop
}
