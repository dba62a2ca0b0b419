package live_test

import (
	"context"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/evgen-dev/evgen/internal/live"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/provider/websocket"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// Its two channels have a parameter of one name, and no value in common.
const echoes = `
asyncapi: 3.0.0
info: {title: Echoes, version: 1.0.0}
channels:
  rooms:
    address: '/rooms/{id}'
    parameters: {id: {enum: [a, b, c]}}
    messages: {line: {payload: {const: hello}}}
  halls:
    address: '/halls/{id}'
    parameters: {id: {enum: [x, y, z]}}
    messages: {shout: {payload: {const: HELLO}}}
`

// collector passes on the application's events.
type collector struct {
	t        *testing.T
	received chan live.Event
}

func (collector) Sent(live.Event)         {}
func (c collector) Received(e live.Event) { c.received <- e }
func (c collector) Failed(err error)      { c.t.Error(err) }

func TestMockHearsAWebSocketServerThatEchoes(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	path := filepath.Join(t.TempDir(), "api.yaml")
	must(0, os.WriteFile(path, []byte(echoes), 0o600))
	doc := live.Load(path, spec.Options{}, new(diag.List))
	handler := websocket.NewServer(websocket.Options{})
	web := httptest.NewServer(handler)
	defer web.Close()
	server := bus.URL(strings.Replace(web.URL, "http", "ws", 1))
	channels := must(doc.Channels(server, ""))

	application := bus.New(handler)
	defer application.Close(ctx)
	must(0, application.Prepare(ctx, channels[0].Document()))
	echo := bus.OnAction("", "", func(ctx context.Context, e *bus.RawEvent, _ any) error {
		id, _ := e.Params().Get("id")
		_, err := application.PublishRaw(ctx, e.Channel, e.Message, map[string]string{"id": id}, nil, e.Payload)
		return err
	})
	for _, c := range channels {
		must(application.Subscribe(ctx, bus.Subscribe(&bus.Operation{Channel: &c.Channel}, []bus.Handler{echo}, bus.Group("echo"))))
	}

	const count = 6
	heard := collector{t, make(chan live.Event, count)}
	mock := must(doc.NewMock(live.MockConfig{Channels: channels}))
	s := must(doc.Connect(ctx, live.Publishing, server, nil, mock.BusOptions()...))
	defer s.Close(ctx)
	must(0, mock.Start(ctx, s, heard))
	mock.Send(ctx, 1000, count)
	addresses := map[string]bool{}
	for i := range count {
		select {
		case e := <-heard.received:
			addresses[e.Address] = true
		case <-ctx.Done():
			t.Fatalf("only %d events came back", i)
		}
	}
	if len(addresses) != 2 {
		t.Errorf("they came from %v", addresses)
	}
}
