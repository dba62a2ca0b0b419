package core

import (
	"context"
	"crypto/rand"
	"sync/atomic"

	"github.com/evgen-dev/evgen/runtime/internal/engine"
	"github.com/evgen-dev/evgen/runtime/internal/model"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// peers is a group's [share.Network], on the channel that the provider names for it.
type peers struct {
	provider    provider.Provider
	channel     *provider.Channel
	provisioned atomic.Bool
}

// peers returns nil where the instances need not share work, or cannot.
func (c *consumer) peers() *peers {
	namer, ok := c.bus.provider.(provider.PeerNamer)
	if !ok || !c.sub.Ordered || !c.isDurable() {
		return nil
	}
	return &peers{provider: c.bus.provider, channel: namer.PeerChannel(c.sub)}
}

func (p *peers) Listen(ctx context.Context, address string, receive func([]byte)) (stop func(context.Context), err error) {
	if provisioner, ok := p.provider.(provider.Provisioner); ok && !p.provisioned.Load() {
		if _, err := provisioner.Provision(ctx, provider.Topology{Channels: []*provider.Channel{p.channel}}); err != nil {
			return nil, err
		}
		p.provisioned.Store(true)
	}
	template := p.channel.Template()
	own, err := template.Narrow(template.Params()[0].Name, address, "")
	if err != nil {
		return nil, err
	}
	source, err := p.provider.Subscribe(ctx, newSubscription(model.Delivery{}, p.channel, own, nil), func(d provider.Delivery) {
		receive(d.Message().Body)
		d.Ack()
	})
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context) { _ = source.Close(ctx) }, nil // it has no group, so there is nothing to lose
}

func (p *peers) Send(ctx context.Context, address string, data []byte) error {
	filled, err := p.channel.Template().Fill([]string{address}, "")
	if err != nil {
		return err
	}
	_, err = p.provider.Publish(ctx, &provider.Outgoing{Channel: p.channel, DedupID: rand.Text(), Message: provider.Message{Address: filled, Body: data}})
	return err
}

// Lending implements [share.Reader]. A repeated event stays at home, since only the holder has seen all that came before.
func (c *consumer) Lending(j *engine.Job) engine.Event {
	a := c.newAttempt(j)
	a.remote = true
	in := j.Delivery.Message()
	if c.seen == nil || c.bus.unwrap(c.channel, &in.Message, &a.event) != nil {
		return a
	}
	a.fingerprint = c.seen.Fingerprint(a.event.ID, a.event.Source, in.Address)
	if !in.Replay && c.seen.Has(a.fingerprint) {
		return nil
	}
	return a
}
