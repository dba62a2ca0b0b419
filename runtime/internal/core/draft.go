package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/evgen-dev/evgen/runtime/envelope"
	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/internal/failure"
	"github.com/evgen-dev/evgen/runtime/internal/model"
	"github.com/evgen-dev/evgen/runtime/metrics"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// PublishOption changes one publish.
type PublishOption func(*PublishSettings)

// PublishSettings are what the options of package bus set. Those describe each.
type PublishSettings struct {
	Envelope event.Envelope
	Out      provider.Outgoing
	// Extensions are the attributes that Envelope has no field for.
	Extensions provider.Headers
	Timeout    time.Duration
	Address    string
	// Dedup says that the caller counts on repeats being dropped.
	Dedup bool
	// KeyErr says why a typed key could not be made the entity id.
	KeyErr error
	// Sink takes the event in place of the provider, and Due delays it there.
	Sink Sink
	Due  time.Time
}

// draft is one event on its way through the publish pipeline. It is encoded, prepared, intercepted, sealed and sent.
type draft struct {
	PublishSettings
	bus     *Bus
	channel *model.Channel
	// message is nil for a delete.
	message      model.Message
	route        *route
	interceptors *chains
	started      time.Time
	params       provider.Headers
	// ownHeaders counts the headers in Out that are the message's, not the envelope's.
	ownHeaders int
	// The stages of the body. Each keeps its memory for the next draft.
	payload, sealed, wrapped []byte

	// named says that the caller chose the id.
	named bool
	// keyIsEncoded says that Out.Key holds bytes, and no longer the entity id.
	keyIsEncoded bool
	// token ties a reply to its request. It is empty for other events.
	token string
}

// route caches what publishes of one message on one channel share.
type route struct {
	series   *metrics.Series
	bindings provider.Bindings
	// attributeHeaders are the message's declared headers that belong to the envelope too.
	attributeHeaders []attributeHeader
	provisioned      atomic.Bool
}

type routeKey struct {
	channel *model.Channel
	message model.Message
}

var drafts = sync.Pool{New: func() any { return new(draft) }}

func (b *Bus) newDraft(ctx context.Context, c *model.Channel, m model.Message, opts []PublishOption) *draft {
	d := drafts.Get().(*draft)
	d.bus = b
	d.channel = c
	d.message = m
	d.route = b.routeFor(c, m)
	d.interceptors = b.interceptors
	d.started = time.Now()
	d.Out.Bindings = d.route.bindings
	if cause := Received(ctx); cause != nil {
		d.follow(cause)
	}
	if anyJoined.Load() {
		d.joinContext(ctx)
	}
	d.apply(opts)
	return d
}

func (b *shared) routeFor(c *model.Channel, m model.Message) *route {
	key := routeKey{c, m}
	if known, ok := b.routes.Load(key); ok {
		return known.(*route)
	}
	labels := metrics.Labels{Channel: c.Spec.Name}
	r := &route{bindings: c.SendBindings[m]}
	if m != nil {
		labels.Message = m.Name()
		r.attributeHeaders = attributeHeadersOf(m)
	} else if len(c.Messages) > 0 {
		r.bindings = c.SendBindings[c.Messages[0]]
	}
	r.series = b.metrics.Series(labels)
	known, _ := b.routes.LoadOrStore(key, r)
	return known.(*route)
}

// follow makes the draft a consequence of the event that is being handled.
func (d *draft) follow(cause *RawEvent) {
	e := &d.Envelope
	e.CorrelationID = cmp.Or(cause.CorrelationID, cause.ID)
	e.CausationID = cause.ID
	e.Hops = cause.Hops
	e.TraceParent = cause.TraceParent
	e.TraceState = cause.TraceState
	if cause.target != nil && cause.bus.shared == d.bus.shared {
		d.interceptors = cause.target.interceptors
	}
}

func (d *draft) apply(opts []PublishOption) {
	for _, opt := range opts {
		opt(&d.PublishSettings)
	}
	d.named = d.Envelope.ID != ""
	if !d.named {
		d.Envelope.ID = newEventID(d.started)
	}
}

func (d *draft) release() {
	if cap(d.payload)+cap(d.sealed)+cap(d.wrapped) > model.MaxPooled {
		return
	}
	headers := d.Out.Headers[:0]
	*d = draft{params: d.params[:0], payload: d.payload[:0], sealed: d.sealed[:0], wrapped: d.wrapped[:0]}
	d.Out.Headers = headers
	drafts.Put(d)
}

func (d *draft) name() string {
	if d.message == nil {
		return "a delete on " + d.channel.Spec.Name
	}
	return d.message.Name()
}

