package jetstream_test

import (
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/evgen-dev/evgen/runtime/provider"
)

func channel(address string) *provider.Channel { return &provider.Channel{Name: "c", Address: address} }

func topology(channels ...*provider.Channel) provider.Topology {
	return provider.Topology{Channels: channels}
}

func noCreate(c *provider.Config) { c.NoCreate = true }

func (w *world) createStream(c natsjs.StreamConfig) {
	w.Helper()
	_, err := w.js.CreateStream(w.ctx, c)
	check(w, err)
}

func TestNamesAreStable(t *testing.T) {
	w := newWorld(t)
	bounded := channel("shop.carts.{id}")
	bounded.Storage.MaxAge = time.Hour
	w.provision(w.orders, channel("shop.paid"), channel("shop.sent.{id}"), bounded)
	equal(t, "subjects", w.stream("EVGEN_SHOP").CachedInfo().Config.Subjects, []string{"shop.paid", "shop.sent.*"})
	name, err := w.js.StreamNameBySubject(w.ctx, "shop.carts.1")
	check(t, err)
	equal(t, "stream with settings", name, "EVGEN_SHOP_CARTS_8A1D9A0A487A")

	w.subscribe(w.p, w.group(func(s *provider.Subscription) { s.Group = "Shop/billing v2" }))
	w.orders.Address = "orders.{renamed}"
	w.subscribe(w.p, w.group(func(s *provider.Subscription) { s.Group = "Shop/billing v2" }))
	consumers := w.consumers("ORDERS")
	equal(t, "consumers", []any{len(consumers), consumers[0].Name}, []any{1, "Shop_billing_v2_0fb330cb455d"})
}

func TestTwoDocumentsForOneAddress(t *testing.T) {
	named := &provider.Channel{Name: "c", Address: "orders.{r}.created", Storage: provider.Storage{Stream: "MINE"}}
	for name, documents := range map[string][2][]*provider.Channel{
		"narrow first":   {{channel("orders.eu.created"), channel("orders.us.created")}, {channel("orders.{region}.created")}},
		"wide first":     {{channel("orders.{region}.{action}")}, {channel("orders.eu.created")}},
		"crosswise":      {{channel("orders.eu.{action}")}, {channel("orders.{region}.created")}},
		"named first":    {{named}, {channel("orders.eu.{action}")}},
		"named second":   {{channel("orders.eu.{action}")}, {named}},
		"overlap within": {{channel("orders.eu.{action}"), channel("orders.us.created"), named}, {named}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			var readers []*reader
			for i, channels := range documents {
				p := w.dial()
				_, err := p.Provision(w.ctx, topology(channels...))
				check(t, err)
				readers = append(readers, w.subscribe(p, provider.Subscription{Channel: channels[0], Address: channels[0].Template(), Group: fmt.Sprint(i)}))
			}
			m := w.message("for both")
			m.Channel, m.Address = documents[1][0], "orders.eu.created"
			w.send(m)
			readers[0].expect("for both")
			readers[1].expect("for both")
		})
	}
}

func TestServicesThatStartTogether(t *testing.T) {
	w := newWorld(t)
	const services = 8
	errs := make([]error, services)
	var starting sync.WaitGroup
	for i := range services {
		p := w.dial()
		starting.Go(func() { _, errs[i] = p.Provision(w.ctx, topology(channel(fmt.Sprint("shop.", i)))) })
	}
	starting.Wait()
	check(t, errors.Join(errs...))
	equal(t, "subjects", len(w.stream("EVGEN_SHOP").CachedInfo().Config.Subjects), services)
}

