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
	// unconfirmed is nil once the server is known to have read the subscription.
	unconfirmed atomic.Pointer[checkpoint]
	last        atomic.Uint64
	open        sync.Map // of *consumer, by address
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
	if err := p.confirmInboxes(ctx); err != nil {
		return "", nil, fmt.Errorf("nats: open an inbox: %w", err)
	}
	address := in.prefix + strconv.FormatUint(in.last.Add(1), 36)
	c := p.newConsumer(0, nil, deliver)
	close(c.done)
	in.open.Store(address, c)
	context.AfterFunc(c.fetching, func() { in.open.Delete(address) })
	return address, c, nil
}

// confirmInboxes makes sure that the server has accepted the subscription.
func (p *Provider) confirmInboxes(ctx context.Context) error {
	if err := p.usable(ctx); err != nil {
		return err
	}
	in := &p.inboxes
	if before := in.unconfirmed.Load(); before != nil {
		if err := p.retry(ctx, p.nc.FlushWithContext); err != nil {
			return err
		}
		before.refusals() // waits until a refusal has been noted
		in.unconfirmed.Store(nil)
	}
	return p.violations.inboxError()
}
