package websocket_test

import (
	"context"
	"errors"
	"net/http"
	"strconv"
	"sync/atomic"
	"testing"

	gorilla "github.com/gorilla/websocket"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/websocket"
	"github.com/evgen-dev/evgen/runtime/provider/websocket/wsbinding"
)

func speaking(required bool, preferred string, subprotocols ...string) *provider.Channel {
	field := provider.Field{Param: provider.Param{Name: "Sec-WebSocket-Protocol", Default: preferred, Enum: subprotocols}, Required: required}
	return &provider.Channel{Name: "ocpp", Address: "/ocpp", Bindings: provider.Bindings{wsbinding.Channel{Headers: []provider.Field{field}}}}
}

func TestClientOffersTheBindingsSubprotocol(t *testing.T) {
	picked := make(chan string, 1)
	address := listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		upgrader := gorilla.Upgrader{Subprotocols: []string{"v1"}}
		if conn, err := upgrader.Upgrade(w, r, nil); err == nil {
			context.AfterFunc(t.Context(), func() { conn.Close() })
		}
	}))
	options := websocket.Options{OnConnect: func(_ context.Context, p websocket.Peer) { picked <- p.Subprotocol }}
	for name, c := range map[string]struct {
		channel *provider.Channel
		header  http.Header
	}{
		"required constant": {channel: speaking(true, "v1", "v1")},
		"optional default":  {channel: speaking(false, "v1")},
		"enum":              {channel: speaking(true, "", "v2", "v1")},
		"the caller's":      {channel: speaking(true, ""), header: http.Header{"sec-websocket-protocol": {"v3, v1"}}},
	} {
		settings := config(t, address)
		settings.Header = c.header
		subscribe(t, connect(t, options, settings), c.channel)
		if got := await(t, picked); got != "v1" {
			t.Errorf("%s: the subprotocol is %q", name, got)
		}
	}
}

func TestServerPicksTheBindingsSubprotocol(t *testing.T) {
	for _, c := range []struct {
		channel *provider.Channel
		offers  []string
		want    string
		status  int
	}{
		{speaking(true, "", "v1", "v2"), []string{"other", "v2"}, "v2", http.StatusSwitchingProtocols},
		{speaking(true, "", "v1", "v2"), []string{"other"}, "", http.StatusBadRequest},
		{speaking(true, "", "v1", "v2"), nil, "", http.StatusBadRequest},
		{speaking(false, "", "v1"), nil, "", http.StatusSwitchingProtocols},
		{speaking(true, ""), []string{"any"}, "any", http.StatusSwitchingProtocols},
	} {
		server, address := serve(t, websocket.Options{})
		_, err := server.Provision(t.Context(), provider.Topology{Channels: []*provider.Channel{c.channel}})
		must(t, err)
		conn, response, err := (&gorilla.Dialer{Subprotocols: c.offers}).Dial(address+"/ocpp", nil)
		if response == nil {
			t.Fatal(err)
		}
		response.Body.Close()
		if got := response.Header.Get("Sec-WebSocket-Protocol"); got != c.want || response.StatusCode != c.status {
			t.Errorf("the offers %q gave %q and status %d", c.offers, got, response.StatusCode)
		}
		if err == nil {
			conn.Close()
		}
	}
}

func TestReconnectRenewsTheTokenAndIsReported(t *testing.T) {
	handler, visitors := host(t)
	settings := config(t, listen(t, handler))
	var issued atomic.Int64
	settings.RenewCredentials = func(context.Context) (provider.Credentials, error) {
		return provider.Credentials{Token: strconv.FormatInt(issued.Add(1), 10)}, nil
	}
	reports := make(chan provider.StatusKind, 16)
	s := subscription(chat)
	s.Monitor = func(status provider.Status) { reports <- status.Kind }
	consumer, err := connect(t, websocket.Options{}, settings).Subscribe(t.Context(), s, func(provider.Delivery) {})
	must(t, err)
	defer consumer.Close(t.Context())

	await(t, visitors).Close()
	if got := await(t, visitors).request.Header.Get("Authorization"); got != "Bearer 2" {
		t.Errorf("the second handshake had %q", got)
	}
	if await(t, reports) != provider.StatusFailing || await(t, reports) != provider.StatusWorking {
		t.Error("the monitor did not hear of the failure and then of its end")
	}
}

func TestSchemeThatCannotBeMetIsRefused(t *testing.T) {
	handler, _ := host(t)
	settings := config(t, listen(t, handler))
	settings.Credentials = provider.Credentials{User: "ada", Password: "secret"}
	for _, scheme := range []provider.SecurityScheme{{Type: "http", Scheme: "digest"}, {Type: "scramSha256"}, {Type: "X509"}} {
		settings.Server.Security = []provider.SecurityScheme{scheme}
		if _, err := websocket.Dialer(websocket.Options{})(t.Context(), settings); !errors.Is(err, provider.ErrUnsupported) {
			t.Errorf("%+v: got %v", scheme, err)
		}
	}
}
