package http_test

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/evgen-dev/evgen/runtime/provider"
	webhooks "github.com/evgen-dev/evgen/runtime/provider/http"
	"github.com/evgen-dev/evgen/runtime/provider/providertest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// TestSuite runs clients against a server that puts each webhook on the stream at its path.
func TestSuite(t *testing.T) {
	providertest.Run(t, func(t *testing.T) providertest.Broker {
		options := webhooks.Options{MaxMessageSize: 128 << 10}
		var current atomic.Pointer[webhooks.Server]
		address := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { current.Load().ServeHTTP(w, r) }))
		restart := func(*testing.T) {
			if old := current.Swap(relay(t, options)); old != nil {
				check(old.Close(t.Context()))
			}
		}
		restart(t)
		const oneExchange = "a reply is the response of a server; golden/cases/webhooks tests it"
		return providertest.Broker{
			Connect:   func(*testing.T) provider.Provider { return dial(options, address) },
			Restart:   restart,
			Separator: "/", MaxMessageSize: options.MaxMessageSize, LowersHeaders: true,
			Skip: map[string]string{
				"Parameters": "a client reads one path",
				"Inbox":      oneExchange, "BusRequest": oneExchange, "BusRequestInbox": oneExchange,
			},
		}
	})
}

func relay(t *testing.T, options webhooks.Options) *webhooks.Server {
	server := newServer(t, options)
	all := &provider.Channel{Address: "{name}/events"}
	must(server.Subscribe(t.Context(), provider.Subscription{Channel: all, Address: all.Template()}, func(d provider.Delivery) {
		m := provider.Outgoing{Channel: all, Message: d.Message().Message}
		m.Peer = ""
		if _, err := server.Publish(context.Background(), &m); err == nil {
			d.Ack()
		}
	}))
	return server
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func deadline(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

var feed = &provider.Channel{Name: "feed", Address: "/feed"}

func newServer(t *testing.T, options webhooks.Options) *webhooks.Server {
	server := must(webhooks.NewServer(options))
	must(server.Provision(t.Context(), provider.Topology{Channels: []*provider.Channel{feed}}))
	t.Cleanup(func() { check(server.Close(context.Background())) })
	return server
}

func listen(t *testing.T, h http.Handler) string {
	web := httptest.NewServer(h)
	t.Cleanup(func() {
		web.CloseClientConnections()
		web.Close()
	})
	return web.URL
}

func dial(options webhooks.Options, address string) provider.Provider {
	config := provider.Config{URL: must(url.Parse(address)), Logger: slog.New(slog.DiscardHandler)}
	return must(webhooks.Dialer(options)(context.Background(), config))
}
