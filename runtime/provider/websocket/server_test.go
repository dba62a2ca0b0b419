package websocket_test

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	gorilla "github.com/gorilla/websocket"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/websocket"
	"github.com/evgen-dev/evgen/runtime/provider/websocket/wsbinding"
)

var chat = &provider.Channel{Name: "chat", Address: "/chat"}

// departures returns options that report each connection's end.
func departures(o websocket.Options) (websocket.Options, <-chan websocket.Peer) {
	gone := make(chan websocket.Peer, 8)
	o.OnConnect = func(ctx context.Context, p websocket.Peer) {
		<-ctx.Done()
		gone <- p
	}
	return o, gone
}

func TestServerAnswersOneOrAll(t *testing.T) {
	options, gone := departures(websocket.Options{})
	server, address := serve(t, options)
	rooms := &provider.Channel{Address: "/rooms/{id}"}
	received := subscribe(t, server, rooms)
	ann, _ := visit(t, address+"/rooms/1?name=ann", nil)
	bob, _ := visit(t, address+"/rooms/1", nil)
	elsewhere, _ := visit(t, address+"/rooms/2", nil)

	say(t, ann, "hello")
	hello := expect(t, received, "hello")
	if p, ok := server.Peer(hello.Peer); !ok || p.Request.FormValue("name") != "ann" || hello.Address != "/rooms/1" {
		t.Fatalf("the message came from %+v at %q", p, hello.Address)
	}
	to := func(address, peer, body string) *provider.Outgoing {
		return &provider.Outgoing{Channel: rooms, Message: provider.Message{Address: address, Peer: peer, Body: []byte(body)}}
	}
	publish(t, server, to("/rooms/1", hello.Peer, "to ann"))
	publish(t, server, to("/rooms/1", "", "to room 1"))
	publish(t, server, to("/rooms/2", "", "to room 2"))
	publish(t, server, to("/rooms/3", "", "to nobody"))
	hear(t, ann, "to ann")
	hear(t, ann, "to room 1")
	hear(t, bob, "to room 1")
	hear(t, elsewhere, "to room 2")

	ann.Close()
	await(t, gone)
	if _, err := server.Publish(t.Context(), to("/rooms/1", hello.Peer, "late")); !errors.Is(err, websocket.ErrPeerGone) {
		t.Errorf("got %v, want ErrPeerGone", err)
	}
}

func TestFrameKindFollowsContentType(t *testing.T) {
	server, address := serve(t, websocket.Options{})
	conn, _ := visit(t, address+"/chat", nil)
	for _, c := range []struct {
		contentType, body string
		kind              int
	}{
		{"", "a", gorilla.TextMessage},
		{"application/vnd.shop+JSON; charset=utf-8", "{}", gorilla.TextMessage},
		{"text/plain", "\xff", gorilla.BinaryMessage},
		{"application/x-protobuf", "a", gorilla.BinaryMessage},
	} {
		m := message(chat, c.body)
		m.ContentType = c.contentType
		publish(t, server, m)
		if kind := hear(t, conn, c.body); kind != c.kind {
			t.Errorf("%q was sent as kind %d", c.contentType, kind)
		}
	}
}

func TestServerChecksHandshakes(t *testing.T) {
	server, address := serve(t, websocket.Options{Origins: []string{"*.shop.test"}})
	feed := &provider.Channel{Address: "/feed", Bindings: provider.Bindings{wsbinding.Channel{
		Query:   []provider.Field{{Param: provider.Param{Name: "depth", Enum: []string{"1", "5"}}}},
		Headers: []provider.Field{{Param: provider.Param{Name: "x-tenant"}, Required: true}},
	}}}
	_, err := server.Provision(t.Context(), provider.Topology{Channels: []*provider.Channel{feed, chat}})
	must(t, err)
	tenant := http.Header{"X-Tenant": {"acme"}}
	for _, c := range []struct {
		path   string
		header http.Header
		status int
	}{
		{"/feed?depth=5", tenant, http.StatusSwitchingProtocols},
		{"/feed?depth=2", tenant, http.StatusBadRequest},
		{"/feed", nil, http.StatusBadRequest},
		{"/other", nil, http.StatusNotFound},
		{"/chat", http.Header{"Origin": {"https://app.shop.test"}}, http.StatusSwitchingProtocols},
		{"/chat", http.Header{"Origin": {"https://elsewhere.test"}}, http.StatusForbidden},
	} {
		if _, status := visit(t, address+c.path, c.header); status != c.status {
			t.Errorf("%s with %v: got status %d, want %d", c.path, c.header, status, c.status)
		}
	}
}

