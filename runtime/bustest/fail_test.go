package bustest_test

import (
	"context"
	"encoding/json"
	"errors"
	"testing"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/bustest"
	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/runtime/internal/model"
	"github.com/evgen-dev/evgen/runtime/provider"
)

func TestFailNextPublish(t *testing.T) {
	kit := bustest.New(t, placed.Channel.Document())
	kit.Use(invoiced.Channel.Document())
	var errs []error
	kit.Start(placed.Subscribe("billing", func(ctx context.Context, e orderEvent) error {
		_, err := invoiced.Publish(ctx, kit.Bus, invoice{e.Payload.ID})
		errs = append(errs, err)
		return err
	}))
	down := errors.New("down")
	kit.FailNextPublish(down)
	kit.Deliver(order{ID: "a"})
	if len(errs) != 2 || !errors.Is(errs[0], down) || len(bustest.Published[invoice](kit)) != 1 {
		t.Errorf("the handler's publishes returned %v", errs)
	}
}

func TestTypedHeaders(t *testing.T) {
	type headers struct {
		Tenant string `json:"tenant"`
		Tries  int    `json:"tries"`
	}
	m := &model.MessageOf[order, headers]{Spec: placed.Message.Spec, Payload: placed.Message.Payload}
	m.Headers.Fields = []model.Field{{Name: "tenant"}, {Name: "tries", JSON: true}}
	m.Headers.Codec.Append = func(_ []byte, h *headers) ([]byte, error) { return json.Marshal(h) }
	m.Headers.Codec.Decode = func(data []byte, h *headers) error { return json.Unmarshal(data, h) }
	c := &model.ChannelOf[bus.None]{Channel: bus.Channel{Spec: provider.Channel{Name: "c", Address: "c"}, Messages: []bus.Message{m}}}
	kit := bustest.New(t, generated.NewDocument("", []*bus.Channel{&c.Channel}, nil))
	var got headers
	handler := bus.On(c, m, func(_ context.Context, e bus.Event[order, headers, bus.None]) error {
		got = e.Headers
		return nil
	})
	kit.Start(bus.Subscribe(&bus.Operation{Name: "op", Channel: &c.Channel}, []bus.Handler{handler}, bus.Group("g")))
	kit.Deliver(order{ID: "a"}, bustest.Headers(&headers{"acme", 1}), bustest.Header("tries", "2"))
	if got != (headers{"acme", 2}) {
		t.Errorf("got %+v", got)
	}
}
