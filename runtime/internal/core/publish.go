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

// Outgoing points at the parts of one event to publish. A part that its channel or message lacks may be a nil pointer.
type Outgoing struct{ Params, Headers, Payload any }

// Publish validates an event and returns once the broker has it.
func (b *Bus) Publish(ctx context.Context, channel model.AnyChannel, m model.Message, e Outgoing, opts []PublishOption) (Receipt, error) {
	c := model.CoderOfChannel(channel)
	d := b.newDraft(ctx, c.Channel, m, opts)
	defer d.release()
	return d.publish(ctx, d.encodeEvent(c, e))
}

// PublishDelete publishes a tombstone. params is a pointer.
func (b *Bus) PublishDelete(ctx context.Context, channel model.AnyChannel, params any, key string, opts []PublishOption) (Receipt, error) {
	c := model.CoderOfChannel(channel)
	d := b.newDraft(ctx, c.Channel, nil, opts)
	defer d.release()
	d.Out.Key = key
	err := d.encodeParams(c, params)
	if err == nil && key == "" && d.Envelope.EntityID == "" && d.KeyErr == nil && slices.ContainsFunc(c.Messages, func(m model.Message) bool { return m.Info().HasKey() }) {
		err = errors.New("it needs the key of what is deleted")
	}
	return d.publish(ctx, err)
}

// PublishRaw is [Bus.Publish] for an event whose types are not known at compile time.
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

func (d *draft) encodeEvent(c *model.ChannelCoder, e Outgoing) error {
	if err := d.encodeParams(c, e.Params); err != nil {
		return err
	}
	if err := d.encodeMessage(e.Headers, e.Payload); err != nil {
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

func (d *draft) encodeParams(c *model.ChannelCoder, params any) (err error) {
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

func (d *draft) encodeMessage(headers, payload any) (err error) {
	m := model.CoderOf(d.message)
	// Where only bodies travel, headers that the caller left empty are not demanded.
	withHeaders := m.Headers.Codec.Append != nil && (d.bus.caps.Headers || !reflect.ValueOf(headers).Elem().IsZero())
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
	if key := d.message.Info().Key; m.Find != nil && key.In == model.InPayload {
		d.Out.Key = m.Find(payload, key.Path)
	}
	d.correlate()
	return nil
}
