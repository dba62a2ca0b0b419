package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/internal/failure"
	"github.com/evgen-dev/evgen/runtime/internal/model"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// sentKey returns a message's key if the sender put it where it costs nothing to read.
func (b *shared) sentKey(m *provider.Message) string {
	key, _ := m.Headers.Get(b.headerNames[event.AttrPartitionKey])
	return cmp.Or(b.unescape(key), m.Key)
}

// keyedMessages returns the messages whose [model.KeyFormat] may apply to an event of m,
// or to a delete if m is nil. Where the broker has no encoded keys, there are none.
func (b *shared) keyedMessages(ch *model.Channel, m model.Message) []model.Message {
	if m != nil && m.Info().KeyFormat == nil || !b.caps.EncodedKeys {
		return nil
	}
	if m != nil {
		return []model.Message{m}
	}
	return slices.DeleteFunc(slices.Clone(ch.Messages), func(m model.Message) bool { return m.Info().KeyFormat == nil })
}

// encodeKey replaces the text of a draft's key with its bytes, where the document says what those are.
func (d *draft) encodeKey(ctx context.Context) error {
	if d.Out.Key == "" {
		return nil
	}
	var refusal error
	for _, m := range d.bus.keyedMessages(d.channel, d.message) {
		key, err := m.Info().KeyFormat.EncodeKey(d.Out.Key)
		if err == nil {
			return d.setEncodedKey(ctx, key, m.Info().KeyFraming)
		}
		refusal = failure.Invalid("key", err)
	}
	return refusal
}

func (d *draft) setEncodedKey(ctx context.Context, key []byte, framing model.Framing) error {
	d.Out.Key = string(key)
	d.keyIsEncoded = true
	// Consumers keep order by this header where there is one. Deletes and other producers'
	// records have none, so with it, one key would count as two.
	partitionKey := d.bus.headerNames[event.AttrPartitionKey]
	envelope := slices.DeleteFunc(d.Out.Headers[d.ownHeaders:], func(h provider.Header) bool { return h.Name == partitionKey })
	d.Out.Headers = d.Out.Headers[:d.ownHeaders+len(envelope)]

	registry, err := d.bus.registryOf(framing)
	if registry != nil {
		_, err = registry.Frame(ctx, framing, &d.Out, nil)
	}
	return err
}

// decodeKey gives e its record's key as text. A key that does not fit its schema stays
// as it came: the event is of use without it, and whoever asks for the typed key gets the error.
func (r *reader) decodeKey(ctx context.Context, e *RawEvent) error {
	if e.Wire.Key == "" {
		return nil
	}
	for _, m := range r.bus.keyedMessages(r.channel, e.Message) {
		text, err := r.keyText(ctx, e, m.Info())
		if errors.Is(err, failure.ErrRegistryUnavailable) {
			return fmt.Errorf("key: %w", err)
		}
		if err == nil {
			e.EntityID = text
			return nil
		}
	}
	return nil
}

func (r *reader) keyText(ctx context.Context, e *RawEvent, info *model.MessageInfo) (string, error) {
	key := []byte(e.Wire.Key)
	registry, err := r.bus.registryOf(info.KeyFraming)
	if err != nil {
		return "", err
	}
	if registry != nil {
		e.Headers = slices.DeleteFunc(e.Headers, func(h provider.Header) bool { return registry.OwnsHeader(h.Name) })
		read, err := registry.Unframe(ctx, info.KeyFraming, &r.channel.Spec, e.Wire)
		if err != nil {
			return "", err
		}
		if !read.Bare {
			key = read.Payload
		}
	}
	return info.KeyFormat.DecodeKey(key)
}
