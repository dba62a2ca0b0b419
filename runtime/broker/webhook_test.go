package broker_test

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	cehttp "github.com/cloudevents/sdk-go/v2/protocol/http"

	"github.com/evgen-dev/evgen/runtime/broker"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/crypto"
	"github.com/evgen-dev/evgen/runtime/envelope"
	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/memory"
)

// endpoint answers with the status and the Retry-After that the query asks for.
type endpoint struct {
	*httptest.Server
	requests chan request
}

type request struct {
	*http.Request
	body []byte
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestWebhookTimeoutCanBeTurnedOff(t *testing.T) {
	for timeout, want := range map[time.Duration]bool{0: true, -1: false} {
		var bounded bool
		transport := transportFunc(func(r *http.Request) (*http.Response, error) {
			_, bounded = r.Context().Deadline()
			return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
		})
		hook := broker.Webhook{URL: "http://127.0.0.1", Timeout: timeout, Transport: transport}
		if err := post(t, hook, handMade("x", "", "", "")); err != nil || bounded != want {
			t.Errorf("timeout %v: got error %v and a deadline: %t", timeout, err, bounded)
		}
	}
}

func newEndpoint(t *testing.T) *endpoint {
	e := &endpoint{requests: make(chan request, 64)}
	e.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		e.requests <- request{r.Clone(context.Background()), body}
		if r.URL.Path == "/hang" {
			<-r.Context().Done()
		}
		w.Header().Set("Location", e.URL)
		w.Header().Set("Retry-After", r.URL.Query().Get("after"))
		if status, err := strconv.Atoi(r.URL.Query().Get("status")); err == nil {
			w.WriteHeader(status)
			_, _ = io.WriteString(w, "secret response")
		}
	}))
	t.Cleanup(e.Close)
	return e
}

func post(t *testing.T, w broker.Webhook, e *bus.RawEvent) error {
	b, err := broker.New(t.Context(), broker.Config{Triggers: []broker.Trigger{{Name: "t", Sink: w}}})
	if err == nil {
		_, err = b.Route(t.Context(), e)
	}
	return err
}

func TestTheSDKReadsWhatAWebhookPosts(t *testing.T) {
	hook := newEndpoint(t)
	t.Setenv("HOOK", hook.URL)
	t.Setenv("TOKEN", "t0ken\n")
	e := handMade("order.created", "/shop", "orders.eu", `{"id":"1"}`)
	e.Time, e.EntityID, e.Summary, e.TraceParent = time.Unix(1e9, 0), "1", "größer\r\nX: 1", "00-01-02-01"
	e.Headers = provider.Headers{{Name: "ce_zone", Value: "north"}, {Name: "cookie", Value: "private"}}
	for _, structured := range []bool{false, true} {
		check(t, post(t, broker.Webhook{
			URL: "${HOOK}/${HOOK_PATH:-in}", Headers: map[string]string{"Authorization": "Bearer ${TOKEN}"}, Env: true, Structured: structured,
		}, e))
		r := <-hook.requests
		r.Body = io.NopCloser(bytes.NewReader(r.body))
		got := must(cehttp.NewEventFromHTTPRequest(r.Request))
		check(t, got.Validate())
		x := got.Extensions()
		if got.ID() != "e1" || got.Type() != e.Type || got.Source() != "/shop" || got.Subject() != "orders.eu" || !got.Time().Equal(e.Time) ||
			string(got.Data()) != `{"id":"1"}` || got.DataContentType() != "application/json" || x["partitionkey"] != "1" || x["zone"] != "north" || x["cookie"] != nil {
			t.Errorf("the event is %v", got)
		}
		if r.URL.Path != "/in" || r.Header.Get("Authorization") != "Bearer t0ken" || r.Header.Get("Traceparent") != e.TraceParent || r.Header.Get("Cookie") != "" ||
			!structured && (r.Header.Get("Ce-Summary") != "gr%C3%B6%C3%9Fer%0D%0AX:%201" || r.Header.Get("Ce-Hops") != "1") {
			t.Errorf("the request is for %s with %v", r.URL, r.Header)
		}
	}
}

