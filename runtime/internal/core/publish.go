package core

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/runtime/internal/failure"
	"github.com/evgen-dev/evgen/runtime/internal/model"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// Receipt identifies a published event. ID is set on a failed publish too.
type Receipt struct {
	ID string
	provider.Position
}

// Outgoing points at the parts of one event to publish. PP is as in [model.Typed].
type Outgoing[PP, H, A any] struct {
	Params  *A
	Headers *H
	Payload PP
}

// Publish validates an event and returns once the broker has it.
func Publish[PP, H, A any](ctx context.Context, b *Bus, c *model.ChannelOf[A], m *model.Typed[PP, H], e Outgoing[PP, H, A], opts []PublishOption) (Receipt, error) {
	d := b.newDraft(ctx, &c.Channel, m, opts)
	defer d.release()
	return d.publish(ctx, encodeEvent(d, c, m, e))
}

// PublishDelete publishes a tombstone.
func PublishDelete[A any](ctx context.Context, b *Bus, c *model.ChannelOf[A], params A, key string, opts []PublishOption) (Receipt, error) {
	d := b.newDraft(ctx, &c.Channel, nil, opts)
	defer d.release()
	d.Out.Key = key
	err := encodeParams(d, c, &params)
	if err == nil && key == "" && d.Envelope.EntityID == "" && d.KeyErr == nil && slices.ContainsFunc(c.Messages, func(m model.Message) bool { return m.Info().HasKey() }) {
		err = errors.New("it needs the key of what is deleted")
	}
	return d.publish(ctx, err)
}

// PublishRaw is [Publish] for an event whose types are not known at compile time.
func (b *Bus) PublishRaw(ctx context.Context, c *model.Channel, m model.Message, params map[string]string, headers provider.Headers, payload []byte, opts []PublishOption) (Receipt, error) {
	d := b.newDraft(ctx, c, m, opts)
	defer d.release()
	return d.publish(ctx, d.encodeRaw(params, headers, payload))
}

func (d *draft) encodeRaw(params map[string]string, headers provider.Headers, payload []byte) error {
	for name, value := range params {
		d.params.Set(name, value)
	}
	d.Out.Headers = append(d.Out.Headers, headers...)
	d.payload = append(d.payload, payload...)
	d.correlate()
	if err := d.checkHeaders(); err != nil {
		return err
	}
	if _, err := d.message.Decode(d.payload); err != nil {
		return failure.Invalid("payload", err)
	}
	return nil
}

func encodeEvent[PP, H, A any](d *draft, c *model.ChannelOf[A], m *model.Typed[PP, H], e Outgoing[PP, H, A]) error {
	if err := encodeParams(d, c, e.Params); err != nil {
		return err
	}
	if err := encodeMessage(d, m, e.Headers, e.Payload); err != nil {
		return err
	}
	filled, err := d.locateParams(c.Located)
	if err != nil || !filled {
		return err
	}
	if err := c.Params.Check(d.params); err != nil {
		return failure.Invalid("parameters", err)
	}
	return nil
}

func encodeParams[A any](d *draft, c *model.ChannelOf[A], params *A) (err error) {
	d.params, err = c.Params.Encode(d.params, params)
	if err != nil {
		return failure.Invalid("parameters", err)
	}
	return nil
}

// locateParams brings an encoded draft's parameters into line with its message, and reports whether it added any.
func (d *draft) locateParams(located []model.LocatedParam) (filled bool, err error) {
	for _, p := range located {
		value := p.At.Read(d.message, d.Out.Headers, d.payload)
		i := slices.IndexFunc(d.params, func(given provider.Header) bool { return given.Name == p.Name })
		switch {
		case value == "":
		case i < 0:
			d.params = append(d.params, provider.Header{Name: p.Name, Value: value})
			filled = true
		case d.params[i].Value != value:
			return false, failure.Reject(provider.ReasonInvalid, "parameter %s: differs from the %s at /%s; leave it out to take it from there",
				p.Name, p.At.In, strings.Join(p.At.Path, "/"))
		}
	}
	return filled, nil
}

func encodeMessage[PP, H any](d *draft, m *model.Typed[PP, H], headers *H, payload PP) (err error) {
	// Where only bodies travel, headers that the caller left empty are not demanded.
	withHeaders := d.bus.caps.Headers || !reflect.ValueOf(headers).Elem().IsZero()
	if m.Correlation != nil {
		if id := m.Correlation(payload, headers); *id == "" {
			*id = d.correlationValue()
		}
	}
	if withHeaders && len(d.route.attributeHeaders) > 0 {
		d.fillAttributeHeaders(reflect.ValueOf(headers))
	}
	if withHeaders {
		d.Out.Headers, err = m.Headers.Encode(d.Out.Headers, headers)
		if err != nil {
			return failure.Invalid("headers", err)
		}
	}
	d.payload, err = m.Append(d.payload, payload)
	if err != nil {
		return failure.Invalid("payload", err)
	}
	if key := d.Envelope.EntityID; m.CheckKey != nil && key != "" {
		if err := m.CheckKey(key); err != nil {
			return failure.Invalid("key", err)
		}
	}
	if m.Find != nil && m.Spec.Key.In == model.InPayload {
		d.Out.Key = m.Find(payload, m.Spec.Key.Path)
	}
	d.correlate()
	return nil
}
