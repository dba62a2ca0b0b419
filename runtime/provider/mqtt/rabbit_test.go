package mqtt_test

import (
	"testing"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/amqp/amqptest"
	"github.com/evgen-dev/evgen/runtime/provider/internal/rig"
	"github.com/evgen-dev/evgen/runtime/provider/mqtt/mqttbinding"
	"github.com/evgen-dev/evgen/runtime/provider/providertest"
)

// Whatever a client asks for, the plugin sends only 10 messages ahead of an unacked one.
const rabbitWideWindow = "mqtt.prefetch = 1024"

// startRabbitMQ starts RabbitMQ 4 with its MQTT plugin. That has no shared subscriptions and
// no QoS 2, keeps a session for a day, and sends retained messages only to filters with no wildcard.
func startRabbitMQ(t *testing.T, config ...string) *amqptest.Server {
	server, err := amqptest.StartMQTT(config...)
	amqptest.Require(t, err)
	t.Cleanup(server.Close)
	return server
}

func TestRabbitMQFaults(t *testing.T) {
	t.Parallel()
	rig.Faults(t, startRabbitMQ(t, rabbitWideWindow).MQTTURL())
}

func TestRabbitMQ(t *testing.T) {
	server := startRabbitMQ(t, rabbitWideWindow, "mqtt.max_packet_size_authenticated = 100000")
	url := server.MQTTURL()

	t.Run("Suite", func(t *testing.T) {
		providertest.Run(t, func(*testing.T) providertest.Broker {
			// The suite takes any drift for a fault.
			b := suiteBroker(url, withBinding(mqttbinding.Server{SessionExpiry: 24 * time.Hour}))
			b.Restart = func(t *testing.T) { rig.Must(t, server.Restart()) }
			return b
		})
	})
	t.Run("Suite311", func(t *testing.T) {
		providertest.Run(t, func(*testing.T) providertest.Broker {
			b := suiteBroker(url + "?version=3.1.1")
			b.MaxMessageSize = 0
			return b
		})
	})
	for _, version := range []string{"5", "3.1.1"} {
		t.Run(version, func(t *testing.T) {
			for name, test := range map[string]func(*testing.T, string){
				"BadMessage": badMessageHoldsUpNothing, "ConcurrentLetters": concurrentLetters,
				"ProvisionEvictsNobody": provisionEvictsNobody, "RetainedWithDots": retainedWithDots, "Tombstone": tombstones,
				"HeldEvent": heldEventHoldsUpNoOther, "DamagedCatalog": damagedCatalog,
			} {
				t.Run(name, func(t *testing.T) {
					t.Parallel()
					test(t, url+"?version="+version)
				})
			}
		})
	}
	t.Run("SessionExpiryIsDrift", func(t *testing.T) {
		s := rig.Group(plainChannel(), "g")
		drift, err := rig.Connect(t, url).Provision(s.Channel, s)
		rig.Must(t, err)
		want := provider.Drift{Resource: "the groups' sessions", Setting: "sessionExpiryInterval", Want: "never", Have: "24h0m0s"}
		if len(drift) != 1 || drift[0] != want {
			t.Errorf("got %+v", drift)
		}
	})
}
