package mqttbindings

import (
	"context"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/eclipse/paho.golang/paho"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/provider/mqtt/mqtttest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func patient(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func receive[T any](t *testing.T, from <-chan T) (got T) {
	t.Helper()
	select {
	case got = <-from:
	case <-patient(t).Done():
		t.Fatal("nothing came")
	}
	return got
}

// watch returns a plain client, and what it gets at topic.
func watch(t *testing.T, url, topic string) (*paho.Client, <-chan *paho.Publish) {
	conn, err := net.Dial("tcp", strings.TrimPrefix(url, "mqtt://"))
	must(t, err)
	received := make(chan *paho.Publish, 16)
	client := paho.NewClient(paho.ClientConfig{Conn: conn, PacketTimeout: time.Minute})
	client.AddOnPublishReceived(func(r paho.PublishReceived) (bool, error) {
		received <- r.Packet
		return true, nil
	})
	_, err = client.Connect(patient(t), &paho.Connect{CleanStart: true})
	must(t, err)
	t.Cleanup(func() { _ = client.Disconnect(&paho.Disconnect{}) })
	_, err = client.Subscribe(patient(t), &paho.Subscribe{Subscriptions: []paho.SubscribeOptions{{Topic: topic, QoS: 2, RetainAsPublished: true}}})
	must(t, err)
	return client, received
}

func TestBindingsGovernTheirOwnOperation(t *testing.T) {
	ctx := patient(t)
	url := mqtttest.Run(t).URL()
	_, received := watch(t, url, "terminal")
	b, err := Connect(ctx, ServerBroker.At(url))
	must(t, err)
	defer b.Close(ctx)

	_, err = NewPublisher(b).SendStatus(ctx, Status{Up: true})
	must(t, err)
	status := receive(t, received)
	if format := status.Properties.PayloadFormat; status.QoS != 0 || !status.Retain || format == nil || *format != 1 || status.Properties.ResponseTopic != "terminal/answers" {
		t.Errorf("the status went as %v", status)
	}
	_, err = NewPublisher(b).SendPayment(ctx, Payment{Card: "4111"})
	must(t, err)
	payment := receive(t, received)
	if payment.QoS != 2 || payment.Retain || payment.Properties.PayloadFormat != nil || payment.Properties.ResponseTopic != "" {
		t.Errorf("the payment went as %v", payment)
	}
	_, late := watch(t, url, "terminal")
	if got := string(receive(t, late).Payload); got != `{"up":true}` {
		t.Errorf("a late subscriber got %s", got)
	}
}

// A plain client sends a structured CloudEvent and clears its topic; then evgen deletes one.
func TestStructuredEventsAndDeletes(t *testing.T) {
	for _, version := range []string{"5", "3.1.1"} {
		t.Run(version, func(t *testing.T) {
			ctx := patient(t)
			url := mqtttest.Run(t).URL()
			b, err := Connect(ctx, ServerOld.At(url+"?version="+version))
			must(t, err)
			defer b.Close(ctx)
			seen := make(chan string, 8)
			onEvent := func(_ context.Context, e DoorEvent) error {
				seen <- fmt.Sprint(e.Params.Door, " open=", e.Payload.Open, " id=", e.ID)
				return nil
			}
			onDelete := bus.OnDelete(ChannelDoors, func(_ context.Context, d bus.Delete[DoorsParams]) error {
				seen <- d.Params.Door + " deleted"
				return nil
			})
			_, err = b.Subscribe(ctx, WatchDoors(onEvent, onDelete))
			must(t, err)
			expect := func(want string) {
				t.Helper()
				if got := receive(t, seen); got != want {
					t.Errorf("got %q, want %q", got, want)
				}
			}

			peer, _ := watch(t, url, "unused")
			event := &paho.Publish{Topic: "doors/front", QoS: 1, Retain: true}
			event.Payload = []byte(`{"specversion":"1.0","id":"e1","source":"/lock","type":"door","data":{"open":true}}`)
			event.Properties = &paho.PublishProperties{ContentType: "application/cloudevents+json"}
			_, err = peer.Publish(ctx, event)
			must(t, err)
			expect("front open=true id=e1")
			_, err = peer.Publish(ctx, &paho.Publish{Topic: "doors/front", QoS: 1, Retain: true})
			must(t, err)
			expect("front deleted")

			_, err = bus.PublishDelete(ctx, b, ChannelDoors, DoorsParams{Door: "back"}, "")
			must(t, err)
			expect("back deleted")
			if n, err := b.DeadLetters(bus.DeadLetterFilter{}).Count(ctx); n != 0 || err != nil {
				t.Errorf("%d dead letters: %v", n, err)
			}
		})
	}
}
