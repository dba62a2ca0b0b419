// Package broker runs a NATS server or a kfake cluster in a child process, on loopback.
package broker

import (
	"fmt"
	"net/url"
	"os"
	"strconv"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/evgen-dev/evgen/bench/internal/child"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream/natstest"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkatest"
)

// Kind names a broker.
type Kind string

// The brokers.
const (
	JetStream Kind = "jetstream"
	Kafka     Kind = "kafka"
)

const role = "broker"

// Broker is a running broker. Its methods must not be called at the same time.
type Broker struct {
	kind           Kind
	dir, url, port string
	process        *child.Process
}

// Start runs a broker that stores in dir. With no dir, Kafka stores in memory.
func Start(kind Kind, dir string) (*Broker, error) {
	b := &Broker{kind: kind, dir: dir, port: "0"}
	if err := b.start(); err != nil {
		return nil, err
	}
	u, err := url.Parse(b.url)
	if err != nil {
		b.Close()
		return nil, err
	}
	b.port = u.Port()
	return b, nil
}

func (b *Broker) start() (err error) {
	if b.process, err = child.Start(role, os.Stderr, string(b.kind), b.dir, b.port); err == nil {
		b.url, err = b.process.Ask("url")
	}
	return err
}

// URL returns the address for clients, which a restart keeps.
func (b *Broker) URL() string { return b.url }

// CPUTime returns what the broker has used since it last started.
func (b *Broker) CPUTime() (time.Duration, error) {
	answer, err := b.process.Ask("cpu")
	if err != nil {
		return 0, err
	}
	return time.ParseDuration(answer)
}

// Restart starts the broker anew on the same port and store, after an outage.
// NATS gets SIGKILL. kfake is shut down, since that is when it saves its groups.
func (b *Broker) Restart(outage time.Duration) error {
	end := b.process.Kill
	if b.kind == Kafka {
		end = b.process.Stop
	}
	if err := end(); err != nil {
		return err
	}
	time.Sleep(outage)
	return b.start()
}

// Close kills the broker.
func (b *Broker) Close() { _ = b.process.Kill() } // an early end has failed its clients already

// Serve must be called first in main. It does not return in a broker's process.
func Serve() {
	child.Serve(role, func(args []string) error {
		port, err := strconv.Atoi(args[2])
		if err != nil {
			return err
		}
		url, stop, err := listen(Kind(args[0]), args[1], port)
		if err != nil {
			return err
		}
		defer stop()
		child.Answer(func(question string) any {
			if question == "cpu" {
				return child.CPUTime()
			}
			return url
		})
		return nil
	})
}

func listen(kind Kind, dir string, port int) (url string, stop func(), err error) {
	switch kind {
	case JetStream:
		s, err := natstest.Start(natstest.WithStoreDir(dir), func(o *server.Options) {
			if port != 0 {
				o.Port = port
			}
		})
		if err != nil {
			return "", nil, err
		}
		return s.URL(), s.Stop, nil
	case Kafka:
		c, err := kafkatest.Start(kafkatest.Options{Dir: dir, Fake: []kfake.Opt{kfake.Ports(port)}})
		if err != nil {
			return "", nil, err
		}
		return c.URL(), c.Close, nil
	}
	return "", nil, fmt.Errorf("there is no broker %q", kind)
}
