package webhooks_test

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	parcels "github.com/evgen-dev/evgen/golden/cases/webhooks"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/provider"
	webhooks "github.com/evgen-dev/evgen/runtime/provider/http"
)

var benchParcel = parcels.Parcel{ID: strings.Repeat("x", 500)}

func benchServer(b *testing.B) (server *bus.Bus, url string) {
	server, handler, err := parcels.NewHTTPServer(b.Context(), webhooks.Options{Authenticate: keyed.Authenticate}, quiet)
	web := httptest.NewServer(must(handler, err))
	b.Cleanup(web.Close)
	b.Cleanup(func() { must(0, server.Close(context.Background())) })
	return server, web.URL
}

// BenchmarkWebhook sends one webhook at a time over loopback. It counts the work of both ends.
func BenchmarkWebhook(b *testing.B) {
	b.Run("generated", func(b *testing.B) {
		server, url := benchServer(b)
		must(server.Subscribe(b.Context(), parcels.RecordScan(func(context.Context, parcels.ParcelScannedEvent) error { return nil })))
		client := must(parcels.Connect(b.Context(), parcels.ServerPublic.At(url), quiet, bus.WithCredentials(provider.Credentials{Token: apiKey})))
		defer client.Close(context.Background())
		depot := parcels.NewMirror(client, "depot")
		b.ReportAllocs()
		for b.Loop() {
			must(depot.SendParcelScanned(b.Context(), north, benchParcel))
		}
	})
	b.Run("plain", func(b *testing.B) {
		type parcel struct {
			ID    string `json:"id"`
			Grams int64  `json:"grams,omitempty"`
		}
		mux := http.NewServeMux()
		mux.HandleFunc("POST /depots/{depot}/scans", func(w http.ResponseWriter, r *http.Request) {
			must(0, json.NewDecoder(r.Body).Decode(new(parcel)))
			w.WriteHeader(http.StatusNoContent)
		})
		web := httptest.NewServer(mux)
		defer web.Close()
		b.ReportAllocs()
		for b.Loop() {
			body := must(json.Marshal(parcel{ID: benchParcel.ID}))
			request := must(http.NewRequestWithContext(b.Context(), http.MethodPost, web.URL+scansPath, bytes.NewReader(body)))
			request.Header.Set("Content-Type", "application/json")
			response := must(web.Client().Do(request)) //nolint:bodyclose // It is closed below, and must hides that from the linter.
			response.Body.Close()
			if response.StatusCode != http.StatusNoContent {
				b.Fatal(response.Status)
			}
		}
	})
}

// BenchmarkStream publishes bursts of events, and waits until every reader has each burst.
func BenchmarkStream(b *testing.B) {
	const burst = 100
	for _, readers := range []int{1, 100} {
		b.Run(fmt.Sprint("readers=", readers), func(b *testing.B) {
			server, url := benchServer(b)
			var unread sync.WaitGroup
			for range readers {
				request := must(http.NewRequestWithContext(b.Context(), http.MethodGet, url+"/tracking", nil))
				request.Header.Set("X-Api-Key", apiKey)
				response := must(http.DefaultClient.Do(request)) //nolint:bodyclose // It is closed below, and must hides that from the linter.
				defer response.Body.Close()
				go countEvents(response.Body, unread.Done)
			}
			publisher := parcels.NewPublisher(server)
			for b.Loop() {
				unread.Add(burst * readers)
				for range burst {
					must(publisher.TrackShipped(b.Context(), benchParcel))
				}
				unread.Wait()
			}
			b.ReportMetric(float64(b.N*burst*readers)/b.Elapsed().Seconds(), "deliveries/s")
		})
	}
}

func countEvents(stream io.Reader, count func()) {
	for lines := bufio.NewScanner(stream); lines.Scan(); {
		if bytes.HasPrefix(lines.Bytes(), []byte("data:")) {
			count()
		}
	}
}
