package bus

import (
	"context"
	"reflect"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// Receipt identifies a published event. ID is set on a failed publish too.
type Receipt struct {
	ID string
	provider.Position
}

// Outgoing is one event to publish.
type Outgoing[P, H, A any] struct {
	Params  A
	Headers H
	Payload P
	// Options apply to this event, after those of the call.
	Options []PublishOption
}

// Publish validates an event and returns once the broker has it. If ctx is a
// handler's, the event inherits its correlation id and records it as its cause.
func Publish[P, H, A any](ctx context.Context, b *Bus, c *ChannelOf[A], m *MessageOf[P, H], params A, headers H, payload P, opts ...PublishOption) (Receipt, error) {
	d := b.newDraft(ctx, &c.Channel, m, opts)
	defer d.release()
	return d.publish(ctx, encodeEvent(d, c, m, &Outgoing[P, H, A]{Params: params, Headers: headers, Payload: payload}))
}

// PublishRaw is [Publish] for an event whose types are not known at compile
// time. It validates the payload and the headers, and checks that the parameters
// fit the address and their enums.
func (b *Bus) PublishRaw(ctx context.Context, c *Channel, m Message, params map[string]string, headers provider.Headers, payload []byte, opts ...PublishOption) (Receipt, error) {
	d := b.newDraft(ctx, c, m, opts)
	defer d.release()
	return d.publish(ctx, d.fill(params, headers, payload))
}

func (d *draft) fill(params map[string]string, headers provider.Headers, payload []byte) error {
	for name, value := range params {
		d.params.Set(name, value)
	}
	d.out.Headers, d.payload = append(d.out.Headers, headers...), append(d.payload, payload...)
	d.correlate()
	return d.check()
}

func encodeEvent[P, H, A any](d *draft, c *ChannelOf[A], m *MessageOf[P, H], e *Outgoing[P, H, A]) (err error) {
	if d.params, err = c.Params.encode(d.params, &e.Params); err != nil {
		return invalid("parameters", err)
	}
	if err := encodeMessage(d, m, &e.Headers, &e.Payload); err != nil {
		return err
	}
	return c.locate(d)
}

// locate brings an encoded draft's parameters into line with its message.
func (c *ChannelOf[A]) locate(d *draft) error {
	filled := false
	for _, p := range c.Located {
		value := p.At.read(d.message, d.out.Headers, d.payload)
		switch i := slices.IndexFunc(d.params, func(given provider.Header) bool { return given.Name == p.Name }); {
		case value == "":
		case i < 0:
			d.params, filled = append(d.params, provider.Header{Name: p.Name, Value: value}), true
		case d.params[i].Value != value:
			return reject(provider.ReasonInvalid, "parameter %s: differs from the %s at /%s; leave it out to take it from there",
				p.Name, p.At.In, strings.Join(p.At.Path, "/"))
		}
	}
	if !filled {
		return nil
	}
	if err := c.Params.Check(d.params); err != nil {
		return invalid("parameters", err)
	}
	return nil
}

func encodeMessage[P, H any](d *draft, m *MessageOf[P, H], headers *H, payload *P) (err error) {
	// Where only bodies travel, headers that the caller left empty are not demanded.
	withHeaders := d.bus.caps.Headers || !reflect.ValueOf(headers).Elem().IsZero()
	if m.Correlation != nil {
		if id := m.Correlation(payload, headers); *id == "" {
			*id = d.correlationValue()
		}
	}
	if withHeaders {
		if d.out.Headers, err = m.Headers.encode(d.out.Headers, headers); err != nil {
			return invalid("headers", err)
		}
	}
	if d.payload, err = m.append(d.payload, payload); err != nil {
		return invalid("payload", err)
	}
	if key := d.envelope.EntityID; m.CheckKey != nil && key != "" {
		if err := m.CheckKey(key); err != nil {
			return invalid("key", err)
		}
	}
	if m.Find != nil && m.Spec.Key.In == InPayload {
		d.out.Key = m.Find(payload, m.Spec.Key.Path)
	}
	d.correlate()
	return nil
}
