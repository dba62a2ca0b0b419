// Package jetstream is the provider for NATS: JetStream for durable channels and
// core NATS for transient ones. Importing it registers the protocols "nats" and
// "tls". It needs nats-server 2.10 or later.
package jetstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/semaphore"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream/subject"
)

// Provider is a connection to NATS.
type Provider struct {
	settings
	nc         *nats.Conn
	violations *violations
	replies    *replies
	inboxes    inboxes
	streams    knownStreams

	life    context.Context
	end     context.CancelFunc
	current atomic.Pointer[context.Context] // see link
	// lastStatus is the connection's last announced [nats.Status].
	lastStatus atomic.Int64
	// captured names, by address, the stream that answers requests on a transient channel.
	captured sync.Map
	// streamReaders counts the subscriptions that share connectionBytes.
	streamReaders atomic.Int64
	scanPulls     *semaphore.Weighted

	mu         sync.Mutex
	workers    sync.WaitGroup
	routes     map[string]*route     // by address
	companions map[string]*companion // by the name of the stream that they serve
}

var _ interface {
	provider.Provider
	provider.Provisioner
	provider.BatchPublisher
	provider.DeadLetterStore
	provider.Historian
	provider.Inboxer
	provider.Inspector
	provider.PeerNamer
	provider.Pinger
} = (*Provider)(nil)

type settings struct {
	log      *slog.Logger
	api      string
	noCreate bool
	// dialer is nil where the connection is the caller's.
	dialer *dialer
}

// Option configures [New].
type Option func(*settings)

// WithLogger sets where trouble is reported. The default is [slog.Default].
func WithLogger(l *slog.Logger) Option { return func(s *settings) { s.log = l } }

// WithDomain reaches the JetStream of another domain, as from a leaf node.
func WithDomain(name string) Option { return func(s *settings) { s.api = "$JS." + name + ".API." } }

// WithoutCreate forbids creating or changing streams and durable consumers.
func WithoutCreate() Option { return func(s *settings) { s.noCreate = true } }

// New returns a provider on the caller's connection, which [Provider.Close] leaves
// open. Make it with nats.MaxReconnects(-1), or a long outage ends the provider.
// New wraps the connection's error handler, to learn what the server forbids.
func New(nc *nats.Conn, options ...Option) (*Provider, error) {
	p := &Provider{
		settings: settings{log: slog.Default(), api: natsjs.DefaultAPIPrefix},
		nc:       nc, routes: map[string]*route{}, companions: map[string]*companion{},
		scanPulls: semaphore.NewWeighted(parallelScanPulls),
	}
	for _, apply := range options {
		apply(&p.settings)
	}
	p.violations = watchViolations(nc)
	p.inboxes.unconfirmed.Store(p.violations.checkpoint())
	var err error
	p.replies, err = listen(nc)
	if err != nil {
		return nil, fmt.Errorf("nats: %w", err)
	}
	if err = p.inboxes.listen(nc); err != nil {
		return nil, errors.Join(fmt.Errorf("nats: %w", err), p.replies.sub.Unsubscribe())
	}
	p.life, p.end = context.WithCancel(context.Background())
	p.watchLink()
	return p, nil
}

// Capabilities implements [provider.Provider].
func (*Provider) Capabilities() provider.Capabilities {
	return provider.Capabilities{
		System: "nats", Headers: true, AttributePrefix: "ce-", Reserved: subject.Reserved, Wildcards: "*> ",
		Groups: true, Order: true, Dedup: true, Expect: true, InboxPerRequest: true, EscapeAttributes: true,
		Starts: []provider.StartPolicy{
			provider.StartAll, provider.StartLast, provider.StartNew,
			provider.StartLastPerSubject, provider.StartSequence, provider.StartTime,
		},
	}
}

// Ping implements [provider.Pinger]. It fails at once while the connection is down.
func (p *Provider) Ping(ctx context.Context) error {
	if err := p.usable(ctx); err != nil {
		return err
	}
	if err := p.flush(ctx); err != nil {
		return fmt.Errorf("nats: %w", err)
	}
	return nil
}

// Close implements [provider.Provider].
func (p *Provider) Close(ctx context.Context) error {
	p.mu.Lock()
	p.end()
	p.mu.Unlock()
	idle := make(chan struct{})
	closed := make(chan struct{})
	go func() {
		p.workers.Wait()
		close(idle)
	}()
	// Calls on the connection wait while it dials, or writes to a silent server.
	go func() {
		defer close(closed)
		_ = await(ctx, idle)
		// These fail only where there is nothing to end.
		_ = p.replies.sub.Unsubscribe()
		_ = p.inboxes.sub.Unsubscribe()
		if p.dialer != nil {
			p.nc.Close()
		}
	}()
	return cmp.Or(await(ctx, idle), await(ctx, closed))
}

// spawn runs work in a goroutine that Close waits for.
func (p *Provider) spawn(work func()) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.life.Err() != nil {
		return errClosed
	}
	p.workers.Go(work)
	return nil
}
