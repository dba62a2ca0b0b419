package main

import (
	"context"
	"fmt"
	"net/url"
	"os/exec"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/redis/go-redis/v9"
	"github.com/rogpeppe/go-internal/testscript"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/evgen-dev/evgen/runtime/provider/amqp/amqptest"
)

// inventory is the script command that prints what the broker keeps, as its own clients see it.
func inventory(ts *testscript.TestScript, _ bool, _ []string) {
	address, err := url.Parse(ts.Getenv("URL"))
	ts.Check(err)
	var names []string
	switch address.Scheme {
	case "nats":
		names = natsInventory(ts, address)
	case "kafka":
		names = kafkaInventory(ts, address)
	case "amqp":
		names = rabbitInventory(ts, stageOf(ts).server.(*amqptest.Server))
	case "mqtt":
		names = mqttInventory(address)
	case "redis":
		names = redisInventory(ts, address)
	}
	slices.Sort(names)
	for _, name := range names {
		fmt.Fprintln(ts.Stdout(), name)
	}
}

func natsInventory(ts *testscript.TestScript, address *url.URL) (names []string) {
	conn, err := nats.Connect(address.String())
	ts.Check(err)
	defer conn.Close()
	js, err := jetstream.New(conn)
	ts.Check(err)
	streams := js.ListStreams(context.Background())
	for info := range streams.Info() {
		names = append(names, fmt.Sprint("stream ", info.Config.Name, " ", info.Config.Subjects, " ", info.Config.MaxAge))
	}
	ts.Check(streams.Err())
	return names
}

func kafkaInventory(ts *testscript.TestScript, address *url.URL) []string {
	client, err := kgo.NewClient(kgo.SeedBrokers(address.Host))
	ts.Check(err)
	defer client.Close()
	admin := kadm.NewClient(client)
	topics, err := admin.ListTopics(context.Background())
	ts.Check(err)
	groups, err := admin.ListGroups(context.Background())
	ts.Check(err)
	return append(topics.Names(), groups.Groups()...)
}

func rabbitInventory(ts *testscript.TestScript, server *amqptest.Server) (names []string) {
	for _, list := range []string{"list_exchanges", "list_queues"} {
		out, err := server.Ctl(list, "--silent", "name", "durable")
		ts.Check(err)
		// A reader's private queue is not durable, and goes a moment after its connection.
		for line := range strings.Lines(out) {
			if name, durable := strings.CutSuffix(strings.TrimSpace(line), "\ttrue"); durable {
				names = append(names, name)
			}
		}
	}
	return names
}

func redisInventory(ts *testscript.TestScript, address *url.URL) []string {
	client := redis.NewClient(&redis.Options{Addr: address.Host})
	defer client.Close()
	keys, err := client.Keys(context.Background(), "*").Result()
	ts.Check(err)
	return keys
}

// mqttInventory returns the topics that have a retained message.
func mqttInventory(address *url.URL) []string {
	// It always ends by its timeout, which is an error.
	out, _ := exec.Command("mosquitto_sub", "-h", address.Hostname(), "-p", address.Port(), "-t", "#", "-F", "%t", "-W", "1").Output()
	return strings.Fields(string(out))
}
