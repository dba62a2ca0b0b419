// Package memory is a broker inside the process, for tests and for programs
// that need no other. It is not durable: everything ends with the process.
//
// It behaves as JetStream does, so that a test on it predicts production:
// groups, order with one active instance, dedup, expected sequences, every
// deliver policy, history, dead letters and transient channels.
//
// Its memory is bounded, and it never drops an unread message. A message is
// unread until one subscriber has acked it and no group is still owed it. Read
// messages stay as history, of which the oldest go first. When a stream's unread
// messages reach [Limits.Unread], a publish waits for a running consumer to make
// room, or fails with [ErrFull] if there is none.
//
// Importing the package registers the protocol "memory". Connections to
// memory://NAME share one broker; each one to memory:// has its own.
package memory

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// ErrFull is wrapped by a write that is refused because of [Limits.Unread].
var ErrFull = errors.New("the in-memory broker is full")

var errClosed = fmt.Errorf("in-memory provider: %w", provider.ErrClosed)

// Provider is one connection to a [Broker].
type Provider struct {
	broker *Broker
	// The broker's lock guards the rest.
	closed    bool
	consumers map[*consumer]struct{}
}

var _ interface {
	provider.Provider
	provider.Provisioner
	provider.DeadLetterStore
	provider.Historian
	provider.Inboxer
	provider.Inspector
	provider.Pinger
} = (*Provider)(nil)

var named sync.Map

func init() {
	provider.Register(func(_ context.Context, c provider.Config) (provider.Provider, error) {
		if c.URL.Host == "" {
			return New(), nil
		}
		b, _ := named.LoadOrStore(c.URL.Host, NewBroker(Limits{}))
		return b.(*Broker).Connect(), nil
	}, "memory")
}

// New returns a connection to a new, empty broker with the default limits.
func New() *Provider { return NewBroker(Limits{}).Connect() }

// Broker returns the broker, to which further buses can connect.
func (p *Provider) Broker() *Broker { return p.broker }

// Capabilities implements [provider.Provider].
func (*Provider) Capabilities() provider.Capabilities {
	return provider.Capabilities{
		System: "memory", Headers: true, AttributePrefix: "ce-", Wildcards: "*> ",
		Groups: true, Order: true, Dedup: true, Expect: true, InboxPerRequest: true, Tombstones: true,
		Starts: []provider.StartPolicy{
			provider.StartAll, provider.StartLast, provider.StartNew,
			provider.StartLastPerSubject, provider.StartSequence, provider.StartTime,
		},
	}
}

// lock takes the broker's lock, unless it returns an error.
func (p *Provider) lock(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	p.broker.mu.Lock()
	if p.closed {
		p.broker.mu.Unlock()
		return errClosed
	}
	return nil
}

// Ping fails only once the connection is closed.
func (p *Provider) Ping(ctx context.Context) error {
	if err := p.lock(ctx); err != nil {
		return err
	}
	p.broker.mu.Unlock()
	return nil
}

// Close ends this connection and gives back what its consumers held. The broker
// and its other connections go on.
func (p *Provider) Close(ctx context.Context) error {
	b := p.broker
	b.mu.Lock()
	open := p.consumers
	p.closed = true
	p.consumers = nil
	b.notify()
	b.mu.Unlock()

	var err error
	for c := range open {
		err = errors.Join(err, c.Close(ctx))
	}
	return err
}
