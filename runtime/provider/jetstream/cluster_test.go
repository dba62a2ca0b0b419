package jetstream_test

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/internal/daemon"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream/natstest"
	"github.com/evgen-dev/evgen/runtime/provider/providertest"
)

// requireServers skips a slow test, except where the installed servers are used too.
func requireServers(t *testing.T) string {
	dir, err := daemon.Installed("nats")
	daemon.Require(t, err)
	return dir
}

func TestSuiteOnCluster(t *testing.T) {
	requireServers(t)
	providertest.Run(t, func(t *testing.T) providertest.Broker { return clusterBroker(natstest.RunCluster(t).URL()) })
}

// clusterBroker keeps the tests of core NATS on one server. The others hear of
// a subscription a moment after it is confirmed, and drop what comes before.
func clusterBroker(urls string) providertest.Broker {
	first, _, _ := strings.Cut(urls, ",")
	b := broker(urls)
	connectToAny := b.Connect
	b.Connect = func(t *testing.T) provider.Provider {
		if slices.Contains([]string{"Transient", "Inbox", "BusRequest", "BusRequestInbox"}, path.Base(t.Name())) {
			return broker(first).Connect(t)
		}
		return connectToAny(t)
	}
	return b
}

func (w *world) replicas(stream string) int { return w.stream(stream).CachedInfo().Config.Replicas }

func (w *world) leader(c *natstest.Cluster, stream string) *natstest.Server {
	index, err := strconv.Atoi(w.stream(stream).CachedInfo().Cluster.Leader)
	check(w, err)
	return c.Servers[index]
}

func (w *world) provisionGroup(p *jetstream.Provider, s provider.Subscription) []provider.Drift {
	w.Helper()
	drift, err := p.Provision(w.ctx, provider.Topology{Channels: []*provider.Channel{s.Channel}, Groups: []provider.Subscription{s}})
	check(w, err)
	return drift
}

func (w *world) raiseReplicas(stream string) {
	config := w.stream(stream).CachedInfo().Config
	config.Replicas = 3
	_, err := w.js.UpdateStream(w.ctx, config)
	check(w, err)
}

func TestDefaultsOutliveAServer(t *testing.T) {
	t.Parallel()
	c := natstest.RunCluster(t)
	w := worldAt(t, c.URL())
	equal(t, "drift", w.provisionGroup(w.p, w.group(ordered)), nil)
	equal(t, "replicas", []int{w.replicas("ORDERS"), w.replicas("ORDERS_EVGEN")}, []int{3, 3})
	w.publish("1", "2")
	check(t, w.p.PutDeadLetter(w.ctx, w.orders, w.letter("0a", "dead")))
	w.leader(c, "ORDERS").Stop()

	w.subscribe(w.p, w.group(ordered)).expect("1", "2")
	equal(t, "letters", len(w.letters()), 1)
}

func TestCompanionFollowsItsStream(t *testing.T) {
	t.Parallel()
	w := worldAt(t, natstest.RunCluster(t).URL())
	w.orders.Storage.Replicas = 1
	equal(t, "drift with one replica stated", w.provisionGroup(w.p, w.group()), nil)
	w.orders.Storage.Replicas = 0
	equal(t, "drift by default", w.provision(w.orders), []provider.Drift{{Resource: "stream ORDERS", Setting: "replicas", Want: "3", Have: "1"}})

	w.raiseReplicas("ORDERS")
	equal(t, "drift without creation", w.provisionGroup(w.dial(noCreate), w.group()),
		[]provider.Drift{{Resource: "stream ORDERS_EVGEN", Setting: "replicas", Want: "3", Have: "1"}})
	equal(t, "drift with creation", w.provisionGroup(w.dial(), w.group()), nil)
	equal(t, "replicas", w.replicas("ORDERS_EVGEN"), 3)
}

func TestCompanionFollowsUnderARunningGroup(t *testing.T) {
	requireServers(t)
	t.Parallel()
	w := worldAt(t, natstest.RunCluster(t).URL())
	w.orders.Storage.Replicas = 1
	r := w.subscribe(w.p, w.group(ordered))
	w.raiseReplicas("ORDERS")
	w.eventually("three replicas", func() bool { return w.replicas("ORDERS_EVGEN") == 3 })
	w.publish("1")
	r.expect("1")
}

func TestOrderThroughTheLossOfALeader(t *testing.T) {
	t.Parallel()
	c := natstest.RunCluster(t)
	w := worldOn(t, c.Servers[0])
	w.provision(w.orders)
	leader := w.leader(c, "ORDERS")
	r := w.subscribe(w.p, w.group(ordered))
	equal(t, "replicas of the companion", w.stream("ORDERS_EVGEN").CachedInfo().Config.Replicas, 3)

	const n = 900
	w.publishDuring(w.p, n, leader.Stop)
	r.expectInOrder(n, func(uint64) {})
}

// A listing may be served by any replica, and one that has just started still has what was deleted meanwhile.
func TestRestartedReplicaListsNoDeletedLetters(t *testing.T) {
	t.Parallel()
	c := natstest.RunCluster(t)
	w := worldAt(t, c.URL())
	for _, id := range numbers(1, 20) {
		check(t, w.p.PutDeadLetter(w.ctx, w.orders, w.letter(id, "dead")))
	}
	leader := w.leader(c, "ORDERS_EVGEN")
	follower := c.Servers[(slices.Index(c.Servers, leader)+1)%len(c.Servers)]
	w = worldOn(t, leader)
	letters := w.letters()
	follower.Stop()
	for _, l := range letters[:len(letters)-1] {
		check(t, w.p.DeleteDeadLetter(w.ctx, w.orders, l))
	}
	check(t, follower.Restart())
	for start := time.Now(); time.Since(start) < 3*time.Second; time.Sleep(20 * time.Millisecond) {
		equal(t, "letters", len(w.letters()), 1)
	}
}

func TestRacingExpectationsOnCluster(t *testing.T) {
	t.Parallel()
	w := worldAt(t, natstest.RunCluster(t).URL())
	w.provision(w.orders)
	var batch []provider.Outgoing
	for i := range 20 {
		m := w.message(fmt.Sprint(i))
		m.Expect.Scope = provider.ExpectSubject
		batch = append(batch, *m, *m)
	}
	for i, r := range w.p.PublishBatch(w.ctx, batch) {
		if i < 2 {
			equal(t, "the winner and its repeat", []any{r.Position.Sequence, r.Err}, []any{1, nil})
		} else {
			wantError(t, r.Err, "expected last sequence 0, found 1")
		}
	}
}
