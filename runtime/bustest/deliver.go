package bustest

import (
	"context"
	"crypto/rand"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/internal/model"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// Option describes an event that a test delivers.
type Option func(*input)

type input struct {
	channel, message string
	params           map[string]string
	headers          provider.Headers
	typedHeaders     any
	publish          []bus.PublishOption
}

func newInput(opts []Option) *input {
	in := &input{params: map[string]string{}}
	for _, opt := range opts {
		opt(in)
	}
	return in
}

// Param gives a parameter of the channel's address, as [fmt.Sprint] writes it.
func Param(name string, value any) Option {
	return func(in *input) { in.params[name] = fmt.Sprint(value) }
}

// Header gives a header, as it is on the wire.
func Header(name, value string) Option { return func(in *input) { in.headers.Set(name, value) } }

// Headers gives the headers as the message's generated type, or a pointer to one. [Header] adds to them.
func Headers(headers any) Option { return func(in *input) { in.typedHeaders = headers } }

// Channel picks, by name, one of several channels that carry the payload's type.
func Channel(name string) Option { return func(in *input) { in.channel = name } }

// Message picks, by name, one of several messages that have the payload's type.
func Message(name string) Option { return func(in *input) { in.message = name } }

// With passes options to the publish, such as an id or an actor.
func With(opts ...bus.PublishOption) Option {
	return func(in *input) { in.publish = append(in.publish, opts...) }
}

// deliveredKey marks the context of the test's own publish.
type deliveredKey struct{}

// Deliver validates and publishes an event as another program would, and then
// waits as [Kit.Wait] does. The payload's Go type picks the message and channel.
// The event is not listed by [Published].
func (k *Kit) Deliver(payload any, opts ...Option) bus.Receipt {
	k.t.Helper()
	in := newInput(opts)
	c, m, err := k.find(reflect.TypeOf(payload), in)
	k.must(err)
	body, err := m.Encode(payload)
	k.must(err)
	headers, err := encodeHeaders(m, in.typedHeaders)
	k.must(err)
	for _, h := range in.headers {
		headers.Set(h.Name, h.Value)
	}
	receipt, err := k.Bus.PublishRaw(context.WithValue(k.t.Context(), deliveredKey{}, true), c, m, in.params, headers, body, in.publish...)
	k.must(err)
	k.Wait()
	return receipt
}

// DeliverBytes is [Kit.Deliver] for a body that is not checked and gets no
// envelope, at an address whose parameters are filled.
func (k *Kit) DeliverBytes(address string, body []byte, headers ...provider.Header) {
	k.t.Helper()
	for _, c := range k.knownChannels() {
		if _, ok := c.Spec.Template().Match(nil, address); ok {
			_, err := k.provider.Publish(k.t.Context(), &provider.Outgoing{
				Channel: &c.Spec, DedupID: rand.Text(),
				Message: provider.Message{Address: address, Headers: headers, Body: body},
			})
			k.must(err)
			k.Wait()
			return
		}
	}
	k.t.Fatalf("bustest: no channel has the address %s", address)
}

func (k *Kit) knownChannels() []*bus.Channel {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Clone(k.channels)
}

// find returns the one message that fits.
func (k *Kit) find(payload reflect.Type, in *input) (channel *bus.Channel, message bus.Message, err error) {
	var fitting []string
	for _, c := range k.knownChannels() {
		for _, m := range c.Messages {
			t := payloadType(m)
			if (payload == t || payload == reflect.PointerTo(t)) && (in.channel == "" || in.channel == c.Spec.Name) && (in.message == "" || in.message == m.Name()) {
				channel = c
				message = m
				fitting = append(fitting, m.Name()+" on "+c.Spec.Name)
			}
		}
	}
	switch {
	case len(fitting) > 1:
		return nil, nil, fmt.Errorf("a %v could be %s: pass bustest.Channel or bustest.Message", payload, strings.Join(fitting, " or "))
	case len(fitting) == 0 && in.channel+in.message != "":
		return nil, nil, fmt.Errorf("no message with a payload of type %v fits the name %q and the channel %q", payload, in.message, in.channel)
	case len(fitting) == 0:
		return nil, nil, fmt.Errorf("no channel carries a payload of type %v", payload)
	}
	for name := range in.params {
		if !strings.Contains(channel.Spec.Address, "{"+name+"}") {
			return nil, nil, fmt.Errorf("the address %s has no parameter %s", channel.Spec.Address, name)
		}
	}
	return channel, message, nil
}

// encodeHeaders validates a value of the H of a [generated.MessageOf], and returns it as it travels. v may be nil.
func encodeHeaders(m bus.Message, v any) (provider.Headers, error) {
	if v == nil {
		return nil, nil
	}
	fields := &model.CoderOf(m).Headers
	value := reflect.Indirect(reflect.ValueOf(v))
	if !value.IsValid() || value.Type() != fields.Type {
		return nil, fmt.Errorf("the headers of %s are a %v, and bustest.Headers was given a %T", m.Name(), fields.Type, v)
	}
	pointer := reflect.New(fields.Type)
	pointer.Elem().Set(value)
	headers, err := fields.Encode(nil, pointer.Interface())
	if err != nil {
		return nil, fmt.Errorf("the headers of %s: %w", m.Name(), err)
	}
	return headers, nil
}

func payloadType(m bus.Message) reflect.Type { return model.CoderOf(m).PayloadType }
