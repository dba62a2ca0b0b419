package natstest

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/evgen-dev/evgen/runtime/provider/internal/daemon"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

const clusterSize = 3

// Cluster is three embedded servers that share their streams.
type Cluster struct {
	// Servers are named by their index, which is how JetStream names a leader.
	Servers []*Server
}

// StartCluster applies the options to each server, and returns once a stream can get three replicas.
func StartCluster(options ...Option) (*Cluster, error) {
	ports, err := daemon.FreePorts(clusterSize)
	if err != nil {
		return nil, fmt.Errorf("natstest: %w", err)
	}
	routes := "nats://127.0.0.1:" + strings.Join(ports, ",nats://127.0.0.1:")
	c := &Cluster{}
	for i, port := range ports {
		join := func(o *server.Options) {
			o.ServerName = strconv.Itoa(i)
			o.Routes = server.RoutesFromStr(routes)
			o.Cluster = server.ClusterOpts{Name: "natstest", Host: "127.0.0.1"}
			o.Cluster.Port, _ = strconv.Atoi(port) // FreePorts returns numbers
		}
		s, err := Start(append([]Option{join}, options...)...)
		if err != nil {
			return nil, errors.Join(err, c.Close())
		}
		c.Servers = append(c.Servers, s)
	}
	ctx, cancel := context.WithTimeout(context.Background(), startTimeout)
	defer cancel()
	for !c.formed() {
		if !providerkit.Sleep(ctx, 20*time.Millisecond) {
			return nil, errors.Join(errors.New("natstest: the cluster did not form"), c.Close())
		}
	}
	return c, nil
}

// formed reports whether JetStream has a leader that knows every server.
func (c *Cluster) formed() bool {
	known := 0
	for _, s := range c.Servers {
		if !s.running.JetStreamIsCurrent() {
			return false
		}
		known = max(known, len(s.running.JetStreamClusterPeers()))
	}
	return known == clusterSize
}

// RunCluster is [StartCluster] for a test, as [Run] is for [Start].
func RunCluster(t TB, options ...Option) *Cluster {
	t.Helper()
	c, err := StartCluster(options...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := c.Close(); err != nil {
			t.Fatal(err)
		}
	})
	return c
}

// URL lists every server, as in nats://host1,host2,host3.
func (c *Cluster) URL() string {
	var hosts []string
	for _, s := range c.Servers {
		hosts = append(hosts, strings.TrimPrefix(s.URL(), "nats://"))
	}
	return "nats://" + strings.Join(hosts, ",")
}

// Close stops every server for good.
func (c *Cluster) Close() error {
	var errs []error
	for _, s := range c.Servers {
		errs = append(errs, s.Close())
	}
	return errors.Join(errs...)
}
