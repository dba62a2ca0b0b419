package jetstream_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream/natstest"
	"github.com/evgen-dev/evgen/runtime/provider/providertest"
)

// cluster runs three servers, named by their index, and waits until they have a leader.
func cluster(t *testing.T) (servers []*natstest.Server) {
	var listeners []net.Listener
	var routes []string
	for range 3 {
		l, err := net.Listen("tcp", "127.0.0.1:0")
		check(t, err)
		listeners, routes = append(listeners, l), append(routes, "nats://"+l.Addr().String())
	}
	for _, l := range listeners {
		check(t, l.Close())
	}
	for i, l := range listeners {
		servers = append(servers, natstest.Run(t, func(o *server.Options) {
			o.ServerName, o.Routes = strconv.Itoa(i), server.RoutesFromStr(strings.Join(routes, ","))
			o.Cluster = server.ClusterOpts{Name: "test", Host: "127.0.0.1", Port: l.Addr().(*net.TCPAddr).Port}
		}))
	}
	w := worldOn(t, servers[0])
	w.eventually("three replicas", func() bool {
		ctx, cancel := context.WithTimeout(w.ctx, time.Second)
		defer cancel()
		_, err := w.p.Provision(ctx, topology(&provider.Channel{Address: "ready", Storage: provider.Storage{Replicas: 3}}))
		return err == nil
	})
	return servers
}

func TestSuiteOnCluster(t *testing.T) {
	if os.Getenv("EVGEN_NATS_CLUSTER") == "" {
		t.Skip("slow; set EVGEN_NATS_CLUSTER=1")
	}
	providertest.Run(t, func(t *testing.T) providertest.Broker {
		b := broker(cluster(t)[0].URL())
		b.Prepare = func(c *provider.Channel) { c.Storage.Replicas = 3 }
		return b
	})
}

func TestOrderThroughTheLossOfALeader(t *testing.T) {
	t.Parallel()
	servers := cluster(t)
	w := worldOn(t, servers[0])
	w.orders.Storage.Replicas = 3
	w.provision(w.orders)
	leader, err := strconv.Atoi(w.stream("ORDERS").CachedInfo().Cluster.Leader)
	check(t, err)
	r := w.subscribe(w.p, w.group(ordered))
	equal(t, "replicas of the companion", w.stream("ORDERS_EVGEN").CachedInfo().Config.Replicas, 3)

	const n = 900
	w.publishDuring(w.p, n, servers[leader].Stop)
	r.expectInOrder(n, func(uint64) {})
}

func TestRacingExpectationsOnCluster(t *testing.T) {
	t.Parallel()
	w := worldOn(t, cluster(t)[0])
	w.orders.Storage.Replicas = 3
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
