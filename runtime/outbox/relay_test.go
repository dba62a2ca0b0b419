package outbox_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/crypto"
	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/runtime/internal/core"
	"github.com/evgen-dev/evgen/runtime/internal/model"
	"github.com/evgen-dev/evgen/runtime/metrics"
	"github.com/evgen-dev/evgen/runtime/outbox"
	"github.com/evgen-dev/evgen/runtime/provider"
)

func testCommitAndRollback[Tx any](r *rig[Tx]) {
	var tapped atomic.Int32
	r.bus.Tap(func(context.Context, *bus.RawEvent) { tapped.Add(1) })
	got := make(chan changeEvent, 2)
	r.start(r.bus, r.box.Relay(), changed.Subscribe("g", func(_ context.Context, e changeEvent) error {
		got <- e
		return nil
	}))
	tx := r.begin()
	r.publish(tx, "rolled back", 1)
	r.rollback(tx)
	const trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	id := r.write("a", 1, bus.WithCorrelationID("saga"), func(s *core.PublishSettings) { s.Envelope.TraceParent = trace })

	r.expect("a1")
	r.awaitEmpty()
	if e := <-got; e.ID != id || e.CorrelationID != "saga" || e.TraceParent != trace || e.EntityID != "a" {
		r.Errorf("the event is %+v", e.Envelope)
	}
	if published := r.bus.Metrics().Total().Counts[metrics.Published]; published != 1 || tapped.Load() != 1 {
		r.Errorf("%d were counted as published and %d tapped, want only the one that was committed", published, tapped.Load())
	}
}

func publishBatch(ctx context.Context, b *bus.Bus, events []bus.Outgoing[change, bus.None, bus.None], opts ...bus.PublishOption) ([]bus.Outcome, error) {
	return generated.PublishBatch(ctx, b, changed.Channel, changed.Message, events, opts...)
}

// changes returns n events over some keys, each key's with rising versions.
func changes(n, keys int) []bus.Outgoing[change, bus.None, bus.None] {
	events := make([]bus.Outgoing[change, bus.None, bus.None], n)
	for i := range events {
		events[i].Payload = change{Key: fmt.Sprint("k", i%keys, "v"), Version: i/keys + 1}
	}
	return events
}

func testBatch[Tx any](r *rig[Tx]) {
	tx := r.begin()
	must(publishBatch(r.Context(), r.bus, changes(300, 3), r.box.In(tx)))
	r.rollback(tx)
	tx = r.begin()
	must(publishBatch(r.Context(), r.bus, changes(2503, 50), r.box.In(tx)))
	r.commit(tx)
	if n := len(r.messages()); n != 0 {
		r.Fatalf("%d events went past the outbox", n)
	}
	r.start(r.bus, r.box.Relay())
	r.expectInOrder(2503)
}

func testDelete[Tx any](r *rig[Tx]) {
	tx := r.begin()
	r.publish(tx, "a", 1)
	must(bus.PublishDelete(r.Context(), r.bus, changed.Channel, bus.None{}, "a", r.box.In(tx)))
	r.commit(tx)
	if n := r.number(r.driver.Pool(), "SELECT count(DISTINCT key_hash) FROM t_outbox"); n != 1 {
		r.Error("the delete is not ordered with its key's events")
	}
	r.start(r.bus, r.box.Relay())
	r.awaitEmpty()
	if sent := r.messages(); len(sent) != 2 || !sent[1].Tombstone || sent[1].Key != "a" || sent[1].Body != nil {
		r.Errorf("got %+v", sent)
	}
}

func (c change) Validate() error {
	if c.Version < 0 {
		return errors.New("negative version")
	}
	return nil
}

func testBadPublishes[Tx any](r *rig[Tx]) {
	tx := r.begin()
	publish := func(c change, opts ...bus.PublishOption) error {
		_, err := changed.Publish(r.Context(), r.bus, c, opts...)
		return err
	}
	mixed := changes(1, 1)
	mixed[0].Options = []bus.PublishOption{r.box.In(tx)}
	_, mixedErr := publishBatch(r.Context(), r.bus, mixed)
	requestErr := generated.Request(r.Context(), r.bus, changed.Channel, changed.Message, nil, nil, nil, nil, &change{}, r.box.In(tx))
	for want, err := range map[string]error{
		"waits for the reply":  requestErr,
		"negative version":     publish(change{Version: -1}, r.box.In(tx)),
		"expected sequence":    publish(change{}, r.box.In(tx), bus.WithExpectedSequence(1)),
		"needs a transaction":  publish(change{}, outbox.After(time.Hour)),
		"into one transaction": mixedErr,
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			r.Errorf("got %v, want an error with %q", err, want)
		}
	}
	r.commit(tx)
	if err := publish(change{}, r.box.In(tx)); err == nil {
		r.Error("a publish into a finished transaction succeeded")
	}
	if r.rows("outbox")+r.rows("delayed")+len(r.messages()) != 0 {
		r.Error("a publish that failed left an event")
	}
}

