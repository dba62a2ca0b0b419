package bus

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/evgen-dev/evgen/runtime/event"
)

// Keys encrypts payloads. Package crypto implements it.
type Keys interface {
	// Seal appends the frame that holds plaintext, bound to the event's id and type.
	Seal(dst, plaintext []byte, eventID, eventType string) ([]byte, error)
	// Sealed reports whether body looks like a frame.
	Sealed(body []byte) bool
	// Open authenticates a frame, which it must not change, and returns what was
	// sealed. An error that wraps [ErrUnknownKey] is retried; any other is final.
	Open(frame []byte) (plaintext []byte, eventID, eventType string, err error)
}

// ErrUnknownKey says that a frame's key is not at hand, though it may be soon.
var ErrUnknownKey = errors.New("unknown key")

// Wrapper puts the envelope in the body. Package envelope implements it.
type Wrapper interface {
	// Wrap appends the body for payload, and returns the body's content type.
	Wrap(dst []byte, e *event.Envelope, payload []byte, contentType string) ([]byte, string, error)
	// Unwrap fills e and returns the payload. It must not change body.
	Unwrap(body []byte, e *event.Envelope) (payload []byte, err error)
	// Omits reports whether the body has no place for an attribute, which then travels in a header.
	Omits(event.Attribute) bool
}

// Validator is a second opinion on payloads, such as a schema registry's.
type Validator interface {
	// ValidateEvent checks a payload, as JSON. version is zero where there is none.
	ValidateEvent(eventType string, version int, payload []byte) error
}

// Tracer follows events. The errors that it is given hold nothing of an
// encrypted payload.
type Tracer interface {
	// Publishing runs before e is sent, and may set its trace context.
	Publishing(ctx context.Context, s Span, e *event.Envelope) (done func(error))
	// Handling runs before each attempt. The handler gets the context that it returns.
	Handling(ctx context.Context, s Span, e *event.Envelope) (_ context.Context, done func(error))
}

// Span says where an event is published or handled.
type Span struct {
	// System is the provider's, as in "nats".
	System string
	// Template is the channel's address; Address has its parameters filled. A
	// Kafka binding's topic stands in for both.
	Channel, Template, Address string
	// Group and Attempt are set when handling.
	Group   string
	Attempt int
}

// Clock times retries.
type Clock interface {
	// AfterFunc calls f after d, on another goroutine, unless stop is called first.
	AfterFunc(d time.Duration, f func()) (stop func() bool)
}

type systemClock struct{}

func (systemClock) AfterFunc(d time.Duration, f func()) func() bool { return time.AfterFunc(d, f).Stop }

// Tap sees an event that this bus has published, on the publisher's goroutine.
type Tap func(ctx context.Context, e *RawEvent)

// Tap calls t after each successful publish, until remove is called.
func (b *Bus) Tap(t Tap) (remove func()) {
	edit := func(change func([]*Tap) []*Tap) {
		b.mu.Lock()
		defer b.mu.Unlock()
		taps := change(slices.Clone(b.currentTaps()))
		b.taps.Store(&taps)
	}
	edit(func(taps []*Tap) []*Tap { return append(taps, &t) })
	return func() {
		edit(func(taps []*Tap) []*Tap { return slices.DeleteFunc(taps, func(p *Tap) bool { return p == &t }) })
	}
}

func (c *core) currentTaps() []*Tap {
	if taps := c.taps.Load(); taps != nil {
		return *taps
	}
	return nil
}
