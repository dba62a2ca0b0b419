package amqp

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/amqp/amqpbinding"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// consumer reads one queue in one session after another.
type consumer struct {
	client   *client
	sub      provider.Subscription
	queue    queue
	log      *slog.Logger
	outlet   *providerkit.Outlet
	sessions *providerkit.Keeper[*session]
	stopped  atomic.Bool
	// privateName is the present name of a private queue, and lastSession the
	// latest that had a connection. Only the opening of a session uses them.
	privateName string
	lastSession *session
	// running counts the goroutines of its sessions.
	running sync.WaitGroup
}

func (c *client) Subscribe(ctx context.Context, s provider.Subscription, deliver func(provider.Delivery)) (provider.Consumer, error) {
	if err := providerkit.CheckStart(s.Start); err != nil {
		return nil, fmt.Errorf("amqp: subscribe to %s: %w", s.Address, err)
	}
	q, err := c.queueFor(s)
	if err != nil {
		return nil, fmt.Errorf("amqp: subscribe to %s: %w", s.Address, err)
	}
	k, err := c.consume(ctx, s, q, deliver)
	if err != nil {
		return nil, fmt.Errorf("amqp: subscribe to %s: %w", s.Address, err)
	}
	return k, nil
}

func (c *client) Inbox(ctx context.Context, deliver func(provider.Delivery)) (string, provider.Consumer, error) {
	q := replyQueue(c.application())
	channel := &provider.Channel{Address: q.name, Flat: true, Bindings: provider.Bindings{amqpbinding.Channel{IsQueue: true}}}
	k, err := c.consume(ctx, provider.Subscription{Channel: channel, Address: provider.Literal(q.name)}, q, deliver)
	if err != nil {
		return "", nil, fmt.Errorf("amqp: open a queue for replies: %w", err)
	}
	return q.name, k, nil
}

// queueFor returns the queue that a subscription reads.
func (c *client) queueFor(s provider.Subscription) (queue, error) {
	q := groupQueue(s.Channel, s.Address.String(), s.Group)
	switch {
	case s.Group == "" && exchangeOf(s.Channel) != "":
		return tapQueue(c.application()), nil
	case !isQueue(s.Channel):
		// Without this, the group would have to wait for a dead node's consumer to go. See awaitVacancy.
		q.singleActive = s.Ordered && q.lasting()
	case s.Alongside:
		return q, fmt.Errorf("channel %s is a queue, so reading it would take its messages from their consumers: %w", s.Channel.Name, provider.ErrUnsupported)
	case len(s.Address.Params()) > 0:
		return q, fmt.Errorf("the address names a queue, so parameter %s needs a value: %w", s.Address.Params()[0].Name, provider.ErrUnsupported)
	case s.Group == "" && !q.exclusive && !s.Channel.Transient:
		return q, fmt.Errorf("the address names a queue, which cannot be read without taking messages from its group: %w", provider.ErrUnsupported)
	}
	return q, nil
}

func (c *client) consume(ctx context.Context, s provider.Subscription, q queue, deliver func(provider.Delivery)) (*consumer, error) {
	if _, err := c.publishers.Get(ctx); err != nil {
		return nil, err
	}
	k := &consumer{client: c, sub: s, queue: q, privateName: q.name, log: c.config.Logger.With("queue", q.name), outlet: providerkit.NewOutlet(deliver)}
	if err := c.register(k); err != nil {
		return nil, err
	}
	sessions, err := providerkit.KeepMonitored(ctx, k.log, s.Monitor, k.openSession)
	if err != nil {
		_ = k.awaitEnd(ctx) // the first error says more
		return nil, err
	}
	c.mu.Lock() // Lag reads the field
	defer c.mu.Unlock()
	k.sessions = sessions
	return k, nil
}

func (c *client) register(k *consumer) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for other := range c.consumers {
		if other.queue.name == k.queue.name && other.sub.Group != k.sub.Group {
			return fmt.Errorf("group %q reads the queue already, and a second would take its messages: %w", other.sub.Group, provider.ErrUnsupported)
		}
	}
	c.consumers[k] = struct{}{}
	return nil
}

func (c *client) unregister(k *consumer) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.consumers, k)
}

// ordered reports whether only one instance of the group may consume.
func (k *consumer) ordered() bool { return k.sub.Ordered && !k.queue.exclusive }

// Stop never cancels an ordered consumer. A quorum queue would requeue the messages that are on
// their way at once, and so ahead of the older ones that are held until Close.
func (k *consumer) Stop() {
	k.outlet.Stop()
	alreadyStopped := k.stopped.Swap(true)
	if !alreadyStopped && !k.ordered() {
		k.sessions.Current().cancel()
	}
}

func (k *consumer) Close(ctx context.Context) error {
	k.Stop()
	err := k.sessions.Stop().shutdown(ctx)
	return cmp.Or(err, k.awaitEnd(ctx))
}

// awaitEnd waits for the consumer's last session to leave its connection.
func (k *consumer) awaitEnd(ctx context.Context) error {
	defer k.client.unregister(k)
	return providerkit.Await(ctx, func() error {
		k.running.Wait()
		return nil
	})
}
