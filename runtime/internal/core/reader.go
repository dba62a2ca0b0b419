package core

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/internal/dispatch"
	"github.com/evgen-dev/evgen/runtime/internal/failure"
	"github.com/evgen-dev/evgen/runtime/internal/model"
	"github.com/evgen-dev/evgen/runtime/metrics"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// reader runs the consume pipeline of one address, up to and including the handlers.
type reader struct {
	bus     *Bus
	channel *model.Channel
	// sources are the addresses of the plans. There are several only where channels share a destination.
	sources []source
	candidates
	// skipUnknown acks an event of a type that no candidate has.
	skipUnknown bool

	// targets lists who takes each message, and deletes who takes those.
	targets map[model.Message][]*target
	deletes []*target
	// untaken counts the messages that no plan takes, and unidentified the events that are no message.
	untaken      map[model.Message]*metrics.Series
	unidentified *metrics.Series
}

// source is an address that is read, with the channel that says which envelope its messages have.
type source struct {
	address provider.Template
	channel *model.Channel
}

// target is a plan with those of its handlers that take one message.
type target struct {
	plan         *Plan
	handlers     []Handler
	interceptors *chains
	series       *metrics.Series
}

// errSkip says that an event is not for this subscription. It is never wrapped, and
// never given to users' code, so no handler can return it.
var errSkip = errors.New("skipped")

func isSkip(err error) bool { return err == errSkip } //nolint:errorlint // See errSkip.

func (b *Bus) newReader(address provider.Template, group string, plans []Plan) *reader {
	ch := plans[0].Channel
	series := func(ch *model.Channel, message string) *metrics.Series {
		return b.metrics.Series(metrics.Labels{Channel: ch.Spec.Name, Message: message, Group: group})
	}
	r := &reader{
		bus:          b,
		channel:      ch,
		sources:      []source{{address, ch}},
		skipUnknown:  ch.Open || plans[0].SkipUnknown,
		targets:      map[model.Message][]*target{},
		untaken:      map[model.Message]*metrics.Series{},
		unidentified: series(ch, ""),
	}
	r.gather(b, plans)
	for _, m := range r.always {
		r.untaken[m] = series(ch, m.Name())
	}
	for i := range plans {
		p := &plans[i]
		if p.sharing {
			r.sources = append(r.sources, source{p.Channel.Template(), p.Channel})
		}
		interceptors := b.interceptors.with(p.allInterceptors())
		for _, m := range p.taken() {
			handlers := slices.DeleteFunc(slices.Clone(p.handlers), func(h Handler) bool { return !h.takes(m) })
			r.targets[m] = append(r.targets[m], &target{p, handlers, interceptors, series(p.Channel, m.Name())})
		}
		if handlers := slices.DeleteFunc(slices.Clone(p.handlers), func(h Handler) bool { return !h.takesDeletes() }); len(handlers) > 0 {
			r.deletes = append(r.deletes, &target{p, handlers, interceptors, series(p.Channel, "")})
		}
	}
	return r
}

func (r *reader) takes(m model.Message) bool { return len(r.targets[m]) > 0 }

func (r *reader) targetsOf(e *RawEvent) []*target {
	if e.isDelete {
		return r.deletes
	}
	return r.targets[e.Message]
}

// open unwraps, decrypts and identifies a message. It returns errSkip for one that no handler takes.
func (r *reader) open(ctx context.Context, in *provider.Incoming, e *RawEvent) error {
	e.bus = r.bus
	e.Channel = r.channel
	e.Wire = &in.Message
	e.Address = in.Address
	e.Position = in.Position
	e.Peer = in.Peer
	e.ReplyTo = in.ReplyTo
	e.Time = in.Time

	i := slices.IndexFunc(r.sources, func(s source) bool { return mayBeAt(s.address, &in.Message) })
	if i < 0 {
		return errSkip
	}
	if in.Tombstone && !r.isEmptyMessage(e) {
		return r.openDelete(ctx, e)
	}
	if err := r.bus.unwrap(r.sources[i].channel, &in.Message, e); err != nil {
		return err
	}
	if err := r.decrypt(e); err != nil {
		return err
	}
	m, err := r.pick(ctx, e)
	if err != nil && r.skipUnknown && dispatch.IsUnlisted(err) {
		return errSkip
	}
	if err != nil {
		return err
	}
	e.migrate(m)
	e.complete(m)
	taken := r.assign(e)
	switch {
	case !taken && !r.takes(m) && r.takesAnotherVersion(m):
		return failure.Reject(provider.ReasonUnknown, "no handler takes version %d of %s", e.Version, e.Type)
	case !taken:
		return errSkip
	case m.Info().Encrypt && !e.sealed():
		return failure.Reject(provider.ReasonUndecryptable, "%s must be encrypted, and this is not ciphertext", e.Type)
	}
	return r.decodeKey(ctx, e)
}

// isEmptyMessage reports whether a tombstone is an event of a message that has no
// payload. It is if it says so, or if nobody here asks for deletes.
func (r *reader) isEmptyMessage(e *RawEvent) bool {
	claimed, _ := e.Wire.Headers.Get(r.bus.headerNames[event.AttrType])
	return slices.ContainsFunc(r.at(e.Address), func(m model.Message) bool {
		return !model.HasPayload(m) && (claimed == m.Name() || claimed == "" && len(r.deletes) == 0)
	})
}

func (r *reader) openDelete(ctx context.Context, e *RawEvent) error {
	e.isDelete = true
	e.EntityID = e.Wire.Key
	if _, err := r.bus.readAttributes(e.Wire, e); err != nil {
		return err
	}
	if !r.assign(e) {
		return errSkip
	}
	return r.decodeKey(ctx, e)
}

