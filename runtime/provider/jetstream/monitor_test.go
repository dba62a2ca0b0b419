package jetstream_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream/natstest"
)

// health keeps what a consumer reports, as the bus does.
type health struct {
	w *world

	mu      sync.Mutex
	failing map[string]error
	failed  error
	missed  uint64
}

func (w *world) health() *health { return &health{w: w, failing: map[string]error{}} }

func (h *health) watch(s *provider.Subscription) {
	s.Monitor = func(status provider.Status) {
		h.mu.Lock()
		defer h.mu.Unlock()
		switch status.Kind {
		case provider.StatusWorking:
			delete(h.failing, status.Part)
		case provider.StatusFailing:
			h.failing[status.Part] = status.Err
		case provider.StatusFailed:
			h.failed = status.Err
		case provider.StatusMissed:
			h.missed += status.Count
		}
	}
}

func (h *health) await(what string, done func() bool) {
	h.w.Helper()
	h.w.eventually(what, func() bool {
		h.mu.Lock()
		defer h.mu.Unlock()
		return done()
	})
}

func (h *health) awaitFailing(part, text string) {
	h.w.Helper()
	h.await(part+" to fail with "+text, func() bool { return strings.Contains(fmt.Sprint(h.failing[part]), text) })
}

func (h *health) awaitFailed(text string) {
	h.w.Helper()
	h.await("the end, with "+text, func() bool { return strings.Contains(fmt.Sprint(h.failed), text) })
}

func (h *health) awaitWorking() {
	h.w.Helper()
	h.await("health", func() bool { return len(h.failing) == 0 && h.failed == nil })
}

func (h *health) wantMissed(n uint64) {
	h.w.Helper()
	h.await("missed messages", func() bool { return h.missed >= n })
	h.mu.Lock()
	defer h.mu.Unlock()
	equal(h.w.T, "missed", h.missed, n)
}

func transient(s *provider.Subscription) {
	s.Channel = &provider.Channel{Name: "pings", Address: "pings", Transient: true}
	s.Address = s.Channel.Template()
}

func TestLostConnectionIsReported(t *testing.T) {
	for name, kind := range map[string]func(*provider.Subscription){"plain": brief, "ordered": ordered, "core": transient} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			h := w.health()
			w.subscribe(w.p, w.group(kind, h.watch))
			w.srv.Stop()
			h.awaitFailing("connection", "refused")
			check(t, w.srv.Restart())
			h.awaitWorking()
		})
	}
}

func TestClosedConnectionEndsTheConsumer(t *testing.T) {
	w := newWorld(t)
	h := w.health()
	p, kill := w.mortal()
	w.subscribe(p, w.group(h.watch))
	kill()
	h.awaitFailed("connection closed")
}

func TestDeletedResourcesWithoutCreation(t *testing.T) {
	deleteConsumer := func(w *world) error { return w.js.DeleteConsumer(w.ctx, "ORDERS", w.consumers("ORDERS")[0].Name) }
	deleteCompanion := func(w *world) error { return w.js.DeleteStream(w.ctx, "ORDERS_EVGEN") }
	for _, c := range []struct {
		part   string
		kind   func(*provider.Subscription)
		delete func(*world) error
	}{{"consumer", brief, deleteConsumer}, {"lease", ordered, deleteCompanion}, {"replays", brief, deleteCompanion}} {
		t.Run(c.part, func(t *testing.T) {
			w := newWorld(t)
			h := w.health()
			w.provisionGroup(w.p, w.group(c.kind))
			r := w.subscribe(w.dial(noCreate), w.group(c.kind, h.watch))
			check(t, c.delete(w))
			h.awaitFailing(c.part, "not found")
			h.awaitFailed("creation is turned off")
			check(t, r.Close(w.ctx))
		})
	}
}

func TestDeletedCompanionIsRestored(t *testing.T) {
	w := newWorld(t)
	h := w.health()
	r := w.subscribe(w.p, w.group(ordered, h.watch))
	check(t, w.js.DeleteStream(w.ctx, "ORDERS_EVGEN"))
	w.eventually("the consumer of replays", func() bool {
		_, err := w.js.Consumer(w.ctx, "ORDERS_EVGEN", w.consumers("ORDERS")[0].Name)
		return err == nil
	})
	w.publish("1")
	r.expect("1")
	h.awaitWorking()
}

