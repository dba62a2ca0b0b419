// Package otel reports a bus to OpenTelemetry: spans and metrics by the
// conventions for messaging, and the bus's own counters. The host sets up the
// providers and their exporters.
package otel

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/propagation"
	semconv "go.opentelemetry.io/otel/semconv/v1.44.0"
	"go.opentelemetry.io/otel/trace"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/event"
)

const scope = "github.com/evgen-dev/evgen/runtime/otel"

// The attributes that the conventions have no name for.
const (
	channelKey = attribute.Key("evgen.channel")
	messageKey = attribute.Key("evgen.message")
	attemptKey = attribute.Key("evgen.attempt")
)

// WithTelemetry makes a span of each publish and of each attempt to handle,
// carries its context in the envelope, and records the conventions' four
// metrics. A nil provider stands for the global one.
func WithTelemetry(traces trace.TracerProvider, meters metric.MeterProvider) bus.Option {
	if traces == nil {
		traces = otel.GetTracerProvider()
	}
	meter := newMeter(meters)
	return bus.WithTracer(&tracer{
		Tracer: traces.Tracer(scope, trace.WithSchemaURL(semconv.SchemaURL)),
		send: newOperation(meter, "send", trace.SpanKindProducer,
			"messaging.client.sent.messages", "Events that were given to the broker.",
			"messaging.client.operation.duration", "Time that the broker took to answer a publish."),
		process: newOperation(meter, "process", trace.SpanKindConsumer,
			"messaging.client.consumed.messages", "Events that were given to a handler, once for each attempt.",
			"messaging.process.duration", "Time of one attempt to handle an event."),
	})
}

func newMeter(meters metric.MeterProvider) metric.Meter {
	if meters == nil {
		meters = otel.GetMeterProvider()
	}
	return meters.Meter(scope, metric.WithSchemaURL(semconv.SchemaURL))
}

type operation struct {
	name     string
	kind     trace.SpanKind
	count    metric.Int64Counter
	duration metric.Float64Histogram
}

func newOperation(meter metric.Meter, name string, kind trace.SpanKind, countName, countHelp, durationName, durationHelp string) *operation {
	count, countErr := meter.Int64Counter(countName, metric.WithDescription(countHelp), metric.WithUnit("{message}"))
	duration, durationErr := meter.Float64Histogram(durationName, metric.WithDescription(durationHelp), metric.WithUnit("s"),
		metric.WithExplicitBucketBoundaries(0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10))
	if err := errors.Join(countErr, durationErr); err != nil {
		otel.Handle(err) // an instrument comes with its error, and works
	}
	return &operation{name, kind, count, duration}
}

type tracer struct {
	trace.Tracer
	send, process *operation
}

// Publishing continues the caller's span, or else that of the event which this one copies or follows from.
func (t *tracer) Publishing(ctx context.Context, s bus.Span, e *event.Envelope) func(error) {
	// A dead-letter sink runs outside any attempt, so its context may hold the span in which the subscription started.
	from := sender(e)
	current := trace.SpanContextFromContext(ctx)
	if !current.IsValid() || e.Forwarded && from.IsValid() && from.TraceID() != current.TraceID() {
		ctx = trace.ContextWithSpanContext(ctx, from)
	}
	ctx, done := t.start(ctx, t.send, s, e)
	if trace.SpanContextFromContext(ctx).IsValid() {
		carrier := propagation.MapCarrier{}
		propagation.TraceContext{}.Inject(ctx, carrier)
		e.TraceParent = carrier["traceparent"]
		e.TraceState = carrier["tracestate"]
	}
	return done
}

// Handling continues the publisher's span, and never one that was open when the subscription started.
func (t *tracer) Handling(ctx context.Context, s bus.Span, e *event.Envelope) (context.Context, func(error)) {
	from := sender(e)
	opts := []trace.SpanStartOption{trace.WithAttributes(attemptKey.Int(s.Attempt))}
	if from.IsValid() {
		opts = append(opts, trace.WithLinks(trace.Link{SpanContext: from}))
	}
	return t.start(trace.ContextWithSpanContext(ctx, from), t.process, s, e, opts...)
}

func sender(e *event.Envelope) trace.SpanContext {
	carrier := propagation.MapCarrier{"traceparent": e.TraceParent, "tracestate": e.TraceState}
	return trace.SpanContextFromContext(propagation.TraceContext{}.Extract(context.Background(), carrier))
}

func (t *tracer) start(ctx context.Context, op *operation, s bus.Span, e *event.Envelope, opts ...trace.SpanStartOption) (context.Context, func(error)) {
	labels := op.labels(s, e)
	started := time.Now()
	ctx, span := t.Start(ctx, op.name+" "+cmp.Or(s.Template, s.Channel), append(opts, trace.WithSpanKind(op.kind), trace.WithAttributes(labels...))...)
	if span.IsRecording() {
		span.SetAttributes(present(
			semconv.MessagingDestinationName(s.Address), semconv.MessagingMessageID(e.ID), semconv.MessagingMessageConversationID(e.CorrelationID),
			semconv.CloudEventsEventID(e.ID), semconv.CloudEventsEventType(e.Type), semconv.CloudEventsEventSource(e.Source))...)
	}
	return ctx, func(err error) {
		if err != nil {
			kind := semconv.ErrorTypeKey.String(errorType(err))
			labels = append(labels, kind)
			span.SetAttributes(kind)
			span.SetStatus(codes.Error, err.Error())
		}
		span.End()
		with := metric.WithAttributeSet(attribute.NewSet(labels...))
		op.count.Add(ctx, 1, with)
		op.duration.Record(ctx, time.Since(started).Seconds(), with)
	}
}

// labels returns the attributes that hold no parameter value and no id, which metrics may have too.
func (op *operation) labels(s bus.Span, e *event.Envelope) []attribute.KeyValue {
	destination := semconv.MessagingDestinationName(s.Template)
	if strings.Contains(s.Template, "{") {
		destination = semconv.MessagingDestinationTemplate(s.Template)
	}
	return present(destination, semconv.MessagingSystemKey.String(s.System), semconv.MessagingConsumerGroupName(s.Group),
		semconv.MessagingOperationName(op.name), semconv.MessagingOperationTypeKey.String(op.name),
		channelKey.String(s.Channel), messageKey.String(e.Type))
}

func present(all ...attribute.KeyValue) []attribute.KeyValue {
	kept := all[:0]
	for _, a := range all {
		if a.Value.AsString() != "" {
			kept = append(kept, a)
		}
	}
	return kept
}

func errorType(err error) string {
	_, conflict := errors.AsType[*bus.ConflictError](err)
	_, invalid := errors.AsType[*event.ValidationError](err)
	switch {
	case conflict:
		return "conflict"
	case invalid:
		return "invalid"
	case bus.IsPermanent(err):
		return "permanent"
	case errors.Is(err, bus.ErrOutcomeUnknown):
		return "outcome_unknown"
	case errors.Is(err, bus.ErrTooLarge):
		return "too_large"
	case errors.Is(err, context.DeadlineExceeded):
		return "timeout"
	case errors.Is(err, context.Canceled):
		return "canceled"
	}
	return semconv.ErrorTypeOther.Value.AsString()
}