func testEncrypted[Tx any](r *rig[Tx]) {
	secret := bus.Define[change](bus.Def{Type: "thing.secret", Encrypt: true})
	writer, _ := r.newBus(bus.WithKeys(newKeys()))
	r.ok(r.box.Transact(r.Context(), func(ctx context.Context, _ Tx) error {
		_, err := secret.Publish(ctx, writer, change{Padding: "4111-1111"})
		return err
	}))
	var record []byte
	r.ok(r.driver.Pool().Query(r.Context(), func(row outbox.Row) error { return row.Scan(&record) }, "SELECT event FROM "+r.prefix+"outbox"))
	if len(record) == 0 || bytes.Contains(record, []byte("4111")) {
		r.Fatalf("the row is %q", record)
	}
	got := make(chan string, 1)
	r.start(writer, secret.Subscribe("g", func(_ context.Context, e changeEvent) error {
		got <- e.Payload.Padding
		return nil
	}))
	r.start(r.bus, r.box.Relay()) // it has no keys, and has never seen the definition
	r.awaitEmpty()
	if text := <-got; text != "4111-1111" {
		r.Errorf("got %q", text)
	}
}

func newKeys() bus.Keys {
	return must(crypto.NewKeyring(crypto.Key{ID: "k", Secret: bytes.Repeat([]byte{1}, 32)}))
}

// Polling for id > last would lose the first event, and a cursor that waits for the oldest transaction would send nothing.
func testLateCommit[Tx any](r *rig[Tx]) {
	r.needsConcurrentWriters()
	r.start(r.bus, r.box.Relay())
	late := r.begin()
	r.publish(late, "late", 1)
	// This takes long enough for MySQL's cursor to raise its floor twice.
	want := ""
	for version := 1; version <= 6; version++ {
		r.write("a", version)
		want += fmt.Sprint("a", version, " ")
		r.expect(strings.TrimSpace(want))
		time.Sleep(time.Second)
	}
	r.publish(late, "late", 2)
	r.commit(late)
	r.write("late", 3)
	r.expect(want + "late1 late2 late3")
}

// Order by transaction id would give 2, 1.
func testOlderTransactionLaterRow[Tx any](r *rig[Tx]) {
	r.needsConcurrentWriters()
	older := r.begin()
	r.exec(r.driver.In(older), "INSERT INTO t_effects VALUES ('older', 1)")
	r.write("a", 1)
	r.publish(older, "a", 2)
	r.commit(older)
	r.start(r.bus, r.box.Relay())
	r.expect("a1 a2")
}

// The writers share no row, so only the outbox can make the order of their events that of their commits.
func testCommitOrder[Tx any](r *rig[Tx]) {
	r.needsConcurrentWriters()
	first := r.begin()
	r.publish(first, "a", 1)
	r.write("b", 1) // another key does not wait
	second := make(chan string, 1)
	go func() { second <- r.write("a", 3) }()
	select {
	case <-second:
		r.Fatal("a later event of the key was committed first")
	case <-time.After(500 * time.Millisecond):
	}
	r.publish(first, "a", 2) // the writer that waits must not have an id yet
	r.commit(first)
	<-second
	r.start(r.bus, r.box.Relay())
	r.expect("a1 b1 a2 a3")
}

