package jetstream_test

import (
	"iter"
	"slices"
	"testing"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream/natstest"
)

func (w *world) historyFrom(start provider.Start) iter.Seq2[*provider.Incoming, error] {
	return w.p.History(w.ctx, w.orders, w.orders.Template(), start)
}

func (w *world) bodies(history iter.Seq2[*provider.Incoming, error]) (bodies []string) {
	w.Helper()
	for in, err := range history {
		check(w, err)
		bodies = append(bodies, string(in.Body))
	}
	return bodies
}

func TestPublishAtTheStartOfAHistoryHidesNoLastMessage(t *testing.T) {
	w := newWorld(t)
	w.publish("1", "2")
	last := w.historyFrom(provider.Start{Policy: provider.StartLast})
	lastPerSubject := w.historyFrom(provider.Start{Policy: provider.StartLastPerSubject})
	w.publish("3")
	equal(t, "last", w.bodies(last), []string{"2"})
	equal(t, "last per subject", w.bodies(lastPerSubject), []string{"3"})
}

func TestRestartedReplicaShortensNoHistory(t *testing.T) {
	t.Parallel()
	c := natstest.RunCluster(t)
	w := worldAt(t, c.URL())
	w.provision(w.orders)
	leader := w.leader(c, "ORDERS")
	follower := c.Servers[(slices.Index(c.Servers, leader)+1)%len(c.Servers)]
	w = worldOn(t, leader)
	follower.Stop()
	before := time.Now()
	w.publish("1")
	check(t, follower.Restart())
	for start := time.Now(); time.Since(start) < 3*time.Second; time.Sleep(20 * time.Millisecond) {
		for _, policy := range []provider.StartPolicy{provider.StartTime, provider.StartLast, provider.StartLastPerSubject} {
			equal(t, string(policy), w.bodies(w.historyFrom(provider.Start{Policy: policy, Time: before})), []string{"1"})
		}
	}
}
