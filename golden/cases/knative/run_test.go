package knative

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/bustest"
	"github.com/evgen-dev/evgen/runtime/provider"
)

func TestManifests(t *testing.T) {
	requests := make(chan string, 16)
	subscriber := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if requests <- r.URL.Path + " " + string(body); r.URL.Path == "/created" {
			w.WriteHeader(http.StatusConflict)
		}
	}))
	defer subscriber.Close()
	t.Setenv("SUBSCRIBER", subscriber.URL)
	kit := bustest.New(t, Document)
	kit.Start(Triggers(Sinks{}))

	shipped := bustest.Message("dev.shop.order.shipped")
	kit.Deliver(DevShopOrderShipped("replayed"), shipped, bustest.With(bus.WithSource("/replay")))
	kit.Deliver(DevShopOrderShipped("s1"), shipped)
	kit.Wait()
	if got := <-requests; !strings.HasPrefix(got, `/shipped {"specversion":"1.0"`) || !strings.Contains(got, `"data":"s1"`) || len(requests) > 0 {
		t.Errorf("got %s and %d more", got, len(requests))
	}

	kit.Deliver(DevShopOrderCreated("c1"), bustest.Channel("events"), bustest.Message("dev.shop.order.created"))
	kit.Wait()
	parked := 0
	for e, err := range ParkedHistory(t.Context(), kit.Bus) {
		if parked++; err != nil || e.Payload != "c1" {
			t.Error(e, err)
		}
	}
	if waits := kit.Backoffs(); len(requests) != 3 || parked != 1 || !slices.Equal(waits, []time.Duration{10 * time.Millisecond, 20 * time.Millisecond}) {
		t.Errorf("%d requests with the waits %v, and %d events parked", len(requests), waits, parked)
	}
}

func TestEmptyFilterValueNeedsTheAttribute(t *testing.T) {
	described := make(chan string, 16)
	subscriber := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/described" {
			described <- r.Header.Get("Ce-Dataschema")
			w.WriteHeader(http.StatusConflict)
		}
	}))
	defer subscriber.Close()
	t.Setenv("SUBSCRIBER", subscriber.URL)
	kit := bustest.New(t, Document)
	kit.Start(Triggers(Sinks{}))

	const schema = "urn:shop:shipped"
	envelope := provider.Headers{
		{Name: "ce-specversion", Value: "1.0"}, {Name: "ce-source", Value: "/shop"}, {Name: "ce-type", Value: "dev.shop.order.shipped"},
	}
	for _, attribute := range []provider.Headers{nil, {{Name: "ce-dataschema"}}, {{Name: "ce-dataschema", Value: schema}}} {
		kit.DeliverBytes(ChannelEvents.Spec.Address, []byte(`"s1"`), slices.Concat(envelope, attribute)...)
	}
	// The trigger has no delivery, so the one retry is its Broker's.
	if len(described) != 2 || <-described != schema || !slices.Equal(kit.Backoffs(), []time.Duration{30 * time.Millisecond}) {
		t.Errorf("%d requests with the waits %v", len(described), kit.Backoffs())
	}
}
