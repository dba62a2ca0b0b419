package broker_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"sync"
	"testing"

	"github.com/evgen-dev/evgen/runtime/broker"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/memory"
)

var isCreated = broker.Filter{Type: broker.Exact("order.created")}

func TestRouteCounts(t *testing.T) {
	var got, parked recorder
	down := errors.New("down")
	b := must(broker.New(t.Context(), broker.Config{Triggers: []broker.Trigger{
		{Name: "fails", Sink: failing(down), DeadLetter: &parked},
		{Name: "panics", Sink: broker.SinkFunc(func(context.Context, *broker.Event) error { panic("oops") })},
		{Name: "works", Filter: isCreated, Sink: &got},
		{Name: "other", Filter: broker.Filter{Not: &isCreated}, Sink: &got},
		{Name: "elsewhere", From: []string{"audit"}, Sink: &got},
	}}))
	result, err := b.Route(t.Context(), handMade("order.created", "", "", "{}"))
	if result != (broker.Result{Matched: 3, Delivered: 1, Failed: 2}) || !errors.Is(err, down) || len(got.all()) != 1 {
		t.Errorf("got %+v, %v and %d events", result, err, len(got.all()))
	}
	wantError(t, err, `trigger "panics": panic: oops`)
	if l := parked.wait(t, 1)[0].DeadLetter; l.EventID != "e1" || l.Error != "down" || string(l.Message.Body) != "{}" {
		t.Errorf("the letter is %+v", l)
	}
}

func TestChangesAreAllOrNothing(t *testing.T) {
	r := newRig(t, []broker.Trigger{{Name: "a", Sink: discard}})
	var got recorder
	good := broker.Trigger{Name: "b", Sink: &got}
	for want, bad := range map[string]broker.Trigger{
		broker.ErrExists.Error():  {Name: "a", Sink: discard},
		"needs a name and a sink": {Name: "c"},
		`has no "x"`:              {Name: "c", Sink: broker.Named("x")},
		"Channel.To is nil":       {Name: "c", Sink: discard, DeadLetter: &broker.Channel{}},
		`the channel "nowhere"`:   {Name: "c", Sink: discard, From: []string{"nowhere"}},
	} {
		wantError(t, r.Add(t.Context(), good, bad), want)
	}
	r.publish(created, "us", order{ID: "1"})
	if r.settle(); len(r.Triggers()) != 1 || len(got.all()) != 0 || !errors.Is(r.Remove(t.Context(), "b"), broker.ErrNotFound) {
		t.Errorf("%d triggers are left, and one got %d events", len(r.Triggers()), len(got.all()))
	}
}

func TestAddAndRemoveWhileAttached(t *testing.T) {
	r := newRig(t, nil)
	var got recorder
	r.publish(created, "us", order{ID: "before"})
	check(t, r.Add(t.Context(), broker.Trigger{Name: "a", Sink: &got}))
	r.publish(created, "us", order{ID: "during"})
	got.wait(t, 1)
	check(t, r.Remove(t.Context(), "a"))
	r.publish(created, "us", order{ID: "after"})
	if r.settle(); len(got.all()) != 1 || got.all()[0].EntityID != "during" {
		t.Errorf("got %d events, first %q", len(got.all()), got.all()[0].EntityID)
	}
}

func TestRoutingWhileTriggersChange(t *testing.T) {
	b := must(broker.New(t.Context(), broker.Config{Triggers: []broker.Trigger{{Name: "always", Sink: discard}}}))
	var wg sync.WaitGroup
	for i := range 3 {
		wg.Go(func() {
			for range 100 {
				name := fmt.Sprint(i)
				err := b.Add(t.Context(), broker.Trigger{Name: name, Filter: broker.Filter{Source: broker.Exact(name)}, Sink: discard})
				result, _ := b.Route(t.Context(), handMade("x", name, "", ""))
				if err = errors.Join(err, b.Remove(t.Context(), name)); err != nil || result.Delivered != 2 {
					t.Error(result, err)
				}
			}
		})
	}
	wg.Wait()
}

