package websocket_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"
	"testing"
	"time"

	gorilla "github.com/gorilla/websocket"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/websocket"
	"github.com/evgen-dev/evgen/runtime/provider/websocket/wsbinding"
)

type visitor struct {
	*gorilla.Conn
	request *http.Request
}

// host is a server on gorilla/websocket that hands each connection to the test.
func host(t *testing.T) (http.Handler, <-chan visitor) {
	visitors := make(chan visitor, 8)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if conn, err := new(gorilla.Upgrader).Upgrade(w, r, nil); err == nil {
			context.AfterFunc(t.Context(), func() { conn.Close() })
			visitors <- visitor{conn, r}
		}
	}), visitors
}

func TestRegistered(t *testing.T) {
	for _, protocol := range []string{"ws", "wss", "websocket", "websockets"} {
		if _, ok := provider.Lookup(protocol); !ok {
			t.Errorf("%s is not registered", protocol)
		}
	}
}

func TestClientPaths(t *testing.T) {
	handler, visitors := host(t)
	address := listen(t, handler)
	for _, c := range []struct{ base, address, want string }{
		{"", "/", "/"},
		{"/ws", "/", "/ws"},
		{"/ws?v=2", "ticker", "/ws?v=2"},
		{"/ws/", "/v1/trades", "/ws/v1/trades"},
		{"/ws", "rooms/a b?c", "/ws/rooms/a%20b%3Fc"},
	} {
		publish(t, connect(t, websocket.Options{}, config(t, address+c.base)), message(&provider.Channel{Address: c.address}, "hi"))
		v := await(t, visitors)
		if hear(t, v.Conn, "hi"); v.request.RequestURI != c.want {
			t.Errorf("%s at %q went to %s, want %s", c.address, c.base, v.request.RequestURI, c.want)
		}
	}
	client := connect(t, websocket.Options{}, config(t, address))
	if _, err := client.Publish(t.Context(), message(&provider.Channel{Address: "/rooms/.."}, "")); err == nil {
		t.Error("a path left its channel")
	}
	rooms := &provider.Channel{Address: "/rooms/{id}"}
	if _, err := client.Subscribe(t.Context(), subscription(rooms), nil); !errors.Is(err, provider.ErrUnsupported) {
		t.Errorf("subscribing to every room: got %v", err)
	}
	rooms.Params = []provider.Param{{Name: "id", Default: "lobby"}}
	subscribe(t, client, rooms)
	if got := await(t, visitors).request.RequestURI; got != "/rooms/lobby" {
		t.Errorf("the default led to %s", got)
	}
}

func TestLateSubscriberGetsTheGreeting(t *testing.T) {
	handler, visitors := host(t)
	client := connect(t, websocket.Options{}, config(t, listen(t, handler)))
	first := subscribe(t, client, &provider.Channel{Address: "ticker"})
	v := await(t, visitors)
	say(t, v.Conn, "online")
	if m := expect(t, first, "online"); m.Address != "" {
		t.Errorf("a shared connection gave the address %q", m.Address)
	}
	second := subscribe(t, client, &provider.Channel{Address: "status"})
	say(t, v.Conn, "next")
	expect(t, second, "online")
	expect(t, second, "next")
	expect(t, first, "next")
}

func TestClientHandshake(t *testing.T) {
	handler, visitors := host(t)
	address := listen(t, handler)
	feed := &provider.Channel{Name: "feed", Address: "/feed", Bindings: provider.Bindings{wsbinding.Channel{
		Query:   []provider.Field{{Param: provider.Param{Name: "depth", Default: "5"}, Required: true}},
		Headers: []provider.Field{{Param: provider.Param{Name: "X-Tenant"}, Required: true}},
	}}}
	_, err := connect(t, websocket.Options{}, config(t, address)).Publish(t.Context(), message(feed, ""))
	if err == nil || !strings.Contains(err.Error(), "channel feed: the request needs the header X-Tenant") {
		t.Errorf("got %v", err)
	}

	token := provider.Credentials{Token: "secret"}
	for _, c := range []struct {
		credentials          provider.Credentials
		scheme               provider.SecurityScheme
		query, header, value string
	}{
		{token, provider.SecurityScheme{Type: "httpApiKey", In: "query", Name: "key"}, "&key=secret", "Authorization", ""},
		{token, provider.SecurityScheme{Type: "httpApiKey", In: "header", Name: "X-Key"}, "", "X-Key", "secret"},
		{token, provider.SecurityScheme{Type: "httpApiKey", In: "cookie", Name: "key"}, "", "Cookie", "key=secret"},
		{token, provider.SecurityScheme{Type: "http", Scheme: "bearer"}, "", "Authorization", "Bearer secret"},
		{token, provider.SecurityScheme{Type: "apiKey", In: "user"}, "", "Authorization", "Basic c2VjcmV0Og=="},
		{token, provider.SecurityScheme{Type: "apiKey", In: "password"}, "", "Authorization", "Basic OnNlY3JldA=="},
		{provider.Credentials{User: "a", Password: "b"}, provider.SecurityScheme{Type: "userPassword"}, "", "Authorization", "Basic YTpi"},
	} {
		settings := config(t, address)
		settings.Credentials, settings.Server.Security = c.credentials, []provider.SecurityScheme{c.scheme}
		settings.Header, settings.Query = http.Header{"x-tenant": {"acme"}}, url.Values{"a": {"b&c"}}
		subscribe(t, connect(t, websocket.Options{}, settings), feed)
		r := await(t, visitors).request
		if r.URL.RawQuery != "a=b%26c&depth=5"+c.query || r.Header.Get(c.header) != c.value || r.Header.Get("X-Tenant") != "acme" {
			t.Errorf("%+v gave %s with %v", c.scheme, r.URL, r.Header)
		}
	}
}

