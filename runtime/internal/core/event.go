package core

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/internal/failure"
	"github.com/evgen-dev/evgen/runtime/internal/model"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// AnyEvent is an event of some type, which a type switch tells.
type AnyEvent interface {
	Metadata() event.Meta
}

// RawEvent is an event that has been unwrapped, decrypted and identified, but
// not decoded. It is shared: nothing in it may be changed.
type RawEvent struct {
	event.Meta
	Channel *model.Channel
	// Message is nil for a delete, and for an event that could not be identified.
	Message model.Message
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
	// framed says that the payload came with a schema id.
	framed bool
	// isDelete says that Wire is a tombstone which stands for no message.
	isDelete bool
	// attempt is nil outside a subscription's handler.
	attempt *attempt
	// nonce stands in for a position, where the broker gives none.
	nonce uint64
	// target is the first that takes the event.
	target *target
	turn   turn
}

func (e *RawEvent) sealed() bool { return e.Ciphertext != nil }

// hasHeaders reports whether the event came by a way that carries headers.
func (e *RawEvent) hasHeaders() bool { return e.bus == nil || e.bus.caps.Headers }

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

func (e *RawEvent) params(c *model.Channel) provider.Headers {
	template := c.Template()
	values, ok := template.Match(make([]string, 0, 8), e.Address)
	if !ok {
		return nil
	}
	params := make(provider.Headers, len(values))
	for i, p := range template.Params() {
		params[i] = provider.Header{Name: p.Name, Value: values[i]}
	}
	return params
}

// Decode validates the headers and the payload, and returns the payload as its
// generated type. A handler that returns its error makes the event a dead letter.
func (e *RawEvent) Decode() (any, error) {
	if err := model.CheckHeaders(e.Message, e.Headers); err != nil && e.hasHeaders() {
		return nil, failure.Invalid("headers", err)
	}
	v, err := e.Message.Decode(e.Payload)
	if err != nil {
		return nil, failure.Invalid("payload", err)
	}
	return v, nil
}

// Redact returns err as a log may have it. If the event is encrypted, that is
// without its text, unless bus.Disclose has marked it.
func (e *RawEvent) Redact(err error) error {
	if e.sealed() || e.Message != nil && e.Message.Info().Encrypt {
		return failure.Redact(err)
	}
	return err
}

type receivedKey struct{}

// Received returns the event whose handler was given ctx, or nil.
func Received(ctx context.Context) *RawEvent {
	e, _ := ctx.Value(receivedKey{}).(*RawEvent)
	return e
}