func TestASinkHoldsUpNoOther(t *testing.T) {
	var got recorder
	release := make(chan struct{})
	r := newRig(t, []broker.Trigger{
		{Name: "stuck", Sink: broker.SinkFunc(func(context.Context, *broker.Event) error { <-release; return nil })},
		{Name: "broken", Sink: failing(errors.New("down")), Delivery: quickly},
		{Name: "fine", Sink: &got},
	})
	for range 5 {
		r.publish(created, "us", order{ID: "one key"})
	}
	got.wait(t, 5)
	close(release)
	letters := r.letters() // the other four wait behind the one
	if len(got.all()) != 5 || len(letters) != 1 || letters[0].Group != "test.broken" || letters[0].Attempts != 3 {
		t.Errorf("got %d events and the letters %+v", len(got.all()), letters)
	}
}

func TestForwarding(t *testing.T) {
	var everything, audited, moved recorder
	toAudit := broker.Channel{To: audit}
	r := newRig(t, []broker.Trigger{
		{Name: "audit", Sink: toAudit},
		{Name: "audit again", Sink: toAudit},
		{Name: "same region", Sink: broker.Channel{To: regional}},
		{Name: "own region", Sink: broker.Channel{To: regional, Params: map[string]broker.Param{"region": {At: bus.Location{In: bus.InPayload, Path: []string{"region"}}}}}},
		{Name: "everything", Sink: &everything},
		{Name: "audited", From: []string{"audit"}, Sink: &audited},
		{Name: "moved", From: []string{"regional"}, Sink: &moved},
	})
	// This address is that of two channels.
	const trace = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	id := r.publish(created, "eu", order{ID: "o1", Region: "ch"}, bus.WithEnvelope(event.Envelope{CorrelationID: "c1", Source: "/till", TraceParent: trace}))
	copied, places := audited.wait(t, 1)[0], moved.wait(t, 2)
	if letters := r.letters(); len(letters) > 0 || len(everything.all()) != 1 || len(audited.all()) != 1 || len(moved.all()) != 2 {
		t.Errorf("got %d, %d and %d events, and the letters %v", len(everything.all()), len(audited.all()), len(moved.all()), letters)
	}
	if copied.ID != id || copied.CorrelationID != "c1" || copied.EntityID != "o1" || copied.Source != "/till" || copied.TraceParent != trace || !copied.Forwarded {
		t.Errorf("the copy is %+v", copied.Meta)
	}
	if a, b := places[0].Address, places[1].Address; min(a, b) != "regional.ch" || max(a, b) != "regional.eu" {
		t.Errorf("the copies are at %s and %s", a, b)
	}
}

func TestEventsThatCannotBeForwardedAreDeadLetters(t *testing.T) {
	clear := channel("clear", "clear", bus.Define[order](bus.Def{Type: "order.paid"}).Message)
	generated.NewDocument("other", []*bus.Channel{clear}, nil)
	from := func(field string) broker.Channel {
		return broker.Channel{To: regional, Params: map[string]broker.Param{"region": {At: bus.Location{In: bus.InPayload, Path: []string{field}}}}}
	}
	for want, c := range map[string]struct {
		message bus.Message
		sink    broker.Channel
	}{
		"does not carry":          {paid, broker.Channel{To: europe}},
		"in the clear":            {paid, broker.Channel{To: clear}},
		"show an encrypted field": {paid, from("region")},
		"no fitting value":        {created, from("missing")},
		"shape of the address":    {created, from("region")},
	} {
		r := newRig(t, []broker.Trigger{{Name: "t", Sink: c.sink, Delivery: quickly}})
		r.publish(c.message, "us", order{ID: "1", Region: "a.b"})
		if letters := r.letters(); len(letters) != 1 || letters[0].Reason != provider.ReasonPermanent || !strings.Contains(letters[0].Error, want) {
			t.Errorf("%s: the letters are %+v", want, letters[0])
		}
	}
}

func TestHopLimit(t *testing.T) {
	var r *rig
	again := broker.Handle(broker.On(created, func(ctx context.Context, e orderEvent) error {
		_, err := r.bus.PublishRaw(ctx, audit, created, nil, nil, must(created.Encode(e.Payload)))
		return err
	}))
	toAudit, from := broker.Channel{To: audit}, []string{"orders", "audit"}
	for name, c := range map[string]struct {
		trigger broker.Trigger
		stored  uint64
	}{
		"through a handler":    {broker.Trigger{Sink: again, Filter: isCreated}, broker.DefaultMaxHops},
		"through a channel":    {broker.Trigger{Sink: toAudit, From: from, MaxHops: 3}, 3},
		"through dead letters": {broker.Trigger{Sink: toAudit, DeadLetter: toAudit, From: from, MaxHops: 3}, 4},
	} {
		c.trigger.Name = name
		r = newRig(t, []broker.Trigger{c.trigger})
		r.publish(created, "us", order{ID: "1"})
		eventually(t, name, func() bool { return len(r.letters()) > 0 })
		letters, stored := r.letters(), must(r.bus.Stats(t.Context())).Channels["audit"].Messages
		if len(letters) != 1 || !strings.Contains(letters[0].Error, "hop limit") || stored != c.stored {
			t.Errorf("%s: %d events were published, and the first of %d letters is %+v", name, stored, len(letters), letters[0])
		}
	}
}

