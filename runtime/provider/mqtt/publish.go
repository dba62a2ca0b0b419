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

// publisher is the connection that publishes, and reads retained messages.
type publisher struct {
	connection
	shelf
}

func (c *client) newPublisher(ctx context.Context) (*publisher, error) {
	will := c.binding.Will
	if will.Topic == "" {
		return c.openPublisher(ctx, nil)
	}
	return c.openPublisher(ctx, &packet{Message: provider.Message{Address: will.Topic, Body: []byte(will.Message)}, qos: level(will.QoS), retain: will.Retain})
}

func (c *client) openPublisher(ctx context.Context, will *packet) (p *publisher, err error) {
	p = &publisher{shelf: shelf{turn: make(chan struct{}, 1), marker: c.prefix + "sync/" + randomToken()}}
	p.connection, err = c.connect(ctx, hello{receive: p.collect, will: will})
	return p, err
}

func (c *client) Publish(ctx context.Context, m *provider.Outgoing) (provider.Position, error) {
	return provider.Position{}, c.PublishBatch(ctx, []provider.Outgoing{*m})[0].Err
}

func (c *client) PublishBatch(ctx context.Context, batch []provider.Outgoing) []provider.Result {
	results := make([]provider.Result, len(batch))
	receipts := make([]receipt, len(batch))
	// The whole batch uses one connection, so that nothing overtakes what a lost one took with it.
	p, failure := c.publishers.Get(ctx)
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
		out, err := c.pack(&batch[i], p.maxPacket)
		if results[i].Err = errors.Join(failure, err); results[i].Err != nil {
			continue
		}
		if settle(i - batchWindow); out.qos == 2 {
			settle(i - batchWindowQoS2)
		}
		if receipts[i], results[i].Err = p.start(ctx, &out); results[i].Err != nil {
			receipts[i] = nil
		}
	}
	settle(len(batch))
	return results
}

func (c *client) pack(m *provider.Outgoing, maxPacket int) (packet, error) {
	p := c.packetOf(&m.Message)
	written := m.Address
	if m.Channel != nil {
		written = cmp.Or(m.Channel.Address, written)
		b := provider.BindingOf[mqttbinding.Operation](m.Bindings)
		p.qos, p.retain, p.expiry = level(b.QoS), b.Retain && !m.Reply, b.MessageExpiry
	}
	if !m.Reply {
		p.Address, p.ReplyTo = c.root(written)+p.Address, c.root(p.ReplyTo)+p.ReplyTo
	}
	if !m.Reply && strings.HasPrefix(p.Address, "$") && !strings.HasPrefix(written, "$") {
		return p, errors.New(`a parameter's value may not start the topic with "$", since no wildcard matches that`)
	}
	if m.Expect.Scope != provider.ExpectNothing {
		return p, fmt.Errorf("expected sequence: %w", provider.ErrUnsupported)
	}
	// A replay has a longer topic, and must fit too.
	if size, room := p.size(), maxPacket-len(c.prefix)-replayOverhead; size > room {
		return p, fmt.Errorf("%w: %d bytes, and the broker leaves room for %d", provider.ErrTooLarge, size, room)
	}
	return p, nil
}
