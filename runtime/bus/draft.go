package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"github.com/evgen-dev/evgen/runtime/envelope"
	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/metrics"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// draft is one event on its way through the publish pipeline.
type draft struct {
	bus      *Bus
	channel  *Channel
	message  Message
	route    *route
	started  time.Time
	envelope event.Envelope
	out      provider.Outgoing
	params   provider.Headers
	// extensions are the attributes that envelope has no field for.
	extensions provider.Headers
	// ownHeaders counts the headers in out that are the message's, not the envelope's.
	ownHeaders int
	// The stages of the body. Each keeps its memory for the next draft.
	payload, sealed, wrapped []byte

	timeout time.Duration
	address string
	// named says that the caller chose the id, and dedup that it counts on repeats being dropped.
	named, dedup bool
	// token ties a reply to its request. It is empty for other events.
	token  string
	traced func(error)
}

// route caches what publishes of one message on one channel share.
type route struct {
	series      *metrics.Series
	provisioned atomic.Bool
}

type routeKey struct {
	channel *Channel
	message *MessageInfo
}

var drafts = sync.Pool{New: func() any { return new(draft) }}

func (b *Bus) newDraft(ctx context.Context, c *Channel, m Message, opts []PublishOption) *draft {
	d := drafts.Get().(*draft)
	d.bus, d.channel, d.message, d.started = b, c, m, time.Now()
	key := routeKey{c, m.Info()}
	r, ok := b.routes.Load(key)
	if !ok {
		r, _ = b.routes.LoadOrStore(key, &route{series: b.metrics.Series(metrics.Labels{Channel: c.Spec.Name, Message: m.Name()})})
	}
	d.route = r.(*route)
	d.out.Bindings = c.SendBindings[m]
	if cause := Received(ctx); cause != nil {
		e := &d.envelope
		e.CorrelationID, e.CausationID, e.Hops = cmp.Or(cause.CorrelationID, cause.ID), cause.ID, cause.Hops
		e.TraceParent, e.TraceState = cause.TraceParent, cause.TraceState
	}
	d.apply(opts)
	return d
}

func (d *draft) apply(opts []PublishOption) {
	for _, opt := range opts {
		opt(d)
	}
	if d.named = d.envelope.ID != ""; !d.named {
		d.envelope.ID = uuid.NewString()
	}
}

func (d *draft) release() {
	if cap(d.payload)+cap(d.sealed)+cap(d.wrapped) > maxPooled {
		return
	}
	*d = draft{
		params: d.params[:0], payload: d.payload[:0], sealed: d.sealed[:0], wrapped: d.wrapped[:0],
		out: provider.Outgoing{Message: provider.Message{Headers: d.out.Headers[:0]}},
	}
	drafts.Put(d)
}

// publish takes an encoded draft, or the error of encoding it, through the rest of the pipeline.
func (d *draft) publish(parent context.Context, err error) (Receipt, error) {
	ctx := d.bound(parent)
	defer ctx.release()
	result := provider.Result{Err: d.seal(ctx, err)}
	if result.Err == nil {
		result.Position, result.Err = d.bus.provider.Publish(ctx, &d.out)
	}
	return d.finish(parent, result)
}

// bound applies the publish's timeout, or the bus's where ctx has no deadline.
func (d *draft) bound(ctx context.Context) *lazyDeadline {
	deadline, ok := ctx.Deadline()
	if own := d.started.Add(cmp.Or(d.timeout, d.bus.publishTimeout)); !ok || d.timeout != 0 && own.Before(deadline) {
		deadline = own
	}
	return &lazyDeadline{Context: ctx, deadline: deadline}
}

// check validates a draft that was not encoded from typed values.
func (d *draft) check() error {
	if err := d.message.checkHeaders(d.out.Headers); err != nil && d.bus.caps.Headers {
		return invalid("headers", err)
	}
	if _, err := d.message.Decode(d.payload); err != nil {
		return invalid("payload", err)
	}
	return nil
}

// seal turns an encoded draft into the message for the provider.
func (d *draft) seal(ctx context.Context, encodeErr error) error {
	if encodeErr != nil {
		return encodeErr
	}
	d.stamp()
	if err := d.permitted(); err != nil {
		return err
	}
	if err := d.bus.validate(d.message, &d.envelope, d.payload); err != nil {
		return err
	}
	if err := d.direct(ctx); err != nil {
		return err
	}
	if t := d.bus.tracer; t != nil {
		d.traced = t.Publishing(ctx, d.bus.span(d.channel, d.out.Address), &d.envelope)
	}
	d.out.Body = d.payload
	if err := d.encrypt(); err != nil {
		return err
	}
	if err := d.wrap(); err != nil {
		return err
	}
	return d.frame(ctx)
}