// Relays that took rows with SKIP LOCKED would reorder these keys.
func testManyWritersAndRelays[Tx any](r *rig[Tx]) {
	const writers, each, keys = 6, 60, 40
	for key := range keys {
		r.exec(r.driver.Pool(), fmt.Sprintf("INSERT INTO t_effects VALUES ('k%dv', 0)", key))
	}
	r.exec(r.driver.Pool(), "CREATE UNIQUE INDEX t_names ON t_effects (name)")
	var links []*link
	for range 3 {
		b, l := r.newBus()
		links = append(links, l)
		r.start(b, r.box.Relay())
	}
	r.await("three owners", func() bool {
		return r.number(r.driver.Pool(), "SELECT count(DISTINCT owner) FROM t_outbox_leases WHERE slot < 16") == 3
	})
	var wg sync.WaitGroup
	for writer := range writers {
		wg.Go(func() {
			for i := range each {
				key := fmt.Sprint("k", (i*7+writer/2)%keys, "v")
				r.ok(r.box.Transact(r.Context(), func(_ context.Context, tx Tx) error {
					r.exec(r.driver.In(tx), "UPDATE t_effects SET n = n + 1 WHERE name = '"+key+"'")
					r.publish(tx, key, r.number(r.driver.In(tx), "SELECT n FROM t_effects WHERE name = '"+key+"'"))
					return nil
				}))
			}
		})
	}
	wg.Wait()
	r.expectInOrder(writers * each)
	working := 0
	for _, l := range links {
		working += int(min(l.count.Load(), 1))
	}
	if working < 2 {
		r.Errorf("%d of the relays sent events", working)
	}
}

func testFrozenRelay[Tx any](r *rig[Tx]) {
	for version := 1; version <= 3; version++ {
		r.write("a", version)
	}
	frozen := make(chan struct{})
	woken, wake := context.WithCancel(r.Context())
	r.link.intercept(func(*provider.Outgoing) error {
		r.link.restore()
		close(frozen)
		<-woken.Done()
		return nil
	})
	running := r.start(r.bus, r.box.Relay())
	<-frozen
	other, _ := r.newBus()
	r.start(other, r.box.Relay())
	r.expect("a1 a2 a3")
	r.awaitEmpty()
	r.write("a", 4)
	wake()
	r.await("the repeat", func() bool { return r.link.count.Load() > 0 })
	r.ok(running.Stop(r.Context()))
	r.write("a", 5)
	r.expect("a1 a2 a3 a4 a5") // the repeat has the first one's id
	if n := len(r.messages()); n <= 5 {
		r.Errorf("%d publishes, want a repeat among them", n)
	}
}

func (r *rig[Tx]) gauge(c metrics.Counter) int64 { return r.bus.Metrics().Total().Counts[c] }

func testBrokerOutage[Tx any](r *rig[Tx]) {
	r.link.intercept(func(*provider.Outgoing) error { return errors.New("no route") })
	r.start(r.bus, r.box.Relay())
	for version := 1; version <= 3; version++ {
		r.write("a", version)
	}
	r.exec(r.driver.Pool(), "UPDATE t_outbox SET stored_at = stored_at - 3600000")
	r.await("the backlog to show", func() bool {
		return r.gauge(metrics.OutboxBacklog) == 3 && r.gauge(metrics.OutboxAge) >= 3600 && errors.Is(r.bus.Health(r.Context()), outbox.ErrBacklog)
	})
	if stats := must(r.box.Stats(r.Context())); stats.Backlog != 3 || stats.Refused != 0 || stats.Age < time.Hour {
		r.Errorf("got %+v", stats)
	}
	r.link.restore()
	r.expect("a1 a2 a3")
	r.await("health", func() bool { return r.bus.Health(r.Context()) == nil && r.gauge(metrics.OutboxBacklog) == 0 })
}

// The broker takes five events of each wave before the time is up.
func testSlowBroker[Tx any](r *rig[Tx]) {
	tx := r.begin()
	must(publishBatch(r.Context(), r.bus, changes(120, 60), r.box.In(tx)))
	r.commit(tx)
	timedOut := map[string]bool{}
	taken := 0
	r.link.intercept(func(m *provider.Outgoing) error {
		switch {
		case m == nil:
			return nil
		case timedOut[m.DedupID] && taken >= 5: // a new wave has begun
			clear(timedOut)
			taken = 0
		case taken >= 5:
			timedOut[m.DedupID] = true
			return context.DeadlineExceeded
		}
		taken++
		return nil
	})
	r.start(r.bus, r.box.Relay())
	r.await("the events", func() bool { return r.rows("outbox_refused") > 0 || r.rows("outbox") == 0 })
	if r.rows("outbox_refused") > 0 {
		r.Fatal("events were taken for refused")
	}
	r.expectInOrder(120)
}

