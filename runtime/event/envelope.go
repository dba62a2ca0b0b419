// Package event holds the values that generated types and handlers are made of:
// the envelope, optional and nullable fields, and validation errors.
package event

import "time"

// Envelope is what is known about an event apart from its payload. A message
// from a program that sends no envelope has only what the document tells.
type Envelope struct {
	// ID is unique to the event. It stays the same through retries, forwards and replays.
	ID string
	// Type is the message's name.
	Type string
	// Source identifies the application that published it.
	Source string
	Time   time.Time
	// CorrelationID is shared by all events that follow from one first event.
	CorrelationID string
	// CausationID is the ID of the event whose handler published this one.
	CausationID string
	// EntityType and Action say what happened to what, as in "order" and "created".
	EntityType, Action string
	// EntityID is the message's key: the partition key and the unit of order.
	EntityID string
	Actor    Actor
	Category string
	Summary  string
	// Version is that of the message's schema, or zero if it has none.
	Version int
	// Hops counts the triggers that have forwarded this event or its causes.
	Hops int
	// Forwarded marks a copy that a trigger made.
	Forwarded bool
	// TraceParent and TraceState are the W3C trace context.
	TraceParent, TraceState string
}

// Actor is who or what caused an event.
type Actor struct{ Type, ID string }