func TestWebhookStatuses(t *testing.T) {
	hook := newEndpoint(t)
	for verdict, statuses := range map[string][]int{
		"done": {200, 202, 204}, "retry": {404, 408, 409, 429, 500, 503}, "give up": {301, 302, 307, 308, 400, 401, 403, 410, 413, 422},
	} {
		for _, status := range statuses {
			err := post(t, broker.Webhook{URL: hook.URL + "/secret?status=" + strconv.Itoa(status)}, handMade("x", "", "", ""))
			<-hook.requests
			if (err == nil) != (verdict == "done") || bus.IsPermanent(err) != (verdict == "give up") || len(hook.requests) > 0 || err != nil && strings.Contains(err.Error(), "secret") {
				t.Errorf("%d: got %v and %d more requests, want %s", status, err, len(hook.requests), verdict)
			}
		}
	}
	err := post(t, broker.Webhook{URL: hook.URL + "/hang?secret", Timeout: 20 * time.Millisecond}, handMade("x", "", "", ""))
	if wantError(t, err, context.DeadlineExceeded.Error()); bus.IsPermanent(err) || strings.Contains(err.Error(), "secret") {
		t.Errorf("a timeout gave %v", err)
	}
}

// waits is a clock that reports each wait and ends it at once.
type waits chan time.Duration

func (w waits) AfterFunc(d time.Duration, f func()) func() bool {
	w <- d
	go f()
	return func() bool { return false }
}

func TestRetryAfter(t *testing.T) {
	hook := newEndpoint(t)
	date := strings.ReplaceAll(time.Now().Add(30*time.Minute).UTC().Format(http.TimeFormat), " ", "+")
	for _, c := range []struct {
		after            string
		limit, from, til time.Duration
	}{
		{"120", 0, 2 * time.Minute, 2 * time.Minute},
		{date, 0, 25 * time.Minute, 30 * time.Minute},
		{"99999999999999999999", 0, time.Hour, time.Hour},
		{"120", time.Second, time.Second, time.Second},
		{"120", -1, time.Millisecond, time.Millisecond},
		{"soon", 0, time.Millisecond, time.Millisecond},
	} {
		clock := make(waits, 8)
		r := newRig(t, []broker.Trigger{{Name: "t", Delivery: quickly, Sink: broker.Webhook{URL: hook.URL + "?status=429&after=" + c.after, MaxRetryAfter: c.limit}}}, bus.WithClock(clock))
		r.publish(created, "us", order{ID: "1"})
		if wait := <-clock; wait < c.from || wait > c.til || r.letters()[0].Attempts != 3 {
			t.Errorf("%+v: waited %v", c, wait)
		}
	}
}

func TestABadWebhookDoesNotStart(t *testing.T) {
	t.Setenv("EMPTY", "")
	for want, w := range map[string]broker.Webhook{
		"variable EMPTY is not set": {URL: "${EMPTY}", Env: true},
		"must be of the form":       {URL: "${EMPTY:-http://127.0.0.1}"},
		"HTTP does not allow":       {URL: "http://127.0.0.1", Headers: map[string]string{"a": "b\nc: d"}},
	} {
		_, err := broker.New(t.Context(), broker.Config{Triggers: []broker.Trigger{{Name: "t", Sink: w}}})
		wantError(t, err, want)
	}
}

// natsLike has the binding in which attributes are percent-encoded.
type natsLike struct{ provider.Provider }

func (p natsLike) Capabilities() provider.Capabilities {
	caps := p.Provider.Capabilities()
	caps.System = "nats"
	return caps
}

