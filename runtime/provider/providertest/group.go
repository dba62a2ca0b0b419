package providertest

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
)

var groupTests = []test{
	{name: "FanOut", run: fanOut},
	{name: "SetUpContext", run: setUpContext},
	{name: "MaxPending", run: maxPending},
	{name: "Stop", run: stop},
	{name: "GroupNames", run: groupNames},
	{name: "GroupShares", run: groupShares},
	{name: "GroupResumes", run: groupResumes},
	{name: "GroupKeepsUnacked", run: groupKeepsUnacked},
	{name: "GroupProvisioned", run: groupProvisioned},
	{name: "LeaseRenewed", run: leaseRenewed},
	{name: "OrderHandOver", run: orderHandOver},
	{name: "Retry", run: retry},
	{name: "CrashCount", run: crashCount},
	{name: "Stats", run: stats},
	{name: "ServerRestart", run: serverRestart, restarts: true},
}

func fanOut(f *fixture) {
	c := f.channel()
	var readers []*reader
	for _, group := range []string{"billing", "shipping", "", ""} {
		readers = append(readers, f.subscribe(f.subscription(c, group)))
	}
	f.publish(c, numbers(0, 10)...)
	for _, r := range readers {
		r.expect(numbers(0, 10)...)
	}
}

func setUpContext(f *fixture) {
	c := f.channel()
	setUp := *f
	ctx, cancel := context.WithCancel(f.ctx)
	setUp.ctx = ctx
	r := setUp.subscribe(f.subscription(c, "g"))
	cancel()
	r.f = f
	f.publish(c, "a", "b")
	r.expect("a", "b")
}

func maxPending(f *fixture) {
	c := f.channel()
	s := f.subscription(c, "g")
	s.MaxPending = 4
	r := f.subscribe(s)
	f.publish(c, numbers(0, 12)...)
	first := r.next()
	time.Sleep(glance)
	if n := r.delivered.len(); n > s.MaxPending {
		f.Fatalf("%d deliveries are unacked, and MaxPending is %d", n, s.MaxPending)
	}
	first.Ack()
	r.expect(numbers(1, 12)...)
}

func stop(f *fixture) {
	c := f.channel()
	s := f.subscription(c, "g")
	r := f.subscribe(s)
	f.publish(c, "before")
	held := r.next()
	r.consumer.Stop()
	f.publish(c, "after")
	r.expectNothing()
	if held.Lease().Err() != nil {
		f.Fatal("Stop ended the lease of what was delivered")
	}
	held.Ack()
	r.quit()
	if f.caps.Groups {
		f.subscribe(s).expect("after")
	}
}

func groupNames(f *fixture) {
	f.need(f.caps.Groups, "groups")
	c := f.channel()
	var readers []*reader
	// These are different groups, however a provider makes them fit its broker's names.
	for _, group := range []string{"a.b", "a_b", "a/b", "urn:ż+#*>", string(slices.Repeat([]byte("long"), 80))} {
		readers = append(readers, f.subscribe(f.subscription(c, group)))
	}
	f.publish(c, "a", "b")
	for _, r := range readers {
		r.expect("a", "b")
	}
}

func groupShares(f *fixture) {
	f.need(f.caps.Groups, "groups")
	c := f.channel()
	s := f.subscription(c, "g")
	a := f.subscribe(s)
	b := f.subscribe(s)
	all := numbers(0, 40)
	f.spread(c, all)
	deliveries := f.gather(all, a, b)
	time.Sleep(glance)
	deliveries += f.gather(nil, a, b)
	if deliveries >= 2*len(all) {
		f.Errorf("two instances got %d deliveries of %d messages", deliveries, len(all))
	}
	// The one that is left takes every key.
	a.quit()
	more := numbers(40, 80)
	f.spread(c, more)
	f.gather(more, b)
}

// spread publishes each body under a key of its own.
func (f *fixture) spread(c *provider.Channel, bodies []string) {
	for _, body := range bodies {
		m := f.message(c, body)
		m.Key = body
		f.send(m)
	}
}

func groupResumes(f *fixture) {
	f.need(f.caps.Groups, "groups")
	c := f.channel()
	s := f.subscription(c, "g")
	r := f.subscribe(s)
	f.publish(c, "acked")
	r.expect("acked")
	r.quit()
	f.publish(c, "while away")
	r = f.subscribe(s)
	f.publish(c, "since")
	r.expect("while away", "since")
}

func groupKeepsUnacked(f *fixture) {
	f.need(f.caps.Groups, "groups")
	c := f.channel()
	s := f.subscription(c, "g")
	r := f.subscribe(s)
	f.publish(c, "0", "1", "2")
	held := []provider.Delivery{r.next(), r.next(), r.next()}
	held[2].Ack()
	held[0].Ack()
	r.quit()
	if held[1].Lease().Err() == nil {
		f.Error("Close left a lease running")
	}
	start := time.Now()
	again := f.subscribe(s).next().Message()
	if string(again.Body) != "1" {
		f.Fatalf("got %q, want the message that was not acked", again.Body)
	}
	if time.Since(start) > s.AckWait-time.Second {
		f.Error("Close gave nothing back: the message came only after AckWait")
	}
	if f.broker.CountsDeliveries && again.Deliveries < 2 {
		f.Errorf("a second delivery has Deliveries %d", again.Deliveries)
	}
}