func TestExistingStreamIsUsedAsItIs(t *testing.T) {
	w := newWorld(t)
	w.createStream(natsjs.StreamConfig{Name: "LEGACY", Subjects: []string{"orders.eu"}, Storage: natsjs.MemoryStorage, MaxMsgs: 9})
	before := w.stream("LEGACY").CachedInfo().Config
	equal(t, "drift", w.provision(w.orders), []provider.Drift{
		{Resource: "stream LEGACY", Setting: "name", Want: "ORDERS", Have: "LEGACY"},
		{Resource: "stream LEGACY", Setting: "maxMessages", Want: "0", Have: "9"},
		{Resource: "stream LEGACY", Setting: "subjects", Want: "[orders.*]", Have: "[orders.eu]"},
		{Resource: "stream LEGACY", Setting: "storage", Want: "File", Have: "Memory"},
		{Resource: "stream LEGACY", Setting: "discard", Want: "DiscardNew", Have: "DiscardOld"},
	})
	outside := w.message("us")
	outside.Address = "orders.us"
	results := w.p.PublishBatch(w.ctx, []provider.Outgoing{*outside, *w.message("eu")})
	wantError(t, results[0].Err, "stream LEGACY does not capture")
	check(t, results[1].Err)
	equal(t, "config", w.stream("LEGACY").CachedInfo().Config, before)
}

func TestChannelsThatCannotWork(t *testing.T) {
	w := newWorld(t)
	w.createStream(natsjs.StreamConfig{Name: "ORDERS", Subjects: []string{"other"}})
	w.createStream(natsjs.StreamConfig{Name: "A", Subjects: []string{"split.a"}})
	w.createStream(natsjs.StreamConfig{Name: "B", Subjects: []string{"split.b"}})
	for want, channels := range map[string][]*provider.Channel{
		"does not capture orders.*": {w.orders},
		"streams A and B":           {channel("split.{x}")},
		"first level":               {channel("{tenant}.orders")},
		"answer its requests":       {channel("rpc.{x}"), {Address: "rpc.quote", Transient: true}},
	} {
		_, err := w.p.Provision(w.ctx, topology(channels...))
		wantError(t, err, want)
	}
}

func TestRequestOnACapturedSubject(t *testing.T) {
	w := newWorld(t)
	w.createStream(natsjs.StreamConfig{Name: "AUDIT", Subjects: []string{"rpc.>"}})
	c := &provider.Channel{Name: "quote", Address: "rpc.quote", Transient: true}
	equal(t, "drift", len(w.provision(c)), 1)
	m := &provider.Outgoing{Channel: c, Message: provider.Message{Address: c.Address}}
	w.send(m)
	m.ReplyTo = "_INBOX.me"
	_, err := w.p.Publish(w.ctx, m)
	wantError(t, err, "stream AUDIT captures")
}

func TestChangedStartIsDriftAndKeepsThePosition(t *testing.T) {
	w := newWorld(t)
	w.publish("1", "2")
	r := w.subscribe(w.p, w.group())
	r.expect("1")
	check(t, r.Close(w.ctx))
	changed := w.group(func(s *provider.Subscription) { s.Start.Policy, s.AckWait = provider.StartNew, time.Minute })
	drift, err := w.p.Provision(w.ctx, provider.Topology{Channels: []*provider.Channel{w.orders}, Groups: []provider.Subscription{changed}})
	check(t, err)
	equal(t, "drift", drift, []provider.Drift{{Resource: "consumer ORDERS/" + w.consumers("ORDERS")[0].Name, Setting: "deliver", Want: "new", Have: "all"}})
	w.subscribe(w.p, changed).expect("2")
	equal(t, "ack_wait", w.consumers("ORDERS")[0].Config.AckWait, time.Minute)
}

func TestNoCreate(t *testing.T) {
	w := newWorld(t)
	p := w.dial(noCreate)
	_, err := p.Provision(w.ctx, topology(w.orders))
	wantError(t, err, "creation is turned off")
	_, err = p.Publish(w.ctx, w.message("0"))
	wantError(t, err, "creation is turned off")
	w.publish("1")
	_, err = p.Subscribe(w.ctx, w.group(ordered), nil)
	wantError(t, err, "has no consumer billing_")
	equal(t, "consumers", len(w.consumers("ORDERS")), 0)

	// One run with creation on prepares everything.
	_, err = w.p.Provision(w.ctx, provider.Topology{Channels: []*provider.Channel{w.orders}, Groups: []provider.Subscription{w.group(ordered)}})
	check(t, err)
	w.subscribe(p, w.group(ordered)).expect("1")
}

