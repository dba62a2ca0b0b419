package model

import (
	"context"
	"errors"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// Framing ties a message to a schema registry. Generated code supplies it, so a
// program with no such message links no registry client. Package confluent implements it.
type Framing interface {
	// OpenRegistry returns the registry that a bus uses for all its messages.
	OpenRegistry(RegistrySettings) (Registry, error)
}

// RegistryConfig says how to reach a schema registry. Package confluent implements it.
type RegistryConfig interface {
	// OpenRegistry is that of [Framing], with this configuration.
	OpenRegistry(RegistrySettings) (Registry, error)
}

// RegistrySettings is what a bus knows that concerns its registry.
type RegistrySettings struct {
	// BindingsApply says that the document's bindings about a registry are meant for this broker.
	BindingsApply bool
	// Bindings are those of the connected server.
	Bindings provider.Bindings
	// Credentials come from the environment.
	Credentials provider.Credentials
	NoCreate    bool
}

// Registry adds schema ids to messages, and reads them.
type Registry interface {
	// Frames reports whether messages with f carry a schema id on this bus. It
	// fails where they must, and no registry is known.
	Frames(f Framing) (bool, error)
	// Frame adds the schema id to m's body or headers. A new body is appended to
	// scratch, which Frame returns.
	Frame(ctx context.Context, f Framing, m *provider.Outgoing, scratch []byte) ([]byte, error)
	// Unframe reads a message that arrived on c. Its error wraps [ErrOtherMessage]
	// or failure.ErrRegistryUnavailable, or else says that the message is malformed.
	Unframe(ctx context.Context, f Framing, c *provider.Channel, m *provider.Message) (Unframed, error)
	// OwnsHeader reports whether a header is the registry's and not the message's.
	OwnsHeader(name string) bool
}

// Unframed is a payload in the reader's schema.
type Unframed struct {
	Payload []byte
	// Bare says that the message has no schema id. Exact says that it was written with the reader's own schema.
	Bare, Exact bool
}

// ErrOtherMessage is wrapped where a payload was written as a type that the message does not read.
var ErrOtherMessage = errors.New("it was written as another type")

// KeyFormat translates between an event's entity id, which is text, and the key of its Kafka record. Package avro implements it.
type KeyFormat interface {
	EncodeKey(text string) ([]byte, error)
	DecodeKey(key []byte) (string, error)
}
