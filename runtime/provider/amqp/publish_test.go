package amqp_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/rabbitmq/amqp091-go"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/amqp"
	"github.com/evgen-dev/evgen/runtime/provider/amqp/amqpbinding"
	"github.com/evgen-dev/evgen/runtime/provider/internal/rig"
)

func onExchange(kind, address string) *provider.Channel {
	return &provider.Channel{Name: "c", Address: address, Bindings: provider.Bindings{amqpbinding.Channel{Exchange: amqpbinding.Exchange{Name: rig.Name(), Type: kind}}}}
}

func onQueue() *provider.Channel {
	return &provider.Channel{Name: "c", Address: rig.Name(), Flat: true, Bindings: provider.Bindings{amqpbinding.Channel{IsQueue: true}}}
}

func TestUnroutableIsAnError(t *testing.T) {
	p, _ := both(t)
	bound, unbound := onExchange("topic", "a"), onExchange("topic", "a")
	r := p.Read(rig.Group(bound, "g"))
	batch := []provider.Outgoing{*rig.Message(bound, "0"), *rig.Message(unbound, "lost"), *rig.Message(bound, "1")}
	for i, got := range p.Provider.(provider.BatchPublisher).PublishBatch(rig.Context(t), batch) {
		if errors.Is(got.Err, amqp.ErrUnroutable) != (i == 1) || errors.Is(got.Err, provider.ErrOutcomeUnknown) {
			t.Errorf("message %d: got %v", i, got.Err)
		}
	}
	r.Expect("0", "1")

	// A channel that is not durable promises nothing to those who are absent, except to answer a request.
	unbound.Transient = true
	m := rig.Message(unbound, "news")
	rig.Must(t, p.Try(m))
	if m.ReplyTo = "me"; !errors.Is(p.Try(m), amqp.ErrUnroutable) {
		t.Error("a request that nobody can hear succeeded")
	}
}

func TestFullQueueFailsThePublish(t *testing.T) {
	p, other := both(t)
	c := onQueue()
	_, err := other.QueueDeclare(c.Address, true, false, false, false, amqp091.Table{"x-max-length": 1, "x-overflow": "reject-publish"})
	rig.Must(t, err)
	p.Send(c, "fits")
	if err := p.Try(rig.Message(c, "one more")); err == nil || !strings.Contains(err.Error(), "full") {
		t.Errorf("got %v, want the broker's refusal", err)
	}
}

func TestPropertiesOnTheWire(t *testing.T) {
	p, other := both(t)
	plain := &provider.Channel{Name: "c", Address: rig.Name()}
	bound := *plain
	bound.Bindings = provider.Bindings{amqpbinding.Operation{Expiration: time.Minute, Priority: 7, NonPersistent: true}}
	queue := other.listen("amq.topic", plain.Address)

	m := rig.Message(plain, "{}")
	m.ContentType, m.Headers = "application/json", provider.Headers{{Name: "tenant", Value: "acme"}}
	rig.Must(t, p.Try(m))
	if d := other.get(queue); d.RoutingKey != plain.Address || d.MessageId != m.DedupID || d.ContentType != m.ContentType ||
		len(d.Headers) != 1 || d.Headers["tenant"] != "acme" || d.DeliveryMode != amqp091.Persistent || d.Expiration != "" {
		t.Errorf("with no binding: got %+v", d)
	}
	p.Send(&bound, "{}")
	if d := other.get(queue); d.DeliveryMode != amqp091.Transient || d.Expiration != "60000" || d.Priority != 7 {
		t.Errorf("with a binding: got %+v", d)
	}
}

func TestFurtherRoutingKeys(t *testing.T) {
	p, _ := both(t)
	c := onExchange("topic", "main")
	c.Bindings = append(c.Bindings, amqpbinding.Operation{CC: []string{"audit.eu"}, BCC: []string{"hidden"}, Timestamp: true})
	audit, hidden := *c, *c
	audit.Address, hidden.Address = "audit.{region}", "hidden"
	readers := map[string]*rig.Reader{"audit.eu": p.Read(rig.Group(&audit, "g")), "hidden": p.Read(rig.Group(&hidden, "g"))}
	p.Send(c, "a")
	for want, r := range readers {
		if m := r.Next().Message(); m.Address != want || m.Time.IsZero() || len(m.Headers) > 0 {
			t.Errorf("at %s: got %+v", want, m)
		}
	}
}

func TestRefusedMessageLeavesTheConnectionWorking(t *testing.T) {
	p, _ := both(t)
	c := onQueue()
	long := strings.Repeat("x", 256)
	for want, change := range map[string]func(*provider.Outgoing){
		"header CC belongs to the broker": func(m *provider.Outgoing) { m.Headers.Set("CC", "other") },
		"a header's name has 256 bytes":   func(m *provider.Outgoing) { m.Headers.Set(long, "") },
		"the correlation id has 256":      func(m *provider.Outgoing) { m.CorrelationID = long },
		"the headers do not fit":          func(m *provider.Outgoing) { m.Headers.Set("a", strings.Repeat(long, 600)) },
		"the broker allows 100000":        func(m *provider.Outgoing) { m.Body = make([]byte, sizeLimit+1) },
	} {
		m := rig.Message(c, "refused")
		change(m)
		if err := p.Try(m); err == nil || !strings.Contains(err.Error(), want) || errors.Is(err, provider.ErrOutcomeUnknown) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	p.Send(c, "next")
	p.Read(rig.Group(c, "g")).Expect("next")
}

func TestReplyTo(t *testing.T) {
	p, other := both(t)
	c := onQueue()
	r := p.Read(rig.Group(c, "g"))
	const direct = "amq.rabbitmq.reply-to"
	replies, err := other.Consume(direct, "", true, false, false, false, nil)
	rig.Must(t, err)
	rig.Must(t, other.Publish("", c.Address, false, false, amqp091.Publishing{ReplyTo: direct, CorrelationId: "7"}))

	request := r.Next().Message()
	reply := rig.Message(c, "answer")
	reply.Reply, reply.Address, reply.CorrelationID = true, request.ReplyTo, request.CorrelationID
	rig.Must(t, p.Try(reply))
	if d := <-replies; string(d.Body) != "answer" || d.CorrelationId != "7" {
		t.Errorf("got %+v", d)
	}
	// A requester that has left is no reason to handle its request again.
	reply.Address = rig.Name()
	rig.Must(t, p.Try(reply))
}
