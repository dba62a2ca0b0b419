package redis

import (
	"context"
	"errors"
	"sync"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

const (
	// longestBlock bounds a blocking read. It is also how soon a member sees what another gave back.
	longestBlock = 500 * time.Millisecond
	// A fetch asks for firstBatch entries while their size is unknown, and never for more than largestBatch.
	firstBatch   = 8
	largestBatch = 512

	connectionPart = "connection"
)

// consumer is what the three kinds of subscription share: a group's member, an observer and a Pub/Sub listener.
type consumer struct {
	provider.Subscription
	client *goredis.Client
	outlet *providerkit.Outlet
	// fetching ends with Stop, and life with Close.
	fetching, life    context.Context
	stopFetching, end context.CancelFunc
	running           sync.WaitGroup
	// leave, if set, is Close's last word to the server.
	leave func(context.Context)
}

func newConsumer(client *goredis.Client, s provider.Subscription, deliver func(provider.Delivery)) *consumer {
	s.AckWait, s.MaxPending = providerkit.Limits(s)
	c := &consumer{Subscription: s, client: client, outlet: providerkit.NewOutlet(deliver)}
	c.life, c.end = context.WithCancel(context.Background())
	c.fetching, c.stopFetching = context.WithCancel(c.life)
	return c
}

// Stop implements [provider.Consumer].
func (c *consumer) Stop() {
	c.stopFetching()
	c.outlet.Stop()
}

// Close implements [provider.Consumer].
func (c *consumer) Close(ctx context.Context) error {
	c.Stop()
	c.end()
	if c.leave != nil {
		c.leave(ctx)
	}
	_ = c.client.Close() // fails only where it, or a socket, is closed already
	return providerkit.Await(ctx, func() error {
		c.running.Wait()
		return nil
	})
}

// keepRunning calls step until the consumer stops, and reports its failures.
func (c *consumer) keepRunning(step func() error) {
	c.running.Go(func() {
		var backoff providerkit.Backoff
		for {
			switch err := step(); {
			case c.fetching.Err() != nil:
				return
			case errors.Is(err, provider.ErrNoCreate):
				c.Monitor.Failed(err)
				return
			case err != nil:
				c.Monitor.Failing(connectionPart, err)
				backoff.Wait(c.fetching)
			default:
				c.Monitor.Working(connectionPart)
				backoff = providerkit.Backoff{}
			}
		}
	})
}

// window bounds the number and the size of the deliveries that are not acked.
type window struct {
	limit int
	freed chan struct{}

	mu           sync.Mutex
	count, bytes int
	// largest is the size of the largest recent body. Redis cannot bound a reply in bytes, so the next batch goes by it.
	largest int
}

func newWindow(limit int) *window {
	return &window{limit: limit, freed: make(chan struct{}, 1), largest: provider.MaxPendingBytes / firstBatch}
}

// room waits until a fetch may start, and returns how many entries it may ask for.
func (w *window) room(ctx context.Context) (int, error) {
	for ctx.Err() == nil {
		w.mu.Lock()
		freeBytes := provider.MaxPendingBytes - w.bytes
		room := min(w.limit-w.count, largestBatch, freeBytes/(w.largest+1)+1)
		w.mu.Unlock()
		if room > 0 && freeBytes > 0 {
			return room, nil
		}
		select {
		case <-w.freed:
		case <-ctx.Done():
		}
	}
	return 0, context.Cause(ctx)
}

func (w *window) take(size int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.count++
	w.bytes += size
	w.largest = max(size, w.largest-w.largest/16)
}

func (w *window) free(size int) {
	w.mu.Lock()
	w.count--
	w.bytes -= size
	w.mu.Unlock()
	signal(w.freed)
}

func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}

// delivery is a message whose ack the server need not hear of.
type delivery struct {
	message provider.Incoming
	lease   context.Context
	window  *window
	size    int
}

func (w *window) hold(lease context.Context, message provider.Incoming) delivery {
	w.take(len(message.Body))
	return delivery{message: message, lease: lease, window: w, size: len(message.Body)}
}

func (d *delivery) Message() *provider.Incoming { return &d.message }

func (d *delivery) Lease() context.Context { return d.lease }

func (d *delivery) Ack() { d.window.free(d.size) }
