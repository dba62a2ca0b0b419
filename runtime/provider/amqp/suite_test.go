package amqp_test

import (
	"fmt"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/amqp/amqptest"
	"github.com/evgen-dev/evgen/runtime/provider/internal/rig"
	"github.com/evgen-dev/evgen/runtime/provider/providertest"
)

const sizeLimit = 100000

var (
	server *amqptest.Server
	start  = sync.OnceValue(func() error {
		users, err := filepath.Abs("testdata/definitions.json")
		if err == nil {
			server, err = amqptest.Start(fmt.Sprint("max_message_size = ", sizeLimit), "load_definitions = "+users)
		}
		return err
	})
)

func TestMain(m *testing.M) {
	m.Run()
	if server != nil {
		server.Close()
	}
}

// broker returns the URL of the one node that the tests share.
func broker(t *testing.T) string {
	amqptest.Require(t, start())
	return server.URL()
}

func TestSuite(t *testing.T) {
	url := broker(t)
	// The suite runs before the parallel tests, so its restart disturbs none.
	providertest.Run(t, func(*testing.T) providertest.Broker {
		return providertest.Broker{
			Connect: func(t *testing.T) provider.Provider {
				p, err := rig.Dial(t, url)
				rig.Must(t, err)
				return p
			},
			Restart:        crash,
			MaxMessageSize: sizeLimit, AckWait: 3 * time.Second, CountsDeliveries: true,
		}
	})
}

// crash kills the node with an event, a waiting retry and a dead letter in it, and finds them after its restart.
func crash(t *testing.T) {
	p := rig.Connect(t, broker(t))
	c := onExchange("topic", "a")
	s := rig.Group(c, "g")
	r := p.Read(s)
	const delay = 4 * time.Second
	p.Send(c, "warm-up", "retry")
	r.Next().(provider.Deferrer).Defer(delay)
	retry := r.Next()
	// By now the queues are on disk, which RabbitMQ does not wait for when it declares one.
	r.Expect("warm-up")
	retry.(provider.Deferrer).Defer(delay)
	r.Close()
	p.Bury(s, "letter")
	p.Send(c, "waiting")

	server.Kill()
	rig.Must(t, server.Restart())
	p.ExpectLetters(c, "letter")
	r = p.Read(s)
	for missing := map[string]int{"waiting": 1, "retry": 2}; len(missing) > 0; {
		if m := r.Next().Message(); m.Deliveries >= missing[string(m.Body)] {
			delete(missing, string(m.Body))
		}
	}
}

func TestFaults(t *testing.T) {
	t.Parallel()
	rig.Faults(t, broker(t))
}
