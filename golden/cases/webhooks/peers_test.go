package webhooks_test

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/cloudevents/sdk-go/v2/binding"
	ce "github.com/cloudevents/sdk-go/v2/event"
	"github.com/cloudevents/sdk-go/v2/protocol"
	cehttp "github.com/cloudevents/sdk-go/v2/protocol/http"

	parcels "github.com/evgen-dev/evgen/golden/cases/webhooks"
)

func need(t *testing.T, program string) {
	if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	}
}

func TestCurl(t *testing.T) {
	need(t, "curl")
	s := serve(t, keyed)
	curl := func(args ...string) *exec.Cmd {
		return exec.CommandContext(s.ctx, "curl", append([]string{"--silent", "--fail", "--noproxy", "*", "-H", "X-Api-Key: " + apiKey}, args...)...)
	}
	must(curl("-d", `{"id":"1"}`, s.url+scansPath).Output())
	if e := <-s.scans; e.Payload.ID != "1" {
		t.Errorf("got %+v", e)
	}

	reading := curl("--no-buffer", s.url+"/tracking")
	lines := bufio.NewScanner(must(reading.StdoutPipe()))
	must(0, reading.Start())
	lines.Scan()
	must(parcels.NewPublisher(s.bus).TrackShipped(s.ctx, parcels.Parcel{ID: "2"}))
	must(0, s.bus.Close(s.ctx))
	var stream []string
	for lines.Scan() {
		stream = append(stream, lines.Text())
	}
	must(0, reading.Wait())
	if all := strings.Join(stream, "\n"); !strings.Contains(all, "event: shipped\n") || !strings.Contains(all, `data: {"id":"2"}`) {
		t.Error(all)
	}
}

func TestTheCloudEventsSDK(t *testing.T) {
	s := serve(t, keyed)
	sender := must(cehttp.New(cehttp.WithTarget(s.url+scansPath), cehttp.WithHeader("X-Api-Key", apiKey)))
	for id, ctx := range map[string]context.Context{"binary": binding.WithForceBinary(s.ctx), "structured": binding.WithForceStructured(s.ctx)} {
		e := ce.New()
		e.SetID(id)
		e.SetType("parcel.scanned")
		e.SetSource("/scanner")
		must(0, e.SetData(ce.ApplicationJSON, parcels.Parcel{ID: "1"}))
		if result := sender.Send(ctx, binding.ToMessage(&e)); !protocol.IsACK(result) {
			t.Fatal(result)
		}
		if got := <-s.scans; got.ID != id || got.Source != "/scanner" || got.Payload.ID != "1" {
			t.Errorf("got %+v", got)
		}
	}

	received := make(chan *ce.Event, 1)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Ce-Datacontenttype") != "" {
			t.Error("the content type travels as an attribute")
		}
		received <- must(cehttp.NewEventFromHTTPRequest(r))
	}))
	defer receiver.Close()
	s.url = receiver.URL
	receipt := must(s.mirror(apiKey).SendParcelScanned(s.ctx, north, parcels.Parcel{ID: "2"}))
	e := <-received
	if e.Validate() != nil || e.ID() != receipt.ID || e.DataContentType() != ce.ApplicationJSON || string(e.Data()) != `{"id":"2"}` {
		t.Errorf("got %v", e)
	}
}

// The page reports each step by a request, so that the test can publish while the browser is away.
const page = `<script>
const source = new EventSource("/tracking")
source.onopen = () => fetch("/report?open")
source.addEventListener("shipped", e => fetch("/report?" + JSON.parse(e.data).id))
</script>`

func TestABrowsersEventSource(t *testing.T) {
	need(t, "chromium")
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	b, handler, err := parcels.NewHTTPServer(ctx, keyed)
	must(0, err)
	reports := make(chan string, 8)
	disconnects := make(chan context.CancelFunc, 2)
	mux := http.NewServeMux()
	mux.HandleFunc("/{$}", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, page) })
	mux.HandleFunc("/report", func(_ http.ResponseWriter, r *http.Request) { reports <- r.URL.RawQuery })
	mux.HandleFunc("/tracking", func(w http.ResponseWriter, r *http.Request) {
		connection, disconnect := context.WithCancel(r.Context())
		disconnects <- disconnect
		r = r.Clone(connection)
		r.Header.Set("X-Api-Key", apiKey)
		handler.ServeHTTP(w, r)
	})
	web := httptest.NewServer(mux)
	defer web.Close()
	defer b.Close(ctx)

	profile := must(os.MkdirTemp("", "evgen-browser"))
	defer os.RemoveAll(profile) // not t.TempDir, since the browser's children may still write there
	browser := exec.CommandContext(ctx, "chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking",
		"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--remote-debugging-port=0", "--user-data-dir="+profile, web.URL)
	must(0, browser.Start())
	defer func() {
		_ = browser.Process.Signal(os.Interrupt)
		_ = browser.Wait()
	}()
	await := func(want string) {
		for {
			select {
			case got := <-reports:
				if got == want {
					return
				}
			case <-ctx.Done():
				t.Fatalf("the page never reported %s", want)
			}
		}
	}

	await("open")
	must(parcels.NewPublisher(b).TrackShipped(ctx, parcels.Parcel{ID: "first"}))
	await("first")
	(<-disconnects)()
	must(parcels.NewPublisher(b).TrackShipped(ctx, parcels.Parcel{ID: "missed"}))
	await("missed")
}
