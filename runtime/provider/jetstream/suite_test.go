package jetstream_test

import (
	"os"
	"testing"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream/natstest"
	"github.com/evgen-dev/evgen/runtime/provider/providertest"
)

func broker(url string) providertest.Broker {
	return providertest.Broker{
		Connect:        func(t *testing.T) provider.Provider { return dial(t, url) },
		MaxMessageSize: 1 << 20, CountsDeliveries: true,
	}
}

func TestSuite(t *testing.T) {
	providertest.Run(t, func(t *testing.T) providertest.Broker {
		srv := natstest.Run(t)
		b := broker(srv.URL())
		b.Restart = func(t *testing.T) { check(t, srv.Restart()) }
		return b
	})
}

// TestSuiteOnServer leaves its streams behind, so give it a server that can be thrown away.
func TestSuiteOnServer(t *testing.T) {
	url := os.Getenv("EVGEN_NATS_URL")
	if url == "" {
		t.Skip("EVGEN_NATS_URL names no server")
	}
	providertest.Run(t, func(*testing.T) providertest.Broker { return broker(url) })
}
