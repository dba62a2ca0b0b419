package amqp_test

import (
	"fmt"
	"maps"
	"strconv"
	"strings"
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
	failing.Next().(provider.Retrier).Retry(time.Hour, 1)
	failing.Next().(provider.Retrier).Retry(10*time.Millisecond, 1)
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
	first.(provider.Retrier).Retry(time.Millisecond, 1)
	if retry := r.Next().Message().Nonce; retry != nonce || twin.Message().Nonce == nonce {
		t.Errorf("a message has %d, its retry %d and its twin %d", nonce, retry, twin.Message().Nonce)
	}
}

// An owner that closes while messages are on their way to it must give all back in order.
func TestCloseUnderABacklogKeepsOrder(t *testing.T) {
	onEachVersion(t, func(t *testing.T, url string) {
		p := rig.Connect(t, url)
		s := rig.Group(&provider.Channel{Name: "c", Address: rig.Name()}, "g")
		s.Ordered = true
		s.MaxPending = 500
		p.Read(s).Close()
		const owners, share = 6, 500
		p.Send(s.Channel, rig.Numbers(0, (owners+1)*share)...)
		repeats := 0
		defer func() { t.Log(repeats, "repeats") }()
		for next := 0; next < owners*share; {
			r := p.Read(s)
			// A lost ack may repeat an event, but none may be skipped.
			for end := next + share; next < end; {
				d := r.Next()
				n, _ := strconv.Atoi(string(d.Message().Body))
				if n > next {
					t.Fatalf("got %d where %d was due", n, next)
				}
				if n < next {
					repeats++
				}
				next = max(next, n+1)
				d.Ack()
			}
			r.Close()
		}
	})
}

func TestHeldBytesAreBounded(t *testing.T) {
	p, other := both(t)
	const size, fit = sizeLimit, provider.MaxPendingBytes/sizeLimit + 1
	c := onQueue()
	var bodies []string
	for i := range fit + 200 {
		bodies = append(bodies, strings.Repeat(fmt.Sprintf("%10d", i), size/10))
	}
	s := rig.Group(c, "g")
	s.MaxPending = 4096
	r := p.Read(s)
	p.Send(c, bodies...)
	rig.Eventually(t, "all to arrive", func() bool {
		lag, err := p.Provider.(provider.Inspector).Lag(rig.Context(t), s)
		rig.Must(t, err)
		return other.ready(c.Address) == 0 && lag == uint64(len(bodies))
	})
	if held := len(r.Deliveries); held > fit {
		t.Errorf("%d deliveries of %d bytes were handed over", held, size)
	}
	r.Expect(bodies...)
}
