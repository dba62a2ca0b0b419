package bus

import (
	"errors"
	"fmt"
	"time"

	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// These are the errors of package provider that callers test for.
var (
	// ErrUnsupported is wrapped where the provider cannot give what was asked.
	ErrUnsupported = provider.ErrUnsupported
	// ErrOutcomeUnknown is wrapped by a publish that may or may not be stored.
	// Publish again [WithID] the receipt's id.
	ErrOutcomeUnknown = provider.ErrOutcomeUnknown
	// ErrTooLarge is wrapped by a publish that passes the broker's size limit.
	ErrTooLarge = provider.ErrTooLarge
	// ErrClosed is wrapped by calls on a closed bus.
	ErrClosed = provider.ErrClosed
)

// ConflictError reports a publish whose expected sequence did not hold.
type ConflictError = provider.ConflictError

// Permanent marks a handler's error as one that no retry will mend, so that the
// event is a dead letter at once. Permanent(nil) is nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return &permanentError{err}
}

// IsPermanent reports whether err wraps one that [Permanent] marked.
func IsPermanent(err error) bool {
	_, ok := errors.AsType[*permanentError](err)
	return ok
}

type permanentError struct{ error }

func (e *permanentError) Unwrap() error { return e.error }

// RetryAfter marks a handler's error so that the next attempt waits at least d.
func RetryAfter(err error, d time.Duration) error {
	if err == nil {
		return nil
	}
	return &delayedError{err, d}
}

type delayedError struct {
	error
	delay time.Duration
}

func (e *delayedError) Unwrap() error { return e.error }

// Disclose marks a handler's error as free of payload values. The text of other
// errors is withheld from logs, traces and dead letters when the event is encrypted.
func Disclose(err error) error {
	if err == nil {
		return nil
	}
	return &disclosedError{err}
}

type disclosedError struct{ error }

func (e *disclosedError) Unwrap() error { return e.error }

// rejection is the pipeline's own verdict that a message can never be handled.
type rejection struct {
	error
	reason provider.Reason
}

func (r *rejection) Unwrap() error { return r.error }

func reject(reason provider.Reason, format string, args ...any) error {
	return &rejection{fmt.Errorf(format, args...), reason}
}

// invalid rejects a message for an error in one part: payload, headers or parameters.
func invalid(part string, err error) error {
	reason := provider.ReasonInvalid
	if v, ok := errors.AsType[*event.ValidationError](err); ok && v.Rule == "syntax" {
		reason = provider.ReasonMalformed
	}
	return reject(reason, "%s: %w", part, err)
}

// isInvalid reports whether err is the verdict of a schema.
func isInvalid(err error) bool {
	r, ok := err.(*rejection) //nolint:errorlint // One that a handler wrapped is about another message.
	return ok && (r.reason == provider.ReasonInvalid || r.reason == provider.ReasonMalformed)
}

// withhold returns what may be recorded of an error about an encrypted event.
// Even a JSON pointer can hold payload, as the key of a map.
func withhold(err error) error {
	if err == nil {
		return nil
	}
	if d, ok := errors.AsType[*disclosedError](err); ok {
		return d.error
	}
	if v, ok := errors.AsType[*event.ValidationError](err); ok {
		return fmt.Errorf("a value breaks the rule %q; its place is withheld, as the event is encrypted", v.Rule)
	}
	for inner := err; inner != nil; inner = errors.Unwrap(inner) {
		err = inner
	}
	return fmt.Errorf("%T; its text is withheld, as the event is encrypted", err)
}
