package otel_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"

	"github.com/evgen-dev/evgen/runtime/broker"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/crypto"
	"github.com/evgen-dev/evgen/runtime/envelope"
	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/runtime/otel"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/memory"
)

type note = bus.Event[string, bus.None, bus.None]

func Example() {
	spans := tracetest.NewSpanRecorder() // in production, an exporter
	b := bus.New(memory.New(), otel.WithTelemetry(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans)), nil))

	ctx, stop := context.WithCancel(context.Background())
	written := bus.Define[string](bus.Def{Type: "note.written", Address: "notes"})
	if _, err := written.Publish(ctx, b, "hello"); err != nil {
		log.Fatal(err)
	}
	if err := b.Run(ctx, written.Subscribe("readers", func(context.Context, note) error { stop(); return nil })); err != nil {
		log.Fatal(err)
	}
	send, process := spans.Ended()[0], spans.Ended()[1]
	fmt.Println(send.Name(), "->", process.Name(), process.Parent().SpanID() == send.SpanContext().SpanID())
	// Output: send notes -> process notes true
}

type rig struct {
	*testing.T
	bus      *bus.Bus
	provider *memory.Provider
	tracer   trace.Tracer
	spans    *tracetest.SpanRecorder
	reader   *sdkmetric.ManualReader
}

func newRig(t *testing.T) *rig {
	r := &rig{T: t, provider: memory.New(), spans: tracetest.NewSpanRecorder(), reader: sdkmetric.NewManualReader()}
	traces, meters := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(r.spans)), sdkmetric.NewMeterProvider(sdkmetric.WithReader(r.reader))
	r.tracer = traces.Tracer("test")
	r.bus = bus.New(r.provider, otel.WithTelemetry(traces, meters), bus.WithKeys(crypto.Generate()), bus.WithLogger(slog.New(slog.DiscardHandler)))
	t.Cleanup(func() { r.ok(nil, r.bus.Close(context.Background())) })
	r.ok(otel.Observe(r.bus, meters))
	return r
}

func (r *rig) ok(_ any, err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// ended waits for n spans, and returns them in the order of their start.
func (r *rig) ended(n int) []sdktrace.ReadOnlySpan {
	r.Helper()
	for deadline := time.Now().Add(time.Minute); len(r.spans.Ended()) < n; time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("%d spans of %d", len(r.spans.Ended()), n)
		}
	}
	return slices.SortedFunc(slices.Values(r.spans.Ended()), func(a, b sdktrace.ReadOnlySpan) int { return a.StartTime().Compare(b.StartTime()) })
}

// chain checks that the spans have these names, and that each is the parent of the next.
func (r *rig) chain(names ...string) {
	r.Helper()
	var parent trace.SpanContext
	for i, span := range r.ended(len(names)) {
		if span.Name() != names[i] || span.Parent().SpanID() != parent.SpanID() || span.Parent().TraceID() != parent.TraceID() {
			r.Fatalf("span %d is %q under %s, want %q under %s", i, span.Name(), span.Parent().SpanID(), names[i], parent.SpanID())
		}
		parent = span.SpanContext()
	}
}

func text(attributes []attribute.KeyValue) string {
	set := attribute.NewSet(attributes...)
	return set.Encoded(attribute.DefaultEncoder())
}

func TestContextPassesThroughHandlersInEveryEnvelope(t *testing.T) {
	for name, wrapper := range map[string]bus.Wrapper{"binary": nil, "structured": envelope.Structured, "flat": envelope.Flat} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			first, second := bus.Define[string](bus.Def{Type: "a.done", Wrapper: wrapper}), bus.Define[string](bus.Def{Type: "b.done", Wrapper: wrapper})
			r.ok(r.bus.Subscribe(t.Context(),
				first.Subscribe("g", func(ctx context.Context, _ note) error {
					ctx, span := r.tracer.Start(ctx, "work")
					defer span.End()
					_, err := second.Publish(ctx, r.bus, "")
					return err
				}),
				second.Subscribe("g", func(ctx context.Context, e note) error {
					if plain, _ := bus.Received(ctx).Wire.Headers.Get("traceparent"); plain != e.TraceParent {
						t.Errorf("other tracers find %q, not %q", plain, e.TraceParent)
					}
					return nil
				})))
			ctx, root := r.tracer.Start(t.Context(), "request")
			r.ok(first.Publish(ctx, r.bus, ""))
			root.End()
			r.chain("request", "send a.done", "process a.done", "work", "send b.done", "process b.done")
		})
	}
}

