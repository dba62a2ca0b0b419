package mqtt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/mqtt/mqttbinding"
)

// batchWindow bounds a batch's unanswered publishes. MQTT 3.1.1 has no way for
// a broker to state its own bound, and Mosquitto drops QoS 2 messages past 20.
const batchWindow, batchWindowQoS2 = 256, 16

// connectPublisher opens the connection that publishes the document's messages. It has the document's will.
func (c *client) connectPublisher(ctx context.Context) (*connection, error) {
	o := c.connectOptions(nil)
	if will := c.binding.Will; will.Topic != "" {
		o.will = newPacket(will.Topic, []byte(will.Message), will.Retain)
		o.will.qos = level(will.QoS)
	}
	return c.connect(ctx, o)
}

func (c *client) Publish(ctx context.Context, m *provider.Outgoing) (provider.Position, error) {
	peers, err := c.peerConn(ctx, m.Channel)
	if err != nil {
		return provider.Position{}, fmt.Errorf("mqtt: publish: %w", err)
	}
	if peers != nil {
		return provider.Position{}, peers.publish(ctx, newPacket(m.Address, m.Body, false))
	}
	return provider.Position{}, c.PublishBatch(ctx, []provider.Outgoing{*m})[0].Err
}

func (c *client) PublishBatch(ctx context.Context, batch []provider.Outgoing) []provider.Result {
	results := make([]provider.Result, len(batch))
	receipts := make([]receipt, len(batch))
	// The whole batch uses one connection, so that nothing overtakes what a lost one took with it.
	conn, connErr := c.publishers.Get(ctx)
	settled := 0
	settle := func(upTo int) {
		for ; settled < upTo; settled++ {
			r := &results[settled]
			if wait := receipts[settled]; wait != nil {
				r.Err = accepted(wait(ctx))
			}
			if r.Err != nil {
				r.Err = fmt.Errorf("mqtt: publish: %w", r.Err)
			}
		}
	}
	for i := range batch {
		out, err := c.pack(&batch[i], conn.maxPacket)
		results[i].Err = errors.Join(connErr, err)
		if results[i].Err != nil {
			continue
		}
		if out.qos == 2 {
			settle(i - batchWindowQoS2)
		} else {
			settle(i - batchWindow)
		}
		wait, err := conn.start(ctx, &out)
		if err != nil {
			results[i].Err = err
			continue
		}
		receipts[i] = wait
	}
	settle(len(batch))
	return results
}

func (c *client) pack(m *provider.Outgoing, maxPacket int) (packet, error) {
	p := c.packetOf(&m.Message)
	c.applyBindings(&p, m)
	written := m.Address
	if m.Channel != nil {
		written = cmp.Or(m.Channel.Address, written)
	}
	if !m.Reply {
		p.Address = c.root(written) + p.Address
		p.ReplyTo = c.root(p.ReplyTo) + p.ReplyTo
	}
	if !m.Reply && strings.HasPrefix(p.Address, "$") && !strings.HasPrefix(written, "$") {
		return p, errors.New(`a parameter's value may not start the topic with "$", since no wildcard matches that`)
	}
	if m.Tombstone && !c.v5 && (m.Channel == nil || !mqttbinding.Of(m.Channel).Retained) {
		return p, fmt.Errorf("on MQTT 3.1.1 only a channel with retain can carry a delete: %w", provider.ErrUnsupported)
	}
	if m.Expect.Scope != provider.ExpectNothing {
		return p, fmt.Errorf("expected sequence: %w", provider.ErrUnsupported)
	}
	// A replay has a longer topic, and must fit too.
	room := maxPacket - len(c.prefix) - replayOverhead
	if size := p.size(); size > room {
		return p, fmt.Errorf("%w: %d bytes, and the broker leaves room for %d", provider.ErrTooLarge, size, room)
	}
	return p, nil
}

func (c *client) applyBindings(p *packet, m *provider.Outgoing) {
	operation := provider.BindingOf[mqttbinding.Operation](m.Bindings)
	p.qos = level(operation.QoS)
	p.expiry = operation.MessageExpiry
	if operation.Retain && !m.Reply {
		p.retain = true
	}
	if c.v5 {
		message := provider.BindingOf[mqttbinding.Message](m.Bindings)
		p.utf8 = message.UTF8
		p.ReplyTo = cmp.Or(p.ReplyTo, message.ResponseTopic)
	}
}