func TestEncryptedPayloadsStaySealedUnlessAskedFor(t *testing.T) {
	const secret = "marker-7f3a"
	var sealed, opened, parked, copies recorder
	var asked syncText
	hook, typed := newEndpoint(t), make(chan string, 2)
	leaky := broker.Handle(broker.On(paid, func(_ context.Context, e orderEvent) error {
		typed <- e.Payload.Region
		return bus.Permanent(errors.New(e.Payload.Region))
	}))
	r := newRig(t, []broker.Trigger{
		{Name: "custom", Sink: &sealed, Filter: broker.Filter{Data: map[string]broker.Condition{"region": broker.In(secret)}}},
		{Name: "webhook", Sink: broker.Webhook{URL: hook.URL}},
		{Name: "log", Sink: broker.Log{Payload: true}},
		{Name: "forward", Sink: broker.Channel{To: audit}},
		{Name: "copies", From: []string{"audit"}, Sink: &copies},
		{Name: "handler", Sink: leaky, DeadLetter: &parked},
		{Name: "custom asks", Sink: &opened, Decrypt: true},
		{Name: "log asks", Sink: broker.Log{Payload: true, Logger: slog.New(slog.NewTextHandler(&asked, nil))}, Decrypt: true},
	})
	r.publish(paid, "us", order{ID: "1", Region: secret})
	request := <-hook.requests
	seen := fmt.Sprint(request.Header, string(request.body))
	for _, e := range []*broker.Event{sealed.wait(t, 1)[0], parked.wait(t, 1)[0], copies.wait(t, 1)[0]} {
		if seen += fmt.Sprintf("%s %s %+v", e.Payload, e.Wire.Body, e.DeadLetter); !e.Sealed || len(e.Payload) == 0 {
			t.Errorf("%s got no ciphertext", e.Trigger)
		}
	}
	r.settle()
	if seen += r.log.String(); strings.Contains(seen, secret) || !strings.Contains(seen, "trigger=log") || request.Header.Get("Content-Type") != bus.SealedContentType {
		t.Errorf("the sinks saw %s", seen)
	}
	if <-typed != secret || !strings.Contains(string(opened.wait(t, 1)[0].Payload), secret) || !strings.Contains(asked.String(), secret) {
		t.Error("a sink that may have the payload did not get it")
	}

	// Route takes the same care of an event from a tap.
	b := must(broker.New(t.Context(), broker.Config{Triggers: []broker.Trigger{{Name: "handler", Sink: leaky, DeadLetter: &parked}}}))
	check(t, r.Remove(t.Context(), "handler"))
	check(t, r.Remove(t.Context(), "forward"))
	var err error
	r.bus.Tap(func(ctx context.Context, e *bus.RawEvent) { _, err = b.Route(ctx, e) })
	r.publish(paid, "us", order{ID: "2", Region: secret})
	if e := parked.wait(t, 2)[1]; err == nil || strings.Contains(fmt.Sprintf("%v %s %s", err, e.Payload, e.DeadLetter.Error), secret) || len(e.Payload) == 0 {
		t.Errorf("Route returned %v and parked %q", err, e.Payload)
	}
}

func TestAnInvalidEventReachesOnlyTheDeadLetterSink(t *testing.T) {
	var got recorder
	hook := newEndpoint(t)
	r := newRig(t, []broker.Trigger{{Name: "t", Sink: &got}}, bus.WithDeadLetterHandler(broker.DeadLetters(broker.Webhook{URL: hook.URL, Structured: true})))
	loose := bus.Define[string](bus.Def{Type: "order.created", Address: "audit"})
	must(loose.Publish(t.Context(), r.bus, "no order"))
	body := string((<-hook.requests).body)
	if len(r.letters()) != 0 || len(got.all()) != 0 || !strings.Contains(body, `"data":"no order"`) || !strings.Contains(body, `"deadletterreason":"invalid"`) {
		t.Errorf("the sink got %d events, and the dead-letter sink %s", len(got.all()), body)
	}
}

