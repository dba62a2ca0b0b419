package amqp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/amqp/amqpbinding"
)

func (c *client) Provision(ctx context.Context, t provider.Topology) ([]provider.Drift, error) {
	var drift []provider.Drift
	err := c.onOwnConnection(ctx, "provisioning", func(a *admin) error {
		for _, ch := range t.Channels {
			if err := a.provisionChannel(ch); err != nil {
				return fmt.Errorf("channel %s: %w", ch.Name, err)
			}
		}
		err := a.provisionGroups(t.Groups)
		drift = a.drift
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("amqp: %w", err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, ch := range t.Channels {
		if !slices.Contains(c.channels, ch) {
			c.channels = append(c.channels, ch)
		}
	}
	return drift, nil
}

// provisionGroups works on several channels at once, since a quorum queue takes the broker some writes to disk.
// The groups of one channel take turns, because they share a queue.
func (a *admin) provisionGroups(groups []provider.Subscription) error {
	const channelsAtOnce = 8
	shares := make([][]provider.Subscription, channelsAtOnce)
	shareOf := map[string]int{}
	for _, s := range groups {
		stem := channelStem(s.Channel)
		if _, ok := shareOf[stem]; !ok {
			shareOf[stem] = len(shareOf) % channelsAtOnce
		}
		shares[shareOf[stem]] = append(shares[shareOf[stem]], s)
	}
	errs := make([]error, len(shares))
	drifts := make([][]provider.Drift, len(shares))
	var working sync.WaitGroup
	for i, share := range shares {
		working.Go(func() {
			errs[i] = a.client.administer(a.conn, func(worker *admin) error {
				err := worker.provisionInTurn(share)
				drifts[i] = worker.drift
				return err
			})
		})
	}
	working.Wait()
	a.addDrift(slices.Concat(drifts...)...)
	return cmp.Or(errs...)
}

func (a *admin) provisionInTurn(groups []provider.Subscription) error {
	for _, s := range groups {
		// A subscription that cannot work as the document states it may be narrowed in code.
		if err := a.provisionGroup(s); err != nil && !errors.Is(err, provider.ErrUnsupported) {
			return fmt.Errorf("channel %s, group %s: %w", s.Channel.Name, s.Group, err)
		}
	}
	return nil
}

func (a *admin) provisionChannel(c *provider.Channel) error {
	if err := a.checkVHost(c); err != nil {
		return err
	}
	if !a.noCreate() {
		return a.declareChannel(c)
	}
	// A program that only looks must leave no binding and no transient queue. The first publisher or consumer makes those.
	if _, err := a.declareExchange(c); err != nil {
		return err
	}
	if q := groupQueue(c, c.Address, ""); hasSharedQueue(c) && q.lasting() {
		return a.declareQueue(q)
	}
	return nil
}

// hasSharedQueue reports whether the channel is one queue, which its publishers may declare too.
func hasSharedQueue(c *provider.Channel) bool {
	return isQueue(c) && c.Address != "" && len(c.Template().Params()) == 0 && !amqpbinding.Of(c).Queue.Exclusive
}

func (a *admin) provisionGroup(s provider.Subscription) error {
	q, err := a.client.queueFor(s)
	if err != nil {
		return err
	}
	if s.Group == "" || s.Channel.Transient || !q.lasting() {
		return nil // such a queue comes with its consumer
	}
	if !isQueue(s.Channel) { // else it came with the channel
		if err := a.declareSource(s, q); err != nil {
			return err
		}
	}
	return a.declareCompanions(s, q)
}

// checkVHost lets the URL overrule a binding, but not the default do so unnoticed.
func (a *admin) checkVHost(c *provider.Channel) error {
	b := amqpbinding.Of(c)
	want := cmp.Or(b.Exchange.VHost, b.Queue.VHost, "/")
	have := a.client.vhost
	if want == "/" || want == have {
		return nil
	}
	if have == "" {
		return fmt.Errorf("its binding names the virtual host %q: give that as the path of the server's URL", want)
	}
	a.addDrift(provider.Drift{Resource: "channel " + c.Name, Setting: "vhost", Want: want, Have: have})
	return nil
}

// declareChannel declares what a publisher of c needs.
func (a *admin) declareChannel(c *provider.Channel) error {
	if hasSharedQueue(c) {
		return a.declareSource(provider.Subscription{Channel: c, Address: c.Template()}, groupQueue(c, c.Address, ""))
	}
	_, err := a.declareExchange(c)
	return err
}

// declareSource declares q and binds it to the subscription's address.
func (a *admin) declareSource(s provider.Subscription, q queue) error {
	keys, err := a.addressKeys(s)
	if err != nil {
		return err
	}
	if err := a.declareQueue(q); err != nil {
		return err
	}
	for _, key := range keys {
		err := a.bind(q.name, key, exchangeOf(s.Channel))
		boundByOwner := forbidden(err) && a.noCreate() && q.lasting()
		if err != nil && !boundByOwner {
			return err
		}
	}
	return nil
}

// addressKeys declares the channel's exchange, and returns the binding keys for the subscription's address.
func (a *admin) addressKeys(s provider.Subscription) ([]string, error) {
	if exchangeOf(s.Channel) == "" {
		return nil, nil
	}
	kind, err := a.declareExchange(s.Channel)
	if err != nil {
		return nil, err
	}
	keys, err := bindingKeys(kind, s.Address)
	if err != nil {
		return nil, err
	}
	return keys, checkNames("the address", keys...)
}

// declareCompanions declares what a group's lasting queue needs beside it. That is done long before
// the first use, so that a program which may not create finds it, and because a crash can cost
// RabbitMQ a queue that is a moment old. What the broker refuses here is reported at the first use.
func (a *admin) declareCompanions(s provider.Subscription, q queue) error {
	owner := a.client.letterOwner(s.Group)
	a.client.addLetterOwner(s.Channel, owner)
	if a.noCreate() {
		return nil
	}
	if _, err := a.routeTo(q); err != nil {
		return err
	}
	companions := []queue{letterQueue(s.Channel, owner), indexQueue(s.Channel)}
	if s.Ordered {
		companions = append(companions, frontQueue(q))
	}
	for _, companion := range companions {
		err := a.declareQueue(companion)
		if err == nil {
			_, err = a.routeTo(companion)
		}
		if err != nil && !channelRefusal(err) {
			return err
		}
	}
	return nil
}
