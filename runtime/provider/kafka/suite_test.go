package kafka

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/internal/daemon"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkatest"
	"github.com/evgen-dev/evgen/runtime/provider/providertest"
)

func TestSuite(t *testing.T) {
	providertest.Run(t, func(t *testing.T) providertest.Broker {
		broker := providertest.Broker{MaxMessageSize: 1 << 20, Keys: true, CountsDeliveries: true, AckWait: brokerMinSession}
		hosts := realCluster()
		if hosts == nil {
			cluster, err := kafkatest.Start(kafkatest.Options{Dir: t.TempDir(), Fake: []kfake.Opt{kfake.GroupMinSessionTimeout(time.Second)}})
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(cluster.Close)
			hosts, broker.AckWait = cluster.Hosts(), 2*time.Second
			broker.Restart = func(t *testing.T) {
				if err := cluster.Restart(); err != nil {
					t.Fatal(err)
				}
			}
		}
		broker.Connect = func(t *testing.T) provider.Provider {
			p, err := Dial(t.Context(), provider.Config{Hosts: hosts})
			if err != nil {
				t.Fatal(err)
			}
			return p
		}
		return broker
	})
}

func TestSuiteOnApache(t *testing.T) {
	providertest.Run(t, func(t *testing.T) providertest.Broker {
		cluster := apache(t)
		broker := apacheBroker(provider.Config{Hosts: cluster.Hosts()})
		broker.Restart = func(t *testing.T) { daemon.Require(t, cluster.Restart()) }
		return broker
	})
}

func TestSuiteWithTheDocumentedACLs(t *testing.T) {
	providertest.Run(t, func(t *testing.T) providertest.Broker {
		// The suite's topics and groups all begin with this.
		const prefix = "evgentest"
		config := provider.Config{Application: prefix}
		asUser(t, prefix, documentedACLs(t, prefix, prefix))(&config)
		return apacheBroker(config)
	})
}

func apacheBroker(config provider.Config) providertest.Broker {
	return providertest.Broker{
		MaxMessageSize: 1 << 20, Keys: true, CountsDeliveries: true, AckWait: brokerMinSession,
		Connect: func(t *testing.T) provider.Provider {
			p, err := Dial(t.Context(), config)
			daemon.Require(t, err)
			return p
		},
	}
}

// realCluster returns the brokers that EVGEN_TEST_KAFKA names, if any.
func realCluster() []string {
	if hosts := os.Getenv("EVGEN_TEST_KAFKA"); hosts != "" {
		return strings.Split(strings.TrimPrefix(hosts, "kafka://"), ",")
	}
	return nil
}