func TestTheLogHoldsNoPayloadUnlessAsked(t *testing.T) {
	r := newRig(t, []broker.Trigger{{Name: "quiet", Sink: broker.Log{Level: slog.LevelWarn}}, {Name: "hidden", Sink: broker.Log{Level: slog.LevelDebug}}})
	id := r.publish(created, "us", order{ID: "1", Total: 987654})
	r.settle()
	if log := r.log.String(); !strings.Contains(log, "level=WARN msg=event trigger=quiet type=order.created event="+id) || strings.Contains(log, "total") || strings.Contains(log, "hidden") {
		t.Error(log)
	}
}

func TestSubscriptionFilters(t *testing.T) {
	r := newRig(t, nil)
	totals := make(chan int, 4)
	handler := broker.On(created, func(_ context.Context, e orderEvent) error { totals <- e.Payload.Total; return nil })
	must(r.bus.Subscribe(t.Context(), bus.Subscribe(&bus.Operation{Channel: orders}, []bus.Handler{handler}, bus.Group("g"), r.Filter("big"))))
	for i, f := range []broker.Filter{{}, {Data: map[string]broker.Condition{"total": {Min: "100"}}}, {}} {
		check(t, r.SetFilter(t.Context(), "big", f))
		r.publish(created, "us", order{ID: "1", Total: i})
		r.settle()
	}
	if a, b := <-totals, <-totals; a != 0 || b != 2 {
		t.Errorf("handled %d and %d", a, b)
	}
}

func TestPlaintextOfAnEncryptedMessageStaysWithTheBus(t *testing.T) {
	hook := newEndpoint(t)
	r := newRig(t, []broker.Trigger{{Name: "t", Sink: discard, DeadLetter: broker.Webhook{URL: hook.URL}}})
	must(bus.Define[order](bus.Def{Type: "order.paid", Address: "audit"}).Publish(t.Context(), r.bus, order{ID: "1"}))
	if letters := r.letters(); len(letters) != 1 || letters[0].Reason != provider.ReasonUndecryptable || len(hook.requests) != 0 {
		t.Errorf("the bus has the letters %v, and the webhook got %d", letters, len(hook.requests))
	}
}

func TestABrokerOutlivesItsBus(t *testing.T) {
	r := newRig(t, nil)
	check(t, r.bus.Close(t.Context()))
	check(t, r.Add(t.Context(), broker.Trigger{Name: "t", Sink: discard}))
	if _, err := r.Attach(t.Context(), r.bus, "again", orders); !errors.Is(err, bus.ErrClosed) {
		t.Error("attaching to a closed bus gave", err)
	}
}

func TestAVersionThatTheFilterRulesOutIsSkipped(t *testing.T) {
	version := func(n int) bus.Message { return bus.Define[order](bus.Def{Type: "order.created", Version: n}).Message }
	c := channel("versions", "versions", version(1), version(2))
	generated.NewDocument("shop", []*bus.Channel{c}, nil)
	r := newRig(t, nil)
	var got recorder
	// Generation watches only the messages that a filter can match.
	trigger := broker.Trigger{Name: "t", Sink: &got, Delivery: bus.Delivery{Group: "g"}}
	must(r.bus.Subscribe(t.Context(), trigger.Subscription([]broker.Source{broker.Watch(c, c.Messages[1])})))
	for _, m := range c.Messages {
		must(r.bus.PublishRaw(t.Context(), c, m, nil, nil, []byte("{}")))
	}
	if letters := r.letters(); len(letters) > 0 || len(got.all()) != 1 || got.all()[0].Version != 2 {
		t.Errorf("got %d events, and the letters %+v", len(got.all()), letters)
	}
}

func TestATriggerKeepsItsCallersFilter(t *testing.T) {
	r := newRig(t, nil)
	var got recorder
	trigger := broker.Trigger{Name: "t", Filter: isCreated, Sink: &got, Delivery: bus.Delivery{Group: "g"}}
	must(r.bus.Subscribe(t.Context(), trigger.Subscription([]broker.Source{broker.Watch(orders)}, r.Filter("us"))))
	check(t, r.SetFilter(t.Context(), "us", broker.Filter{Subject: "orders.us"}))
	r.publish(created, "ch", order{ID: "1"})
	r.publish(created, "us", order{ID: "2"})
	if r.settle(); len(got.all()) != 1 || got.all()[0].EntityID != "2" {
		t.Errorf("got %d events", len(got.all()))
	}
}

