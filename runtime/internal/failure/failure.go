// Package failure classifies the errors of an attempt to handle an event.
package failure

import (
	"errors"
	"fmt"
	"time"

	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// ErrUnknownKey says that the key of a ciphertext is not at hand, though it may be soon.
var ErrUnknownKey = errors.New("unknown key")

// ErrRegistryUnavailable says that the schema registry gave no answer. A later try may succeed.
var ErrRegistryUnavailable = errors.New("the schema registry is unavailable")

// Permanent is a handler's error that no retry will fix.
type Permanent struct{ Err error }

func (e *Permanent) Error() string { return e.Err.Error() }
func (e *Permanent) Unwrap() error { return e.Err }

// IsPermanent reports whether err wraps a [Permanent].
func IsPermanent(err error) bool {
	_, ok := errors.AsType[*Permanent](err)
	return ok
}

// Delayed is a handler's error after which the next attempt must wait.
type Delayed struct {
	Err   error
	Delay time.Duration
}

func (e *Delayed) Error() string { return e.Err.Error() }
func (e *Delayed) Unwrap() error { return e.Err }

// LeastDelay returns the wait that err asks for, or zero.
func LeastDelay(err error) time.Duration {
	if d, ok := errors.AsType[*Delayed](err); ok {
		return d.Delay
	}
	return 0
}

// Postponed is a handler's request to be given the event again later. It is no failure.
type Postponed struct{ Delay time.Duration }

func (e *Postponed) Error() string { return fmt.Sprintf("postponed by %v", e.Delay) }

// Rejection is the pipeline's own verdict that a message can never be handled.
type Rejection struct {
	Err    error
	Reason provider.Reason
}

func (r *Rejection) Error() string { return r.Err.Error() }
func (r *Rejection) Unwrap() error { return r.Err }

// Reject returns a [Rejection] with a formatted error.
func Reject(reason provider.Reason, format string, args ...any) error {
	return &Rejection{fmt.Errorf(format, args...), reason}
}

// RejectionOf returns err if it is a [Rejection], and else nil. One that a
// handler has wrapped does not count, since it is about another message.
func RejectionOf(err error) *Rejection {
	r, _ := err.(*Rejection) //nolint:errorlint // See above.
	return r
}

// Invalid rejects a message for an error in one part: payload, headers or parameters.
func Invalid(part string, err error) error {
	reason := provider.ReasonInvalid
	if v, ok := errors.AsType[*event.ValidationError](err); ok && v.Rule == "syntax" {
		reason = provider.ReasonMalformed
	}
	return Reject(reason, "%s: %w", part, err)
}

// IsInvalid reports whether err is the verdict of a schema.
func IsInvalid(err error) bool {
	r := RejectionOf(err)
	return r != nil && (r.Reason == provider.ReasonInvalid || r.Reason == provider.ReasonMalformed)
}