// stamp completes the envelope from the message and the bus.
func (d *draft) stamp() {
	e, info := &d.envelope, d.message.Info()
	e.Type, e.Version, e.Category = info.Name, info.Version, cmp.Or(info.Category, e.Category)
	e.EntityType, e.Action = cmp.Or(info.Entity, e.EntityType), cmp.Or(info.Action, e.Action)
	if d.out.Key == "" {
		d.out.Key = info.Key.read(d.message, d.out.Headers, d.payload)
	}
	e.EntityID = cmp.Or(d.out.Key, e.EntityID, info.DefaultKey)
	e.Source = cmp.Or(e.Source, d.bus.source, d.channel.document.source, "evgen")
	e.CorrelationID = cmp.Or(e.CorrelationID, e.ID)
	if e.Time.IsZero() {
		e.Time = d.started.UTC()
	}
	d.out.Key, d.out.DedupID = e.EntityID, cmp.Or(d.out.DedupID, e.ID)
}

// permitted refuses a publish that asks for more than the bus can give.
func (d *draft) permitted() error {
	b := d.bus
	switch {
	case b.closed.Load():
		return errClosed
	case d.out.Expect.Scope != provider.ExpectNothing && !b.caps.Expect:
		return b.unsupported("an expected sequence")
	case len(d.out.Headers) > 0 && !b.caps.Headers:
		return b.unsupported("a message with headers")
	case d.dedup && !b.caps.Dedup && !d.envelopeInHeaders() && d.channel.Wrapper == nil && !d.message.Info().Encrypt:
		return b.unsupported("dedup of a message that carries no envelope")
	}
	return b.needKeys(d.message)
}

// direct gives the draft its address.
func (d *draft) direct(ctx context.Context) (err error) {
	spec, template := &d.channel.Spec, d.channel.template
	if d.out.Reply {
		d.out.Channel = spec
		return provider.CheckAddress(d.out.Address, d.bus.caps.Wildcards)
	}
	if d.address != "" || !d.route.provisioned.Load() {
		if spec, template, err = d.bus.place(ctx, d.channel, d.address); err != nil {
			return err
		}
		d.route.provisioned.Store(d.address == "")
	}
	d.out.Channel = spec
	d.out.Address, err = d.bus.fill(template, d.params)
	return err
}

// fill returns the address for named parameter values, with defaults for those that are missing.
func (c *core) fill(template provider.Template, params provider.Headers) (string, error) {
	values := make([]string, 0, 8)
	for _, p := range template.Params() {
		value, _ := params.Get(p.Name)
		if value = cmp.Or(value, p.Default); value != "" && len(p.Enum) > 0 && !slices.Contains(p.Enum, value) {
			return "", reject(provider.ReasonInvalid, "parameter %s: must be one of %q", p.Name, p.Enum)
		}
		values = append(values, value)
	}
	address, err := template.Fill(values, c.caps.Reserved)
	if err != nil {
		return "", &rejection{err, provider.ReasonInvalid}
	}
	return address, nil
}

func (d *draft) encrypt() (err error) {
	if !d.message.Info().Encrypt {
		return nil
	}
	if d.sealed, err = d.bus.keys.Seal(d.sealed, d.payload, d.envelope.ID, d.envelope.Type); err != nil {
		return fmt.Errorf("encrypt: %w", err)
	}
	d.out.Body = d.sealed
	d.route.series.Add(metrics.Encryptions, 1)
	return nil
}

// finish counts the outcome and tells those who watch.
func (d *draft) finish(ctx context.Context, result provider.Result) (Receipt, error) {
	receipt, err, series := Receipt{d.envelope.ID, result.Position}, result.Err, d.route.series
	if d.traced != nil {
		d.traced(err)
	}
	if err != nil {
		series.Add(metrics.PublishErrors, 1)
		if isInvalid(err) {
			series.Add(metrics.ValidationErrors, 1)
			err = errors.Unwrap(err)
		}
		return receipt, fmt.Errorf("publish %s: %w", d.message.Name(), err)
	}
	series.Add(metrics.Published, 1)
	series.PublishLatency.Observe(time.Since(d.started))
	if taps := d.bus.currentTaps(); len(taps) > 0 && !result.Position.Duplicate {
		wire := d.out.Clone()
		e := &RawEvent{
			Meta:    Meta{Envelope: d.envelope, Address: wire.Address, Position: result.Position, Attempt: 1},
			Channel: d.channel, Message: d.message, Headers: wire.Headers[:d.ownHeaders], Payload: slices.Clone(d.payload),
			Wire: &wire, bus: d.bus, structured: d.channel.Wrapper == envelope.Structured,
		}
		if d.message.Info().Encrypt {
			e.Ciphertext = slices.Clone(d.sealed)
		}
		for _, tap := range taps {
			(*tap)(ctx, e)
		}
	}
	return receipt, nil
}

// validate asks the bus's validator, if it has one.
func (c *core) validate(m Message, e *event.Envelope, payload []byte) error {
	if c.validator == nil || !m.hasPayload() {
		return nil
	}
	json, err := m.JSON(payload)
	if err == nil {
		err = c.validator.ValidateEvent(m.Name(), e.Version, json)
	}
	if err != nil {
		return invalid("payload", err)
	}
	return nil
}

func (c *core) span(ch *Channel, address string) Span {
	s := Span{System: c.caps.System, Channel: ch.Spec.Name, Template: ch.Spec.Address, Address: address}
	if topic := c.topic(ch); topic != "" && !strings.Contains(topic, "{") {
		s.Template, s.Address = topic, topic
	}
	return s
}
