// Package broker starts each broker that the benchmarks and the fault runs use,
// on loopback and in processes of its own.
package broker

import "fmt"

// Kind names a broker.
type Kind string

// The brokers. A cluster has three nodes.
const (
	NATS          Kind = "nats"
	NATSCluster   Kind = "nats-cluster"
	Kfake         Kind = "kfake"
	KafkaCluster  Kind = "kafka-cluster"  // Apache Kafka
	Rabbit        Kind = "rabbit"         // the system's RabbitMQ
	RabbitCluster Kind = "rabbit-cluster" // RabbitMQ 4
	Mosquitto     Kind = "mqtt"
	Redis         Kind = "redis"
)

const clusterSize = 3

// Broker is a running broker. Its methods must not be called at the same time.
type Broker interface {
	// URL returns the address for clients, which names every node.
	URL() string
	// Nodes returns how many nodes there are. They are numbered from 0.
	Nodes() int
	// Kill ends a node as a crash would. A node that cannot keep its data through a crash is shut down.
	Kill(node int)
	// Restart starts a killed node on the same port and store.
	Restart(node int) error
	// Close ends every node.
	Close()
}

// Start runs a broker. NATS and kfake store in dir, and the others in a temporary folder.
func Start(kind Kind, dir string) (Broker, error) {
	switch kind {
	case NATS, NATSCluster, Kfake:
		return StartEmbedded(kind, dir)
	case KafkaCluster:
		return startKafka()
	case Rabbit:
		return startRabbit()
	case RabbitCluster:
		return startRabbitCluster()
	case Mosquitto:
		return startMosquitto()
	case Redis:
		return startRedis()
	}
	return nil, fmt.Errorf("there is no broker %q", kind)
}
