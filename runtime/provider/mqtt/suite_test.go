package mqtt_test

import (
	"testing"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/internal/rig"
	_ "github.com/evgen-dev/evgen/runtime/provider/mqtt"
	"github.com/evgen-dev/evgen/runtime/provider/mqtt/mqtttest"
	"github.com/evgen-dev/evgen/runtime/provider/providertest"
)

// A client of MQTT 3.1.1 cannot ask for more than Mosquitto's 20 unacked messages.
const wideWindow = "max_inflight_messages 1024"

func suiteBroker(url string, changes ...func(*provider.Config)) providertest.Broker {
	return providertest.Broker{
		Connect: func(t *testing.T) provider.Provider {
			p, err := rig.Dial(t, url, changes...)
			rig.Must(t, err)
			return p
		},
		Separator: "/", MaxMessageSize: 100000, CountsDeliveries: true,
	}
}

func runSuite(t *testing.T, query string, change func(*providertest.Broker)) {
	providertest.Run(t, func(t *testing.T) providertest.Broker {
		server := mqtttest.Run(t, "max_packet_size 100000", wideWindow)
		b := suiteBroker(server.URL() + query)
		b.Restart = func(t *testing.T) { rig.Must(t, server.Restart()) }
		change(&b)
		return b
	})
}

// The path shows that nothing but the wire sees it.
func TestSuite(t *testing.T) { runSuite(t, "/site/1", func(*providertest.Broker) {}) }

func TestSuite311(t *testing.T) {
	// MQTT 3.1.1 does not tell a client the broker's limit.
	runSuite(t, "?version=3.1.1", func(b *providertest.Broker) { b.MaxMessageSize = 0 })
}

func TestFaults(t *testing.T) {
	eachVersion(t, []string{wideWindow}, rig.Faults)
}

// eachVersion runs test on a broker of its own for MQTT 5 and for 3.1.1.
func eachVersion(t *testing.T, config []string, test func(t *testing.T, url string)) {
	t.Parallel()
	for _, version := range []string{"5", "3.1.1"} {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			test(t, mqtttest.Run(t, config...).URL()+"?version="+version)
		})
	}
}
