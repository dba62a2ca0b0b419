package event

import "github.com/evgen-dev/evgen/runtime/provider"

// Meta is what every received event has, whatever its type.
type Meta struct {
	Envelope
	// Address is where the event arrived, with its parameters filled.
	Address  string
	Position provider.Position
	// Attempt is 1, plus the failed calls of the handler that have counted against the event.
	Attempt int
	// Peer names the connection that it came over, on a WebSocket server.
	Peer string
	// ReplyTo is where the sender wants answers, on a transport that tells it.
	ReplyTo string
}

// Metadata returns m, so that events of all types have one method in common.
func (m Meta) Metadata() Meta { return m }
