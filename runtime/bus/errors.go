package bus

import (
	"time"

	"github.com/evgen-dev/evgen/runtime/internal/core"
	"github.com/evgen-dev/evgen/runtime/internal/failure"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// These are the errors that callers test for.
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
	// ErrUnknownKey says that the key of a ciphertext is not at hand, though it may be soon.
	ErrUnknownKey = failure.ErrUnknownKey
)

// ConflictError reports a publish whose expected sequence did not hold.
type ConflictError = provider.ConflictError

// UnreadableError reports a stored event or a reply that is malformed, invalid, unknown
// or cannot be decrypted. Message is what arrived, and Err says what is wrong with it.
type UnreadableError = core.UnreadableError

// Permanent marks a handler's error as one that no retry will fix, so that the
// event is a dead letter at once. Permanent(nil) is nil.
func Permanent(err error) error {
	if err == nil {
		return nil
	}
	return &failure.Permanent{Err: err}
}

// IsPermanent reports whether err wraps one that [Permanent] marked.
func IsPermanent(err error) bool { return failure.IsPermanent(err) }

// RetryAfter marks a handler's error so that the next attempt waits at least d. RetryAfter(nil, d) is nil.
func RetryAfter(err error, d time.Duration) error {
	if err == nil {
		return nil
	}
	return &failure.Delayed{Err: err, Delay: d}
}

// Postpone returns the error with which a handler asks for its event again after d.
// That is no failure: it costs no attempt and is not logged. The key's later events wait.
func Postpone(d time.Duration) error { return &failure.Postponed{Delay: max(d, time.Millisecond)} }

// Disclose marks a handler's error as free of payload values. The text of other
// errors is withheld from logs, traces and dead letters when the event is encrypted.
func Disclose(err error) error {
	if err == nil {
		return nil
	}
	return &failure.Disclosed{Err: err}
}

// BatchErrors is a []error, which a batch handler returns to give each event an outcome
// of its own, at the same index. Once an event has failed, the later ones of its key
// are handled again whatever their outcome, so a handler should leave them undone.
//
// Any other error is that of all the events. Each is then tried again in a batch of its own.
type BatchErrors = core.BatchErrors
