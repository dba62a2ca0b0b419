package mqtt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/mqtt/mqttbinding"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// plan is how a subscription maps onto MQTT.
type plan struct {
	client *client
	// group is a digest, and empty for a subscription with no group.
	group, filter string
	// base is what the filter has before the address.
	base     string
	qos      byte
	retained retainHandling
	// persistent sessions keep the group's place, and shared ones divide its messages.
	persistent, shared bool
	// confined is set where the user may not use evgen's own topics.
	confined bool
	// seats is the number of sessions with fixed client ids. With none, each instance has a passing one.
	seats      int
	ackWait    time.Duration
	maxPending int
}

func groupID(address, group string) string { return providerkit.Digest(address, group) }

func (c *client) plan(s provider.Subscription, brokerShares bool) (*plan, error) {
	base := c.root(cmp.Or(s.Channel.Address, s.Address.String()))
	p := &plan{client: c, base: base, filter: base + s.Address.Filter("/", "+"), qos: level(provider.BindingOf[mqttbinding.Operation](s.Bindings).QoS), retained: retainedIfNew}
	p.ackWait, p.maxPending = providerkit.Limits(s)
	if s.Start.Policy == provider.StartNew {
		p.retained = retainedNever
	}
	if s.Group != "" {
		p.group, p.seats = groupID(base+s.Address.String(), s.Group), 1
		p.persistent = !s.Channel.Transient && !c.binding.CleanSession
		// A shared subscription keeps no order, and gets no retained message.
		divisible := brokerShares && !s.Ordered && !mqttbinding.Of(s.Channel).Retained
		if divisible && !p.persistent {
			p.shared, p.seats = true, 0
		} else if divisible && c.sessions > 1 {
			p.shared, p.seats, p.maxPending = true, c.sessions, max(1, p.maxPending/c.sessions)
		}
	}
	return p, errors.Join(providerkit.CheckStart(s.Start), checkFilter(p.filter))
}

func checkFilter(filter string) error {
	levels := strings.Split(filter, "/")
	for i, l := range levels {
		if filter == "" || strings.ContainsAny(l, "+#") && l != "+" && (l != "#" || i < len(levels)-1) {
			return errors.New("the address is no valid topic filter")
		}
	}
	return checkText("the address", filter)
}

func (p *plan) hello(seat int, receive func(*packet)) hello {
	h := hello{persistent: p.persistent, expiry: p.client.binding.SessionExpiry, window: p.maxPending, receive: receive}
	if p.seats > 0 {
		h.id = p.client.clientID(providerkit.Digest(p.group, strconv.Itoa(seat)))
	}
	return h
}

// subscribe gives a session its subscriptions.
func (p *plan) subscribe(ctx context.Context, conn connection) error {
	share, unshare := "", "$share/"+p.group+"/"
	if p.shared {
		share, unshare = unshare, share
	}
	add := func(filter string, qos byte) error {
		err := conn.subscribe(ctx, share+filter, qos, p.retained)
		if err == nil && conn.resumed && conn.shares {
			// An earlier deployment may have subscribed in the other way.
			err = conn.unsubscribe(ctx, unshare+filter)
		}
		return err
	}
	if err := add(p.filter, p.qos); err != nil || p.group == "" || p.confined {
		return err
	}
	return add(p.client.replayTopic(p.group)+"#", 1)
}

// open connects as the seat's session, and delivers its messages.
func (p *plan) open(ctx context.Context, seat int, outlet *providerkit.Outlet) (*reader, error) {
	r := newReader(p, outlet)
	h := p.hello(seat, r.receive)
	conn, err := p.client.connect(ctx, h)
	if err != nil {
		return nil, err
	}
	r.run(conn)
	if p.persistent && !conn.resumed && p.client.config.NoCreate {
		r.close(ctx)
		// Connecting has made the session, and a clean start removes it.
		if conn, err = p.client.connect(ctx, hello{id: h.id, receive: func(*packet) {}}); err == nil {
			conn.close(ctx)
		}
		return nil, fmt.Errorf("session %s does not exist, and creation is turned off", h.id)
	}
	if err := p.subscribe(ctx, conn); err != nil {
		r.close(ctx)
		return nil, err
	}
	return r, nil
}

func (c *client) Subscribe(ctx context.Context, s provider.Subscription, deliver func(provider.Delivery)) (k provider.Consumer, err error) {
	err = c.onPublisher(ctx, "subscribe to "+s.Address.String(), func(pub *publisher) error {
		p, err := c.plan(s, pub.shares)
		if err != nil {
			return err
		}
		outlet, log := providerkit.NewOutlet(deliver), c.config.Logger.With("filter", p.filter)
		if p.group != "" {
			switch err := c.checkAccess(ctx, pub); {
			case errors.Is(err, errNoAccess) && p.seats <= 1:
				log.Warn("this group can keep no dead letters in the broker, and its instances cannot see each other", "cause", err)
				p.confined = true
			case err != nil:
				return err
			}
		}
		if p.seats > 0 && !p.confined {
			k, err = join(ctx, p, outlet, log)
			return err
		}
		readers, err := providerkit.Keep(ctx, log, func(ctx context.Context) (*reader, error) { return p.open(ctx, 0, outlet) })
		if err == nil {
			k = passing{outlet, readers}
		}
		return err
	})
	return k, err
}

// passing is a consumer that needs no roster.
type passing struct {
	*providerkit.Outlet
	readers *providerkit.Keeper[*reader]
}

func (k passing) Close(ctx context.Context) error {
	k.Stop()
	k.readers.Stop().close(ctx)
	return nil
}

func (c *client) Inbox(ctx context.Context, deliver func(provider.Delivery)) (string, provider.Consumer, error) {
	topic := c.prefix + "inbox/" + randomToken()
	k, err := c.Subscribe(ctx, provider.Subscription{Channel: &provider.Channel{Address: topic}, Address: provider.Literal(topic)}, deliver)
	return topic, k, err
}

// Provision makes the sessions of groups that have no running instance, so that they hold their place.
func (c *client) Provision(ctx context.Context, t provider.Topology) ([]provider.Drift, error) {
	return nil, c.onPublisher(ctx, "provision", func(pub *publisher) error {
		for _, s := range t.Groups {
			// Subscribe reports what is wrong with a plan, unless code overrides it first.
			p, err := c.plan(s, pub.shares)
			if err != nil || !p.persistent || c.config.NoCreate {
				continue
			}
			var members map[string][]byte
			if err = c.checkAccess(ctx, pub); errors.Is(err, errNoAccess) {
				c.config.Logger.Warn("groups hold their place only from their first start", "cause", err)
				return nil
			} else if err == nil {
				members, err = pub.retained(ctx, p.rosterTopic()+"+")
			}
			for seat := 0; err == nil && len(members) == 0 && seat < p.seats; seat++ {
				err = p.reserve(ctx, seat)
			}
			if err != nil {
				return fmt.Errorf("channel %s, group %s: %w", s.Channel.Name, s.Group, err)
			}
		}
		return nil
	})
}

// reserve makes a seat's session, and takes no message from it.
func (p *plan) reserve(ctx context.Context, seat int) error {
	var pause providerkit.Backoff
	for tries := 1; ; tries++ {
		conn, err := p.client.connect(ctx, p.hello(seat, func(*packet) {}))
		if err == nil {
			// Two that provision at once evict each other, and the first may have left the session empty.
			if !conn.resumed || tries > 1 {
				err = p.subscribe(ctx, conn)
			}
			conn.close(ctx)
		}
		if err == nil || tries == setupTries || !pause.Wait(ctx) {
			return err
		}
	}
}
