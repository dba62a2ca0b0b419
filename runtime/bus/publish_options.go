package bus

import (
	"time"

	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/internal/core"
	"github.com/evgen-dev/evgen/runtime/internal/model"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// PublishOption changes one publish.
type PublishOption = core.PublishOption

// WithID gives the event its id. A second event with that id is dropped for as
// long as the provider remembers the first, which makes a publish safe to repeat.
func WithID(id string) PublishOption {
	return func(s *core.PublishSettings) {
		s.Envelope.ID = id
		s.Dedup = id != ""
	}
}

// WithDedupID sets the id by which the broker drops repeats apart from the
// event's id, for copies of one event.
func WithDedupID(id string) PublishOption {
	return func(s *core.PublishSettings) { s.Out.DedupID = id }
}

// WithExpectedSequence publishes only if the stream's last sequence is n, and
// otherwise fails with a [ConflictError].
func WithExpectedSequence(n uint64) PublishOption { return expect(provider.ExpectStream, n) }

// WithExpectedSubjectSequence publishes only if the last event at this exact
// address has the sequence n, which is zero if there must be none.
func WithExpectedSubjectSequence(n uint64) PublishOption { return expect(provider.ExpectSubject, n) }

func expect(scope provider.ExpectScope, n uint64) PublishOption {
	return func(s *core.PublishSettings) { s.Out.Expect = provider.Expect{Scope: scope, Sequence: n} }
}

// WithTimeout bounds this publish, or this request and its reply.
func WithTimeout(t time.Duration) PublishOption {
	return func(s *core.PublishSettings) { s.Timeout = t }
}

// WithActor says who caused the event.
func WithActor(actorType, id string) PublishOption {
	return func(s *core.PublishSettings) { s.Envelope.Actor = event.Actor{Type: actorType, ID: id} }
}

// WithSummary describes the event in a line for people. It is never encrypted.
func WithSummary(summary string) PublishOption {
	return func(s *core.PublishSettings) { s.Envelope.Summary = summary }
}

// WithCorrelationID replaces the correlation id that the event would inherit or start.
func WithCorrelationID(id string) PublishOption {
	return func(s *core.PublishSettings) { s.Envelope.CorrelationID = id }
}

// WithKey gives the entity id of a message whose document locates none.
func WithKey(key string) PublishOption {
	return func(s *core.PublishSettings) { s.Envelope.EntityID = key }
}

// WithSource replaces the application's identity as the event's source.
func WithSource(source string) PublishOption {
	return func(s *core.PublishSettings) { s.Envelope.Source = model.AsSource(source) }
}

// WithTime replaces the present as the time of the event.
func WithTime(t time.Time) PublishOption {
	return func(s *core.PublishSettings) { s.Envelope.Time = t }
}

// WithEnvelope publishes a copy of an earlier event: it keeps all of e, but for
// what the message itself decides.
func WithEnvelope(e event.Envelope) PublishOption {
	return func(s *core.PublishSettings) { s.Envelope = e }
}

// WithAttribute adds a CloudEvents attribute that the envelope has no field for,
// such as subject. It travels with the envelope.
func WithAttribute(name, value string) PublishOption {
	return func(s *core.PublishSettings) { s.Extensions.Set(name, value) }
}

// WithAddress gives the address of a channel that has none in the document.
func WithAddress(address string) PublishOption {
	return func(s *core.PublishSettings) { s.Address = address }
}

// WithReplyTo says where answers are wanted, for a document that describes them as
// events of their own and not as a reply. The receiver finds it in the ReplyTo of its [Meta].
func WithReplyTo(address string) PublishOption {
	return func(s *core.PublishSettings) { s.Out.ReplyTo = address }
}

// WithPeer sends to one connection of a WebSocket server, as the Peer of an event's [Meta] named it.
func WithPeer(peer string) PublishOption { return func(s *core.PublishSettings) { s.Out.Peer = peer } }
