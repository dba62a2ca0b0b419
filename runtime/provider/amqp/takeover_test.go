package amqp_test

import (
	"context"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/internal/rig"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// logWatch notes whether a log has had a line with the text.
type logWatch struct {
	text string
	seen atomic.Bool
}

func (w *logWatch) Write(line []byte) (int, error) {
	if strings.Contains(string(line), w.text) {
		w.seen.Store(true)
	}
	return len(line), nil
}

func (w *logWatch) attach(c *provider.Config) { c.Logger = slog.New(slog.NewTextHandler(w, nil)) }

// orderedGroup returns a subscription, and the stem of its queues' names.
func orderedGroup() (s provider.Subscription, stem string) {
	s = rig.Group(&provider.Channel{Name: "c", Address: rig.Name()}, "g")
	s.Ordered = true
	return s, stemOf(s)
}

func stemOf(s provider.Subscription) string {
	return s.Group + "." + s.Channel.Address + "." + providerkit.Digest("amq.topic", s.Channel.Address, s.Group)
}

// holdLock takes one name of a lock, as another instance would.
func (r raw) holdLock(name string) {
	_, err := r.QueueDeclare(name, false, false, true, false, nil)
	rig.Must(r.t, err)
	rig.Must(r.t, r.ExchangeDeclare(name, "fanout", false, true, false, false, nil))
	rig.Must(r.t, r.QueueBind(name, "", name, false, nil))
}

// A node can die after a lock's queue is declared and before it is bound.
func TestHalfTakenLockStopsNobody(t *testing.T) {
	p, dead := both(t)
	s, stem := orderedGroup()
	c := s.Channel
	p.StoreLetters(s, "letter")
	index := "evgen.index." + c.Address + "." + providerkit.Digest("amq.topic", c.Address)
	for _, lock := range []string{index + ".lock", "evgen.lock." + stem} {
		_, err := dead.QueueDeclare(lock, false, false, true, false, nil)
		rig.Must(t, err)
	}
	p.ExpectLetters(c, "letter")
	r := p.Read(s)
	p.Send(c, "a")
	r.Expect("a")
}

// standByForFirstRelease has an instance of the group meet one of the first release, and then ends both.
func standByForFirstRelease(t *testing.T, url string, s provider.Subscription) {
	queue := "evgen.group." + stemOf(s)
	lock := "evgen.lock.queue." + providerkit.Digest(queue)
	_, old := clients(t, url)
	_, err := old.QueueDeclare(lock, false, false, true, false, nil)
	rig.Must(t, err)
	_, err = old.Consume(queue, "", false, false, false, false, nil)
	rig.Must(t, err)

	standby := &logWatch{text: "standing by"}
	r := rig.Connect(t, url, standby.attach).Read(s)
	rig.Eventually(t, "a standby", standby.seen.Load)
	r.Close()
	_, err = old.QueueDelete(lock, false, false, false)
	rig.Must(t, err)
	rig.Must(t, old.Close())
}

// The first release reads only the group's queue, so the oldest events must stay there.
func TestFirstReleaseTakesOverInOrder(t *testing.T) {
	onEachVersion(t, func(t *testing.T, url string) {
		s, stem := orderedGroup()
		p, old := clients(t, url)
		_, err := p.Provision(s.Channel, rig.Group(s.Channel, "g"))
		rig.Must(t, err)
		standByForFirstRelease(t, url, s)

		p.Send(s.Channel, "oldest")
		for range 4 {
			restart(p, s, 1)
		}
		if got := string(old.get("evgen.group." + stem).Body); got != "oldest" {
			t.Errorf("got %q", got)
		}
	})
}

// An owner keeps a spare name of the lock after the node that had the first name has returned.
func TestSpareLockKeepsOthersOut(t *testing.T) {
	t.Parallel()
	s, stem := orderedGroup()
	standby := &logWatch{text: "standing by"}
	p := rig.Connect(t, broker(t), standby.attach)
	_, owner := clients(t, broker(t))
	spare := "evgen.lock." + stem + ".1"
	owner.holdLock(spare)

	r := p.Read(s)
	p.Send(s.Channel, "a")
	rig.Eventually(t, "a standby", standby.seen.Load)
	if len(r.Deliveries) > 0 {
		t.Fatal("a second instance consumes")
	}
	_, err := owner.QueueDelete(spare, false, false, false)
	rig.Must(t, err)
	r.Expect("a")
}

// A listing that went on beside the lock's holder would miss the letters which that one holds.
func TestSpareLockKeepsListingsOut(t *testing.T) {
	p, other := both(t)
	s, _ := orderedGroup()
	c := s.Channel
	p.StoreLetters(s, "letter")
	spare := "evgen.lock.g." + c.Address + "." + providerkit.Digest("letters", "amq.topic", c.Address, "g") + ".1"
	other.holdLock(spare)

	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
	defer cancel()
	var failure error
	for l, err := range p.Store().DeadLetters(ctx, provider.DeadLetterQuery{Channels: []*provider.Channel{c}, Group: "g"}) {
		if err == nil {
			t.Fatalf("listed %s without the lock", l.ID)
		}
		failure = err
	}
	if failure == nil {
		t.Fatal("the listing ended with no error")
	}
	_, err := other.QueueDelete(spare, false, false, false)
	rig.Must(t, err)
	p.ExpectLetters(c, "letter")
}

func TestSingleActiveConsumerIsDriftOnlyWithoutOrder(t *testing.T) {
	onEachVersion(t, func(t *testing.T, url string) {
		warning := &logWatch{text: "single active consumer"}
		p := rig.Connect(t, url, warning.attach)
		provision := func(s provider.Subscription, ordered bool) []provider.Drift {
			s.Ordered = ordered
			drift, err := p.Provision(s.Channel, s)
			rig.Must(t, err)
			return drift
		}
		older, _ := orderedGroup()
		provision(older, false)
		if drift := provision(older, true); len(drift) > 0 {
			t.Errorf("an older queue has drift %+v", drift)
		}

		s, _ := orderedGroup()
		provision(s, true)
		if drift := provision(s, false); len(drift) != 1 || drift[0].Setting != "x-single-active-consumer" {
			t.Errorf("got drift %+v", drift)
		}
		s.Ordered = false
		p.Read(s)
		if !warning.seen.Load() {
			t.Error("no warning")
		}
	})
}

// A consumer that takes nothing may be on a dead node, and take events again when that returns.
func TestOrderedConsumerWaitsForAnotherAndSaysSo(t *testing.T) {
	p, other := both(t)
	s := rig.Group(onQueue(), "g")
	s.Ordered = true
	await := monitor(t, &s)
	p.Send(s.Channel, "held", "waiting")
	rig.Must(t, other.Qos(1, 0, false))
	deliveries, err := other.Consume(s.Channel.Address, "", false, false, false, false, nil)
	rig.Must(t, err)
	<-deliveries

	r := p.Read(s)
	if err := await(provider.StatusFailing, "queue"); !strings.Contains(err.Error(), "other consumer") {
		t.Errorf("got %v", err)
	}
	rig.Must(t, other.Close())
	r.Expect("held", "waiting")
	rig.Must(t, await(provider.StatusWorking, "queue"))
}
