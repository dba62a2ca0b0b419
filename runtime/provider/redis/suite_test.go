package redis_test

import (
	"testing"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/internal/rig"
	"github.com/evgen-dev/evgen/runtime/provider/providertest"
	_ "github.com/evgen-dev/evgen/runtime/provider/redis"
	"github.com/evgen-dev/evgen/runtime/provider/redis/redistest"
)

func TestSuite(t *testing.T) {
	providertest.Run(t, func(t *testing.T) providertest.Broker {
		server := redistest.Run(t, "proto-max-bulk-len 1mb")
		return providertest.Broker{
			Connect: func(t *testing.T) provider.Provider {
				p, err := rig.Dial(t, server.URL()+"/3")
				rig.Must(t, err)
				return p
			},
			Restart:        func(t *testing.T) { rig.Must(t, server.Restart()) },
			MaxMessageSize: 1 << 19, CountsDeliveries: true,
		}
	})
}

func TestFaults(t *testing.T) {
	t.Parallel()
	// A list of hosts is refused. TestEachOwnerBeginsAtTheOldestEvent is OwnersDie with a short lease.
	rig.FaultsExcept(t, redistest.Run(t).URL(), "NextHost", "OwnersDie")
}