func TestServerLimitsSize(t *testing.T) {
	server, address := serve(t, websocket.Options{MaxMessageSize: 100})
	received := subscribe(t, server, chat)
	conn, _ := visit(t, address+"/chat", nil)
	say(t, conn, strings.Repeat("a", 100))
	expect(t, received, strings.Repeat("a", 100))
	say(t, conn, strings.Repeat("a", 101))
	if _, _, err := conn.ReadMessage(); !gorilla.IsCloseError(err, gorilla.CloseMessageTooBig) {
		t.Errorf("got %v, want status 1009", err)
	}
}

func TestSlowPeerHoldsUpNobody(t *testing.T) {
	// With this timeout, only its backlog can get the stalled peer dropped.
	options, gone := departures(websocket.Options{Timeout: time.Hour})
	server, address := serve(t, options)
	visit(t, address+"/chat?stalled", nil)
	healthy, _ := visit(t, address+"/chat", nil)

	const messages = 1500
	padding := strings.Repeat(" ", 32<<10)
	published := make(chan error, 1)
	go func() {
		var err error
		for i := 0; i < messages && err == nil; i++ {
			_, err = server.Publish(t.Context(), message(chat, strconv.Itoa(i)+padding))
		}
		published <- err
	}()
	for i := range messages {
		hear(t, healthy, strconv.Itoa(i)+padding)
	}
	must(t, await(t, published))
	if p := await(t, gone); !p.Request.URL.Query().Has("stalled") {
		t.Error("the healthy peer was dropped")
	}
}

func TestSlowPeerHoldsUpNoOtherPath(t *testing.T) {
	options, gone := departures(websocket.Options{Timeout: time.Hour, PingInterval: time.Hour})
	server, address := serve(t, options)
	visit(t, address+"/stalled", nil)
	healthy, _ := visit(t, address+"/chat", nil)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	bulk := message(&provider.Channel{Address: "/stalled"}, strings.Repeat(" ", 512<<10))
	for range 100 {
		_, err := server.Publish(ctx, bulk)
		must(t, err)
		publish(t, server, message(chat, "tick"))
		hear(t, healthy, "tick")
	}
	if p := await(t, gone); p.Path != "/stalled" {
		t.Error("the healthy peer was dropped")
	}
}

func TestHeldBytesAreBounded(t *testing.T) {
	const size = provider.MaxPendingBytes / 8
	server, address := serve(t, websocket.Options{MaxMessageSize: size})
	received := subscribe(t, server, chat)
	conn, _ := visit(t, address+"/chat", nil)
	var held []provider.Delivery
	for range 8 {
		say(t, conn, strings.Repeat("a", size))
		held = append(held, await(t, received))
	}
	say(t, conn, "more")
	select {
	case <-received:
		t.Fatal("a message was handed over past the limit")
	case <-time.After(100 * time.Millisecond):
	}
	held[0].Ack()
	expect(t, received, "more")
}

func TestPingsFindADeadPeer(t *testing.T) {
	options, gone := departures(websocket.Options{PingInterval: 20 * time.Millisecond})
	_, address := serve(t, options)
	// It never reads, and so answers no ping.
	visit(t, address+"/chat", nil)
	await(t, gone)
}

func TestSlowHandlersDoNotLookLikeADeadPeer(t *testing.T) {
	const interval = 300 * time.Millisecond
	options, gone := departures(websocket.Options{PingInterval: interval})
	server, address := serve(t, options)
	received := subscribe(t, server, chat)
	conn, _ := visit(t, address+"/chat", nil)
	for range maxPending + 1 {
		say(t, conn, "work")
	}
	select {
	case <-gone:
		t.Fatal("the peer was dropped while the server was not reading")
	case <-time.After(3 * interval):
	}
	for range maxPending + 1 {
		expect(t, received, "work")
	}
}

func TestCloseSendsWhatIsQueued(t *testing.T) {
	server, address := serve(t, websocket.Options{})
	conn, _ := visit(t, address+"/chat", nil)
	for i := range 100 {
		publish(t, server, message(chat, strconv.Itoa(i)))
	}
	closed := make(chan error, 1)
	go func() { closed <- server.Close(t.Context()) }()
	for i := range 100 {
		hear(t, conn, strconv.Itoa(i))
	}
	if _, _, err := conn.ReadMessage(); !gorilla.IsCloseError(err, gorilla.CloseGoingAway) {
		t.Errorf("got %v, want status 1001", err)
	}
	must(t, await(t, closed))
	if _, status := visit(t, address+"/chat", nil); status != http.StatusServiceUnavailable {
		t.Errorf("a closed server answered with status %d", status)
	}
}

func TestCloseKeepsItsDeadline(t *testing.T) {
	server, address := serve(t, websocket.Options{Timeout: time.Hour, SendBuffer: 1 << 30})
	visit(t, address+"/chat", nil)
	for range 32 {
		publish(t, server, message(chat, strings.Repeat("a", 1<<20)))
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	closed := make(chan error, 1)
	go func() { closed <- server.Close(ctx) }()
	must(t, await(t, closed))
}
