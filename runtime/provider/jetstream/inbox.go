package jetstream

import (
	"context"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/nats-io/nats.go"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// inboxes share one subscription, so that opening one costs no round trip.
type inboxes struct {
	sub    *nats.Subscription
	prefix string
	// live is set once the server is known to have the subscription.
	live atomic.Bool
	last atomic.Uint64
	open sync.Map // of *consumer, by address
}

func (in *inboxes) listen(nc *nats.Conn) (err error) {
	in.prefix = nc.NewInbox() + "."
	in.sub, err = nc.Subscribe(in.prefix+"*", func(msg *nats.Msg) {
		// A responder may be about to start, so the requester waits for its deadline.
		if c, ok := in.open.Load(msg.Subject); ok && status(msg) != statusNoResponders {
			c.(*consumer).handOverCore(msg)
		}
	})
	return err
}

// Inbox implements [provider.Inboxer].
func (p *Provider) Inbox(ctx context.Context, deliver func(provider.Delivery)) (string, provider.Consumer, error) {
	in := &p.inboxes
	err := p.usable(ctx)
	if err == nil && !in.live.Load() {
		err = p.retry(ctx, p.nc.FlushWithContext)
	}
	if err != nil {
		return "", nil, fmt.Errorf("nats: open an inbox: %w", err)
	}
	in.live.Store(true)
	address, c := in.prefix+strconv.FormatUint(in.last.Add(1), 36), p.newConsumer(0, deliver)
	close(c.done)
	in.open.Store(address, c)
	context.AfterFunc(c.fetching, func() { in.open.Delete(address) })
	return address, c, nil
}
