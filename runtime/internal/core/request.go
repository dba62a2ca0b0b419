package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/google/uuid"

	"github.com/evgen-dev/evgen/runtime/internal/model"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// Into names a message that may answer a [Bus.Request], and where to put it.
func Into[P, H, A any, E EventOf[P, H, A]](c *model.ChannelOf[A], m *model.MessageOf[P, H], dst **E) Handler {
	return On(c, m, func(_ context.Context, e E) error {
		*dst = &e
		return nil
	})
}

// Request publishes a request and waits for its reply, which it validates and gives to the one of replies that takes it.
func (b *Bus) Request(ctx context.Context, channel model.AnyChannel, m model.Message, reply *model.Reply, replies []Handler, e Outgoing, opts []PublishOption) error {
	c := model.CoderOfChannel(channel)
	d := b.newDraft(withoutSink(ctx), c.Channel, m, opts)
	defer d.release()
	if d.isDeferred() {
		return fmt.Errorf("request %s: %w", m.Name(), errRequest)
	}
	if d.named {
		// A request that is repeated wants its reply again, so no broker may drop it.
		d.Dedup = false
		d.Out.DedupID = uuid.NewString()
	}
	// The correlation id is shared by all that follows from one event, so a request needs a token of its own.
	d.token = d.Envelope.ID
	if m.Info().NumericCorrelation {
		d.token = strconv.Itoa(1 + int(rand.Int32N(1<<31-1)))
	}
	if err := d.encodeEvent(c, e); err != nil {
		_, err = d.publish(ctx, err)
		return err
	}
	bounded := d.bound(ctx)
	defer bounded.release()
	if err := d.call(bounded, reply, replies); err != nil {
		return fmt.Errorf("request %s: %w", m.Name(), err)
	}
	return nil
}

func (d *draft) call(ctx context.Context, reply *model.Reply, replies []Handler) error {
	b := d.bus
	p := Plan{Channel: reply.Channel, handlers: replies}
	for _, m := range p.taken() {
		if err := b.settings.needKeys(m); err != nil {
			return err
		}
	}
	l, err := d.listen(ctx, reply)
	if err != nil {
		return err
	}
	defer b.requests.release(ctx, l)
	if l.inbox {
		d.Out.ReplyTo = l.address.String()
		if reply.Address.In != "" && !b.caps.Exchanges && !d.inject(reply.Address, d.Out.ReplyTo, false) {
			return errors.New("its schema does not admit an inbox as the reply address: set the address in the request")
		}
	}
	info := d.message.Info()
	if info.SharesCorrelation() {
		d.Out.CorrelationID = d.token
	}
	// With nowhere to carry a token, only taking turns ties a reply to its request.
	unmarked := func(m model.Message) bool { return m.Info().CorrelationID.In != model.InPayload }
	inTurn := !b.caps.Headers && (info.CorrelationID.Read(d.message, nil, d.payload) == "" || slices.ContainsFunc(p.taken(), unmarked))
	if inTurn {
		select {
		case l.turn <- struct{}{}:
			defer func() { <-l.turn }()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	w := &waiter{tokens: [2]string{d.token, d.Envelope.ID}, inTurn: inTurn, reader: b.newReader(l.address, "", []Plan{p}), reply: make(chan *provider.Incoming, 1)}
	if err := l.add(w); err != nil {
		return err
	}
	defer l.remove(w)
	if _, err := d.publish(ctx, nil); err != nil {
		return err
	}
	select {
	case in := <-w.reply:
		return w.reader.read(ctx, in)
	case <-ctx.Done():
		return fmt.Errorf("no reply: %w", ctx.Err())
	case <-b.requests.life.Done():
		return errClosed
	}
}

// listen returns the listener at which the draft's reply will arrive: at the
// address that the caller put in the request, at an inbox where the address is
// dynamic, or on the reply channel.
func (d *draft) listen(ctx context.Context, reply *model.Reply) (*listener, error) {
	b := d.bus
	ch := reply.Channel
	own := reply.Address.Read(d.message, d.Out.Headers, d.payload)
	inboxer, hasInbox := b.provider.(provider.Inboxer)
	dynamic := reply.Address.In != "" || ch.Spec.Address == ""
	if hasInbox && (dynamic && own == "" || b.caps.Exchanges) {
		l := &listener{inbox: true, private: b.caps.InboxPerRequest}
		return b.requests.acquire(ctx, l, func(ctx context.Context) (provider.Consumer, error) {
			address, c, err := inboxer.Inbox(ctx, l.deliver)
			l.address = provider.Literal(address)
			return c, err
		})
	}
	spec, address, err := d.replyPlace(ctx, ch, own)
	if err != nil {
		return nil, err
	}
	l := &listener{address: provider.Literal(address)}
	return b.requests.acquire(ctx, l, func(ctx context.Context) (provider.Consumer, error) {
		var delivery model.Delivery
		if b.checkStart(provider.Start{Policy: provider.StartNew}) == nil {
			delivery.Start.Policy = provider.StartNew
		}
		return b.provider.Subscribe(ctx, newSubscription(delivery, spec, l.address, nil), l.deliver)
	})
}

func (d *draft) replyPlace(ctx context.Context, ch *model.Channel, own string) (*provider.Channel, string, error) {
	switch {
	case own != "" && ch.Spec.Address != "":
		spec := ch.Spec
		spec.Address = own
		return &spec, own, provider.CheckAddress(own, d.bus.caps.Wildcards)
	case own == "" && ch.Spec.Address == "":
		ch = d.channel
		own = d.Address // a connection answers where it was asked
	}
	spec, template, err := d.bus.place(ctx, ch, own)
	if err != nil {
		return nil, "", err
	}
	address, err := d.bus.fill(template, d.params)
	return spec, cmp.Or(own, address), err
}