func testRefused[Tx any](r *rig[Tx]) {
	large := r.write("large", 1)
	r.write("large", 2)
	r.write("denied", 1)
	r.write("denied", 2)
	var allowed atomic.Bool
	r.link.intercept(func(m *provider.Outgoing) error {
		switch {
		case m == nil:
		case m.DedupID == large:
			return provider.ErrTooLarge
		case m.Key == "denied" && !allowed.Load():
			return errors.New("permission denied \x00\xff 🙁")
		}
		return nil
	})
	r.start(r.bus, r.box.Relay())
	r.await("two refusals", func() bool {
		return r.gauge(metrics.OutboxRefused) == 2 && errors.Is(r.bus.Health(r.Context()), outbox.ErrBacklog)
	})
	r.write("large", 3)
	r.write("other", 1)
	r.expect("other1")
	refused := must(r.box.Refused(r.Context()))
	if len(refused) != 2 || refused[0].EventID != large || refused[0].Channel != "thing.changed" || !strings.Contains(refused[1].Reason, "permission denied") {
		r.Fatalf("got %+v", refused)
	}

	allowed.Store(true)
	r.expect("other1 denied1 denied2")
	if err := r.box.Discard(r.Context(), outbox.Refusal{Row: refused[0].Row + 1}); err == nil {
		r.Error("an event that was not refused was discarded")
	}
	r.ok(r.box.Discard(r.Context(), refused[0]))
	r.write("large", 4)
	r.expect("other1 denied1 denied2 large2 large3 large4")
	r.await("health", func() bool { return r.bus.Health(r.Context()) == nil })
}

func testUnreadableRow[Tx any](r *rig[Tx]) {
	r.write("a", 1)
	r.exec(r.driver.Pool(), "UPDATE t_outbox SET event = 'zz'")
	r.write("a", 2)
	r.write("b", 1)
	r.start(r.bus, r.box.Relay())
	r.expect("b1")
	r.await("the refusal", func() bool { return r.rows("outbox_refused") == 1 })
	refused := must(r.box.Refused(r.Context()))[0]
	if !strings.Contains(refused.Reason, "newer evgen") {
		r.Errorf("got %+v", refused)
	}
	r.exec(r.driver.Pool(), fmt.Sprint("DELETE FROM t_outbox WHERE id = ", refused.Row))
	r.expect("b1 a2")
}

type testBinding struct{}

func (testBinding) Protocol() string { return "test" }

func testChangedDocument[Tx any](r *rig[Tx]) {
	document := func(addresses map[string]string) *model.Document {
		var channels []*model.Channel
		for name, address := range addresses {
			spec := provider.Channel{Name: name, Address: address, Bindings: provider.Bindings{testBinding{}}}
			channels = append(channels, &model.Channel{Spec: spec, Messages: []model.Message{changed.Message}})
		}
		return generated.NewDocument("service", channels, nil)
	}
	r.ok(r.box.Transact(r.Context(), func(ctx context.Context, _ Tx) error {
		for _, c := range document(map[string]string{"renamed": "a.{p}", "moved": "b.{p}", "removed": "c.{p}"}).Channels() {
			payload := fmt.Appendf(nil, `{"key":%q}`, c.Spec.Name)
			must(r.bus.PublishRaw(ctx, c, changed.Message, map[string]string{"p": "eu"}, nil, payload))
		}
		return nil
	}))
	newer, _ := r.newBus()
	r.ok(newer.Prepare(r.Context(), document(map[string]string{"new name": "a.{p}", "moved": "v2.{p}.b"})))
	r.start(newer, r.box.Relay())
	r.await("the outcome", func() bool { return r.rows("outbox_refused") == 1 && r.rows("outbox") == 1 })
	addresses := map[string]string{}
	for _, m := range r.messages() {
		addresses[m.Key] = m.Address
	}
	if got := fmt.Sprint(addresses); got != "map[moved:v2.eu.b renamed:a.eu]" {
		r.Errorf("got %s", got)
	}
	if refused := must(r.box.Refused(r.Context()))[0]; !strings.Contains(refused.Reason, "channel removed is in no document") {
		r.Errorf("got %+v", refused)
	}
}

// The handler still runs when the bus is told to stop.
func testStopSendsWhatIsLeft[Tx any](r *rig[Tx]) {
	ctx, stop := context.WithCancel(r.Context())
	handler := changed.Subscribe("g", func(ctx context.Context, e changeEvent) error {
		stop()
		time.Sleep(100 * time.Millisecond)
		_, err := followed.Publish(ctx, r.bus, change{Key: "b", Version: 1})
		return err
	}, r.box.Once(), bus.DeliverAll())
	r.write("a", 1)
	r.ok(r.bus.Run(ctx, r.box.Relay(), handler))
	r.expect("a1 b1")
}