// publish takes an encoded draft, or the error of encoding it, through the rest of the pipeline.
func (d *draft) publish(parent context.Context, err error) (Receipt, error) {
	ctx := d.bound(parent)
	defer ctx.release()
	result := provider.Result{Err: d.prepare(ctx, err)}
	switch {
	case result.Err != nil:
	case d.interceptors.publish == nil:
		result = d.sealAndSend(ctx)
	default:
		result = d.intercept(ctx, d.sealAndSend)
	}
	return d.finish(parent, result)
}

func (d *draft) sealAndSend(ctx context.Context) provider.Result {
	if err := d.seal(ctx); err != nil {
		return provider.Result{Err: err}
	}
	if d.Sink != nil {
		return provider.Result{Err: store(ctx, d)}
	}
	position, err := d.bus.provider.Publish(ctx, &d.Out)
	return provider.Result{Position: position, Err: err}
}

var errNotSent = errors.New("an interceptor returned no error, and did not send the event")

// intercept runs the interceptors of a prepared draft around send.
func (d *draft) intercept(ctx context.Context, send func(context.Context) provider.Result) provider.Result {
	p := &Publishing{Channel: d.channel, Message: d.message, Address: d.Out.Address, Envelope: &d.Envelope, Headers: slices.Clone(d.Out.Headers), draft: d}
	id := d.Envelope.ID
	sent := false
	p.send = func(ctx context.Context) error {
		d.Envelope.ID = id
		d.Out.Headers = append(d.Out.Headers[:0], p.Headers...)
		d.sealed = d.sealed[:0]
		d.wrapped = d.wrapped[:0]
		if err := d.checkHeaders(); err != nil {
			return err
		}
		d.stamp()
		result := send(ctx)
		p.Position = result.Position
		sent = sent || result.Err == nil
		return result.Err
	}
	err := d.interceptors.publish(ctx, p)
	if err == nil && !sent {
		err = errNotSent
	}
	return provider.Result{Position: p.Position, Err: err}
}

// bound applies the publish's timeout, or the bus's where ctx has no deadline. A publish into a
// transaction waits for no broker, so like the caller's other statements it has only ctx's.
func (d *draft) bound(ctx context.Context) *lazyDeadline {
	if d.Sink != nil && d.Timeout == 0 {
		return &lazyDeadline{Context: ctx}
	}
	deadline, ok := ctx.Deadline()
	own := d.started.Add(cmp.Or(d.Timeout, d.bus.settings.PublishTimeout))
	if !ok || d.Timeout != 0 && own.Before(deadline) {
		deadline = own
	}
	return &lazyDeadline{Context: ctx, deadline: deadline}
}

func (d *draft) checkHeaders() error {
	if d.message == nil || !d.bus.caps.Headers {
		return nil
	}
	if err := model.CheckHeaders(d.message, d.Out.Headers); err != nil {
		return failure.Invalid("headers", err)
	}
	return nil
}

// finish counts the outcome and tells those who watch.
func (d *draft) finish(ctx context.Context, result provider.Result) (Receipt, error) {
	receipt := Receipt{d.Envelope.ID, result.Position}
	series := d.route.series
	if err := result.Err; err != nil {
		series.Add(metrics.PublishErrors, 1)
		if failure.IsInvalid(err) {
			series.Add(metrics.ValidationErrors, 1)
			err = errors.Unwrap(err)
		}
		return receipt, fmt.Errorf("publish %s: %w", d.name(), err)
	}
	if d.Sink != nil {
		return receipt, nil // it is counted and shown when it is sent
	}
	series.Add(metrics.Published, 1)
	series.PublishLatency.Observe(time.Since(d.started))
	if taps := d.bus.currentTaps(); len(taps) > 0 && !result.Position.Duplicate && d.message != nil {
		e := d.asEvent(result.Position)
		for _, tap := range taps {
			(*tap)(ctx, e)
		}
	}
	return receipt, nil
}

// asEvent returns a copy of a draft that was sent, as its consumers will see it.
func (d *draft) asEvent(position provider.Position) *RawEvent {
	wire := d.Out.Clone()
	e := &RawEvent{
		Meta:       event.Meta{Envelope: d.Envelope, Address: wire.Address, Position: position, Attempt: 1},
		Channel:    d.channel,
		Message:    d.message,
		Headers:    wire.Headers[:d.ownHeaders],
		Payload:    slices.Clone(d.payload),
		Wire:       &wire,
		bus:        d.bus,
		structured: d.channel.Wrapper == envelope.Structured,
	}
	if d.message.Info().Encrypt {
		e.Ciphertext = slices.Clone(d.sealed)
	}
	return e
}

// validate asks the bus's validator, if it has one.
func (b *shared) validate(m model.Message, e *event.Envelope, payload []byte) error {
	validator := b.settings.Validator
	if validator == nil || !model.HasPayload(m) {
		return nil
	}
	json, err := m.JSON(payload)
	if err == nil {
		err = validator.ValidateEvent(m.Name(), e.Version, json)
	}
	if err != nil {
		return failure.Invalid("payload", err)
	}
	return nil
}
