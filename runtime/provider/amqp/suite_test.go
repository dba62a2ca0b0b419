package amqp_test

import (
	"fmt"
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
	start  = sync.OnceValue(func() (err error) {
		server, err = amqptest.Start(fmt.Sprint("max_message_size = ", sizeLimit))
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
	// The suite runs before the parallel tests, so its restarts disturb none.
	providertest.Run(t, func(*testing.T) providertest.Broker {
		return providertest.Broker{
			Connect: func(t *testing.T) provider.Provider {
				p, err := rig.Dial(t, url)
				rig.Must(t, err)
				return p
			},
			Restart:        func(t *testing.T) { rig.Must(t, server.Restart()) },
			MaxMessageSize: sizeLimit, AckWait: 3 * time.Second, CountsDeliveries: true,
		}
	})
}

func TestFaults(t *testing.T) {
	t.Parallel()
	rig.Faults(t, broker(t))
}
