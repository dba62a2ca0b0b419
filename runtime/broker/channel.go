package broker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/internal/core"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// Channel is a sink that publishes a copy of each event, with the same id, correlation id, key and headers.
type Channel struct {
	To *bus.Channel
	// Params fills the parameters of To. One that it leaves out is taken, by name, from the channel that the event
	// came by, and else has its default.
	Params map[string]Param
	// Bus publishes the copy. By default it is the bus that the event came by.
	Bus *bus.Bus
}

// Param is a constant, or else a place in the event.
type Param struct {
	Value string
	At    bus.Location
}

// Check reports a sink with no channel. A trigger calls it before it starts.
func (c Channel) Check() error {
	if c.To == nil {
		return errors.New("Channel.To is nil")
	}
	return nil
}

// Deliver implements [Sink].
func (c Channel) Deliver(ctx context.Context, e *Event) error {
	b := cmp.Or(c.Bus, (*bus.Bus)(core.BusOf(&e.RawEvent)))
	m, err := c.message(b, e)
	var params map[string]string
	if err == nil {
		params, err = c.params(e, b.Capabilities().Reserved)
	}
	if err != nil {
		return bus.Permanent(bus.Disclose(fmt.Errorf("forward to %s: %w", c.To.Spec.Name, err)))
	}
	envelope := e.Envelope
	envelope.Forwarded = true
	// The event's own id would drop the copy where both channels share a stream. This one drops only the copy that a
	// retry, or a second trigger, makes for the same address.
	dedup := digest(e.ID, e.Source, c.To.Spec.Address, fmt.Sprintf("%d %q", e.Hops, params))
	if e.DeadLetter != nil {
		dedup = digest(dedup, e.DeadLetter.ID) // the bus forgets the letter, so another group's must not stand for it
	}
	opts := []bus.PublishOption{bus.WithEnvelope(envelope), bus.WithDedupID(dedup)}
	for _, a := range e.attributes() {
		opts = append(opts, bus.WithAttribute(a.Name, a.Value))
	}
	_, err = b.PublishRaw(ctx, c.To, m, params, e.Headers, e.Payload, opts...)
	if _, invalid := errors.AsType[*event.ValidationError](err); invalid || errors.Is(err, bus.ErrTooLarge) || errors.Is(err, bus.ErrUnsupported) {
		return bus.Permanent(err)
	}
	return err
}

// message returns what the copy is published as, or why there can be no copy.
func (c Channel) message(b *bus.Bus, e *Event) (bus.Message, error) {
	i := slices.Index(c.To.Messages, e.Message)
	if i < 0 {
		i = slices.IndexFunc(c.To.Messages, func(m bus.Message) bool { return m.Name() == e.Type && m.Info().Version == e.Version })
	}
	switch {
	case b == nil:
		return nil, errors.New("the event came by no bus: set Channel.Bus")
	case i < 0:
		return nil, fmt.Errorf("the channel does not carry %q", e.Type)
	case e.Sealed || e.DeadLetter != nil && e.DeadLetter.Reason == provider.ReasonUndecryptable:
		return nil, errors.New("the event is not decrypted")
	case isSecret(&e.RawEvent) && !isEncrypted(c.To.Messages[i]) && !e.decrypted:
		return nil, fmt.Errorf("the channel carries %q in the clear, and the trigger does not set decrypt", e.Type)
	case !c.To.NoEnvelope && !canMark(b.Capabilities(), c.To.Wrapper):
		return nil, fmt.Errorf("%s has no header to mark the copy with, so the channel needs envelope: cloudevents-structured: %w", b.Capabilities().System, bus.ErrUnsupported)
	}
	return c.To.Messages[i], nil
}

// canMark reports whether an envelope can say that its event is a copy. Beside an envelope in the body, a header is
// an attribute only by its prefix.
func canMark(caps provider.Capabilities, w bus.Wrapper) bool {
	if w == nil {
		return caps.Headers
	}
	return !w.Omits(event.AttrForwarded) || caps.Headers && caps.AttributePrefix != ""
}

func (c Channel) params(e *Event, reserved string) (map[string]string, error) {
	var inherited provider.Headers
	if e.Channel != nil {
		inherited = e.Params()
	}
	params := map[string]string{}
	address := c.To.Spec.Template()
	var values []string
	for _, p := range address.Params() {
		given, ok := c.Params[p.Name]
		switch {
		case !ok:
			given.Value, _ = inherited.Get(p.Name)
		case given.Value == "" && e.Message != nil:
			if given.At.In == bus.InPayload && isSecret(&e.RawEvent) && !e.decrypted && !isKey(e.Message, given.At) {
				return nil, fmt.Errorf("parameter %s would show an encrypted field, and the trigger does not set decrypt", p.Name)
			}
			given.Value = given.At.Read(e.Message, e.Headers, e.Payload)
		}
		value := cmp.Or(given.Value, p.Default)
		if value == "" || len(p.Enum) > 0 && !slices.Contains(p.Enum, value) {
			return nil, fmt.Errorf("the event has no fitting value for parameter %s", p.Name)
		}
		params[p.Name] = value
		values = append(values, value)
	}
	_, err := address.Fill(values, reserved)
	return params, err
}

// isKey reports whether at is the message's key, which travels in the clear in any case.
func isKey(m bus.Message, at bus.Location) bool {
	key := m.Info().Key
	return key.In == at.In && slices.Equal(key.Path, at.Path)
}