func attach(r *rig, c *bus.Channel, sink broker.Sink) {
	triggers, err := broker.New(r.Context(), broker.Config{Triggers: []broker.Trigger{{Name: "t", Sink: sink}}})
	r.ok(triggers, err)
	r.ok(triggers.Attach(r.Context(), r.bus, "app", c))
}

func TestContextPassesThroughATriggersCopy(t *testing.T) {
	r := newRig(t)
	from, to := bus.Define[string](bus.Def{Type: "a.done", Address: "from"}), bus.Define[string](bus.Def{Type: "a.done", Address: "to"})
	attach(r, &from.Channel.Channel, broker.Channel{To: &to.Channel.Channel})
	r.ok(r.bus.Subscribe(t.Context(), to.Subscribe("g", func(context.Context, note) error { return nil })))
	r.ok(from.Publish(t.Context(), r.bus, ""))
	r.chain("send from", "process from", "send to", "process to")
}

func TestADeadLettersCopyStaysInItsEventsTrace(t *testing.T) {
	r := newRig(t)
	from, to := bus.Define[string](bus.Def{Type: "a.done", Address: "from"}), bus.Define[string](bus.Def{Type: "a.done", Address: "to"})
	ctx, startup := r.tracer.Start(t.Context(), "start-up")
	defer startup.End()
	refuse := func(context.Context, note) error { return bus.Permanent(context.Canceled) }
	r.ok(r.bus.Subscribe(ctx, from.Subscribe("g", refuse, bus.DeadLettersTo(broker.DeadLetters(broker.Channel{To: &to.Channel.Channel})))))
	r.ok(from.Publish(t.Context(), r.bus, ""))
	if spans := r.ended(3); spans[2].Name() != "send to" || spans[2].Parent().SpanID() != spans[0].SpanContext().SpanID() {
		t.Errorf("%q is not under %q", spans[2].Name(), spans[0].Name())
	}
}

func TestContextReachesAWebhook(t *testing.T) {
	r, d := newRig(t), bus.Define[string](bus.Def{Type: "a.done"})
	var got atomic.Value
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) { got.Store(request.Header.Get("traceparent")) }))
	defer hook.Close()
	attach(r, &d.Channel.Channel, &broker.Webhook{URL: hook.URL})
	r.ok(d.Publish(t.Context(), r.bus, ""))
	if want := r.ended(2)[0].SpanContext().TraceID().String(); !strings.Contains(fmt.Sprint(got.Load()), want) {
		t.Errorf("the webhook got %v, not the trace %s", got.Load(), want)
	}
}

func TestAStrangersTraceIsContinuedAndAnUntracedEventStartsOne(t *testing.T) {
	const traceID = "0123456789abcdef0123456789abcdef"
	r, d := newRig(t), bus.Define[string](bus.Def{Type: "a.done"})
	ctx, startup := r.tracer.Start(t.Context(), "startup")
	defer startup.End()
	r.ok(r.bus.Subscribe(ctx, d.Subscribe("g", func(context.Context, note) error { return nil })))
	for i, parent := range []string{"00-" + traceID + "-0123456789abcdef-01", "nonsense"} {
		r.ok(r.provider.Publish(ctx, &provider.Outgoing{Channel: &d.Channel.Spec, DedupID: fmt.Sprint(i), Message: provider.Message{
			Address: "a.done", Body: []byte(`""`), Headers: provider.Headers{{Name: "traceparent", Value: parent}},
		}}))
	}
	spans := r.ended(2)
	if s := spans[0]; s.SpanContext().TraceID().String() != traceID || len(s.Links()) != 1 {
		t.Errorf("trace %s, links %v", s.SpanContext().TraceID(), s.Links())
	}
	if spans[1].Parent().IsValid() {
		t.Errorf("an untraced event is under %s", spans[1].Parent().SpanID())
	}
}

