// Package core runs the publish and consume pipelines between generated code and a provider.
//
// Publishing validates and encodes, encrypts, wraps and sends: see draft.go.
// Consuming unwraps, decrypts, picks the message, decodes and validates, and
// handles: see reader.go. Package engine decides when an event is handled, and
// what follows. Users reach all this through package bus, and generated code
// through package generated.
package core

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/internal/engine"
	"github.com/evgen-dev/evgen/runtime/internal/model"
	"github.com/evgen-dev/evgen/runtime/metrics"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// Bus publishes and consumes through one provider. Package bus converts its own
// type to this one, so neither Bus nor shared may have an exported field, and shared no exported method.
type Bus struct {
	*shared
	// source replaces the document's identity, where it is set.
	source string
}

// shared is what the views made by [Bus.As] have in common.
type shared struct {
	settings Settings
	provider provider.Provider
	caps     provider.Capabilities
	// server is the one that Connect was given.
	server provider.Server
	// headerNames spells each attribute for this provider.
	headerNames    [event.Attributes]string
	dataTypeHeader string

	metrics      metrics.Registry
	topology     topology
	routes       sync.Map // routeKey to *route
	requests     *requests
	registry     registry
	interceptors *chains
	taps         atomic.Pointer[[]*Tap]
	// fallback keeps dead letters where the provider cannot.
	fallback *MemoryDeadLetters
	soloRuns *engine.SoloRuns

	mu sync.Mutex
	// consumers holds those that run, by their position in the broker.
	consumers map[string][]*consumer
	tasks     []Task
	// failed gets the error of the first consumer that ends by itself.
	failed   chan error
	closing  chan struct{}
	closed   atomic.Bool
	close    sync.Once
	closeErr error
}

// New returns a bus that owns p.
func New(p provider.Provider, s Settings) *Bus {
	b := &shared{
		settings:     s,
		provider:     p,
		caps:         p.Capabilities(),
		interceptors: newChains(s.Interceptors),
		fallback:     newFallbackDeadLetters(s.Logger),
		requests:     newRequests(),
		soloRuns:     engine.NewSoloRuns(),
		consumers:    map[string][]*consumer{},
		failed:       make(chan error, 1),
		closing:      make(chan struct{}),
	}
	for a := range event.Attributes {
		b.headerNames[a] = b.caps.AttributePrefix + a.String()
	}
	b.dataTypeHeader = b.caps.AttributePrefix + dataTypeAttribute
	return &Bus{shared: b, source: model.AsSource(s.Application)}
}

// As returns the same bus under another identity.
func (b *Bus) As(name string) *Bus { return &Bus{shared: b.shared, source: model.AsSource(name)} }

// Metrics returns the counters as they stand.
func (b *Bus) Metrics() metrics.Snapshot { return b.metrics.Snapshot() }

// Capabilities returns what the provider guarantees.
func (b *Bus) Capabilities() provider.Capabilities { return b.caps }

// Logger returns the bus's logger.
func (b *Bus) Logger() *slog.Logger { return b.settings.Logger }

// Run consumes until ctx ends, the bus is closed or a consumer fails for good. It then closes the bus.
func (b *Bus) Run(ctx context.Context, subs ...Subscription) error {
	_, err := b.Subscribe(ctx, subs...)
	switch {
	case err == nil:
		select {
		case <-ctx.Done():
		case <-b.closing:
		case err = <-b.failed:
		}
	case ctx.Err() != nil && errors.Is(err, ctx.Err()), b.isClosing() && errors.Is(err, context.Canceled):
		err = nil // told to stop while starting
	}
	return errors.Join(err, b.Close(context.WithoutCancel(ctx)))
}

// Close stops the consumers, and then closes the provider.
func (b *Bus) Close(ctx context.Context) error {
	b.close.Do(func() {
		ctx, cancel := context.WithTimeout(ctx, b.settings.ShutdownTimeout)
		defer cancel()
		b.mu.Lock()
		close(b.closing)
		b.mu.Unlock()
		err := stopAll(ctx, b.running())
		err = errors.Join(err, b.stopTasks(ctx, b.Tasks()))
		b.closed.Store(true)
		b.closeErr = errors.Join(err, b.requests.close(ctx), b.provider.Close(ctx))
	})
	return b.closeErr
}

func (b *shared) isClosing() bool {
	select {
	case <-b.closing:
		return true
	default:
		return false
	}
}

var errClosed = fmt.Errorf("the bus is %w", provider.ErrClosed)

func (b *shared) unsupported(what string) error {
	return fmt.Errorf("%s on %s: %w", what, b.caps.System, provider.ErrUnsupported)
}
