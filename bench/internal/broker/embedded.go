package broker

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/evgen-dev/evgen/bench/internal/child"
)

// NATSNodePrefix and a node's number make the name by which a NATS cluster knows the node.
const NATSNodePrefix = "node-"

// Embedded is a broker that is linked into this program, with a child process for each node.
type Embedded struct {
	kind      Kind
	configs   []nodeConfig
	processes []*child.Process
}

// StartEmbedded runs NATS, a NATS cluster or kfake, which store in dir. With no dir, kfake stores in memory.
func StartEmbedded(kind Kind, dir string) (*Embedded, error) {
	b := &Embedded{kind: kind, configs: planNodes(kind, dir)}
	b.processes = make([]*child.Process, len(b.configs))
	for node := range b.configs {
		if err := b.Restart(node); err != nil {
			b.Close()
			return nil, err
		}
	}
	if kind == NATSCluster {
		if err := awaitNATSCluster(b.URL()); err != nil {
			b.Close()
			return nil, err
		}
	}
	return b, nil
}

func planNodes(kind Kind, dir string) []nodeConfig {
	if kind != NATSCluster {
		return []nodeConfig{{Kind: kind, Dir: dir, Port: freePort()}}
	}
	var routePorts []int
	for range clusterSize {
		routePorts = append(routePorts, freePort())
	}
	var configs []nodeConfig
	for node, routePort := range routePorts {
		name := NATSNodePrefix + strconv.Itoa(node)
		configs = append(configs, nodeConfig{
			Kind: kind, Name: name, Dir: filepath.Join(dir, name), Port: freePort(), RoutePort: routePort, AllRoutePorts: routePorts,
		})
	}
	return configs
}

func loopback(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }

func (b *Embedded) scheme() string {
	if b.kind == Kfake {
		return "kafka://"
	}
	return "nats://"
}

// NodeURL returns the address of one node.
func (b *Embedded) NodeURL(node int) string { return b.scheme() + loopback(b.configs[node].Port) }

// URL implements [Broker].
func (b *Embedded) URL() string {
	var hosts []string
	for _, c := range b.configs {
		hosts = append(hosts, loopback(c.Port))
	}
	return b.scheme() + strings.Join(hosts, ",")
}

// Nodes implements [Broker].
func (b *Embedded) Nodes() int { return len(b.configs) }

// Kill implements [Broker]. kfake is shut down, since that is when it saves its groups.
func (b *Embedded) Kill(node int) {
	if b.kind == Kfake {
		_ = b.processes[node].Stop() // a store that was not saved fails its clients
		return
	}
	b.processes[node].Kill()
}

// Signal sends a signal to a node's process.
func (b *Embedded) Signal(node int, s os.Signal) { b.processes[node].Signal(s) }

// Restart implements [Broker].
func (b *Embedded) Restart(node int) error {
	config, err := json.Marshal(b.configs[node])
	if err != nil {
		return err
	}
	b.processes[node], err = child.Start(role, os.Stderr, string(config))
	if err != nil {
		return err
	}
	// A node answers once it listens.
	if _, err := b.nodeCPUTime(node); err != nil {
		return fmt.Errorf("start %s: %w", b.kind, err)
	}
	return nil
}

// Close implements [Broker].
func (b *Embedded) Close() {
	for _, p := range b.processes {
		if p != nil {
			p.Kill()
		}
	}
}

// CPUTime returns what the first node has used since it last started.
func (b *Embedded) CPUTime() (time.Duration, error) { return b.nodeCPUTime(0) }

func (b *Embedded) nodeCPUTime(node int) (time.Duration, error) {
	answer, err := b.processes[node].Ask("cpu")
	if err != nil {
		return 0, err
	}
	return time.ParseDuration(answer)
}
