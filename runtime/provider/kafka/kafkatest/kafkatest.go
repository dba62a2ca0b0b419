// Package kafkatest runs a Kafka cluster on loopback, for tests and examples.
//
// [Start] runs franz-go's kfake inside the process. It speaks the real protocol
// but does not replicate. [StartApache] runs Apache Kafka itself, which needs Java.
package kafkatest

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"github.com/twmb/franz-go/pkg/kfake"
)

// Options configure a cluster. The zero value is one broker that stores in memory.
type Options struct {
	// Dir holds topics and offsets, so that they survive [Cluster.Restart].
	Dir string
	// Brokers defaults to 1.
	Brokers int
	// Partitions is the cluster's num.partitions. It defaults to 3. With 1, which is
	// Apache Kafka's default, the provider picks the count for a topic that names none.
	Partitions int
	// Fake is passed on to kfake, for TLS, SASL and broker settings.
	Fake []kfake.Opt
}

// Cluster is a running cluster. Its methods are safe for concurrent use.
type Cluster struct {
	url  string
	opts []kfake.Opt

	mu   sync.Mutex
	fake *kfake.Cluster
}

// Start starts a cluster on free ports.
func Start(o Options) (*Cluster, error) {
	opts := []kfake.Opt{kfake.NumBrokers(cmp.Or(o.Brokers, 1)), kfake.DefaultNumPartitions(cmp.Or(o.Partitions, 3)), kfake.ListenFn(listen)}
	if o.Dir != "" {
		opts = append(opts, kfake.DataDir(o.Dir))
	}
	opts = slices.Concat(opts, o.Fake)
	fake, err := kfake.NewCluster(opts...)
	if err != nil {
		return nil, fmt.Errorf("kafkatest: %w", err)
	}
	var ports []int
	for _, address := range fake.ListenAddrs() {
		at, err := netip.ParseAddrPort(address)
		if err != nil {
			fake.Close()
			return nil, fmt.Errorf("kafkatest: %w", err)
		}
		ports = append(ports, int(at.Port()))
	}
	return &Cluster{
		url:  "kafka://" + strings.Join(fake.ListenAddrs(), ","),
		opts: append(opts, kfake.Ports(ports...)),
		fake: fake,
	}, nil
}

// URL returns the address to connect to. It stays the same through restarts.
func (c *Cluster) URL() string { return c.url }

// Hosts returns each broker's host and port.
func (c *Cluster) Hosts() []string {
	return strings.Split(strings.TrimPrefix(c.url, "kafka://"), ",")
}

// Fake returns the current kfake cluster, to inspect it or inject faults.
func (c *Cluster) Fake() *kfake.Cluster {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.fake
}

// Close stops the cluster. [Cluster.Restart] brings it back.
func (c *Cluster) Close() { c.Fake().Close() }

// Restart stops the cluster if it runs, and starts it on the same ports.
func (c *Cluster) Restart() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.fake.Close()
	fake, err := kfake.NewCluster(c.opts...)
	if err != nil {
		return fmt.Errorf("kafkatest: restart: %w", err)
	}
	c.fake = fake
	return nil
}
