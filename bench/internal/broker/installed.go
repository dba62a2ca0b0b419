package broker

import (
	"github.com/redis/go-redis/v9/logging"

	"github.com/evgen-dev/evgen/runtime/provider/amqp/amqptest"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkatest"
	"github.com/evgen-dev/evgen/runtime/provider/mqtt/mqtttest"
	"github.com/evgen-dev/evgen/runtime/provider/redis/redistest"
)

// The brokers in this file are installed programs, which the providers' test packages run.

type kafka struct{ *kafkatest.Apache }

func startKafka() (Broker, error) {
	cluster, err := kafkatest.StartApache(kafkatest.ApacheOptions{Brokers: clusterSize})
	return kafka{cluster}, err
}

func (kafka) Nodes() int               { return clusterSize }
func (k kafka) Restart(node int) error { return k.StartBroker(node) }

type rabbit struct{ *amqptest.Server }

func startRabbit() (Broker, error) {
	server, err := amqptest.Start()
	return rabbit{server}, err
}

func (rabbit) Nodes() int          { return 1 }
func (r rabbit) Restart(int) error { return r.Server.Restart() }

// Kill is orderly, because RabbitMQ 3.10 wedges a quorum queue if killed just after declaring it.
func (r rabbit) Kill(int) { r.Stop() }

type rabbitCluster struct{ cluster *amqptest.Cluster }

func startRabbitCluster() (Broker, error) {
	cluster, err := amqptest.StartCluster()
	return rabbitCluster{cluster}, err
}

func (r rabbitCluster) URL() string            { return r.cluster.URL() }
func (r rabbitCluster) Nodes() int             { return len(r.cluster.Nodes) }
func (r rabbitCluster) Kill(node int)          { r.cluster.Nodes[node].Kill() }
func (r rabbitCluster) Restart(node int) error { return r.cluster.Nodes[node].Restart() }
func (r rabbitCluster) Close()                 { r.cluster.Close() }

type mosquitto struct{ *mqtttest.Server }

func startMosquitto() (Broker, error) {
	server, err := mqtttest.Start()
	return mosquitto{server}, err
}

func (mosquitto) Nodes() int          { return 1 }
func (m mosquitto) Restart(int) error { return m.Server.Restart() }

// Kill is orderly, because that is when Mosquitto saves its sessions.
func (m mosquitto) Kill(int) { m.Stop() }

type redis struct{ *redistest.Server }

func startRedis() (Broker, error) {
	logging.Disable() // the client would print each failed dial while the server is down
	server, err := redistest.Start()
	return redis{server}, err
}

func (redis) Nodes() int          { return 1 }
func (r redis) Kill(int)          { r.Server.Kill() }
func (r redis) Restart(int) error { return r.Server.Restart() }
