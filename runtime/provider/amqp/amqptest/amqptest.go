// Package amqptest runs an installed RabbitMQ on loopback, for tests.
//
// [Start] runs the system's RabbitMQ. [Start4], [StartMQTT] and [StartCluster]
// run RabbitMQ 4, which the script .ci/servers/rabbitmq installs under the
// directory that the variable EVGEN_SERVERS names.
//
// A node takes seconds to start, so share it among a package's tests. Each
// config argument is a further line of rabbitmq.conf.
package amqptest

import (
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/evgen-dev/evgen/runtime/provider/internal/daemon"
)

// Require takes the error of a Start function. Where RabbitMQ is not installed it
// skips the test, or fails it if the variable CI is set. Any other error fails it.
func Require(t testing.TB, err error) {
	t.Helper()
	daemon.Require(t, err)
}

// Start starts a node of the system's RabbitMQ, which on Debian 12 is 3.10.
func Start(config ...string) (*Server, error) {
	return startAlone(findSystem, nodeOptions{config: config})
}

// Start4 starts a node of RabbitMQ 4.
func Start4(config ...string) (*Server, error) {
	return startAlone(findVersion4, nodeOptions{config: config})
}

// StartMQTT starts a node of RabbitMQ 4 with its MQTT plugin. See [Server.MQTTURL].
func StartMQTT(config ...string) (*Server, error) {
	return startAlone(findVersion4, nodeOptions{config: config, mqtt: true})
}

func startAlone(find func() (installation, error), options nodeOptions) (*Server, error) {
	h, err := newHost(find)
	if err != nil {
		return nil, err
	}
	s, err := h.startNode("rabbit", options)
	if err != nil {
		h.close()
		return nil, err
	}
	s.ownsHost = true
	return s, nil
}

// Cluster is three nodes of RabbitMQ 4.
type Cluster struct {
	// Nodes can each be killed, stopped and restarted.
	Nodes []*Server
	host  *host
}

// StartCluster starts a cluster, and returns once all three nodes have joined it.
func StartCluster(config ...string) (*Cluster, error) {
	h, err := newHost(findVersion4)
	if err != nil {
		return nil, err
	}
	seed, err := h.startNode("rabbit0", nodeOptions{config: config})
	if err != nil {
		h.close()
		return nil, err
	}
	c := &Cluster{Nodes: []*Server{seed, nil, nil}, host: h}
	joining := nodeOptions{config: config, seed: seed.Name()}
	var err1, err2 error
	var starting sync.WaitGroup
	starting.Go(func() { c.Nodes[1], err1 = h.startNode("rabbit1", joining) })
	starting.Go(func() { c.Nodes[2], err2 = h.startNode("rabbit2", joining) })
	starting.Wait()
	if err := errors.Join(err1, err2); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// URL lists every node's address, in the order of Nodes.
func (c *Cluster) URL() string {
	var hosts []string
	for _, node := range c.Nodes {
		hosts = append(hosts, node.Host())
	}
	return "amqp://" + strings.Join(hosts, ",")
}

// Close ends the nodes and removes their stores.
func (c *Cluster) Close() {
	for _, node := range c.Nodes {
		if node != nil {
			node.Kill()
		}
	}
	c.host.close()
}
