package core

import (
	"context"
	"errors"

	"github.com/evgen-dev/evgen/runtime/internal/failure"
	"github.com/evgen-dev/evgen/runtime/internal/model"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// This file holds what packages broker and bustest need beyond what users call.

// BusOf returns the bus that an event came by, or nil for one that was made by hand.
func BusOf(e *RawEvent) *Bus { return e.bus }

// WithReceived returns a context in which [Received] is e, and so the cause of what is published.
func WithReceived(ctx context.Context, e *RawEvent) context.Context {
	return context.WithValue(ctx, receivedKey{}, e)
}

// DeclaredHeaders returns the headers that the event's message declares.
func DeclaredHeaders(e *RawEvent) provider.Headers {
	if e.Message == nil {
		return nil
	}
	var headers provider.Headers
	for _, f := range model.HeaderFields(e.Message) {
		if value, ok := e.Headers.Get(f.Name); ok {
			headers = append(headers, provider.Header{Name: f.Name, Value: value})
		}
	}
	return headers
}

// Attempt runs f on e's behalf outside a subscription, with a subscription's care: a panic
// becomes an error, and the error's text is withheld if e is encrypted.
func Attempt(e *RawEvent, f func() error) error {
	err := failure.Guard(f)
	if err == nil || !e.sealed() && (e.Message == nil || !e.Message.Info().Encrypt) {
		return err
	}
	var redacted error = &failure.Disclosed{Err: failure.Redact(err)}
	if failure.IsPermanent(err) {
		redacted = &failure.Permanent{Err: redacted}
	}
	return redacted
}

// Takes reports whether h handles events of m.
func Takes(h Handler, m model.Message) bool { return h.takes(m) }

// Handle runs h on an event that another handler was given. No interceptor runs again.
func Handle(ctx context.Context, h Handler, e *RawEvent) error { return h.run(ctx, e, nil) }

// Refuse returns a subscription that fails to start with err, for code that
// builds subscriptions and has no other way to report.
func Refuse(name string, err error) Subscription {
	return Subscription{[]Plan{{Name: name, Err: err}}}
}

// ErrKeepInBroker is returned by a dead-letter handler that has only looked at a letter.
var ErrKeepInBroker = errors.New("the broker is to keep the letter")
