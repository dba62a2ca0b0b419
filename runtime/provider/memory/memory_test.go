package memory_test

import (
	"context"
	"errors"
	"net/url"
	"runtime"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/memory"
	"github.com/evgen-dev/evgen/runtime/provider/providertest"
)

func TestSuite(t *testing.T) {
	providertest.Run(t, func(*testing.T) providertest.Broker {
		const limit = 128 << 10
		broker := memory.NewBroker(memory.Limits{Message: limit})
		return providertest.Broker{
			Connect:        func(*testing.T) provider.Provider { return broker.Connect() },
			MaxMessageSize: limit, AckWait: 10 * time.Millisecond, Keys: true, CountsDeliveries: true,
		}
	})
}

var orders = &provider.Channel{Name: "orders", Address: "orders.{id}"}

func order(n int) *provider.Outgoing {
	id := strconv.Itoa(n)
	return &provider.Outgoing{Channel: orders, DedupID: id, Message: provider.Message{Address: "orders." + id, Body: make([]byte, 512)}}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func publish(t testing.TB, p provider.Provider, m *provider.Outgoing) provider.Position {
	t.Helper()
	at, err := p.Publish(t.Context(), m)
	must(t, err)
	return at
}

func subscribe(t testing.TB, p provider.Provider, c *provider.Channel, group string, deliver func(provider.Delivery)) provider.Consumer {
	t.Helper()
	consumer, err := p.Subscribe(t.Context(), provider.Subscription{Channel: c, Address: c.Template(), Group: group, MaxPending: 256}, deliver)
	must(t, err)
	t.Cleanup(func() { consumer.Close(context.Background()) })
	return consumer
}

// fill publishes until the broker is full, and returns how many it took.
func fill(t *testing.T, p provider.Provider) int {
	t.Helper()
	for n := range 1000 {
		if _, err := p.Publish(t.Context(), order(n)); errors.Is(err, memory.ErrFull) {
			return n
		}
	}
	t.Fatal("the broker never became full")
	return 0
}

func TestUnreadMessagesAreRefusedNotDropped(t *testing.T) {
	for _, withGroup := range []bool{false, true} {
		p := memory.NewBroker(memory.Limits{Unread: 20 << 10, History: 1}).Connect()
		if withGroup {
			// One group reads everything while another is away.
			must(t, subscribe(t, p, orders, "late", func(provider.Delivery) {}).Close(t.Context()))
			subscribe(t, p, orders, "prompt", provider.Delivery.Ack)
		}
		accepted := fill(t, p)
		got := 0
		subscribe(t, p, orders, "late", func(d provider.Delivery) { got++; d.Ack() })
		must(t, p.Broker().WaitIdle(t.Context()))
		if got != accepted || got == 0 {
			t.Errorf("%d messages were accepted and %d delivered", accepted, got)
		}
		publish(t, p, order(accepted))
	}
}

func TestPublishWaitsForARunningConsumer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := memory.NewBroker(memory.Limits{Unread: 1}).Connect()
		held := make(chan provider.Delivery, 2)
		subscribe(t, p, orders, "g", func(d provider.Delivery) { held <- d })
		publish(t, p, order(1))

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := p.Publish(ctx, order(2)); !errors.Is(err, memory.ErrFull) || !errors.Is(err, context.DeadlineExceeded) {
			t.Fatalf("got %v, want ErrFull at the deadline", err)
		}
		time.AfterFunc(time.Minute, (<-held).Ack)
		if at := publish(t, p, order(2)); at.Sequence != 2 {
			t.Errorf("stored at %+v", at)
		}
	})
}

func TestMemoryStaysLevel(t *testing.T) {
	p := memory.NewBroker(memory.Limits{History: 64 << 10}).Connect()
	// This one is never read, and must not pin those behind it.
	publish(t, p, &provider.Outgoing{Channel: orders, DedupID: "stray", Message: provider.Message{Address: "stray"}})
	subscribe(t, p, orders, "g", provider.Delivery.Ack)
	next := 0
	heapAfter := func(messages int) int64 {
		for range messages {
			if publish(t, p, order(next)); next%100 == 0 {
				must(t, p.Broker().WaitIdle(t.Context()))
			}
			next++
		}
		runtime.GC()
		var m runtime.MemStats
		runtime.ReadMemStats(&m)
		return int64(m.HeapAlloc)
	}
	warm := heapAfter(1 << 16)
	if grown := heapAfter(1<<17) - warm; grown > 1<<20 {
		t.Errorf("the heap grew by %d bytes", grown)
	}
	stats, err := p.ChannelStats(t.Context(), orders)
	must(t, err)
	if stats.Messages == 0 || stats.Messages > 200 {
		t.Errorf("64 KiB of history hold %d messages", stats.Messages)
	}
}

