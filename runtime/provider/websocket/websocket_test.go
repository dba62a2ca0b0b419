package websocket_test

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	gorilla "github.com/gorilla/websocket"
	"go.uber.org/goleak"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providertest"
	"github.com/evgen-dev/evgen/runtime/provider/websocket"
)

const patience = 30 * time.Second

var quiet = slog.New(slog.DiscardHandler)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// TestSuite runs clients against a server that repeats each message to all at its path.
func TestSuite(t *testing.T) {
	providertest.Run(t, func(t *testing.T) providertest.Broker {
		options := websocket.Options{MaxMessageSize: 128 << 10, Logger: quiet}
		var current atomic.Pointer[websocket.Server]
		address := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { current.Load().ServeHTTP(w, r) }))
		stop := func() {}
		restart := func(*testing.T) {
			stop()
			server := websocket.NewServer(options)
			stop = relay(t, server)
			current.Store(server)
		}
		restart(t)
		t.Cleanup(func() { stop() })
		return providertest.Broker{
			Connect:   func(t *testing.T) provider.Provider { return connect(t, options, config(t, address)) },
			Restart:   restart,
			Separator: "/", MaxMessageSize: options.MaxMessageSize,
			Skip: map[string]string{"Parameters": "a client connects to one path"},
		}
	})
}

func relay(t *testing.T, server *websocket.Server) (stop func()) {
	all := &provider.Channel{Address: "{name}/events"}
	received := subscribe(t, server, all)
	var running sync.WaitGroup
	ctx, cancel := context.WithCancel(context.Background())
	running.Go(func() {
		for {
			select {
			case d := <-received:
				m := provider.Outgoing{Channel: all, Message: d.Message().Message}
				m.Peer = ""
				if _, err := server.Publish(ctx, &m); err != nil && ctx.Err() == nil {
					t.Error(err)
				}
				d.Ack()
			case <-ctx.Done():
				return
			}
		}
	})
	return func() {
		cancel()
		running.Wait()
		shut(server)
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func shut(p provider.Provider) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	p.Close(ctx)
}

// listen serves h on loopback and returns its ws:// URL.
func listen(t testing.TB, h http.Handler) string {
	s := httptest.NewServer(h)
	t.Cleanup(s.Close)
	return "ws" + strings.TrimPrefix(s.URL, "http")
}

func serve(t testing.TB, o websocket.Options) (*websocket.Server, string) {
	o.Logger = quiet
	server := websocket.NewServer(o)
	address := listen(t, server)
	t.Cleanup(func() { shut(server) })
	return server, address
}

func config(t testing.TB, address string) provider.Config {
	u, err := url.Parse(address)
	must(t, err)
	return provider.Config{URL: u, Logger: quiet}
}

func connect(t testing.TB, o websocket.Options, c provider.Config) provider.Provider {
	p, err := websocket.Dialer(o)(t.Context(), c)
	must(t, err)
	t.Cleanup(func() { shut(p) })
	return p
}

const maxPending = 16

func subscription(c *provider.Channel) provider.Subscription {
	return provider.Subscription{Channel: c, Address: c.Template(), MaxPending: maxPending}
}

func subscribe(t testing.TB, p provider.Provider, c *provider.Channel) <-chan provider.Delivery {
	t.Helper()
	received := make(chan provider.Delivery, maxPending)
	_, err := p.Subscribe(t.Context(), subscription(c), func(d provider.Delivery) { received <- d })
	must(t, err)
	return received
}

func message(c *provider.Channel, body string) *provider.Outgoing {
	return &provider.Outgoing{Channel: c, Message: provider.Message{Address: c.Address, Body: []byte(body)}}
}

func publish(t testing.TB, p provider.Provider, m *provider.Outgoing) {
	t.Helper()
	_, err := p.Publish(t.Context(), m)
	must(t, err)
}

func await[T any](t testing.TB, c <-chan T) T {
	t.Helper()
	select {
	case v := <-c:
		return v
	case <-time.After(patience):
		t.Fatal("nothing came")
		panic("unreachable")
	}
}

func expect(t testing.TB, received <-chan provider.Delivery, body string) *provider.Incoming {
	t.Helper()
	d := await(t, received)
	d.Ack()
	if got := string(d.Message().Body); got != body {
		t.Fatalf("got %.40q, want %.40q", got, body)
	}
	return d.Message()
}

// visit connects with gorilla/websocket, which shares no code with the provider.
func visit(t testing.TB, address string, h http.Header) (*gorilla.Conn, int) {
	t.Helper()
	conn, response, err := gorilla.DefaultDialer.Dial(address, h)
	if response == nil {
		t.Fatal(err)
	}
	response.Body.Close()
	if conn != nil {
		t.Cleanup(func() { conn.Close() })
		must(t, conn.SetReadDeadline(time.Now().Add(patience)))
	}
	return conn, response.StatusCode
}

func say(t testing.TB, conn *gorilla.Conn, body string) {
	t.Helper()
	must(t, conn.WriteMessage(gorilla.TextMessage, []byte(body)))
}

func hear(t testing.TB, conn *gorilla.Conn, body string) (kind int) {
	t.Helper()
	kind, got, err := conn.ReadMessage()
	if err != nil || string(got) != body {
		t.Fatalf("got %.40q and %v, want %.40q", got, err, body)
	}
	return kind
}