func TestOperatorsConsumer(t *testing.T) {
	w := newWorld(t)
	w.publish("1", "2", "3")
	config := natsjs.ConsumerConfig{Durable: "billing", DeliverPolicy: natsjs.DeliverByStartSequencePolicy, OptStartSeq: 2, MaxRequestBatch: 1, MaxDeliver: 3}
	_, err := w.js.CreateConsumer(w.ctx, "ORDERS", config)
	check(t, err)
	p := w.dial(noCreate)
	_, err = p.Subscribe(w.ctx, w.group(), nil)
	wantError(t, err, "max_deliver")

	config.MaxDeliver = -1
	_, err = w.js.UpdateConsumer(w.ctx, "ORDERS", config)
	check(t, err)
	w.subscribe(p, w.group()).expect("2", "3")
}

func TestWorkQueue(t *testing.T) {
	w := newWorld(t)
	w.orders.Storage.Retention = "workqueue"
	w.publish("1", "2")
	if _, err := w.p.Subscribe(w.ctx, w.group(func(s *provider.Subscription) { s.Alongside = true }), nil); !errors.Is(err, provider.ErrUnsupported) {
		t.Errorf("a group that wants copies got %v", err)
	}
	w.subscribe(w.p, w.group(ordered)).expect("1", "2")
	w.eventually("an empty queue", func() bool { return w.stream("ORDERS").CachedInfo().State.Msgs == 0 })
	if _, err := w.p.Subscribe(w.ctx, w.group(func(s *provider.Subscription) { s.Group = "" }), nil); !errors.Is(err, provider.ErrUnsupported) {
		t.Errorf("a reader with no group got %v", err)
	}
}

func TestSettingsThatDropUnreadEventsAreDrift(t *testing.T) {
	w := newWorld(t)
	w.createStream(natsjs.StreamConfig{Name: "ORDERS", Subjects: []string{"orders.*"}, Retention: natsjs.InterestPolicy, MaxAge: time.Hour})
	equal(t, "drift", w.provision(w.orders), []provider.Drift{
		{Resource: "stream ORDERS", Setting: "retention", Want: "Limits", Have: "Interest"},
		{Resource: "stream ORDERS", Setting: "maxAge", Want: "0s", Have: "1h0m0s"},
	})
}

func TestInterestStreamKeepsEventsForAGroupThatHasNotStarted(t *testing.T) {
	w := newWorld(t)
	w.orders.Storage.Retention = "interest"
	_, err := w.p.Provision(w.ctx, provider.Topology{Channels: []*provider.Channel{w.orders}, Groups: []provider.Subscription{w.group()}})
	check(t, err)
	w.publish("1")
	w.subscribe(w.p, w.group()).expect("1")
}

func TestWiderAddressSkipsNothing(t *testing.T) {
	w := newWorld(t)
	us := w.message("us")
	us.Address = "orders.us"
	w.send(us)
	w.publish("eu")
	narrow := w.subscribe(w.p, w.group(func(s *provider.Subscription) { s.Address = provider.Literal("orders.eu") }))
	narrow.expect("eu")
	check(t, narrow.Close(w.ctx))
	w.subscribe(w.p, w.group()).expect("us", "eu")
}

func TestSubjectTransform(t *testing.T) {
	w := newWorld(t)
	w.createStream(natsjs.StreamConfig{
		Name: "ORDERS", Subjects: []string{"orders.*", "audit"},
		SubjectTransform: &natsjs.SubjectTransformConfig{Source: "orders.*", Destination: "orders.{{partition(4,1)}}.{{wildcard(1)}}"},
	})
	audit := channel("audit")
	w.provision(w.orders, audit)
	w.publish("1")
	_, err := w.p.Subscribe(w.ctx, w.group(), nil)
	wantError(t, err, "stores orders.* as orders.*.*")
	conditional := w.message("2")
	conditional.Expect.Scope = provider.ExpectSubject
	_, err = w.p.Publish(w.ctx, conditional)
	equal(t, "refused as unsupported", errors.Is(err, provider.ErrUnsupported), true)

	conditional.Channel, conditional.Address = audit, "audit"
	w.send(conditional)
	w.subscribe(w.p, provider.Subscription{Channel: audit, Address: audit.Template(), Group: "g"}).expect("2")
}