func groupProvisioned(f *fixture) {
	f.need(f.caps.Groups, "groups")
	optional[provider.Provisioner](f, "provisioning")
	c := f.describe(false)
	s := f.subscription(c, "g")
	if slices.Contains(f.caps.Starts, provider.StartNew) {
		s.Start.Policy = provider.StartNew
	}
	f.provision(f.p, c, s)
	f.publish(c, "before any instance")
	f.provision(f.connect(), c, s)
	f.subscribe(s).expect("before any instance")
}

func leaseRenewed(f *fixture) {
	f.need(f.caps.Groups, "groups")
	c := f.channel()
	s := f.subscription(c, "g")
	s.AckWait = f.broker.AckWait
	r := f.subscribe(s)
	f.publish(c, "slow")
	held := r.next()
	time.Sleep(s.AckWait * 2)
	r.expectNothing()
	if err := held.Lease().Err(); err != nil {
		f.Fatalf("a handler that took twice AckWait lost its lease: %v", err)
	}
}

func orderHandOver(f *fixture) {
	f.need(f.caps.Order, "order across instances")
	c := f.channel()
	s := f.subscription(c, "g")
	s.Ordered = true
	owner := f.subscribe(s)
	f.publish(c, numbers(0, 8)...)
	owner.expect("0", "1", "2")
	held := owner.next()

	var shared atomic.Bool
	standby := f.watch(s, func(provider.Delivery) {
		if held.Lease().Err() == nil {
			shared.Store(true)
		}
	})
	f.publish(c, numbers(8, 12)...)
	time.Sleep(glance)
	owner.quit()

	// A rebalance may lose acks and so repeat messages, but never skips or swaps any.
	first, err := strconv.Atoi(standby.take(1)[0])
	if err != nil || first > 3 {
		f.Fatalf("the next owner began at %d, and 3 was the oldest that was not acked", first)
	}
	standby.expect(numbers(first+1, 12)...)
	if shared.Load() {
		f.Error("two instances held one key at once")
	}
}

func retry(f *fixture) {
	c := f.channel()
	s := f.subscription(c, "g")
	r := f.subscribe(s)
	f.publish(c, "later")
	d, ok := r.next().(provider.Retrier)
	f.need(ok, "retries that the broker times")
	const delay = time.Second
	start := time.Now()
	d.Retry(delay, 3)
	r.quit()
	again := f.subscribe(s).next().Message()
	if waited := time.Since(start); string(again.Body) != "later" || again.Failures != 3 || waited < delay*9/10 {
		f.Errorf("%q came after %v with Failures %d; the delay was %v", again.Body, waited, again.Failures, delay)
	}
}

func crashCount(f *fixture) {
	c := f.channel()
	s := f.subscription(c, "g")
	for want := 1; want <= 2; want++ {
		r := f.subscribe(s)
		if want == 1 {
			f.publish(c, "suspect")
		}
		counter, ok := r.next().(provider.CrashCounter)
		f.need(ok, "crash count")
		got, err := counter.RaiseCrashCount(f.ctx)
		f.must(err)
		if got != want {
			f.Fatalf("crash %d was counted as %d", want, got)
		}
		// A further attempt, which the process survives, leaves no trace.
		_, err = counter.RaiseCrashCount(f.ctx)
		f.must(errors.Join(err, counter.LowerCrashCount(f.ctx)))
		r.quit()
	}
}

func stats(f *fixture) {
	inspector := optional[provider.Inspector](f, "statistics")
	c := f.channel()
	s := f.subscription(c, "g")
	f.subscribe(s).quit()
	f.publish(c, numbers(0, 5)...)
	lagIs := func(want uint64) {
		f.eventually("a lag of "+strconv.FormatUint(want, 10), func() bool {
			lag, err := inspector.Lag(f.ctx, s)
			f.must(err)
			return lag == want
		})
	}
	lagIs(5)
	got, err := inspector.ChannelStats(f.ctx, c)
	f.must(err)
	if _, keeps := f.p.Provider.(provider.Historian); got.Resource == "" || keeps && got.Messages != 5 {
		f.Errorf("five messages give %+v", got)
	}
	r := f.subscribe(s)
	r.take(2)
	r.quit()
	lagIs(3)
}

func serverRestart(f *fixture) {
	f.need(f.broker.Restart != nil, "restart")
	c := f.channel()
	r := f.subscribe(f.subscription(c, "g"))
	absent := f.subscription(c, "absent")
	f.subscribe(absent).quit()
	f.publish(c, "before")
	r.next()

	f.restart()
	m := f.message(c, "after")
	f.eventually("a publish after the restart", func() bool {
		ctx, cancel := context.WithTimeout(f.ctx, 5*time.Second)
		defer cancel()
		_, err := f.p.Publish(ctx, m)
		// With no groups, what is sent before the subscriber is back is lost.
		return err == nil && (f.caps.Groups || r.delivered.len() > 1)
	})
	f.gather([]string{"after"}, r)
	if f.caps.Groups {
		f.gather([]string{"before", "after"}, f.subscribe(absent))
	}
}
