package cloudevents_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"strings"
	"testing"
	"time"

	sdk "github.com/cloudevents/sdk-go/v2/event"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/cloudevents"
	"github.com/evgen-dev/evgen/runtime/codec"
	"github.com/evgen-dev/evgen/runtime/provider/memory"
)

type order struct {
	ID    string `json:"id"`
	Total int    `json:"total"`
}

func (o order) Validate() error {
	if o.Total < 0 {
		return errors.New("the total is negative")
	}
	return nil
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func receive[T any](ctx context.Context, t *testing.T, from <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-from:
	case <-ctx.Done():
		t.Fatal("nothing arrived")
	}
	return v
}

const summary = `100% "Euro" € 😀`

func sample() sdk.Event {
	e := sdk.New()
	e.SetID("e-1")
	e.SetType("order.created")
	e.SetSource("/shops/old%20town")
	e.SetSubject("order nº 1")
	e.SetTime(time.Date(2026, 3, 4, 5, 6, 7, 8000, time.UTC))
	e.SetExtension("summary", summary)
	e.SetExtension("correlationid", "c-1")
	e.SetExtension("partitionkey", "o-1")
	check(e.SetData("application/json", order{"o-1", 5}))
	return e
}

func same(t *testing.T, got, want sdk.Event) {
	t.Helper()
	if err := got.Validate(); err != nil || got.Context.String() != want.Context.String() || string(got.Data()) != string(want.Data()) {
		t.Errorf("got %v (%v), want %v", got, err, want)
	}
}

func Example() {
	ctx, created := context.Background(), bus.Define[order](bus.Def{Type: "order.created"})
	b := bus.New(memory.New())
	defer b.Close(ctx)

	e := sdk.New()
	e.SetID("e-1")
	e.SetSource("/shop")
	e.SetType("order.created")
	e.SetSubject("o-1")
	if err := e.SetData("application/json", order{ID: "o-1", Total: 5}); err != nil {
		log.Fatal(err)
	}
	if _, err := cloudevents.Publish(ctx, b, &created.Channel.Channel, nil, nil, e); err != nil {
		log.Fatal(err)
	}

	ctx, stop := context.WithCancel(ctx)
	show := cloudevents.Handler(func(_ context.Context, e sdk.Event) error {
		fmt.Println(e.ID(), e.Source(), e.Subject(), string(e.Data()))
		stop()
		return nil
	})
	if err := b.Run(ctx, bus.Subscribe(&bus.Operation{Channel: &created.Channel.Channel}, []bus.Handler{show}, bus.Group("bridge"))); err != nil {
		log.Fatal(err)
	}
	// Output: e-1 /shop o-1 {"id":"o-1","total":5}
}

// bridge returns a bus and what a [cloudevents.Handler] on c is given.
func bridge(t *testing.T, c *bus.Channel) (*bus.Bus, func() sdk.Event) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	b, events := bus.New(memory.New()), make(chan sdk.Event, 8)
	t.Cleanup(func() { check(b.Close(ctx)); cancel() })
	must(b.Subscribe(ctx, bus.Subscribe(&bus.Operation{Channel: c}, []bus.Handler{cloudevents.Handler(func(_ context.Context, e sdk.Event) error {
		events <- e
		return nil
	})}, bus.Group("bridge"))))
	return b, func() sdk.Event { return receive(ctx, t, events) }
}

func TestPublishRefusesWhatTheChannelDoesNotHave(t *testing.T) {
	c := &bus.Define[order](bus.Def{Type: "order.created", Version: 2}).Channel.Channel
	b, _ := bridge(t, c)
	for want, spoil := range map[string]func(*sdk.Event){
		"order.lost":    func(e *sdk.Event) { e.SetType("order.lost") },
		"dataversion 3": func(e *sdk.Event) { e.SetExtension("dataversion", 3) },
		"whole number":  func(e *sdk.Event) { e.SetExtension("dataversion", "two") },
		"negative":      func(e *sdk.Event) { check(e.SetData("application/json", order{Total: -1})) },
		"id":            func(e *sdk.Event) { e.SetID("") },
	} {
		e := sample()
		spoil(&e)
		if _, err := cloudevents.Publish(t.Context(), b, c, nil, nil, e); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAnIDIsARepeatOnlyWithinItsSource(t *testing.T) {
	c := &bus.Define[order](bus.Def{Type: "order.created"}).Channel.Channel
	b, _ := bridge(t, c)
	for i, source := range []string{"/a", "/b", "/b"} {
		e := sample()
		e.SetSource(source)
		if repeat := must(cloudevents.Publish(t.Context(), b, c, nil, nil, e)).Duplicate; repeat != (i == 2) {
			t.Errorf("event %d: repeat is %v", i, repeat)
		}
	}
}

func TestBareBytesBecomeAValidEvent(t *testing.T) {
	d := bus.Define[[]byte](bus.Def{Type: "photo.taken"})
	d.Channel.NoEnvelope, d.Message.Spec.ContentType = true, "image/png"
	d.Message.Payload = codec.Codec[[]byte]{
		Decode: func(data []byte, v *[]byte) error { *v = data; return nil },
		Append: func(dst []byte, v *[]byte) ([]byte, error) { return append(dst, *v...), nil },
	}
	b, next := bridge(t, &d.Channel.Channel)
	must(d.Publish(t.Context(), b, []byte("\x89PNG")))
	var e sdk.Event
	check(json.Unmarshal(must(json.Marshal(next())), &e))
	if e.Validate() != nil || e.Source() != "photo.taken" || e.DataContentType() != "image/png" || string(e.Data()) != "\x89PNG" {
		t.Errorf("got %v", e)
	}
}
