// Package trigger reads trigger files and Knative Trigger manifests into one model, in which everything knows its
// place. It checks their form; whether they fit a document is for the generator to say.
package trigger

import (
	"time"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// Trigger is a filter and a sink.
type Trigger struct {
	Name        Text
	Description string
	// From names the channels to watch. Without it, the filter decides.
	From []Text
	// Filter is never nil.
	Filter *Filter
	Sink   *Sink
	// Decrypt gives the sinks encrypted payloads in the clear.
	Decrypt  bool
	Delivery spec.Delivery
	// DeadLetter may be nil.
	DeadLetter *Sink
	MaxHops    int
}

// Text is a string and its place. Its Value is empty where it is absent.
type Text struct {
	Pos   diag.Pos
	Value string
}

// Filter selects events. All that it holds must be true.
type Filter struct {
	Pos diag.Pos
	// Attributes are named as in CloudEvents: the key entity is "entitytype". No name is there twice.
	Attributes, Headers    []*Match
	Subject, SubjectPrefix Text
	Data                   []*Condition
	All, Any               []*Filter
	Not                    *Filter
}

// Match tests an attribute or a header, which must be present.
type Match struct {
	Name Text
	// Exact lists values, of which one must be the text's.
	Exact          []Text
	Prefix, Suffix Text
}

// Condition tests a payload field, which must be present unless Absent is set.
type Condition struct {
	Pos diag.Pos
	// Path holds the keys and indexes that lead to the field.
	Path []string
	// In lists scalars, of which one must equal the field. Min and Max are numbers, or nil.
	In       []*source.Node
	Min, Max *source.Node
	Absent   bool
}

// SinkKind is a sink's key in a trigger file.
type SinkKind string

// The kinds of sink.
const (
	Channel SinkKind = "channel"
	Handler SinkKind = "handler"
	Custom  SinkKind = "custom"
	Log     SinkKind = "log"
	Webhook SinkKind = "webhook"
)

// Sink is where events go.
type Sink struct {
	Kind SinkKind
	// Target is the name of a channel, a handler or a custom sink, a log's level or a webhook's URL.
	Target Text
	// Params fill a channel's parameters.
	Params []*Param
	// Payload adds the payload to a log's records.
	Payload bool

	// The rest is a webhook's. Timeout is negative where there is none, and MaxRetryAfter where Retry-After is to be ignored.
	Headers                map[string]string
	Timeout, MaxRetryAfter time.Duration
	Structured             bool
}

// Param is the value of a channel's parameter: a constant, unless At is set.
type Param struct {
	Name, Value Text
	At          *spec.Expression
}
