package jetstream_test

import (
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/evgen-dev/evgen/runtime/provider"
)

func TestServerNeitherCountsAttemptsNorBacksOff(t *testing.T) {
	w := newWorld(t)
	w.subscribe(w.p, w.group())
	c := w.consumers("ORDERS")[0].Config
	equal(t, "max_deliver, backoff and ack_wait", []any{c.MaxDeliver, c.BackOff, c.AckWait}, []any{-1, []int{}, 30 * time.Second})
}

func TestDeferralSurvivesCloseAndRestart(t *testing.T) {
	w := newWorld(t)
	w.publish("later")
	r := w.subscribe(w.p, w.group(func(s *provider.Subscription) { s.AckWait = time.Hour }))
	const delay = 2500 * time.Millisecond
	d := r.next()
	due := time.Now().Add(delay)
	d.(provider.Retrier).Retry(delay, 1)
	check(t, r.Close(w.ctx))
	check(t, w.srv.Restart())

	again := w.subscribe(w.p, w.group(func(s *provider.Subscription) { s.AckWait = time.Hour })).next()
	// The server stores the time in whole seconds.
	if early := time.Until(due); early > time.Second {
		t.Errorf("it came %v early", early)
	}
	equal(t, "deliveries", again.Message().Deliveries, 2)
}

func TestDeferredMessagesDoNotBlockOthers(t *testing.T) {
	w := newWorld(t)
	w.publish(append(numbers(1, 50), "healthy")...)
	r := w.subscribe(w.p, w.group(func(s *provider.Subscription) { s.MaxPending = 4 }))
	for range 50 {
		r.next().(provider.Retrier).Retry(time.Hour, 1)
	}
	r.expect("healthy")
}

func TestRestartsDoNotCountAsFailures(t *testing.T) {
	w := newWorld(t)
	w.publish("1")
	r := w.subscribe(w.p, w.group())
	r.next().(provider.Retrier).Retry(0, 2)
	for range 2 {
		equal(t, "failures", r.next().Message().Failures, 2)
		check(t, r.Close(w.ctx))
		r = w.subscribe(w.p, w.group())
	}
	r.expect("1")
	w.eventually("the count's removal", func() bool { return w.stream("ORDERS_EVGEN").CachedInfo().State.Msgs == 0 })
}

func TestOrderedEventsAndReplaysShareALease(t *testing.T) {
	w := newWorld(t)
	w.publish("event")
	check(t, w.p.Replay(w.ctx, w.orders, w.letter("0a", "replay")))
	r := w.subscribe(w.p, w.group(ordered))
	for range 2 {
		first := r.next()
		second := r.next()
		for first.Lease().Err() != nil { // a busy machine has lost the lease
			first = second
			second = r.next()
		}
		equal(t, "one lease", first.Lease() == second.Lease(), true)
		check(t, w.srv.Restart())
		w.eventually("the end of the lease", func() bool { return first.Lease().Err() != nil })
	}
}

func TestOperatorsLimitOnUnacked(t *testing.T) {
	w := newWorld(t, func(o *server.Options) { o.JetStreamLimits.MaxAckPending = 2000 })
	w.publish("1")
	w.subscribe(w.p, w.group()).expect("1")
}

func TestLeaseEndsWhenRenewalsFail(t *testing.T) {
	w := newWorld(t)
	w.publish("1")
	r := w.subscribe(w.p, w.group(brief))
	d := r.next()
	w.srv.Stop()
	w.eventually("the end of the lease", func() bool { return d.Lease().Err() != nil })
	check(t, w.srv.Restart())
	r.expect("1")
}

func TestAckInAnOutageIsSentAfterIt(t *testing.T) {
	w := newWorld(t)
	w.publish("1")
	d := w.subscribe(w.p, w.group(func(s *provider.Subscription) { s.AckWait = time.Hour })).next()
	w.srv.Stop()
	w.eventually("the outage", func() bool { return w.p.Ping(w.ctx) != nil })
	d.Ack()
	check(t, w.srv.Restart())
	w.eventually("the ack", func() bool {
		lag, err := w.p.Lag(w.ctx, w.group())
		return err == nil && lag == 0
	})
}

func TestDeletedConsumerIsRestored(t *testing.T) {
	for name, kind := range map[string]func(*provider.Subscription){
		"plain": brief, "ordered": ordered, "no group": func(s *provider.Subscription) { s.Group = "" },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.publish("before the start")
			r := w.subscribe(w.p, w.group(kind, brief, func(s *provider.Subscription) { s.Start.Policy = provider.StartNew }))
			check(t, w.js.DeleteConsumer(w.ctx, "ORDERS", w.consumers("ORDERS")[0].Name))
			w.publish("1", "2")
			r.expect("1", "2")
		})
	}
}