func TestExtensionAttributesPassThroughEveryEnvelope(t *testing.T) {
	binary, structured, flat := channel("binary", "binary", paid), channel("structured", "structured", paid), channel("flat", "flat", paid)
	structured.Wrapper, flat.Wrapper = envelope.Structured, envelope.Flat
	all := []*bus.Channel{binary, structured, flat}
	generated.NewDocument("shop", all, nil)
	hook, tenant := newEndpoint(t), broker.Filter{Attributes: map[string]broker.Match{"tenant": broker.Exact("a b")}}
	for _, from := range all {
		for _, to := range all {
			if from == to {
				continue
			}
			b := bus.New(natsLike{memory.New()}, bus.WithKeys(crypto.Generate()))
			must(must(broker.New(t.Context(), broker.Config{Triggers: []broker.Trigger{
				{Name: "forward", From: []string{from.Spec.Name}, Filter: tenant, Sink: broker.Channel{To: to}},
				{Name: "post", From: []string{to.Spec.Name}, Filter: tenant, Sink: broker.Webhook{URL: hook.URL}},
			}})).Attach(t.Context(), b, "test", all...))
			must(b.PublishRaw(t.Context(), from, paid, nil, nil, []byte(`{"id":"1"}`), bus.WithAttribute("tenant", "a b")))
			eventually(t, from.Spec.Name+" to "+to.Spec.Name, func() bool { return len(hook.requests) > 0 })
			if got := (<-hook.requests).Header.Get("ce-tenant"); got != "a%20b" {
				t.Errorf("%s to %s: the webhook got %q", from.Spec.Name, to.Spec.Name, got)
			}
			_, err := b.PublishRaw(t.Context(), from, paid, nil, nil, []byte(`{"id":"1"}`), bus.WithAttribute("id", "x"))
			wantError(t, err, "none of the envelope's")
			check(t, b.Close(t.Context()))
		}
	}
}

// unnumbered is a broker that gives its messages no position, and times no retry.
type unnumbered struct{ provider.Provider }

type plainDelivery struct {
	provider.Delivery
	in provider.Incoming
}

func (d *plainDelivery) Message() *provider.Incoming { return &d.in }

func (p unnumbered) Subscribe(ctx context.Context, s provider.Subscription, deliver func(provider.Delivery)) (provider.Consumer, error) {
	return p.Provider.Subscribe(ctx, s, func(d provider.Delivery) {
		deliver(&plainDelivery{d, provider.Incoming{Message: d.Message().Message, Deliveries: 1}})
	})
}

func TestAnEventWithNoIDKeepsOneThroughItsRetries(t *testing.T) {
	bare := channel("bare", "bare", created)
	bare.NoEnvelope = true
	generated.NewDocument("shop", []*bus.Channel{bare}, nil)
	hook, p := newEndpoint(t), unnumbered{memory.New()}
	b := bus.New(p, bus.WithLogger(slog.New(slog.DiscardHandler)))
	defer b.Close(t.Context())
	must(must(broker.New(t.Context(), broker.Config{Triggers: []broker.Trigger{{
		Name: "t", Delivery: quickly, Sink: broker.Webhook{URL: hook.URL + "?status=503"}, DeadLetter: broker.Webhook{URL: hook.URL},
	}}})).Attach(t.Context(), b, "router", bare))
	const twins, posts = 2, 4 // three attempts and the dead letter
	for i := range twins {
		must(p.Publish(t.Context(), &provider.Outgoing{
			Channel: &bare.Spec, DedupID: strconv.Itoa(i), Message: provider.Message{Address: "bare", Body: []byte(`{"id":"1"}`)},
		}))
	}
	eventually(t, "every post", func() bool { return len(hook.requests) == twins*posts })
	ids := map[string]int{}
	for range twins * posts {
		ids[(<-hook.requests).Header.Get("Ce-Id")]++
	}
	if got := slices.Collect(maps.Values(ids)); !slices.Equal(got, []int{posts, posts}) {
		t.Errorf("the posts have the ids %v", ids)
	}
}
