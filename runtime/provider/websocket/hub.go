package websocket

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// hub is what both ends have in common: the subscribers, and the life of the goroutines.
type hub struct {
	options Options
	// closing ends when Close begins, and killed when it can wait no longer.
	closing, killed context.Context
	beginClose      context.CancelFunc
	kill            context.CancelFunc
	running         sync.WaitGroup

	mu sync.Mutex
	// subscribers is replaced, never changed, so a copy of it needs no lock.
	subscribers []*subscriber
}

func (h *hub) init(o Options) {
	h.options = o.withDefaults()
	h.closing, h.beginClose = context.WithCancel(context.Background())
	h.killed, h.kill = context.WithCancel(context.Background())
}

// Capabilities implements [provider.Provider].
func (*hub) Capabilities() provider.Capabilities {
	return provider.Capabilities{System: "websocket", Directed: true, Wildcards: "?#", Starts: []provider.StartPolicy{provider.StartNew}}
}

// Close sends what is queued, says goodbye to each peer, and cuts off those that
// are left when ctx ends. A server refuses handshakes from then on.
func (h *hub) Close(ctx context.Context) error {
	h.mu.Lock()
	h.beginClose()
	subscribers := h.subscribers
	h.mu.Unlock()
	for _, s := range subscribers {
		s.close()
	}
	defer h.kill()
	defer context.AfterFunc(ctx, h.kill)()
	h.running.Wait()
	return nil
}

func (h *hub) usable(ctx context.Context) error {
	if h.closing.Err() != nil {
		return errClosed
	}
	return ctx.Err()
}

// frame checks m and returns what is sent of it.
func (h *hub) frame(ctx context.Context, m *provider.Outgoing) (frame, error) {
	if err := h.usable(ctx); err != nil {
		return frame{}, err
	}
	if m.Expect.Scope != provider.ExpectNothing {
		return frame{}, fmt.Errorf("websocket: expected sequence: %w", provider.ErrUnsupported)
	}
	if limit := h.options.MaxMessageSize; len(m.Body) > limit {
		return frame{}, fmt.Errorf("websocket: %w: %d bytes, and the limit is %d", provider.ErrTooLarge, len(m.Body), limit)
	}
	return frame{kind: kindOf(&m.Message), body: m.Body}, nil
}

// subscriber gets the messages of every connection that carries its address.
type subscriber struct {
	hub     *hub
	address provider.Template
	monitor provider.Monitor
	// pending and pendingBytes count the deliveries that are not acked.
	pending, pendingBytes atomic.Int64
	maxPending            int64
	// acked has an element when there may be room again.
	acked chan struct{}

	active, lease  context.Context
	stop, endLease context.CancelFunc
	// delivering is held around deliver, so that Stop can wait for it.
	delivering sync.Mutex
	deliver    func(provider.Delivery)
}

// newSubscriber ignores the group: each process reads its own connections.
func (h *hub) newSubscriber(ctx context.Context, s provider.Subscription, deliver func(provider.Delivery)) (*subscriber, error) {
	if err := h.usable(ctx); err != nil {
		return nil, err
	}
	if err := providerkit.CheckStart(s.Start); err != nil {
		return nil, fmt.Errorf("websocket: %w", err)
	}
	sub := &subscriber{hub: h, address: s.Address, monitor: s.Monitor, deliver: deliver, maxPending: int64(cmp.Or(s.MaxPending, math.MaxInt32)), acked: make(chan struct{}, 1)}
	sub.lease, sub.endLease = context.WithCancel(context.Background())
	sub.active, sub.stop = context.WithCancel(h.closing)
	return sub, nil
}

// add needs the lock.
func (h *hub) add(s *subscriber) { h.subscribers = append(slices.Clip(h.subscribers), s) }

// offer waits until the subscriber has room, and reports whether it took the
// message. The connection is not read meanwhile, which slows its sender.
func (s *subscriber) offer(p Peer, body []byte) bool {
	address, ok := addressAt(s.address, p.Path)
	if !ok {
		return false
	}
	s.delivering.Lock()
	defer s.delivering.Unlock()
	for s.pending.Load() >= s.maxPending || s.pendingBytes.Load() >= provider.MaxPendingBytes {
		select {
		case <-s.acked:
		case <-s.active.Done():
			return false
		}
	}
	if s.active.Err() != nil {
		return false
	}
	s.pending.Add(1)
	s.pendingBytes.Add(int64(len(body)))
	s.deliver(&delivery{s, len(body), provider.Incoming{Message: provider.Message{Address: address, Peer: p.ID, Body: body}, Deliveries: 1}})
	return true
}

func (s *subscriber) Stop() {
	s.stop()
	s.delivering.Lock()
	defer s.delivering.Unlock()
}

func (s *subscriber) Close(context.Context) error {
	s.close()
	return nil
}

func (s *subscriber) close() {
	s.Stop()
	s.endLease()
	h := s.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	h.subscribers = slices.DeleteFunc(slices.Clone(h.subscribers), func(o *subscriber) bool { return o == s })
}

type delivery struct {
	subscriber *subscriber
	size       int
	message    provider.Incoming
}

func (d *delivery) Message() *provider.Incoming { return &d.message }

// Lease outlasts the connection, since no other instance can be given the message.
func (d *delivery) Lease() context.Context { return d.subscriber.lease }

func (d *delivery) Ack() {
	s := d.subscriber
	s.pending.Add(-1)
	s.pendingBytes.Add(-int64(d.size))
	select {
	case s.acked <- struct{}{}:
	default:
	}
}
