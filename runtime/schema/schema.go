// Package schema keeps payload schemas by event type and version, and validates
// against them at run time with the verdicts that generated code gives.
//
// A [Registry] is filled from an AsyncAPI document, such as the one that a
// backend serves, or one JSON schema at a time. Pass it to bus.WithValidator to
// check every event that a bus publishes or handles.
package schema

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/evgen-dev/evgen/spec"
)

var (
	// ErrUnknown is wrapped where the registry has no schema for a type or a version.
	ErrUnknown = errors.New("no schema is registered")
	// ErrForeign is wrapped by [Registry.ValidatePayload] for a payload that is
	// described in Avro or Protobuf.
	ErrForeign = errors.New("its schema is not JSON Schema")
)

// Registry holds schemas by event type and version. It is safe for concurrent
// use, and validating takes no lock.
type Registry struct {
	client        *http.Client
	logger        *slog.Logger
	compatibility Compatibility
	exceptions    map[string]Compatibility

	// mu orders writers. Each publishes a changed copy of the index.
	mu    sync.Mutex
	index atomic.Pointer[index]
}

// Option configures a registry.
type Option func(*Registry)

// WithCompatibility sets what a new schema must keep working for the given
// types, or else for all others. The default is [Backward].
func WithCompatibility(c Compatibility, eventTypes ...string) Option {
	return func(r *Registry) {
		if len(eventTypes) == 0 {
			r.compatibility = c
		}
		for _, t := range eventTypes {
			r.exceptions[t] = c
		}
	}
}

// WithHTTPClient fetches documents with c, which may add credentials.
func WithHTTPClient(c *http.Client) Option { return func(r *Registry) { r.client = c } }

// WithLogger replaces [slog.Default], which is told of each failed try to load.
func WithLogger(l *slog.Logger) Option { return func(r *Registry) { r.logger = l } }

// New returns an empty registry.
func New(opts ...Option) *Registry {
	r := &Registry{client: http.DefaultClient, logger: slog.Default(), exceptions: map[string]Compatibility{}}
	r.index.Store(new(index))
	for _, opt := range opts {
		opt(r)
	}
	return r
}

// Types returns the names of the registered event types, sorted.
func (r *Registry) Types() []string { return slices.Sorted(maps.Keys(r.index.Load().types)) }

// Versions returns the registered versions of a type, oldest first. A message
// that states no version has version zero.
func (r *Registry) Versions(eventType string) []int {
	var versions []int
	for _, e := range r.index.Load().types[eventType] {
		versions = append(versions, e.version)
	}
	return slices.Compact(versions)
}

// ValidatePayload checks a payload against the latest version of a message. One
// that breaks its schema gives an *event.ValidationError.
//
// As in a generated catalog, different messages that share a name are told apart
// as CHANNEL/NAME.
func (r *Registry) ValidatePayload(name string, payload []byte) error {
	found, err := r.index.Load().find(name, latest)
	switch {
	case err != nil:
		return err
	case len(found) > 1:
		return fmt.Errorf("%d messages are named %q: pass CHANNEL/%s", len(found), name, name)
	case found[0].form == spec.FormForeign:
		return fmt.Errorf("%s: %w", name, ErrForeign)
	}
	return found[0].validate(payload)
}

// ValidateEvent checks a payload against one version of its type. Zero is the
// schema that states no version, or else the latest. It implements bus.Validator.
//
// An event does not say which of the messages that share its name it is, so any
// of them may accept it. Avro and Protobuf are left to their generated codecs.
func (r *Registry) ValidateEvent(eventType string, version int, payload []byte) error {
	found, err := r.index.Load().find(eventType, version)
	for _, e := range slices.Backward(found) {
		if err = e.validate(payload); err == nil {
			break
		}
	}
	return err
}
