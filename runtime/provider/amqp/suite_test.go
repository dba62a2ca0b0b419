package amqp_test

import (
	"testing"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/amqp/amqptest"
	"github.com/evgen-dev/evgen/runtime/provider/internal/rig"
	"github.com/evgen-dev/evgen/runtime/provider/providertest"
)

func suiteBroker(url string, changes ...func(*provider.Config)) providertest.Broker {
	return providertest.Broker{
		Connect: func(t *testing.T) provider.Provider {
			p, err := rig.Dial(t, url, changes...)
			rig.Must(t, err)
			return p
		},
		MaxMessageSize: sizeLimit, AckWait: 3 * time.Second, CountsDeliveries: true,
	}
}

// The suites run before the parallel tests, so their restarts disturb none.
func TestSuite(t *testing.T) {
	for _, n := range nodes {
		t.Run(n.version, func(t *testing.T) {
			server := n.require(t)
			b := suiteBroker(server.URL())
			b.Restart = func(t *testing.T) { crash(t, server) }
			providertest.Run(t, func(*testing.T) providertest.Broker { return b })
		})
	}
}

func TestSuiteWithDocumentedPermissions(t *testing.T) {
	b := suiteBroker(rabbit4.require(t).URL(), as("anyone"))
	providertest.Run(t, func(*testing.T) providertest.Broker { return b })
}

// crash kills the node with an event, a waiting retry and a dead letter in it, and finds them after its restart.
func crash(t *testing.T, server *amqptest.Server) {
	p := rig.Connect(t, server.URL())
	c := onExchange("topic", "a")
	s := rig.Group(c, "g")
	r := p.Read(s)
	const delay = 4 * time.Second
	p.Send(c, "warm-up", "retry")
	r.Next().(provider.Retrier).Retry(delay, 1)
	retry := r.Next()
	// By now the queues are on disk, which RabbitMQ does not wait for when it declares one.
	r.Expect("warm-up")
	retry.(provider.Retrier).Retry(delay, 1)
	r.Close()
	p.StoreLetters(s, "letter")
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

func TestFaults(t *testing.T) { onEachVersion(t, rig.Faults) }
