package core

import (
	"context"
	"reflect"
	"sync"

	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/internal/failure"
	"github.com/evgen-dev/evgen/runtime/internal/model"
)

// Handler is a function together with the events that it takes.
// It is one pointer, so that the many generated functions that pass it on are small.
type Handler struct{ *handler }

type handler struct {
	// message is nil where accepts decides. Both are nil in a handler of deletes.
	message model.Message
	accepts func(*model.MessageInfo) bool
	channel *model.Channel
	// run validates the event and calls users' code. t gives the interceptors, and may be nil.
	run func(ctx context.Context, e *RawEvent, t *target) error
	// answers marks a handler of requests.
	answers bool
}

func (h Handler) configure(p *Plan) { p.handlers = append(p.handlers, h) }

func (h Handler) takes(m model.Message) bool {
	return h.message == m || h.accepts != nil && h.accepts(m.Info())
}

func (h Handler) takesDeletes() bool { return h.message == nil && h.accepts == nil }

// EventOf is the shape of bus.Event, and of the generated types that are defined as one.
type EventOf[P, H, A any] interface {
	~struct {
		event.Meta
		Payload P
		Headers H
		Params  A
	}
	AnyEvent
}

// On returns the handler of one message of a channel.
func On[P, H, A any, E EventOf[P, H, A]](c *model.ChannelOf[A], m *model.MessageOf[P, H], handle func(context.Context, E) error) Handler {
	return OnPointer(c, m, reflect.TypeFor[E](), func(ctx context.Context, e any) error { return handle(ctx, *e.(*E)) })
}

// place is where an event is decoded. event points at a struct of the shape [EventOf], and the others at its fields.
type place struct {
	event                    any
	value                    reflect.Value
	meta                     *event.Meta
	payload, headers, params any
}

func newPlace(eventType reflect.Type) *place {
	pointer := reflect.New(eventType)
	value := pointer.Elem()
	return &place{
		event:   pointer.Interface(),
		value:   value,
		meta:    fieldPointer(value, 0).(*event.Meta),
		payload: fieldPointer(value, 1),
		headers: fieldPointer(value, 2),
		params:  fieldPointer(value, 3),
	}
}

func fieldPointer(v reflect.Value, index int) any { return v.Field(index).Addr().Interface() }

// OnPointer is [On] for a function that gets a pointer to an eventType, which is valid only during the call.
//
//go:noinline
func OnPointer(channel model.AnyChannel, message model.Message, eventType reflect.Type, handle func(ctx context.Context, e any) error) Handler {
	c := model.CoderOfChannel(channel)
	m := model.CoderOf(message)
	places := &sync.Pool{New: func() any { return newPlace(eventType) }}
	return Handler{&handler{message: message, channel: c.Channel, run: func(ctx context.Context, raw *RawEvent, t *target) error {
		p := places.Get().(*place)
		if !t.intercepts() { // an interceptor may keep the call, and so the place
			defer func() {
				p.value.SetZero()
				places.Put(p)
			}()
		}
		*p.meta = raw.Meta
		if err := decodeParams(c, raw, p.params); err != nil {
			return t.invalid(ctx, raw, err)
		}
		if raw.hasHeaders() {
			if err := m.Headers.Decode(raw.Headers, p.headers); err != nil {
				return t.invalid(ctx, raw, failure.Invalid("headers", err))
			}
		}
		if err := m.DecodeInto(raw.Payload, p.payload); err != nil {
			return t.invalid(ctx, raw, failure.Invalid("payload", err))
		}
		if !t.intercepts() {
			return handle(ctx, p.event)
		}
		call := func(ctx context.Context) error { return handle(ctx, p.event) }
		return t.intercept(ctx, raw, copyOf(p.event), reflect.ValueOf(p.payload).Elem().Interface(), call)
	}}}
}

// copyOf returns the event that a pointer points at.
func copyOf(pointer any) AnyEvent { return reflect.ValueOf(pointer).Elem().Interface().(AnyEvent) }

func decodeParams(c *model.ChannelCoder, raw *RawEvent, params any) error {
	if c.Params.Codec.Decode == nil || raw.Address == "" {
		return nil
	}
	if err := c.Params.Decode(raw.params(c.Channel), params); err != nil {
		return failure.Invalid("parameters", err)
	}
	return nil
}

// OnRaw returns a handler for the messages of a subscription's channel that accepts is true of.
func OnRaw(accepts func(*model.MessageInfo) bool, handle func(context.Context, *RawEvent) error) Handler {
	return Handler{&handler{accepts: accepts, run: func(ctx context.Context, raw *RawEvent, t *target) error {
		if !t.intercepts() {
			return handle(ctx, raw)
		}
		payload, err := raw.Decode()
		if err != nil {
			return t.invalid(ctx, raw, err)
		}
		return t.intercept(ctx, raw, raw, payload, func(ctx context.Context) error { return handle(ctx, raw) })
	}}}
}

// OnDelete returns the handler of a channel's deletes. newEvent makes what handle is given.
func OnDelete[A any, E AnyEvent](c *model.ChannelOf[A], newEvent func(event.Meta, A) E, handle func(context.Context, E) error) Handler {
	return Handler{&handler{channel: &c.Channel, run: func(ctx context.Context, raw *RawEvent, t *target) error {
		var params A
		if err := decodeParams(model.CoderOfChannel(c), raw, &params); err != nil {
			return t.invalid(ctx, raw, err)
		}
		e := newEvent(raw.Meta, params)
		if !t.intercepts() {
			return handle(ctx, e)
		}
		return t.intercept(ctx, raw, e, nil, func(ctx context.Context) error { return handle(ctx, e) })
	}}}
}

func (t *target) intercepts() bool { return t != nil && t.interceptors.handle != nil }

func (t *target) intercept(ctx context.Context, raw *RawEvent, e AnyEvent, payload any, call func(context.Context) error) error {
	return t.interceptors.handle(ctx, &Handling{Event: e, Payload: payload, Raw: raw, Group: t.plan.Group, Operation: t.plan.Name, call: call})
}

// invalid tells the interceptors of an event that broke its schema, and returns err.
func (t *target) invalid(ctx context.Context, raw *RawEvent, err error) error {
	if t == nil {
		return err
	}
	for _, i := range t.interceptors.all {
		if i.Invalid != nil {
			i.Invalid(ctx, &Handling{Raw: raw, Group: t.plan.Group, Operation: t.plan.Name}, err)
		}
	}
	return err
}
