package websocket

import (
	"context"
	"fmt"
	"slices"
	"sync"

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
	*providerkit.Feed
	hub *hub
}

// newSubscriber ignores the group: each process reads its own connections.
func (h *hub) newSubscriber(ctx context.Context, s provider.Subscription, deliver func(provider.Delivery)) (*subscriber, error) {
	if err := h.usable(ctx); err != nil {
		return nil, err
	}
	if err := providerkit.CheckStart(s.Start); err != nil {
		return nil, fmt.Errorf("websocket: %w", err)
	}
	return &subscriber{providerkit.NewFeed(h.closing, s, deliver), h}, nil
}

// add needs the lock.
func (h *hub) add(s *subscriber) { h.subscribers = append(slices.Clip(h.subscribers), s) }

// offer waits until the subscriber has room, and reports whether it took the
// message. The connection is not read meanwhile, which slows its sender.
func (s *subscriber) offer(p Peer, body []byte) bool {
	address, ok := addressAt(s.Address, p.Path)
	return ok && s.Offer(provider.Incoming{Message: provider.Message{Address: address, Peer: p.ID, Body: body}})
}

func (s *subscriber) Close(context.Context) error {
	s.close()
	return nil
}

func (s *subscriber) close() {
	s.End()
	h := s.hub
	h.mu.Lock()
	defer h.mu.Unlock()
	h.subscribers = slices.DeleteFunc(slices.Clone(h.subscribers), func(o *subscriber) bool { return o == s })
}
