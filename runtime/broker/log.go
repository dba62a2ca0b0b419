package broker

import (
	"context"
	"log/slog"

	"github.com/evgen-dev/evgen/runtime/internal/core"
)

// Log is a sink that writes a record for each event.
type Log struct {
	Level slog.Level `json:"level"`
	// Payload adds the payload, as JSON where it has that form. An encrypted one needs [Trigger.Decrypt] too.
	Payload bool `json:"payload,omitempty"`
	// Logger is by default that of the bus that the event came by.
	Logger *slog.Logger `json:"-"`
}

// Deliver implements [Sink].
func (l Log) Deliver(ctx context.Context, e *Event) error {
	logger := l.Logger
	if logger == nil {
		logger = slog.Default()
		if core.BusOf(&e.RawEvent) != nil {
			logger = core.BusOf(&e.RawEvent).Logger()
		}
	}
	if !logger.Enabled(ctx, l.Level) {
		return nil
	}
	var attrs []slog.Attr
	add := func(key, value string) {
		if value != "" {
			attrs = append(attrs, slog.String(key, value))
		}
	}
	add("trigger", e.Trigger)
	add("type", e.Type)
	add("event", e.ID)
	add("from", e.Source)
	add("address", e.Address)
	add("key", e.EntityID)
	add("correlation", e.CorrelationID)
	add("summary", e.Summary)
	add("traceparent", e.TraceParent)
	if l.Payload && !e.Sealed {
		add("payload", string((&view{RawEvent: &e.RawEvent}).json()))
	}
	message := "event"
	if d := e.DeadLetter; d != nil {
		message = "dead letter"
		add("group", d.Group)
		add("reason", string(d.Reason))
		add("error", d.Error)
	}
	logger.LogAttrs(ctx, l.Level, message, attrs...)
	return nil
}