func TestConsumerThatBecomesUnusableEndsTheGroup(t *testing.T) {
	w := newWorld(t)
	h := w.health()
	w.provisionGroup(w.p, w.group(brief))
	w.subscribe(w.dial(noCreate), w.group(brief, h.watch))
	config := w.consumers("ORDERS")[0].Config
	check(t, w.js.DeleteConsumer(w.ctx, "ORDERS", config.Name))
	config.MaxDeliver = 1
	_, err := w.js.CreateConsumer(w.ctx, "ORDERS", config)
	check(t, err)
	h.awaitFailed("max_deliver")
}

func TestMissedMessages(t *testing.T) { testMissed(newWorld(t)) }

func TestMissedMessagesOnCluster(t *testing.T) {
	t.Parallel()
	testMissed(worldAt(t, natstest.RunCluster(t).URL()))
}

func testMissed(w *world) {
	w.orders = &provider.Channel{Name: "views", Address: "views.{region}", Storage: provider.Storage{Stream: "VIEWS"}}
	publish := func(bodies ...string) {
		for _, body := range bodies {
			m := w.message(body)
			m.Address = "views.eu"
			w.send(m)
		}
	}
	setMaxAge := func(d time.Duration) {
		config := w.stream("VIEWS").CachedInfo().Config
		config.MaxAge = d
		config.Duplicates = d
		_, err := w.js.UpdateStream(w.ctx, config)
		check(w, err)
	}
	expire := func() {
		setMaxAge(100 * time.Millisecond)
		w.eventually("the expiry", func() bool { return w.stream("VIEWS").CachedInfo().State.Msgs == 0 })
		setMaxAge(0)
	}
	run := func(group string, missed uint64, bodies ...string) {
		w.Helper()
		h := w.health()
		r := w.subscribe(w.p, w.group(h.watch, func(s *provider.Subscription) { s.Group = group }))
		r.expect(bodies...)
		time.Sleep(500 * time.Millisecond) // lets a false report arrive
		h.wantMissed(missed)
		check(w, r.Close(w.ctx))
	}

	w.provisionGroup(w.p, w.group())
	publish("1", "2", "3")
	expire()
	publish("4")
	run("billing", 3, "4") // it had read nothing yet
	w.provisionGroup(w.p, w.group(func(s *provider.Subscription) { s.Group = "reserved" }))
	run("reserved", 0, "4") // they were gone before it existed
	run("later", 0, "4")

	publish("5", "6")
	expire()
	run("billing", 2) // nothing follows them

	publish("7", "8", "9")
	check(w, w.stream("VIEWS").DeleteMsg(w.ctx, 8))
	run("newest", 1, "7", "9")
}

func TestOtherChannelsOfAStreamAreNotMissed(t *testing.T) {
	w := newWorld(t)
	h := w.health()
	r := w.subscribe(w.p, w.group(h.watch))
	w.publish("1")
	r.expect("1")
	audit := &provider.Channel{Name: "audit", Address: "audit", Storage: w.orders.Storage}
	w.provision(audit)
	w.send(&provider.Outgoing{Channel: audit, DedupID: "a", Message: provider.Message{Address: "audit"}})
	w.publish("2")
	r.expect("2")
	time.Sleep(time.Second) // lets a false report arrive
	h.wantMissed(0)
}

func TestCoreMessagesBeyondTheBufferAreMissed(t *testing.T) {
	w := newWorld(t)
	h := w.health()
	w.subscribe(w.p, w.group(transient, h.watch, func(s *provider.Subscription) { s.MaxPending = 1 }))
	body := make([]byte, 1<<20-100)
	for range 80 {
		check(t, errors.Join(w.nc.Publish("pings", body), w.nc.Flush(), w.p.Ping(w.ctx)))
	}
	h.await("missed messages", func() bool { return h.missed > 0 })
}

func TestPushConsumerWithTheGroupsName(t *testing.T) {
	w := newWorld(t)
	w.publish("1")
	_, err := w.js.CreatePushConsumer(w.ctx, "ORDERS", natsjs.ConsumerConfig{Durable: "billing", DeliverSubject: "deliver.billing"})
	check(t, err)
	_, err = w.p.Subscribe(w.ctx, w.group(), nil)
	wantError(t, err, "ORDERS/billing cannot be used: it is a push consumer")
	equal(t, "consumers", len(w.consumers("ORDERS")), 1)
}
