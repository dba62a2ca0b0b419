package http_test

import (
	"bufio"
	"crypto/tls"
	"errors"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/evgen-dev/evgen/runtime/provider"
	webhooks "github.com/evgen-dev/evgen/runtime/provider/http"
)

// take subscribes to a channel, and counts its webhooks.
func take(t *testing.T, server *webhooks.Server, c *provider.Channel) *atomic.Int64 {
	var calls atomic.Int64
	must(server.Subscribe(t.Context(), provider.Subscription{Channel: c, Address: c.Template()}, func(d provider.Delivery) {
		calls.Add(1)
		d.Ack()
	}))
	return &calls
}

func wantStatus(t *testing.T, want int, method, address, accept string) {
	t.Helper()
	request := must(http.NewRequestWithContext(deadline(t), method, address, strings.NewReader("{}")))
	request.Header.Set("Accept", accept)
	response := must(http.DefaultClient.Do(request)) //nolint:bodyclose // It is closed below, and must hides that from the linter.
	response.Body.Close()
	if response.StatusCode != want {
		t.Errorf("%s %s answered %d, want %d", method, address, response.StatusCode, want)
	}
}

func TestAPathBelongsToItsMostExactChannel(t *testing.T) {
	order := &provider.Channel{Address: "/orders/{id}"}
	cancel := &provider.Channel{Address: "/orders/cancel"}
	server := newServer(t, webhooks.Options{})
	must(server.Provision(t.Context(), provider.Topology{Channels: []*provider.Channel{order, cancel}}))
	address := listen(t, server)
	orders := take(t, server, order)
	wantStatus(t, http.StatusServiceUnavailable, http.MethodPost, address+"/orders/cancel", "*/*")
	cancels := take(t, server, cancel)
	wantStatus(t, http.StatusNoContent, http.MethodPost, address+"/orders/cancel", "*/*")
	wantStatus(t, http.StatusNoContent, http.MethodPost, address+"/orders/7", "*/*")
	if orders.Load() != 1 || cancels.Load() != 1 {
		t.Errorf("got %d orders and %d cancellations", orders.Load(), cancels.Load())
	}
}

func TestAWebhookIsNotTakenForAReader(t *testing.T) {
	server := newServer(t, webhooks.Options{})
	address := listen(t, server) + "/feed"
	wantStatus(t, http.StatusServiceUnavailable, http.MethodGet, address, "*/*")
	take(t, server, feed)
	wantStatus(t, http.StatusNoContent, http.MethodPost, address, "application/json, text/event-stream")
}

func publishOverTLS(t *testing.T, trust bool, h http.HandlerFunc) error {
	web := httptest.NewUnstartedServer(h)
	web.EnableHTTP2 = true
	web.Config.ErrorLog = log.New(io.Discard, "", 0)
	web.StartTLS()
	defer web.Close()
	config := provider.Config{URL: must(url.Parse(web.URL)), TLS: &tls.Config{}}
	if trust {
		config.TLS.RootCAs = web.Client().Transport.(*http.Transport).TLSClientConfig.RootCAs
	}
	client := must(webhooks.Dialer(webhooks.Options{})(t.Context(), config))
	defer client.Close(t.Context())
	_, err := client.Publish(deadline(t), &provider.Outgoing{Channel: feed, Message: provider.Message{Address: "/feed", Body: []byte("{}")}})
	return err
}

func TestAResetOnHTTP2IsRetried(t *testing.T) {
	var calls atomic.Int64
	err := publishOverTLS(t, true, func(_ http.ResponseWriter, r *http.Request) {
		if r.ProtoMajor == 2 && calls.Add(1) == 1 {
			panic(http.ErrAbortHandler)
		}
	})
	if err != nil || calls.Load() != 2 {
		t.Errorf("got %v after %d calls", err, calls.Load())
	}
}

func TestAnUntrustedServerIsNoUnknownOutcome(t *testing.T) {
	err := publishOverTLS(t, false, http.NotFound)
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); !ok || errors.Is(err, provider.ErrOutcomeUnknown) {
		t.Errorf("got %v", err)
	}
}

func TestAnEventHasItsNameAsABrowserAsksForIt(t *testing.T) {
	server := newServer(t, webhooks.Options{})
	lines := bufio.NewScanner(get(t, listen(t, server)+"/feed"))
	for _, name := range []string{"a%0Aevent:%20other", "signed%20up"} {
		m := provider.Message{Address: "/feed", Headers: provider.Headers{{Name: "ce-type", Value: name}}}
		must(server.Publish(t.Context(), &provider.Outgoing{Channel: feed, Message: m}))
	}
	for lines.Scan() && !strings.HasPrefix(lines.Text(), "event:") {
		continue
	}
	if got := lines.Text(); got != "event: signed up" {
		t.Errorf("the first name is %q", got)
	}
}
