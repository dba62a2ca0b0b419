package bus

import (
	"context"

	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/internal/core"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// Event is a validated event with a payload P, headers H and channel parameters A.
// A generated package names one for each message, as OrderCreatedEvent.
type Event[P, H, A any] struct {
	Meta
	Payload P
	Headers H
	Params  A
}

// Meta is what every received event has, whatever its type: the envelope, the address and the attempt.
type Meta = event.Meta

// AnyEvent is an event of some type, which a type switch tells. Its method Metadata returns its [Meta].
type AnyEvent = core.AnyEvent

// Delete says that what a key stood for is gone: a tombstone on Kafka, or the
// clearing of a retained topic on MQTT. See [OnDelete] and [PublishDelete].
type Delete[A any] struct {
	Meta
	// Key is empty where the address alone says what is deleted.
	Key    string
	Params A
}

// RawEvent is an event that has been unwrapped, decrypted and identified, but not
// decoded. It is shared: nothing in it may be changed. Beside its [Meta] it has:
//
//	Channel    *Channel
//	Message    Message           // nil for a delete, or if it could not be identified
//	Headers    provider.Headers  // the message's own, without the envelope
//	Payload    []byte            // in the clear
//	Ciphertext []byte            // the payload as it travelled, if it was encrypted
//	Wire       *provider.Message // the message as it travelled
//
//	Decode() (any, error)             // validates, and returns the payload as its generated type
//	Params() provider.Headers         // the values of the channel's parameters
//	Attributes() provider.Headers     // the CloudEvents attributes that the envelope has no field for
//	Extension(name) (string, bool)    // one of those
//	StableID() string                 // the id, or a stand-in that is the same on each attempt
//	Redact(err error) error           // err as a log may have it, if the event is encrypted
type RawEvent = core.RawEvent

// SealedContentType is that of an encrypted payload, whatever it holds.
const SealedContentType = core.SealedContentType

// Received returns the event whose handler was given ctx, or nil.
func Received(ctx context.Context) *RawEvent { return core.Received(ctx) }

// Examine unwraps, decrypts and identifies a message of a channel, such as a dead
// letter's, as a consumer would. It calls no handler and changes nothing in the
// broker. After an error the event holds as much as could be read.
func (b *Bus) Examine(c *Channel, m *provider.Message) (*RawEvent, error) {
	return b.core().Examine(c, m)
}
