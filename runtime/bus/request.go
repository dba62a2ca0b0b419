package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// Into names a message that may answer a [Request], and where to put it.
func Into[P, H, A any](c *ChannelOf[A], m *MessageOf[P, H], dst **Event[P, H, A]) Handler {
	return On(c, m, func(_ context.Context, e Event[P, H, A]) error {
		*dst = &e
		return nil
	})
}

// Request publishes a request and waits for its reply, which it validates and
// gives to the one of replies that takes it. It returns by ctx's deadline, or
// by that of [WithTimeout] or [WithPublishTimeout].
func Request[P, H, A any](ctx context.Context, b *Bus, c *ChannelOf[A], m *MessageOf[P, H], reply *Reply, replies []Handler, params A, headers H, payload P, opts ...PublishOption) error {
	d := b.newDraft(ctx, &c.Channel, m, opts)
	defer d.release()
	// The correlation id is shared by all that follows from one event, so a request needs a token of its own.
	if d.token = d.envelope.ID; m.Spec.NumericCorrelation {
		d.token = strconv.Itoa(1 + int(rand.Int32N(1<<31-1)))
	}
	if err := encodeEvent(d, c, m, &Outgoing[P, H, A]{Params: params, Headers: headers, Payload: payload}); err != nil {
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

func (d *draft) call(ctx context.Context, reply *Reply, replies []Handler) error {
	b := d.bus
	p := plan{channel: reply.Channel, handlers: replies}
	for _, m := range p.taken() {
		if err := b.needKeys(m); err != nil {
			return err
		}
	}
	l, err := d.listen(ctx, reply)
	if err != nil {
		return err
	}
	defer b.requests.release(ctx, l)
	if l.inbox {
		d.out.ReplyTo = l.address.String()
		if reply.Address.In != "" && !d.inject(reply.Address, d.out.ReplyTo, false) {
			return errors.New("its schema does not admit an inbox as the reply address: set the address in the request")
		}
	}
	info := d.message.Info()
	if info.sharesCorrelation() {
		d.out.CorrelationID = d.token
	}
	// With nowhere to carry a token, only taking turns ties a reply to its request.
	unmarked := func(m Message) bool { return m.Info().CorrelationID.In != InPayload }
	inTurn := !b.caps.Headers && (info.CorrelationID.read(d.message, nil, d.payload) == "" || slices.ContainsFunc(p.taken(), unmarked))
	if inTurn {
		select {
		case l.turn <- struct{}{}:
			defer func() { <-l.turn }()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	w := &waiter{tokens: [2]string{d.token, d.envelope.ID}, inTurn: inTurn, reader: b.newReader(l.address, "", []plan{p}), reply: make(chan *provider.Incoming, 1)}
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
	case <-b.requests.done():
		return errClosed
	}
}

// listen returns the listener at which the draft's reply will arrive: at the
// address that the caller put in the request, at an inbox where the address is
// dynamic, or on the reply channel.
func (d *draft) listen(ctx context.Context, reply *Reply) (*listener, error) {
	b, ch := d.bus, reply.Channel
	own := reply.Address.read(d.message, d.out.Headers, d.payload)
	inboxer, hasInbox := b.provider.(provider.Inboxer)
	if dynamic := reply.Address.In != "" || ch.Spec.Address == ""; dynamic && own == "" && hasInbox {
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
		var delivery Delivery
		if b.checkStart(provider.Start{Policy: provider.StartNew}) == nil {
			delivery.Start.Policy = provider.StartNew
		}
		return b.provider.Subscribe(ctx, delivery.subscription(spec, l.address), l.deliver)
	})
}

func (d *draft) replyPlace(ctx context.Context, ch *Channel, own string) (*provider.Channel, string, error) {
	switch {
	case own != "" && ch.Spec.Address != "":
		spec := ch.Spec
		spec.Address = own
		return &spec, own, provider.CheckAddress(own, d.bus.caps.Wildcards)
	case own == "" && ch.Spec.Address == "":
		ch, own = d.channel, d.address // a connection answers where it was asked
	}
	spec, template, err := d.bus.place(ctx, ch, own)
	if err != nil {
		return nil, "", err
	}
	address, err := d.bus.fill(template, d.params)
	return spec, cmp.Or(own, address), err
}