func TestDedupWindow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := memory.New()
		publish(t, p, order(1))
		time.Sleep(119 * time.Second)
		if !publish(t, p, order(1)).Duplicate {
			t.Error("a repeat within two minutes was stored")
		}
		time.Sleep(2 * time.Second)
		if publish(t, p, order(1)).Duplicate {
			t.Error("a repeat after two minutes was dropped")
		}
	})
}

func TestChannelsShareANamedStream(t *testing.T) {
	p := memory.New()
	for i, address := range []string{"orders", "payments"} {
		c := &provider.Channel{Name: address, Address: address, Storage: provider.Storage{Stream: "SHOP"}}
		at := publish(t, p, &provider.Outgoing{Channel: c, DedupID: address, Message: provider.Message{Address: address}})
		if at.Sequence != uint64(i+1) {
			t.Errorf("%s was stored at %+v", address, at)
		}
	}
}

func TestTransientChannelKeepsNothing(t *testing.T) {
	p := memory.New()
	ticks := &provider.Channel{Name: "ticks", Address: "ticks", Transient: true}
	tick := func(body string) *provider.Outgoing {
		return &provider.Outgoing{Channel: ticks, DedupID: body, Message: provider.Message{Address: "ticks", Body: []byte(body)}}
	}
	must(t, subscribe(t, p, ticks, "g", func(provider.Delivery) {}).Close(t.Context()))
	publish(t, p, tick("missed"))
	got := make(chan string, 2)
	subscribe(t, p, ticks, "g", func(d provider.Delivery) { got <- string(d.Message().Body) })
	if at := publish(t, p, tick("live")); at != (provider.Position{}) || <-got != "live" {
		t.Errorf("a transient message was stored: %+v", at)
	}

	expecting := tick("conditional")
	expecting.Expect.Scope = provider.ExpectStream
	_, publishErr := p.Publish(t.Context(), expecting)
	_, subscribeErr := p.Subscribe(t.Context(), provider.Subscription{Channel: ticks, Address: ticks.Template(), Start: provider.Start{Policy: provider.StartLast}}, nil)
	_, statsErr := p.ChannelStats(t.Context(), ticks)
	for _, err := range []error{publishErr, subscribeErr, statsErr} {
		if !errors.Is(err, provider.ErrUnsupported) {
			t.Errorf("got %v, want ErrUnsupported", err)
		}
	}
}

func TestDeadLettersAreBounded(t *testing.T) {
	p := memory.NewBroker(memory.Limits{Unread: 1}).Connect()
	first, second := &provider.DeadLetter{ID: "01"}, &provider.DeadLetter{ID: "02"}
	must(t, p.PutDeadLetter(t.Context(), orders, first))
	if err := p.PutDeadLetter(t.Context(), orders, second); !errors.Is(err, memory.ErrFull) {
		t.Fatalf("got %v, want ErrFull", err)
	}
	must(t, p.DeleteDeadLetter(t.Context(), orders, first))
	must(t, p.PutDeadLetter(t.Context(), orders, second))
}

func TestDialSharesByName(t *testing.T) {
	dial, _ := provider.Lookup("memory")
	broker := func(name string) *memory.Broker {
		p, err := dial(t.Context(), provider.Config{URL: &url.URL{Scheme: "memory", Host: name}})
		must(t, err)
		return p.(*memory.Provider).Broker()
	}
	shop, unnamed := broker("shop"), broker("")
	if broker("shop") != shop || broker("bank") == shop || broker("") == unnamed {
		t.Error("only connections of one name share a broker")
	}
}

func BenchmarkPublishToAck(b *testing.B) {
	p := memory.New()
	subscribe(b, p, orders, "g", provider.Delivery.Ack)
	m := order(0)
	m.Body, m.Headers = make([]byte, 1500), make(provider.Headers, 6)
	b.ReportAllocs()
	for n := 0; b.Loop(); n++ {
		m.DedupID = strconv.Itoa(n)
		if _, err := p.Publish(b.Context(), m); err != nil {
			b.Fatal(err)
		}
	}
	must(b, p.Broker().WaitIdle(b.Context()))
}