// pick tells which message an event is.
func (r *reader) pick(ctx context.Context, e *RawEvent) (model.Message, error) {
	candidates, err := r.byEnvelope(e)
	if err != nil {
		return nil, err
	}
	candidates, err = r.unframe(ctx, e, candidates)
	if err != nil {
		return nil, err
	}
	if len(candidates) > 1 {
		candidates = e.byDirection(candidates)
	}
	if len(candidates) == 1 {
		return candidates[0], nil
	}
	content := dispatch.Content{Payload: e.Payload}
	if r.bus.caps.Headers {
		content.HeadersFor = e.headersFor
	}
	return dispatch.ByContent(content, candidates)
}

func (r *reader) byEnvelope(e *RawEvent) ([]model.Message, error) {
	// Where the document declares the type header, its schema says what the values mean.
	// And a type cannot contradict the only message of an address if that has no name.
	takesAnyType := func(m model.Message) bool {
		isOnly := len(r.always) == 1 && r.always[0] == m
		return !e.sealed() && (model.DeclaresHeader(m, r.bus.headerNames[event.AttrType]) || m.Info().Unnamed && isOnly)
	}
	return dispatch.ByEnvelope(&e.Envelope, r.at(e.Address), takesAnyType)
}

// assign gives an identified event to the first plan that takes it, and reports whether there is one.
func (r *reader) assign(e *RawEvent) bool {
	for _, t := range r.targetsOf(e) {
		p := t.plan
		if !p.reaches(e.Wire) {
			continue
		}
		e.target = t
		e.Channel = p.Channel
		if p.sharing && len(p.Channel.Template().Params()) == 0 {
			e.Address = p.Channel.Spec.Address
		}
		return true
	}
	return false
}

func (r *reader) takesAnotherVersion(m model.Message) bool {
	return slices.ContainsFunc(r.always, func(other model.Message) bool {
		return other.Name() == m.Name() && other.Info().Version != m.Info().Version && r.takes(other)
	})
}

// decrypt opens a sealed payload. The frame's id and type are authenticated, so
// an envelope that disagrees with them has been changed.
func (r *reader) decrypt(e *RawEvent) error {
	keys := r.bus.settings.Keys
	if keys == nil || !keys.Sealed(e.Payload) || !slices.ContainsFunc(r.at(e.Address), isEncrypted) {
		return nil
	}
	plaintext, id, eventType, err := keys.Open(e.Payload)
	switch {
	case errors.Is(err, failure.ErrUnknownKey) && r.isForOthers(e):
		return errSkip
	case errors.Is(err, failure.ErrUnknownKey):
		return fmt.Errorf("decrypt: %w", err)
	case err != nil:
		return failure.Reject(provider.ReasonUndecryptable, "decrypt: %w", err)
	case e.ID != "" && e.ID != id || e.Type != "" && e.Type != eventType:
		return failure.Reject(provider.ReasonUndecryptable, "the envelope's id or type is not that of the ciphertext")
	}
	e.Ciphertext = e.Payload
	e.Payload = plaintext
	e.ID = id
	e.Type = eventType
	return nil
}

// isForOthers reports whether e's envelope names a message that no handler takes. A
// service need not have the key of what it does not read.
func (r *reader) isForOthers(e *RawEvent) bool {
	named, err := r.byEnvelope(e)
	if err != nil {
		return r.skipUnknown && dispatch.IsUnlisted(err)
	}
	return !slices.ContainsFunc(named, r.takes)
}

func isEncrypted(m model.Message) bool { return m.Info().Encrypt }

// handle runs the handlers of an opened event. It returns errSkip if every filter refused it.
func (r *reader) handle(ctx context.Context, e *RawEvent) error {
	result := errSkip
	for i, t := range r.targetsOf(e) {
		if p := t.plan; !p.reaches(e.Wire) || p.Filter != nil && !e.isDelete && !p.Filter(e) {
			continue
		}
		interceptors := t
		if e.attempt == nil {
			interceptors = nil // history and replies are read, not handled
		}
		if result != nil && !e.isDelete {
			if err := r.bus.validate(e.Message, &e.Envelope, e.Payload); err != nil {
				return interceptors.invalid(ctx, e, err)
			}
		}
		result = nil
		e.target = t
		for j, h := range t.handlers {
			e.turn = turn{int32(i), int32(j)}
			if err := h.run(ctx, e, interceptors); err != nil {
				return err
			}
		}
	}
	return result
}

// series returns the counters for an event, as far as it has been identified.
func (r *reader) series(e *RawEvent) *metrics.Series {
	if e.target != nil {
		return e.target.series
	}
	if s := r.untaken[e.Message]; s != nil {
		return s
	}
	return r.unidentified
}

// Examine reads a message of a channel as a consumer would, and calls no handler.
func (b *Bus) Examine(c *model.Channel, m *provider.Message) (*RawEvent, error) {
	all := OnRaw(func(*model.MessageInfo) bool { return true }, nil)
	r := b.newReader(c.Template(), "", []Plan{{Channel: c, handlers: []Handler{all}}})
	e := new(RawEvent)
	err := failure.Guard(func() error { return r.open(context.Background(), &provider.Incoming{Message: *m}, e) })
	switch {
	case err == nil, isSkip(err) && (e.Message != nil || e.isDelete): // it may be of another channel at the same address
		return e, nil
	case isSkip(err):
		return e, fmt.Errorf("the message is not one of channel %s", c.Spec.Name)
	}
	// Wrapped, it is a plain failure to a handler that returns it, and no verdict on that handler's event.
	return e, fmt.Errorf("%w", err)
}
