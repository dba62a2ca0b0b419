package amqp_test

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/rabbitmq/amqp091-go"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/internal/rig"
)

func foreignMessage(expiration string) amqp091.Publishing {
	return amqp091.Publishing{
		ContentType: "text/plain", ContentEncoding: "identity", DeliveryMode: amqp091.Persistent, Priority: 3,
		CorrelationId: "c1", ReplyTo: "there", Expiration: expiration, MessageId: "m1", Timestamp: time.Unix(1700000000, 0),
		Type: "order.placed", AppId: "shop", Body: []byte("body"),
		Headers: amqp091.Table{
			"text": "3", "int8": int8(-1), "byte": byte(200), "int16": int16(3), "int32": int32(3), "int64": int64(1) << 60,
			"float": float32(1.5), "double": 0.1, "flag": true, "void": nil, "bytes": []byte{0, 255},
			"time": time.Unix(9, 0), "price": amqp091.Decimal{Scale: 2, Value: 1999},
			"nested": amqp091.Table{"list": []any{"a", int32(1)}},
		},
	}
}

func wantAsSent(t *testing.T, what string, d amqp091.Delivery, want amqp091.Publishing) {
	t.Helper()
	got := amqp091.Publishing{
		ContentType: d.ContentType, ContentEncoding: d.ContentEncoding, DeliveryMode: d.DeliveryMode, Priority: d.Priority,
		CorrelationId: d.CorrelationId, ReplyTo: d.ReplyTo, Expiration: d.Expiration, MessageId: d.MessageId, Timestamp: d.Timestamp,
		Type: d.Type, AppId: d.AppId, Body: d.Body, Headers: amqp091.Table{},
	}
	for name, value := range d.Headers {
		if !strings.HasPrefix(name, "x-") {
			got.Headers[name] = value
		}
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %#v\nwant %#v", what, got, want)
	}
}

// Another program's consumer may get a retry or a replay from a queue that it shares.
func TestRetryAndReplayKeepProperties(t *testing.T) {
	onEachVersion(t, func(t *testing.T, url string) {
		p, other := clients(t, url)
		ctx := rig.Context(t)
		for _, expiration := range []string{"", "600000"} {
			c := onQueue()
			s := rig.Group(c, "g")
			first := make(chan provider.Delivery, 1)
			consumer, err := p.Subscribe(ctx, s, func(d provider.Delivery) { first <- d })
			rig.Must(t, err)
			sent := foreignMessage(expiration)
			rig.Must(t, other.Publish("", c.Address, false, false, sent))
			d := <-first
			letter := &provider.DeadLetter{ID: "1", Channel: c.Name, Subscription: c.Address, Group: s.Group, Message: d.Message().Clone()}
			rig.Must(t, p.Store().PutDeadLetter(ctx, c, letter))
			consumer.Stop()
			d.(provider.Retrier).Retry(200*time.Millisecond, 1)
			wantAsSent(t, "a retry", other.get(c.Address), sent)
			rig.Must(t, consumer.Close(ctx))

			listed, err := letters(t, p, c, "")
			rig.Must(t, err)
			rig.Must(t, p.Store().Replay(ctx, c, listed[0]))
			wantAsSent(t, "a replay", other.get(c.Address), sent)
		}
	})
}