func TestSpansAndMetricsOfAKnownRun(t *testing.T) {
	r, m := newRig(t), bus.Define[string](bus.Def{Type: "note.written", Encrypt: true}).Message
	c := &generated.ChannelOf[bus.None]{Channel: bus.Channel{Spec: provider.Channel{Name: "notes", Address: "notes.{user}"}, Messages: []bus.Message{m}}}
	generated.NewDocument("app", []*bus.Channel{&c.Channel}, nil)
	handler := bus.On(c, m, func(_ context.Context, e note) error {
		if e.Attempt == 1 {
			return errors.New("cannot use " + e.Payload)
		}
		return nil
	})
	running, err := r.bus.Subscribe(t.Context(), bus.Subscribe(&bus.Operation{Channel: &c.Channel}, []bus.Handler{handler}, bus.Group("g"), bus.Backoff(time.Millisecond)))
	r.ok(running, err)
	r.ok(r.bus.PublishRaw(t.Context(), &c.Channel, m, map[string]string{"user": "ada"}, nil, []byte(`"MARKER"`), bus.WithID("e-1")))
	spans := r.ended(3)
	r.ok(nil, running.Stop(t.Context()))

	const sent = "evgen.channel=notes,evgen.message=note.written,messaging.destination.template=notes.{user},messaging.operation.name=send,messaging.operation.type=send,messaging.system=memory"
	const processed = "evgen.channel=notes,evgen.message=note.written,messaging.consumer.group.name=g,messaging.destination.template=notes.{user},messaging.operation.name=process,messaging.operation.type=process,messaging.system=memory"
	const own = ",messaging.destination.name=notes.ada,messaging.message.id=e-1,messaging.message.conversation_id=e-1,cloudevents.event_id=e-1,cloudevents.event_source=app,cloudevents.event_type=note.written"
	for i, want := range []struct {
		kind       trace.SpanKind
		code       codes.Code
		attributes string
	}{
		{trace.SpanKindProducer, codes.Unset, sent + own},
		{trace.SpanKindConsumer, codes.Error, processed + own + ",evgen.attempt=1,error.type=_OTHER"},
		{trace.SpanKindConsumer, codes.Unset, processed + own + ",evgen.attempt=2"},
	} {
		s, sorted := spans[i], strings.Join(slices.Sorted(strings.SplitSeq(want.attributes, ",")), ",")
		if s.SpanKind() != want.kind || s.Status().Code != want.code || text(s.Attributes()) != sorted || !strings.HasSuffix(s.Name(), " notes.{user}") {
			t.Errorf("span %d: %s, %s, %v, %s", i, s.Name(), s.SpanKind(), s.Status(), text(s.Attributes()))
		}
		if strings.Contains(fmt.Sprint(s.Status(), s.Events()), "MARKER") {
			t.Errorf("span %d shows the encrypted payload", i)
		}
	}

	const publisher, group = "evgen.channel=notes,evgen.message=note.written", ",messaging.consumer.group.name=g"
	got := r.nonZero()
	if want := map[string]int64{
		"messaging.client.sent.messages " + sent: 1, "messaging.client.operation.duration " + sent: 1,
		"messaging.client.consumed.messages " + processed: 1, "messaging.client.consumed.messages error.type=_OTHER," + processed: 1,
		"messaging.process.duration " + processed: 1, "messaging.process.duration error.type=_OTHER," + processed: 1,
		"evgen.published " + publisher: 1, "evgen.encryptions " + publisher: 1,
		"evgen.handled " + publisher + group: 1, "evgen.retried " + publisher + group: 1, "evgen.decryptions " + publisher + group: 2,
		"evgen.subscribes evgen.channel=notes" + group: 1, "evgen.unsubscribes evgen.channel=notes" + group: 1,
	}; !maps.Equal(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

// nonZero returns the sums, and the counts of histograms, by name and attributes.
func (r *rig) nonZero() map[string]int64 {
	var collected metricdata.ResourceMetrics
	r.ok(nil, r.reader.Collect(r.Context(), &collected))
	values := map[string]int64{}
	for _, m := range collected.ScopeMetrics[0].Metrics {
		switch data := m.Data.(type) {
		case metricdata.Sum[int64]:
			for _, p := range data.DataPoints {
				values[m.Name+" "+text(p.Attributes.ToSlice())] = p.Value
			}
		case metricdata.Histogram[float64]:
			for _, p := range data.DataPoints {
				values[m.Name+" "+text(p.Attributes.ToSlice())] = int64(p.Count)
			}
		}
	}
	maps.DeleteFunc(values, func(_ string, n int64) bool { return n == 0 })
	return values
}

func TestAFailedPublishSaysWhatKindOfFailure(t *testing.T) {
	r := newRig(t)
	_, err := bus.Define[string](bus.Def{Type: "a.done"}).Publish(t.Context(), r.bus, "", bus.WithExpectedSequence(7))
	if s := r.ended(1)[0]; err == nil || s.Status().Code != codes.Error || !strings.Contains(text(s.Attributes()), "error.type=conflict") {
		t.Errorf("%v: %v, %s", err, s.Status(), text(s.Attributes()))
	}
}
