package amqp_test

import (
	"maps"
	"testing"
	"time"

	"github.com/rabbitmq/amqp091-go"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/internal/rig"
)

func TestPrefetchLeavesTheRestInTheBroker(t *testing.T) {
	p, other := both(t)
	c := onQueue()
	p.Send(c, rig.Numbers(0, 10)...)
	s := rig.Group(c, "g")
	s.MaxPending = 3
	r := p.Read(s)
	first := r.Next()
	rig.Eventually(t, "three held", func() bool { return other.ready(c.Address) == 7 })
	first.Ack()
	rig.Eventually(t, "the next one", func() bool { return other.ready(c.Address) == 6 })
	r.Close()
	rig.Eventually(t, "the unacked to return", func() bool { return other.ready(c.Address) == 9 })
}

func TestHeadersOfOtherTypes(t *testing.T) {
	p, other := both(t)
	c := onQueue()
	r := p.Read(rig.Group(c, "g"))
	rig.Must(t, other.Publish("", c.Address, false, false, amqp091.Publishing{Headers: amqp091.Table{
		"n": int32(-3), "ok": true, "at": time.Unix(0, 0), "list": []any{"a", 1.5}, "bytes": []byte("b"),
	}}))
	got := map[string]string{}
	for _, h := range r.Next().Message().Headers {
		got[h.Name] = h.Value
	}
	if want := map[string]string{"n": "-3", "ok": "true", "at": "1970-01-01T00:00:00Z", "list": `["a",1.5]`, "bytes": "b"}; !maps.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestDeletedQueueComesBack(t *testing.T) {
	p, other := both(t)
	c := onQueue()
	r := p.Read(rig.Group(c, "g"))
	_, err := other.QueueDelete(c.Address, false, false, false)
	rig.Must(t, err)
	rig.Eventually(t, "a routable publish", func() bool { return p.Try(rig.Message(c, "a")) == nil })
	r.Expect("a")
}

func TestRetryReachesItsGroupAlone(t *testing.T) {
	p, _ := both(t)
	c := onExchange("topic", "a")
	failing, bystander := p.Read(rig.Group(c, "failing")), p.Read(rig.Group(c, "bystander"))
	p.Send(c, "slow", "quick")
	failing.Next().(provider.Deferrer).Defer(time.Hour)
	failing.Next().(provider.Deferrer).Defer(10 * time.Millisecond)
	if m := failing.Next().Message(); string(m.Body) != "quick" || m.Address != "a" || m.Deliveries != 2 || len(m.Headers) > 0 {
		t.Errorf("got %+v", m)
	}
	p.Send(c, "end")
	bystander.Expect("slow", "quick", "end")
}

func TestRetryKeepsItsNonce(t *testing.T) {
	p, _ := both(t)
	c := onQueue()
	r := p.Read(rig.Group(c, "g"))
	p.Send(c, "same", "same")
	first, twin := r.Next(), r.Next()
	nonce := first.Message().Nonce
	first.(provider.Deferrer).Defer(time.Millisecond)
	if retry := r.Next().Message().Nonce; retry != nonce || twin.Message().Nonce == nonce {
		t.Errorf("a message has %d, its retry %d and its twin %d", nonce, retry, twin.Message().Nonce)
	}
}
