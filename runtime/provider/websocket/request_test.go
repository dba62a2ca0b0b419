package websocket_test

import (
	"context"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/runtime/provider/websocket"
)

func TestRepliesWithNoCorrelationIDFindTheirRequests(t *testing.T) {
	type question struct {
		Ref string `json:"ref,omitempty"`
		N   int    `json:"n"`
	}
	asked, answered := bus.Define[question](bus.Def{Type: "asked", Address: "/"}), bus.Define[int](bus.Def{Type: "answered", Address: "/"})
	asked.Message.Spec.CorrelationID = bus.Location{In: bus.InPayload, Path: []string{"ref"}}
	reply := &generated.Reply{Channel: &answered.Channel.Channel}
	double := generated.OnRequest(asked.Channel, asked.Message, reply, func(_ context.Context, e bus.Event[question, bus.None, bus.None]) (generated.Answer, error) {
		return generated.NewAnswer(answered.Message, nil, new(2*e.Payload.N)), nil
	})
	server := websocket.NewServer(websocket.Options{})
	web, app := httptest.NewServer(server), bus.New(server)
	defer web.Close()
	defer app.Close(t.Context())
	if _, err := app.Subscribe(t.Context(), bus.Subscribe(&bus.Operation{Name: "double", Channel: &asked.Channel.Channel}, []bus.Handler{double}, bus.Group("g"))); err != nil {
		t.Fatal(err)
	}
	client, err := bus.Connect(t.Context(), asked.Channel.Document(), bus.URL("ws://"+web.Listener.Addr().String()))
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close(t.Context())

	var asking sync.WaitGroup
	for n := range 20 {
		asking.Go(func() {
			var got *bus.Event[int, bus.None, bus.None]
			into := []bus.Handler{generated.Into(answered.Channel, answered.Message, &got)}
			if err := generated.Request(t.Context(), client, asked.Channel, asked.Message, reply, into, nil, nil, &question{N: n}); err != nil || got.Payload != 2*n {
				t.Errorf("request %d: got %+v and %v", n, got, err)
			}
		})
	}
	asking.Wait()
}