func TestFailedHandshakeKeepsSecrets(t *testing.T) {
	handler, visitors := host(t)
	for _, refusing := range []http.Handler{
		http.RedirectHandler("http"+strings.TrimPrefix(listen(t, handler), "ws"), http.StatusFound),
		http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }),
	} {
		client := connect(t, websocket.Options{}, config(t, listen(t, refusing)+"?key=secret"))
		_, err := client.Subscribe(t.Context(), subscription(chat), nil)
		if err == nil || strings.Contains(err.Error(), "secret") || len(visitors) > 0 {
			t.Errorf("got %v and %d redirected connections", err, len(visitors))
		}
	}
}

func TestClientOverTLS(t *testing.T) {
	handler, visitors := host(t)
	server := httptest.NewTLSServer(handler)
	defer server.Close()
	settings := config(t, "wss"+strings.TrimPrefix(server.URL, "https"))
	settings.TLS = server.Client().Transport.(*http.Transport).TLSClientConfig
	publish(t, connect(t, websocket.Options{}, settings), message(chat, "hi"))
	hear(t, await(t, visitors).Conn, "hi")
}

// The server stops reading, and starts again after publishers have left at their deadlines.
func TestDeadlineLeavesTheConnectionWhole(t *testing.T) {
	for name, start := range map[string]func(http.Handler) *httptest.Server{"plain": httptest.NewServer, "TLS": httptest.NewTLSServer} {
		t.Run(name, func(t *testing.T) {
			handler, visitors := host(t)
			server := start(handler)
			defer server.Close()
			settings := config(t, server.URL)
			settings.TLS = server.Client().Transport.(*http.Transport).TLSClientConfig
			if server.TLS == nil {
				settings.TLS = nil
			}
			client := connect(t, websocket.Options{Timeout: time.Hour}, settings)
			publish(t, client, message(chat, "first"))
			v := await(t, visitors)

			var sent []string
			for refused := false; !refused; {
				body := strconv.Itoa(len(sent)) + strings.Repeat(" ", 512<<10)
				ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
				_, err := client.Publish(ctx, message(chat, body))
				cancel()
				if refused = err != nil && !errors.Is(err, provider.ErrOutcomeUnknown); !refused {
					sent = append(sent, body)
				} else if !errors.Is(err, context.DeadlineExceeded) {
					t.Fatal(err)
				}
			}
			hear(t, v.Conn, "first")
			for _, body := range sent {
				hear(t, v.Conn, body)
			}
			publish(t, client, message(chat, "last"))
			hear(t, v.Conn, "last")
		})
	}
}

func TestClientLeavesAServerThatStopsReading(t *testing.T) {
	handler, visitors := host(t)
	client := connect(t, websocket.Options{Timeout: time.Second, PingInterval: time.Hour}, config(t, listen(t, handler)))
	var err error
	for bulk := message(chat, strings.Repeat(" ", 512<<10)); err == nil; {
		_, err = client.Publish(t.Context(), bulk)
	}
	if !errors.Is(err, provider.ErrOutcomeUnknown) {
		t.Fatalf("got %v", err)
	}
	await(t, visitors)
	publish(t, client, message(chat, "again"))
	hear(t, await(t, visitors).Conn, "again")
}

func TestClientReconnects(t *testing.T) {
	handler, visitors := host(t)
	var client provider.Provider
	client = connect(t, websocket.Options{OnConnect: func(ctx context.Context, _ websocket.Peer) {
		if _, err := client.Publish(ctx, message(chat, "subscribe")); err != nil && ctx.Err() == nil {
			t.Error(err)
		}
	}}, config(t, listen(t, handler)))
	received := subscribe(t, client, chat)
	for range 3 {
		v := await(t, visitors)
		hear(t, v.Conn, "subscribe")
		say(t, v.Conn, "data")
		expect(t, received, "data")
		must(t, client.(provider.Pinger).Ping(t.Context()))
		v.Close()
	}
}
