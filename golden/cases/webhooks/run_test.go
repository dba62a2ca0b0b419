package webhooks_test

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	parcels "github.com/evgen-dev/evgen/golden/cases/webhooks"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/provider"
	webhooks "github.com/evgen-dev/evgen/runtime/provider/http"
)

const (
	apiKey    = "k3y"
	oldSecret = "whsec_b2xkb2xkb2xkb2xkb2xkb2xkb2xkb2xk"
	newSecret = "whsec_bmV3bmV3bmV3bmV3bmV3bmV3bmV3bmV3"
	scansPath = "/depots/north/scans"
)

var (
	quiet = bus.WithLogger(slog.New(slog.DiscardHandler))
	north = parcels.ScansParams{Depot: "north"}
	keyed = webhooks.Options{MaxMessageSize: 1000, Authenticate: func(_ *http.Request, c provider.Credentials) error {
		if c.Token != apiKey {
			return errors.New("unknown key")
		}
		return nil
	}}
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// service is the application. A parcel's id says what its handler does.
type service struct {
	*testing.T
	ctx   context.Context
	bus   *bus.Bus
	url   string
	scans chan parcels.ParcelScannedEvent
	calls atomic.Int64
}

func serve(t *testing.T, options webhooks.Options, more ...bus.Subscription) *service {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	b, handler, err := parcels.NewHTTPServer(ctx, options, quiet)
	web := httptest.NewServer(must(handler, err))
	t.Cleanup(web.Close)
	s := &service{T: t, ctx: ctx, url: web.URL, scans: make(chan parcels.ParcelScannedEvent, 8)}
	s.bus = s.closing(b)
	must(b.Subscribe(ctx, append(more, parcels.RecordScan(s.record))...))
	return s
}

func (s *service) record(ctx context.Context, e parcels.ParcelScannedEvent) error {
	calls := s.calls.Add(1)
	switch id := e.Payload.ID; {
	case id == "failing", id == "flaky" && calls < 3:
		return errors.New("the database's password is hunter2")
	case id == "refused":
		return bus.Permanent(errors.New("hunter2"))
	case id == "later":
		return bus.Postpone(90 * time.Second)
	case id == "hanging":
		<-ctx.Done()
		return ctx.Err()
	}
	s.scans <- e
	return nil
}

func (s *service) closing(b *bus.Bus) *bus.Bus {
	s.Cleanup(func() { must(0, b.Close(context.Background())) })
	return b
}

func (s *service) connect(token string) *bus.Bus {
	return s.closing(must(parcels.Connect(s.ctx, parcels.ServerPublic.At(s.url), quiet, bus.WithCredentials(provider.Credentials{Token: token}))))
}

func (s *service) mirror(token string) *parcels.Mirror {
	return parcels.NewMirror(s.connect(token), "depot")
}

// send makes a request as any program would, with headers as names and values. It returns the status, Retry-After and body.
func (s *service) send(method, path, body string, headers ...string) string {
	request := must(http.NewRequestWithContext(s.ctx, method, s.url+path, strings.NewReader(body)))
	request.Header.Set("X-Api-Key", apiKey)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response := must(http.DefaultClient.Do(request)) //nolint:bodyclose // It is closed below, and must hides that from the linter.
	defer response.Body.Close()
	return strconv.Itoa(response.StatusCode) + " " + response.Header.Get("Retry-After") + " " + string(must(io.ReadAll(response.Body)))
}

func (s *service) wantAnswer(got, want string) {
	s.Helper()
	status, rest, _ := strings.Cut(want, " ")
	if !strings.HasPrefix(got, status) || !strings.Contains(got, rest) || strings.Contains(got, "hunter2") {
		s.Errorf("got %s, want %s", got, want)
	}
}

func (s *service) wantCalls(want int64) {
	s.Helper()
	if got := s.calls.Load(); got != want {
		s.Errorf("the handler was called %d times, want %d", got, want)
	}
}

func TestTheStatusSaysWhatBecameOfAWebhook(t *testing.T) {
	s := serve(t, keyed)
	for body, want := range map[string]string{
		`{"id":"1"}`:              "204",
		`{"id":"1","grams":0}`:    `400 "pointer":"/grams"`,
		`{"id":`:                  "400",
		`{"id":"failing"}`:        "503",
		`{"id":"refused"}`:        "422",
		`{"id":"later"}`:          "503 90",
		strings.Repeat(" ", 1001): "413 1000 bytes",
	} {
		s.wantAnswer(s.send("POST", scansPath, body), want)
	}
	s.wantAnswer(s.send("POST", scansPath, `{"id":"1"}`, "X-Api-Key", "wrong"), "401")
	s.wantAnswer(s.send("POST", scansPath, `{"id":"1"}`, "Origin", "https://other.example"), "403")
	s.wantAnswer(s.send("POST", scansPath, `{"id":"1"}`, "Ce-Type", "parcel.lost"), "400")
	s.wantAnswer(s.send("PUT", scansPath, `{"id":"1"}`), "405")
	s.wantAnswer(s.send("POST", "/nowhere", `{"id":"1"}`), "404")
	s.wantAnswer(s.send("PUT", "/labels", `{"id":"1"}`), "503")
	s.wantCalls(4)
	if letters := must(s.bus.DeadLetters(bus.DeadLetterFilter{}).Count(s.ctx)); letters != 0 || len(s.scans) != 1 {
		t.Errorf("%d dead letters and %d handled", letters, len(s.scans))
	}
}

func TestAHandlerHasATimeLimit(t *testing.T) {
	options := keyed
	options.Timeout = time.Second
	s := serve(t, options)
	s.wantAnswer(s.send("POST", scansPath, `{"id":"hanging"}`), "503")
}

func TestTheSenderRetriesAFailureAndNotARefusal(t *testing.T) {
	s := serve(t, keyed)
	depot := s.mirror(apiKey)
	receipt := must(depot.SendParcelScanned(s.ctx, north, parcels.Parcel{ID: "flaky"}, bus.WithSummary("größer")))
	if e := <-s.scans; e.ID != receipt.ID || e.Params != north || e.Summary != "größer" {
		t.Errorf("got %+v", e)
	}
	must(depot.SendParcelScanned(s.ctx, north, parcels.Parcel{ID: "flaky"}, bus.WithID(receipt.ID)))
	s.wantCalls(3)

	if _, err := depot.SendParcelScanned(s.ctx, north, parcels.Parcel{ID: "refused"}); !errors.Is(err, provider.ErrRefused) {
		t.Errorf("a refusal gave %v", err)
	}
	if _, err := depot.SendParcelScanned(s.ctx, north, parcels.Parcel{ID: "later"}); !errors.Is(err, provider.ErrOutcomeUnknown) {
		t.Errorf("a wait past the deadline gave %v", err)
	}
	if _, err := s.mirror("wrong").SendParcelScanned(s.ctx, north, parcels.Parcel{}); err == nil || errors.Is(err, provider.ErrRefused) {
		t.Errorf("a wrong key, which may be put right, gave %v", err)
	}
	s.wantCalls(5)
}

func TestBindingsHoldAtBothEnds(t *testing.T) {
	printers := make(chan string, 2)
	s := serve(t, keyed, parcels.PrintLabel(func(_ context.Context, e parcels.LabelEvent) error {
		printers <- e.Headers.XPrinter
		return nil
	}))
	must(s.mirror(apiKey).SendLabel(s.ctx, parcels.LabelHeaders{XPrinter: "hall"}, parcels.Parcel{}))
	const parcel = `{"id":"1"}`
	s.wantAnswer(s.send("PUT", "/labels?size=a4", parcel, "X-Printer", "yard", "X-Version", "2", "X-Added-By-Proxy", "1"), "204")
	if got := <-printers + <-printers; got != "hallyard" {
		t.Errorf("printed at %s", got)
	}
	s.wantAnswer(s.send("PUT", "/labels?size=a0", parcel, "X-Printer", "yard", "X-Version", "2"), "400 query parameter size")
	s.wantAnswer(s.send("PUT", "/labels?size=a4", parcel, "X-Printer", "yard"), "400 header X-Version")
	s.wantAnswer(s.send("PUT", "/labels?size=a4", parcel, "X-Version", "2"), "400 X-Printer")
}

func TestARequestAndItsReplyAreOneExchange(t *testing.T) {
	s := serve(t, keyed, parcels.Quote(func(_ context.Context, e parcels.AskEvent) (parcels.Price, error) {
		return parcels.Price{Cents: int64(len(e.Payload.ID))}, nil
	}))
	if price := must(s.mirror(apiKey).RequestAsk(s.ctx, parcels.Parcel{ID: "abc"})); price.Payload.Cents != 3 {
		t.Errorf("got %+v", price)
	}
	s.wantAnswer(s.send("POST", "/quotes", `{"id":"ab"}`), `201 {"cents":2}`)
}

func TestSignatures(t *testing.T) {
	if _, _, err := parcels.NewHTTPServer(t.Context(), webhooks.Options{}); err == nil {
		t.Error("a secured document is served with no check")
	}
	s := serve(t, webhooks.Options{Secrets: []string{oldSecret, newSecret}})
	const parcel = `{"id":"1"}`
	signed := func(secret string, age time.Duration, body, eventID string) string {
		at := time.Now().Add(-age)
		signature := must(must(standardwebhooks.NewWebhook(secret)).Sign("msg_1", at, []byte(parcel)))
		return s.send("POST", scansPath, body, "Ce-Id", eventID, "Ce-Source", "/"+eventID,
			"Webhook-Id", "msg_1", "Webhook-Timestamp", strconv.FormatInt(at.Unix(), 10), "Webhook-Signature", signature)
	}
	s.wantAnswer(s.send("POST", scansPath, parcel), "401 missing")
	s.wantAnswer(s.send("GET", "/tracking", ""), "401")
	s.wantAnswer(signed("whsec_b3RoZXI=", 0, parcel, "a"), "401 no matching")
	s.wantAnswer(signed(newSecret, 0, `{"id":"2"}`, "a"), "401 no matching")
	s.wantAnswer(signed(newSecret, 10*time.Minute, parcel, "a"), "401 too old")
	s.wantCalls(0)
	// A repeat is dropped by the id that is signed, whatever id and source its other headers claim.
	s.wantAnswer(signed(newSecret, 0, parcel, "a"), "204")
	s.wantAnswer(signed(oldSecret, 0, parcel, "b"), "204")
	s.wantCalls(1)

	must(s.mirror("whsec_b3RoZXI= "+newSecret).SendParcelScanned(s.ctx, north, parcels.Parcel{}))
	s.wantCalls(2)
}

type tracker chan string

func (t tracker) OnShipped(_ context.Context, e parcels.ShippedEvent) error {
	t <- "shipped " + e.Payload.ID
	return nil
}

func (t tracker) OnDelivered(_ context.Context, e parcels.DeliveredEvent) error {
	t <- "delivered " + e.Payload.ID
	return nil
}

func (s *service) track(url string) tracker {
	events := make(tracker, 2)
	b := s.closing(must(parcels.Connect(s.ctx, parcels.ServerPublic.At(url), quiet, bus.WithCredentials(provider.Credentials{Token: apiKey}))))
	must(b.Subscribe(s.ctx, parcels.NewMirror(b, "app").OnTrack(events)))
	return events
}

func TestServerSentEventsAreTyped(t *testing.T) {
	s := serve(t, keyed)
	events := s.track(s.url)
	must(parcels.NewPublisher(s.bus).TrackDelivered(s.ctx, parcels.Parcel{ID: "1"}))
	if got := <-events; got != "delivered 1" {
		t.Error(got)
	}

	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, "retry: 3600000\nevent: shipped\ndata: {\"id\":\"2\"}\n\n")
	}))
	defer other.Close()
	if got := <-s.track(other.URL); got != "shipped 2" {
		t.Error(got)
	}
}
