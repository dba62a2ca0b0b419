package bus

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// Meta is what every received event has, whatever its type.
type Meta struct {
	event.Envelope
	// Address is where the event arrived, with its parameters filled.
	Address  string
	Position provider.Position
	// Attempt counts the deliveries to this group, from 1.
	Attempt int
	// Peer names the connection that it came over, on a WebSocket server.
	Peer string
	// ReplyTo is where the sender wants answers, on a transport that tells it.
	ReplyTo string
}

// Metadata implements [AnyEvent].
func (m Meta) Metadata() Meta { return m }

// Event is a validated event with a payload P, headers H and channel parameters A.
type Event[P, H, A any] struct {
	Meta
	Payload P
	Headers H
	Params  A
}

// AnyEvent is an [Event] of some type, which a type switch tells.
type AnyEvent interface {
	Metadata() Meta
}

// RawEvent is an event that has been unwrapped, decrypted and identified, but
// not decoded. It is shared: nothing in it may be changed.
type RawEvent struct {
	Meta
	Channel *Channel
	Message Message
	// Headers are the message's own, without the envelope.
	Headers provider.Headers
	// Payload is in the clear, also where the message is encrypted.
	Payload []byte
	// Ciphertext is the payload as it travelled, where it was encrypted.
	Ciphertext []byte
	// Wire is the message as it travelled.
	Wire *provider.Message

	bus *Bus
	// structured says that Wire's body is a CloudEvent.
	structured bool
	job        *job
	// nonce stands in for a position, where the broker gives none.
	nonce uint64
	// plan is the first that takes the event.
	plan *plan
}

func (e *RawEvent) sealed() bool { return e.Ciphertext != nil }

// StableID returns the event's id or, if its publisher sent none, one that is the same on every attempt, so that
// a receiver can drop repeats. Two events with the same content get different ones. Where the broker does not
// number its messages, a redelivery after a crash or a lost connection may get a new one.
func (e *RawEvent) StableID() string {
	if e.ID != "" {
		return e.ID
	}
	if e.Position == (provider.Position{}) && e.nonce == 0 {
		return rand.Text()
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %v %d %d", e.Address, e.Position, e.Time.UnixNano(), e.nonce))
	return hex.EncodeToString(sum[:16])
}

// Params returns the values of the channel's parameters, by name.
func (e *RawEvent) Params() provider.Headers { return e.params(e.Channel) }

func (e *RawEvent) params(c *Channel) provider.Headers {
	values, ok := c.template.Match(make([]string, 0, 8), e.Address)
	if !ok {
		return nil
	}
	params := make(provider.Headers, len(values))
	for i, p := range c.template.Params() {
		params[i] = provider.Header{Name: p.Name, Value: values[i]}
	}
	return params
}

// Decode validates the headers and the payload, and returns the payload as its
// generated type. A handler that returns its error makes the event a dead letter.
func (e *RawEvent) Decode() (any, error) {
	if err := e.Message.checkHeaders(e.Headers); err != nil && e.hasHeaders() {
		return nil, invalid("headers", err)
	}
	v, err := e.Message.Decode(e.Payload)
	if err != nil {
		return nil, invalid("payload", err)
	}
	return v, nil
}

type receivedKey struct{}

// Received returns the event whose handler was given ctx, or nil.
func Received(ctx context.Context) *RawEvent {
	e, _ := ctx.Value(receivedKey{}).(*RawEvent)
	return e
}

// handlerContext ends with the delivery's lease, and has the values of the
// context that subscribed. It costs no allocation of its own and no timer.
type handlerContext struct {
	context.Context
	values context.Context
	event  RawEvent
}

func (c *handlerContext) Value(key any) any {
	if key == (receivedKey{}) {
		return &c.event
	}
	if v := c.values.Value(key); v != nil {
		return v
	}
	return c.Context.Value(key)
}
