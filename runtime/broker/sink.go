package broker

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/runtime/internal/core"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// Sink takes the events of a trigger. It must be safe for concurrent use.
type Sink interface {
	// Deliver returns nil once the event is safe, an error to be tried again, or a [bus.Permanent] one to give up.
	Deliver(ctx context.Context, e *Event) error
}

// SinkFunc is a function as a [Sink].
type SinkFunc func(ctx context.Context, e *Event) error

// Deliver calls f.
func (f SinkFunc) Deliver(ctx context.Context, e *Event) error { return f(ctx, e) }

// Event is an event on its way to a sink. Its Hops counts this trigger, and it has an ID and a Source even if its
// publisher sent none. It is valid unless it is a dead letter.
type Event struct {
	bus.RawEvent
	Trigger string
	// Sealed says that Payload is ciphertext, since the message is encrypted and the trigger does not decrypt.
	Sealed bool
	// ContentType is that of Payload.
	ContentType string
	// DeadLetter is set where the sink serves as a dead-letter handler. Message may then be nil.
	DeadLetter *bus.DeadLetter

	// decrypted says that the trigger asked for payloads in the clear.
	decrypted bool
}

func (r *route) newEvent(raw *bus.RawEvent, to Sink) *Event {
	e := &Event{RawEvent: *raw, Trigger: r.Name, ContentType: (&view{RawEvent: raw}).contentType(), decrypted: r.Decrypt}
	e.Hops++
	e.ID = raw.StableID()
	e.Source = cmp.Or(e.Source, "evgen")
	e.CorrelationID = cmp.Or(e.CorrelationID, e.ID)
	switch to.(type) {
	case handlers, Parked, Channel: // They stay in the process, or encrypt again.
	default:
		if !r.Decrypt && isSecret(raw) {
			e.Payload = raw.Ciphertext
			e.Sealed = true
			e.ContentType = bus.SealedContentType
		}
	}
	return e
}

// attributes returns those that the envelope has no field for, and those that say why the event is a dead letter.
func (e *Event) attributes() provider.Headers {
	all := e.Attributes()
	if l := e.DeadLetter; l != nil {
		all.Set("deadletterreason", string(l.Reason))
		all.Set("deadlettererror", strings.Join(strings.Fields(l.Error), " ")) // a line break suits no header
		all.Set("deadlettergroup", l.Group)
		all.Set("deadletterattempts", strconv.Itoa(l.Attempts))
	}
	return all
}

func isEncrypted(m bus.Message) bool { return m != nil && m.Info().Encrypt }

// isSecret goes by the event too, since its publisher may have a newer document that marks the message.
func isSecret(e *bus.RawEvent) bool { return e.Ciphertext != nil || isEncrypted(e.Message) }

func digest(parts ...string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q", parts))
	return fmt.Sprintf("%x", sum[:16])
}

// deliver makes e the cause of whatever the sink publishes, which is how hops add up through handlers.
func (e *Event) deliver(ctx context.Context, to Sink) error {
	return to.Deliver(core.WithReceived(ctx, &e.RawEvent), e)
}

// prepare looks up a named sink, and finds at the start what would make a sink fail every event.
func prepare(s Sink, named map[string]Sink) (Sink, error) {
	if name, ok := s.(Named); ok {
		s = named[string(name)]
		if s == nil {
			return nil, fmt.Errorf("Config.Sinks has no %q", string(name))
		}
	}
	// The pointers have the same methods, and must get the same care.
	switch p := s.(type) {
	case *Channel:
		s = *p
	case *Webhook:
		s = *p
	}
	if c, ok := s.(interface{ Check() error }); ok {
		return s, c.Check()
	}
	return s, nil
}

// Named stands for the sink of that name in [Config.Sinks], so that a trigger whose sink is code can be saved.
type Named string

// Deliver fails: only a [Broker] knows what the name stands for.
func (n Named) Deliver(context.Context, *Event) error {
	return bus.Permanent(fmt.Errorf("the sink %q is used outside a broker", string(n)))
}

// Handle returns a sink that runs the first of the handlers that takes an event's message. They get the typed value,
// also of an encrypted message. An event that none takes is a dead letter.
func Handle(hs ...bus.Handler) Sink { return handlers(slices.Clone(hs)) }

// On returns the handler of a message, whichever channel it comes by.
func On[P, H any, E core.EventOf[P, H, bus.None]](m *generated.MessageOf[P, H], handle func(context.Context, E) error) bus.Handler {
	return bus.On(new(generated.ChannelOf[bus.None]), m, handle)
}

type handlers []bus.Handler

func (hs handlers) Deliver(ctx context.Context, e *Event) error {
	for _, h := range hs {
		if e.Message != nil && core.Takes(h, e.Message) {
			return core.Handle(ctx, h, &e.RawEvent)
		}
	}
	return bus.Permanent(bus.Disclose(fmt.Errorf("no handler takes %q", e.Type)))
}

// Parked is a function as a dead-letter sink. [bus.Received] gives it the event, decrypted, as far as it could be read.
type Parked func(ctx context.Context, l *bus.DeadLetter) error

// Deliver calls f with the event's letter.
func (f Parked) Deliver(ctx context.Context, e *Event) error {
	if e.DeadLetter == nil {
		return bus.Permanent(errors.New("the sink takes dead letters only"))
	}
	return f(ctx, e.DeadLetter)
}

// Require returns an empty subscription if the sink called name is set, and otherwise one that refuses to start.
func Require(name string, set bool) bus.Subscription {
	if set {
		return bus.Join()
	}
	return core.Refuse("triggers", errors.New(name+" is nil"))
}