// asked notes what subscriptions ask of a provider.
type asked struct {
	provider.Provider
	alongside map[string]bool
}

func (a asked) Subscribe(ctx context.Context, s provider.Subscription, deliver func(provider.Delivery)) (provider.Consumer, error) {
	a.alongside[s.Group] = s.Alongside
	return a.Provider.Subscribe(ctx, s, deliver)
}

func TestOnlyATriggerThatNamesAQueueMayDrainIt(t *testing.T) {
	p := asked{memory.New(), map[string]bool{}}
	to := bus.New(p)
	defer to.Close(t.Context())
	b := must(broker.New(t.Context(), broker.Config{Triggers: []broker.Trigger{{Name: "all", Sink: discard}, {Name: "named", From: []string{"europe"}, Sink: discard}}}))
	must(b.Attach(t.Context(), to, "test", europe))
	if want := map[string]bool{"test.all": true, "test.named": false}; !maps.Equal(p.alongside, want) {
		t.Errorf("got %v", p.alongside)
	}
}

func TestAnEventIsNotForwardedToWhereItIs(t *testing.T) {
	r := newRig(t, []broker.Trigger{{Name: "t", Sink: broker.Channel{To: audit}}})
	must(r.bus.PublishRaw(t.Context(), audit, created, nil, nil, []byte("{}")))
	r.settle()
	if stored := must(r.bus.Stats(t.Context())).Channels["audit"].Messages; stored != 1 {
		t.Errorf("the channel holds %d events", stored)
	}
}

func TestCopiesThatCannotBeMarkedAreRefused(t *testing.T) {
	left, right := channel("left", "left", created), channel("right", "right", created)
	left.NoEnvelope, right.NoEnvelope = true, true
	generated.NewDocument("shop", []*bus.Channel{left, right}, nil)
	b := must(broker.New(t.Context(), broker.Config{Triggers: []broker.Trigger{{Name: "a", Sink: broker.Channel{To: left}}}}))
	must(b.Attach(t.Context(), newRig(t, nil).bus, "test", left, right))
	wantError(t, b.Add(t.Context(), broker.Trigger{Name: "b", Sink: broker.Channel{To: right}}), "would get an event twice")
	check(t, b.Add(t.Context(), broker.Trigger{Name: "c", From: []string{"left"}, Sink: discard}))
}

func TestCiphertextOfAMessageThatIsNotMarkedHereStaysSecret(t *testing.T) {
	r := newRig(t, []broker.Trigger{{Name: "t", Sink: broker.Channel{To: regional, Params: map[string]broker.Param{"region": {Value: "eu"}}}}})
	newer := bus.Define[order](bus.Def{Type: "order.created", Address: "audit", Encrypt: true})
	must(newer.Publish(t.Context(), r.bus, order{ID: "1"}))
	if letters := r.letters(); len(letters) != 1 || !strings.Contains(letters[0].Error, "in the clear") {
		t.Errorf("the letters are %+v", letters)
	}
}

func TestAChannelGetsEachLetterWithItsCause(t *testing.T) {
	var got recorder
	fails := func(name string) broker.Trigger {
		return broker.Trigger{Name: name, Sink: failing(bus.Permanent(errors.New(name + "\nfailed"))), DeadLetter: broker.Channel{To: audit}}
	}
	r := newRig(t, []broker.Trigger{fails("a"), fails("b"), {Name: "parked", From: []string{"audit"}, Sink: &got}})
	r.publish(created, "us", order{ID: "1"})
	events := got.wait(t, 2)
	a, _ := events[0].Extension("deadlettererror")
	b, _ := events[1].Extension("deadlettererror")
	if min(a, b) != "a failed" || max(a, b) != "b failed" {
		t.Errorf("the causes are %q and %q", a, b)
	}
}

// Allocations stand in for time, which a loaded machine does not tell.
func TestAttachingGrowsLinearly(t *testing.T) {
	cost := func(n int) float64 {
		triggers := make([]broker.Trigger, n)
		for i := range triggers {
			triggers[i] = broker.Trigger{Name: fmt.Sprint(i), Sink: discard, Delivery: bus.Delivery{Concurrency: 1}}
		}
		return testing.AllocsPerRun(1, func() { newRig(t, triggers) })
	}
	if few, many := cost(20), cost(200); many > 20*few {
		t.Errorf("ten times the triggers take %.0f times the allocations", many/few)
	}
}
