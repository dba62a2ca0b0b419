// Package bus runs the publish and consume pipelines between generated code
// and a provider.
//
// Publishing validates and encodes, encrypts, wraps and sends. Consuming
// unwraps, decrypts, picks the message, decodes and validates, handles, and then
// acks, retries or dead-letters. The order is fixed; options supply the steps.
//
// Once a publish has returned success, each group either handles the event or
// holds it as a dead letter. Delivery is at least once, so handlers should be
// safe to repeat.
package bus

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/evgen-dev/evgen/runtime/codec/confluent"
	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/metrics"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// SupportsVersion1 is named by generated code, so that it fails to compile
// against a runtime that is too old.
const SupportsVersion1 = true

// Bus publishes and consumes through one provider. It is safe for concurrent use.
type Bus struct {
	*core
	// source replaces the document's identity, where it is set.
	source string
}

// core is what the views made by [Bus.As] share.
type core struct {
	settings
	provider provider.Provider
	caps     provider.Capabilities
	// headerNames spells each attribute for this provider.
	headerNames [event.Attributes]string
	metrics     metrics.Registry
	topology    topology
	routes      sync.Map // routeKey to *route
	requests    requests
	taps        atomic.Pointer[[]*Tap]
	registry    func() (*confluent.Registry, error)
	// fallback keeps dead letters where the provider cannot.
	fallback *MemoryDeadLetters
	// trial lets one suspect event run at a time.
	trial sync.Mutex

	mu sync.Mutex
	// consumers holds those that run, by identity.
	consumers map[string][]*consumer
	closing   chan struct{}
	closed    atomic.Bool
	close     sync.Once
	closeErr  error
}

// New returns a bus that owns p, and closes it when the bus closes. Streams and
// topics are created when a channel is first used.
func New(p provider.Provider, opts ...Option) *Bus {
	return newBus(p, newSettings(opts))
}

func newBus(p provider.Provider, s settings) *Bus {
	c := &core{
		settings: s, provider: p, caps: p.Capabilities(), fallback: newFallbackDeadLetters(s.logger),
		consumers: map[string][]*consumer{}, closing: make(chan struct{}),
	}
	c.registry = sync.OnceValues(c.newRegistry)
	for a := range event.Attributes {
		c.headerNames[a] = c.caps.AttributePrefix + a.String()
	}
	return &Bus{core: c, source: asSource(s.application)}
}

// As returns the same bus under another identity: the source of what it publishes.
func (b *Bus) As(name string) *Bus { return &Bus{core: b.core, source: asSource(name)} }

// Metrics returns the counters as they stand.
func (b *Bus) Metrics() metrics.Snapshot { return b.metrics.Snapshot() }

// Capabilities returns what the provider guarantees.
func (b *Bus) Capabilities() provider.Capabilities { return b.caps }

// Run consumes the subscriptions until ctx ends or the bus is closed, and then
// closes the bus as [Bus.Close] does. It returns nil after a clean shutdown.
func (b *Bus) Run(ctx context.Context, subs ...Subscription) error {
	_, err := b.Subscribe(ctx, subs...)
	switch {
	case err == nil:
		select {
		case <-ctx.Done():
		case <-b.closing:
		}
	case ctx.Err() != nil && errors.Is(err, ctx.Err()), b.isClosing() && errors.Is(err, context.Canceled):
		err = nil // told to stop while starting
	}
	return errors.Join(err, b.Close(context.WithoutCancel(ctx)))
}

// Close stops fetching, lets handlers finish, acks, and closes the provider.
// Handlers can still publish meanwhile. It takes no longer than ctx and
// [WithShutdownTimeout] allow; what is unfinished then goes back to its group.
func (b *Bus) Close(ctx context.Context) error {
	b.close.Do(func() {
		ctx, cancel := context.WithTimeout(ctx, b.shutdownTimeout)
		defer cancel()
		b.mu.Lock()
		close(b.closing)
		b.mu.Unlock()
		err := b.stop(ctx, b.running())
		b.closed.Store(true)
		b.closeErr = errors.Join(err, b.requests.close(ctx), b.provider.Close(ctx))
	})
	return b.closeErr
}

func (c *core) isClosing() bool {
	select {
	case <-c.closing:
		return true
	default:
		return false
	}
}

var errClosed = fmt.Errorf("the bus is %w", provider.ErrClosed)

func (c *core) unsupported(what string) error {
	return fmt.Errorf("%s on %s: %w", what, c.caps.System, provider.ErrUnsupported)
}
