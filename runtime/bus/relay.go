package bus

import (
	"context"
	"log/slog"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// Bus returns the bus that the event came by, or nil for one that was made by hand.
func (e *RawEvent) Bus() *Bus { return e.bus }

// Logger returns the logger of [WithLogger], or else the default one.
func (b *Bus) Logger() *slog.Logger { return b.logger }

// Read returns the text at l, or "" if there is none.
func (e *RawEvent) Read(l Location) string { return l.read(e.Message, e.Headers, e.Payload) }

// DeclaredHeaders returns the headers that the event's message declares.
func (e *RawEvent) DeclaredHeaders() (headers provider.Headers) {
	if e.Message == nil {
		return nil
	}
	for _, f := range e.Message.headerFields() {
		if value, ok := e.Headers.Get(f.Name); ok {
			headers = append(headers, provider.Header{Name: f.Name, Value: value})
		}
	}
	return headers
}

// WithReceived returns a context in which [Received] is e, and so the cause of what is published.
func WithReceived(ctx context.Context, e *RawEvent) context.Context {
	return context.WithValue(ctx, receivedKey{}, e)
}

// hasHeaders reports whether the event came by a way that carries headers.
func (e *RawEvent) hasHeaders() bool { return e.bus == nil || e.bus.caps.Headers }

// Attempted runs f on e's behalf outside a subscription, with a subscription's care: a panic becomes an error, and
// the error's text is withheld if e is encrypted.
func (e *RawEvent) Attempted(f func() error) error {
	err := guard(f)
	if err == nil || !e.sealed() && (e.Message == nil || !isEncrypted(e.Message)) {
		return err
	}
	if IsPermanent(err) {
		return Permanent(Disclose(withhold(err)))
	}
	return Disclose(withhold(err))
}
