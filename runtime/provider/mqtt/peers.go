package mqtt

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// peerBinding marks the channel on which the instances of a service's group share work.
type peerBinding struct{ service service }

func (peerBinding) Protocol() string { return "mqtt" }

// PeerChannel implements [provider.PeerNamer].
func (c *client) PeerChannel(s provider.Subscription) *provider.Channel {
	name := c.serviceOf(s.Group)
	address := c.branch(membersBranch, name) + "peers/" + groupID(c.base+s.Address.String(), s.Group) + "/{peer}"
	return &provider.Channel{Name: address, Address: address, Transient: true, Bindings: provider.Bindings{peerBinding{name}}}
}

// peerConn returns the service's connection for a channel of [client.PeerChannel], and nil for any other.
// It fails for a user with no right to the channel, before a broker can cut a connection for that.
func (c *client) peerConn(ctx context.Context, ch *provider.Channel) (*serviceConn, error) {
	if ch == nil || !ch.Transient {
		return nil, nil
	}
	name := provider.BindingOf[peerBinding](ch.Bindings).service
	if name == noService {
		return nil, nil
	}
	s, err := c.service(ctx, name)
	if errors.Is(err, errNoAccess) && !errors.Is(err, provider.ErrUnsupported) {
		return nil, fmt.Errorf("%w: %w", provider.ErrUnsupported, err)
	}
	return s, err
}

// peerHub is the one connection on which all of a client's groups hear from their other instances.
// It is open while there is a listener. Its messages may be lost, so they come at QoS 0.
type peerHub struct {
	client *client
	// changing is a lock that is held while conn or its subscriptions change.
	changing chan struct{}
	conn     *connection

	mu sync.Mutex
	// listeners are by topic. A slice is replaced, and never changed.
	listeners map[string][]*peerListener
}

// peerListener is a subscription to one topic of the hub.
type peerListener struct {
	*providerkit.Feed
	hub   *peerHub
	topic string
	// subscriptions subscribes again on each new connection.
	subscriptions *providerkit.Keeper[*connection]
}

func newPeerHub(c *client) *peerHub {
	return &peerHub{client: c, changing: make(chan struct{}, 1), listeners: map[string][]*peerListener{}}
}

func (h *peerHub) listen(ctx context.Context, s provider.Subscription, deliver func(provider.Delivery)) (provider.Consumer, error) {
	l := &peerListener{Feed: providerkit.NewFeed(context.Background(), s, deliver), hub: h, topic: s.Address.String()}
	h.mu.Lock()
	h.listeners[l.topic] = append(slices.Clone(h.listeners[l.topic]), l)
	h.mu.Unlock()
	var err error
	l.subscriptions, err = providerkit.KeepMonitored(ctx, h.client.config.Logger.With("filter", l.topic), s.Monitor, l.subscribe)
	if err != nil {
		l.leave(ctx)
		return nil, err
	}
	return l, nil
}

func (h *peerHub) receive(p *packet) {
	h.mu.Lock()
	listeners := h.listeners[p.Address]
	h.mu.Unlock()
	for _, l := range listeners {
		l.Offer(provider.Incoming{Message: p.Message, Volatile: true})
	}
}

func (l *peerListener) subscribe(ctx context.Context) (*connection, error) {
	h := l.hub
	ctx, cancel := context.WithTimeout(ctx, providerkit.SetupTimeout)
	defer cancel()
	select {
	case h.changing <- struct{}{}:
		defer func() { <-h.changing }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if h.conn == nil || h.conn.Context().Err() != nil {
		conn, err := h.client.connect(ctx, h.client.connectOptions(h.receive))
		if err != nil {
			return nil, err
		}
		h.conn = conn
	}
	return h.conn, h.conn.subscribe(ctx, filter{topic: l.topic})
}

func (l *peerListener) Close(ctx context.Context) error {
	l.subscriptions.Stop()
	l.leave(ctx)
	return nil
}

// leave takes the listener off the hub. Past ctx's deadline that goes on in the background.
func (l *peerListener) leave(ctx context.Context) {
	l.End()
	_ = providerkit.Await(ctx, func() error { // nothing is held, so nothing can be lost
		h := l.hub
		h.changing <- struct{}{}
		defer func() { <-h.changing }()
		topicUnused, hubUnused := h.remove(l)
		switch {
		case h.conn == nil:
		case hubUnused:
			h.conn.close(ctx)
		case topicUnused:
			return h.conn.unsubscribe(ctx, l.topic)
		}
		return nil
	})
}

func (h *peerHub) remove(l *peerListener) (topicUnused, hubUnused bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	others := slices.DeleteFunc(slices.Clone(h.listeners[l.topic]), func(other *peerListener) bool { return other == l })
	h.listeners[l.topic] = others
	if len(others) == 0 {
		delete(h.listeners, l.topic)
	}
	return len(others) == 0, len(h.listeners) == 0
}
