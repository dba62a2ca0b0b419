package broker

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/evgen-dev/evgen/bench/internal/child"
	"github.com/evgen-dev/evgen/bench/internal/measure"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream/natstest"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkatest"
)

const role = "broker"

// nodeConfig is the argument of an embedded node's process.
type nodeConfig struct {
	Kind Kind
	Dir  string
	Port int
	// The rest is for a node of a NATS cluster.
	Name          string
	RoutePort     int
	AllRoutePorts []int
}

// Serve must be called first in main. It does not return in a node's process.
func Serve() {
	child.Serve(role, func(args []string) error {
		var c nodeConfig
		if err := json.Unmarshal([]byte(args[0]), &c); err != nil {
			return err
		}
		stop, err := c.listen()
		if err != nil {
			return err
		}
		defer stop()
		child.Answer(func(string) any { return measure.CPUTime() })
		return nil
	})
}

func (c nodeConfig) listen() (stop func(), err error) {
	if c.Kind == Kfake {
		cluster, err := kafkatest.Start(kafkatest.Options{Dir: c.Dir, Fake: []kfake.Opt{kfake.Ports(c.Port)}})
		return cluster.Close, err
	}
	node, err := natstest.Start(natstest.WithStoreDir(c.Dir), c.configureNATS)
	return node.Stop, err
}

func (c nodeConfig) configureNATS(o *server.Options) {
	o.Port = c.Port
	if c.Kind != NATSCluster {
		return
	}
	o.ServerName = c.Name
	o.Cluster = server.ClusterOpts{Name: "bench", Host: o.Host, Port: c.RoutePort}
	for _, port := range c.AllRoutePorts {
		o.Routes = append(o.Routes, &url.URL{Scheme: "nats", Host: loopback(port)})
	}
}

// awaitNATSCluster returns once the cluster can place a stream on all of its nodes.
func awaitNATSCluster(clusterURL string) error {
	const patience = 3 * time.Minute
	conn, err := nats.Connect(clusterURL, nats.RetryOnFailedConnect(true))
	if err != nil {
		return err
	}
	defer conn.Close()
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	probe := func() error {
		ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
		defer cancel()
		if _, err := js.CreateStream(ctx, jetstream.StreamConfig{Name: "PROBE", Replicas: clusterSize}); err != nil {
			return err
		}
		return js.DeleteStream(ctx, "PROBE")
	}
	for from := time.Now(); time.Since(from) < patience; time.Sleep(100 * time.Millisecond) {
		if err = probe(); err == nil {
			return nil
		}
	}
	return fmt.Errorf("the NATS cluster did not form: %w", err)
}
