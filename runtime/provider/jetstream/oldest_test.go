package jetstream_test

import (
	"context"
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/internal/daemon"
	"github.com/evgen-dev/evgen/runtime/provider/providertest"
)

// oldest runs the oldest supported nats-server, alone or as a cluster.
func oldest(t *testing.T, size int) (url string, restart func(*testing.T)) {
	program := filepath.Join(requireServers(t), "nats-server")
	ports, err := daemon.FreePorts(2 * size)
	check(t, err)
	clientPorts, routePorts := ports[:size], ports[size:]
	dir := t.TempDir()
	processes := make([]*daemon.Process, size)
	start := func(t *testing.T) {
		for i, port := range clientPorts {
			args := []string{"-js", "-a", "127.0.0.1", "-p", port, "-n", "n" + port, "-sd", filepath.Join(dir, port)}
			if size > 1 {
				args = append(args, "--cluster_name", "oldest", "--cluster", "nats://127.0.0.1:"+routePorts[i],
					"--routes", "nats://127.0.0.1:"+strings.Join(routePorts, ",nats://127.0.0.1:"))
			}
			processes[i], err = daemon.Start(exec.Command(program, args...), filepath.Join(dir, port+".log"), port, "")
			check(t, err)
		}
	}
	stop := func() {
		for _, p := range processes {
			p.Stop()
		}
	}
	t.Cleanup(stop)
	start(t)
	url = "nats://127.0.0.1:" + strings.Join(clientPorts, ",127.0.0.1:")
	w := worldAt(t, url)
	w.eventually("JetStream", func() bool {
		ctx, cancel := context.WithTimeout(w.ctx, time.Second)
		defer cancel()
		_, err := w.js.CreateStream(ctx, natsjs.StreamConfig{Name: "READY", Replicas: size})
		return err == nil
	})
	return url, func(t *testing.T) {
		stop()
		start(t)
	}
}

func TestSuiteOnOldestServer(t *testing.T) {
	providertest.Run(t, func(t *testing.T) providertest.Broker {
		url, restart := oldest(t, 1)
		b := broker(url)
		b.Restart = restart
		return b
	})
}

func TestSuiteOnOldestCluster(t *testing.T) {
	providertest.Run(t, func(t *testing.T) providertest.Broker {
		url, _ := oldest(t, 3)
		return clusterBroker(url)
	})
}

func TestOldestCluster(t *testing.T) {
	t.Parallel()
	url, _ := oldest(t, 3)
	t.Run("a refused id is never a success", func(t *testing.T) {
		w := worldAt(t, url)
		w.orders.Storage.MaxMessages = 1
		w.publish("1")
		equal(t, "replicas", w.replicas("ORDERS"), 3)
		full := w.message("no room")
		conflicting := w.message("conflict")
		conflicting.Expect.Scope = provider.ExpectStream
		for range 2 {
			if at, err := w.p.Publish(w.ctx, full); err == nil {
				t.Errorf("a full stream confirmed %+v", at)
			}
		}
		w.orders = &provider.Channel{Name: "audit", Address: "audit"}
		conflicting.Channel = w.orders
		conflicting.Address = "audit"
		w.send(&provider.Outgoing{Channel: w.orders, DedupID: "first", Message: provider.Message{Address: "audit"}})
		for range 2 {
			at, err := w.p.Publish(w.ctx, conflicting)
			if _, ok := errors.AsType[*provider.ConflictError](err); !ok {
				t.Errorf("got %+v and %v, want a conflict", at, err)
			}
		}
		conflicting.Expect.Sequence = 1
		equal(t, "with the right expectation", w.send(conflicting), provider.Position{Sequence: 2})
		equal(t, "its repeat", w.send(conflicting), provider.Position{Sequence: 2, Duplicate: true})
	})
	t.Run("missed", func(t *testing.T) { testMissed(worldAt(t, url)) })
}
