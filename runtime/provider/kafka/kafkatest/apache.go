package kafkatest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/evgen-dev/evgen/runtime/provider/internal/daemon"
)

// patience is long because a JVM starts slowly on a busy machine.
const patience = 3 * time.Minute

// ApacheOptions configure a cluster of Apache Kafka. The zero value is one broker.
type ApacheOptions struct {
	// Brokers defaults to 1. Each broker is also a controller, so a cluster of
	// three goes on working when one is killed.
	Brokers int
	// Properties are added to each broker's server.properties. Defaults for topics
	// are Apache Kafka's own: one partition and one replica.
	Properties map[string]string
}

// Apache is a running cluster of Apache Kafka in KRaft mode. Its brokers have the
// ids 0, 1, 2 and so on. Its methods are safe for concurrent use.
type Apache struct {
	dir     string
	brokers []*broker
}

// StartApache starts a cluster on free loopback ports, and waits for every broker.
//
// It needs Java 17, and Kafka's jars in $EVGEN_SERVERS/kafka/libs, where the script
// .ci/servers/kafka puts them. Without them its error wraps [os/exec.ErrNotFound].
func StartApache(o ApacheOptions) (*Apache, error) {
	java, err := findJava()
	if err != nil {
		return nil, fmt.Errorf("kafkatest: %w", err)
	}
	dir, err := os.MkdirTemp("", "kafkatest")
	if err != nil {
		return nil, fmt.Errorf("kafkatest: %w", err)
	}
	c := &Apache{dir: dir}
	if err := c.start(java, o); err != nil {
		c.Close()
		return nil, fmt.Errorf("kafkatest: %w", err)
	}
	return c, nil
}

func (c *Apache) start(java jvm, o ApacheOptions) error {
	count := cmp.Or(o.Brokers, 1)
	ports, err := daemon.FreePorts(3 * count)
	if err != nil {
		return err
	}
	for id := range count {
		c.brokers = append(c.brokers, &broker{
			id:             id,
			java:           java,
			dir:            filepath.Join(c.dir, strconv.Itoa(id)),
			plainPort:      ports[3*id],
			saslPort:       ports[3*id+1],
			controllerPort: ports[3*id+2],
		})
	}
	err = c.forEachBroker(func(b *broker) error { return b.format(c.brokers, o.Properties) })
	if err != nil {
		return err
	}
	return c.startAll()
}

// forEachBroker calls do for all brokers at once, since none starts without a quorum.
func (c *Apache) forEachBroker(do func(*broker) error) error {
	errs := make([]error, len(c.brokers))
	var wg sync.WaitGroup
	for i, b := range c.brokers {
		wg.Go(func() { errs[i] = do(b) })
	}
	wg.Wait()
	return errors.Join(errs...)
}

func (c *Apache) startAll() error {
	if err := c.forEachBroker((*broker).start); err != nil {
		return err
	}
	return c.forEachBroker(func(b *broker) error {
		return b.await(func(ctx context.Context, client *kgo.Client) error {
			brokers, err := kadm.NewClient(client).ListBrokers(ctx)
			if err == nil && len(brokers) < len(c.brokers) {
				return fmt.Errorf("only %d brokers are up", len(brokers))
			}
			return err
		})
	})
}

// URL returns the address for clients with all rights, which do not authenticate.
// It stays the same through restarts.
func (c *Apache) URL() string { return "kafka://" + strings.Join(c.Hosts(), ",") }

// Hosts returns each broker's host and port, in the order of their ids.
func (c *Apache) Hosts() []string {
	var hosts []string
	for _, b := range c.brokers {
		hosts = append(hosts, "127.0.0.1:"+b.plainPort)
	}
	return hosts
}

// Kill ends a broker as a crash would. It stays down until [Apache.StartBroker] or [Apache.Restart].
func (c *Apache) Kill(id int) { c.brokers[id].end((*daemon.Process).Kill) }

// Stop shuts a broker down in good order: it first hands over the partitions that it leads.
func (c *Apache) Stop(id int) { c.brokers[id].end((*daemon.Process).Stop) }

// StartBroker starts a broker that was killed or stopped, with its data, and waits
// until it serves clients. That takes a quorum of brokers.
func (c *Apache) StartBroker(id int) error {
	b := c.brokers[id]
	if err := b.start(); err != nil {
		return fmt.Errorf("kafkatest: %w", err)
	}
	return b.await(func(ctx context.Context, client *kgo.Client) error { return client.Ping(ctx) })
}

// Restart kills the brokers that run, and starts all of them again with their data.
func (c *Apache) Restart() error {
	c.killAll()
	if err := c.startAll(); err != nil {
		return fmt.Errorf("kafkatest: restart: %w", err)
	}
	return nil
}

// Close kills the brokers and removes their data.
func (c *Apache) Close() {
	c.killAll()
	_ = os.RemoveAll(c.dir) // at worst a temporary directory is left
}

func (c *Apache) killAll() {
	for id := range c.brokers {
		c.Kill(id)
	}
}
