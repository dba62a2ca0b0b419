package mqtt

import (
	"context"
	"errors"
	"fmt"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

func (c *client) Subscribe(ctx context.Context, s provider.Subscription, deliver func(provider.Delivery)) (provider.Consumer, error) {
	consumer, err := c.subscribe(ctx, s, deliver)
	if err != nil {
		return nil, fmt.Errorf("mqtt: subscribe to %s: %w", s.Address, err)
	}
	return consumer, nil
}

func (c *client) subscribe(ctx context.Context, s provider.Subscription, deliver func(provider.Delivery)) (provider.Consumer, error) {
	conn, err := c.publishers.Get(ctx)
	if err != nil {
		return nil, err
	}
	peers, err := c.peerConn(ctx, s.Channel)
	if err != nil {
		return nil, err
	}
	if peers != nil {
		return c.peers.listen(ctx, s, deliver)
	}
	p, err := c.plan(s, conn.shares)
	if err != nil {
		return nil, err
	}
	log := c.config.Logger.With("filter", p.filter, "group", s.Group)
	if p.group != "" {
		c.services.addOwn(p.service)
		_, err := c.serviceOrConfine(ctx, p.service, p.slots <= 1)
		p.confined = errors.Is(err, errNoAccess) && p.slots <= 1
		if p.confined {
			log.Warn("this group can keep no dead letters in the broker, and its instances cannot see each other", "cause", err)
		} else if err != nil {
			return nil, err
		}
	}
	p.acksRunAhead = p.persistent && !p.confined && c.acksRunAhead(ctx, p.service)
	outlet := providerkit.NewOutlet(deliver)
	if p.slots > 0 && !p.confined {
		return join(ctx, p, outlet, log, s.Monitor)
	}
	opened := false
	readers, err := providerkit.KeepMonitored(ctx, log, s.Monitor, func(ctx context.Context) (*reader, error) {
		r, err := p.open(ctx, 0, outlet, nil)
		if err != nil {
			return nil, err
		}
		if p.persistent && opened && !r.resumed {
			log.Error(sessionLost)
		}
		opened = true
		return r, nil
	})
	if err != nil {
		return nil, err
	}
	return soloConsumer{outlet, readers}, nil
}

// soloConsumer is one that needs no agreement with other instances.
type soloConsumer struct {
	*providerkit.Outlet
	readers *providerkit.Keeper[*reader]
}

func (k soloConsumer) Close(ctx context.Context) error {
	k.Stop()
	k.readers.Stop().close(ctx)
	return nil
}

func (c *client) Inbox(ctx context.Context, deliver func(provider.Delivery)) (string, provider.Consumer, error) {
	topic := c.branch(inboxBranch, c.ownService()) + randomToken()
	k, err := c.Subscribe(ctx, provider.Subscription{Channel: &provider.Channel{Address: topic}, Address: provider.Literal(topic)}, deliver)
	return topic, k, err
}