func TestDeletedStreamIsRestored(t *testing.T) {
	w := newWorld(t)
	w.publish("old", "old")
	r := w.subscribe(w.p, w.group(brief, func(s *provider.Subscription) { s.Start.Policy = provider.StartNew }))
	deleted := time.Now()
	check(t, w.js.DeleteStream(w.ctx, "ORDERS"))
	w.publish("1")
	r.expect("1")
	// A stream that is created while the server still deletes the old one answers no publish.
	if pause := w.stream("ORDERS").CachedInfo().Created.Sub(deleted); pause < time.Second {
		t.Errorf("the stream was created again %v after its deletion began", pause)
	}
}

func TestNoGroupLeavesNothing(t *testing.T) {
	w := newWorld(t)
	w.publish("1")
	r := w.subscribe(w.p, w.group(ordered, func(s *provider.Subscription) { s.Group = "" }))
	r.expect("1")
	check(t, r.Close(w.ctx))
	equal(t, "history", w.history(w.orders), []string{"1"})
	w.eventually("no consumers", func() bool { return len(w.consumers("ORDERS")) == 0 })
}

func TestBacklogOfLargeMessagesFitsTheConnection(t *testing.T) {
	w := newWorld(t)
	const n = 100 // above the 64 MB at which the server drops a client
	for range n {
		w.publish(strings.Repeat("x", 1<<20-1000))
	}
	r := w.subscribe(w.p, w.group())
	for range n {
		d := r.next()
		equal(t, "deliveries", d.Message().Deliveries, 1)
		d.Ack()
	}
	equal(t, "history", len(w.history(w.orders)), n)
}

func TestForeignMessages(t *testing.T) {
	w := newWorld(t)
	w.provision(w.orders)
	_, err := w.js.PublishMsg(w.ctx, &nats.Msg{Subject: "orders.eu", Header: nats.Header{"Status": {"404"}}},
		natsjs.WithExpectStream("ORDERS"), natsjs.WithMsgID("theirs"))
	check(t, err)
	in := w.subscribe(w.p, w.group()).next().Message()
	equal(t, "headers", in.Headers, provider.Headers{{Name: "Status", Value: "404"}})
	equal(t, "history", w.history(w.orders), []string{""})

	// With the server's headers still on it, another stream would refuse the copy.
	forward := &provider.Outgoing{Channel: &provider.Channel{Name: "audit", Address: "audit"}, DedupID: "copy", Message: in.Clone()}
	forward.Address = "audit"
	w.send(forward)
}

func TestTheContentTypeOfACloudEventIsDecoded(t *testing.T) {
	w := newWorld(t)
	w.provision(w.orders)
	m := w.message("1")
	m.Headers.Set("ce-datacontenttype", "text/plain;%20charset=utf-8")
	w.send(m)
	equal(t, "content type", w.subscribe(w.p, w.group()).next().Message().ContentType, "text/plain; charset=utf-8")
}

func TestCrashesAreCountedAcrossKillsAndThenRemoved(t *testing.T) {
	w := newWorld(t)
	w.publish("fatal")
	for want := 1; want <= 2; want++ {
		p, kill := w.mortal()
		d := w.subscribe(p, w.group(brief)).next()
		crashes, err := d.(provider.CrashCounter).RaiseCrashCount(w.ctx)
		check(t, err)
		equal(t, "crashes", crashes, want)
		if want == 1 {
			kill()
		} else {
			d.Ack()
		}
	}
	w.eventually("the crash count's removal", func() bool { return w.stream("ORDERS_EVGEN").CachedInfo().State.Msgs == 0 })
}

func TestAckIsSentWhileOthersAreHeld(t *testing.T) {
	w := newWorld(t)
	w.publish("1", "2")
	w.subscribe(w.p, w.group()).hold(2)[0].Ack()
	w.eventually("the ack", func() bool { return w.consumers("ORDERS")[0].AckFloor.Stream == 1 })
}

func TestQueuedMessagesDoNotAge(t *testing.T) {
	w := newWorld(t)
	w.publish(numbers(1, 40)...)
	const ackWait = 3 * time.Second
	w.subscribe(w.p, w.group(func(s *provider.Subscription) { s.AckWait = ackWait })).hold(40)
	time.Sleep(ackWait * 3 / 2)
	equal(t, "deliveries", w.consumers("ORDERS")[0].Delivered.Consumer, 40)
}
