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
	client  *client
	service service
	// group is a digest, and empty for a subscription with no group.
	group, filter string
	// base is what the filter has before the address.
	base     string
	qos      byte
	retained retainHandling
	// retainedChannel says that the document has retained messages on the channel.
	retainedChannel bool
	// resume takes up the session that the broker has, and persistent leaves it there afterwards.
	resume, persistent bool
	// shared sessions divide the group's messages.
	shared bool
	// confined is set where the user may not use evgen's own topics.
	confined bool
	// acksRunAhead is set where the broker takes acks out of order.
	acksRunAhead bool
	// slots is the number of sessions with fixed client ids. With none, each instance has one of its own.
	slots      int
	ackWait    time.Duration
	maxPending int
}

// keepsSessions reports whether a channel's groups hold their place while they are away.
func (c *client) keepsSessions(ch *provider.Channel) bool {
	return !ch.Transient && !c.binding.CleanSession && c.sessionExpiry() > 0
}

func (c *client) plan(s provider.Subscription, brokerShares bool) (*plan, error) {
	p := &plan{client: c, retained: retainedIfNew, retainedChannel: mqttbinding.Of(s.Channel).Retained}
	p.base = c.root(cmp.Or(s.Channel.Address, s.Address.String()))
	p.filter = p.base + s.Address.Filter("/", "+")
	p.qos = level(provider.BindingOf[mqttbinding.Operation](s.Bindings).QoS)
	p.ackWait, p.maxPending = providerkit.Limits(s)
	if s.Start.Policy == provider.StartNew {
		p.retained = retainedNever
	}
	if s.Group != "" {
		p.planGroup(s, brokerShares)
	}
	return p, errors.Join(providerkit.CheckStart(s.Start), checkFilter(p.filter))
}

func (p *plan) planGroup(s provider.Subscription, brokerShares bool) {
	c := p.client
	p.service = c.serviceOf(s.Group)
	p.group = groupID(p.base+s.Address.String(), s.Group)
	p.resume = !s.Channel.Transient && !c.binding.CleanSession
	p.persistent = c.keepsSessions(s.Channel)
	// A shared subscription keeps no order, and gets no retained message.
	divisible := brokerShares && !s.Ordered && !p.retainedChannel
	switch {
	case divisible && !p.resume:
		p.shared = true
	case divisible && c.sessions > 1:
		p.shared = true
		p.slots = c.sessions
		p.maxPending = max(1, p.maxPending/c.sessions)
	default:
		p.slots = 1
	}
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

// isTombstone reports whether p cleared a retained topic. MQTT 5 passes the retain flag on if it is
// asked to. Without the flag, only the document can tell a delete from a message with no payload.
func (p *plan) isTombstone(in *packet) bool {
	return len(in.Body) == 0 && (in.retain || p.retainedChannel && in.ContentType == "")
}

// cutReplayTopic returns the original address of a replay for the group. A session keeps the topic of format 1 too.
func (p *plan) cutReplayTopic(topic string) (address string, ok bool) {
	if p.group == "" {
		return "", false
	}
	if address, ok := strings.CutPrefix(topic, p.client.replayTopic(p.service, p.group)); ok {
		return address, true
	}
	return strings.CutPrefix(topic, p.client.replayTopic(noService, p.group))
}

func (p *plan) connectOptions(slot int, receive func(*packet)) connectOptions {
	c := p.client
	o := c.connectOptions(receive)
	o.resume = p.resume
	o.window = max(o.window, p.maxPending)
	if p.persistent {
		o.sessionExpiry = c.sessionExpiry()
	}
	if p.slots > 0 {
		o.id = c.clientID(providerkit.Digest(p.group, strconv.Itoa(slot)))
	}
	return o
}

// subscribe gives a session its subscriptions, in one request.
func (p *plan) subscribe(ctx context.Context, conn *connection, replays bool) error {
	filters := []filter{{topic: p.filter, qos: p.qos}}
	if replays {
		filters = append(filters, filter{topic: p.client.replayTopic(p.service, p.group) + "#", qos: 1})
	}
	// An earlier deployment may have shared what this one does not, or the reverse.
	var outdated []string
	for i := range filters {
		f := &filters[i]
		f.retained = p.retained
		f.keepRetainFlag = true
		shared := "$share/" + p.group + "/" + f.topic
		if p.shared {
			outdated = append(outdated, f.topic)
			f.topic = shared
		} else {
			outdated = append(outdated, shared)
		}
	}
	if err := conn.subscribe(ctx, filters...); err != nil || !conn.resumed || !conn.shares {
		return err
	}
	return conn.unsubscribe(ctx, outdated...)
}

// open connects as the slot's session, and delivers its messages while hold lasts. With a nil hold, the connection's own life counts.
func (p *plan) open(ctx context.Context, slot int, outlet *providerkit.Outlet, hold *providerkit.Lease) (*reader, error) {
	r := newReader(p, outlet)
	o := p.connectOptions(slot, r.receive)
	o.budget = r.bytes
	if p.acksRunAhead {
		r.acks.lead = maxAckLead(o.window)
	}
	conn, err := p.client.connect(ctx, o)
	if err != nil {
		return nil, err
	}
	if p.persistent && !conn.resumed && p.client.config.NoCreate {
		p.client.removeSession(ctx, conn, o.id)
		return nil, providerkit.Permanent(fmt.Errorf("session %s does not exist, and %w", o.id, provider.ErrNoCreate))
	}
	if p.persistent {
		p.client.warnOfExpiry(conn)
	}
	r.start(conn, cmp.Or(hold, conn.alive))
	if err := p.awaitSubscribed(ctx, r); err != nil {
		r.Abort(err)
		r.close(ctx)
		return nil, err
	}
	return r, nil
}

// awaitSubscribed subscribes the reader. The broker's answer can be stuck behind a backlog that
// fills the byte budget. Messages are flowing then, so the answer is awaited in the background.
func (p *plan) awaitSubscribed(ctx context.Context, r *reader) error {
	answered := make(chan error, 1)
	r.running.Go(func() {
		err := p.subscribe(r.Context(), r.connection, p.group != "" && !p.confined)
		answered <- err
		if err != nil {
			r.Abort(err)
		}
	})
	select {
	case err := <-answered:
		return err
	case <-r.bytes.filled:
		return nil
	case <-time.After(providerkit.SetupTimeout):
		return errSilent
	case <-ctx.Done():
		return ctx.Err()
	}
}

// removeSession closes conn, and removes the empty session that connecting has made.
func (c *client) removeSession(ctx context.Context, conn *connection, id string) {
	conn.disconnect(ctx, true)
	if c.v5 {
		return
	}
	// On MQTT 3.1.1 only a clean start removes a session.
	o := c.connectOptions(nil)
	o.id = id
	if clean, err := c.connect(ctx, o); err == nil {
		clean.close(ctx)
	}
}
