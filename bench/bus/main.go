// Command bus times generated publishers and consumers beside Watermill and the
// brokers' own clients, and prints the ratios. Run it from bench/ as: go run ./bus
//
// Every event is an order of about 1.5 KB. evgen validates it and runs with default
// settings. Watermill uses encoding/json and does not validate. The raw clients
// send the same headers as evgen around bytes that are encoded already, and decode
// nothing. Each round has a new broker, in a process of its own; the contenders
// take turns, and the best round of each counts. With -apache the Kafka rows share
// one broker, which is emptied before each round, and whose CPU time is shown as zero.
package main

import (
	"context"
	"flag"
	"fmt"
	"regexp"
	"slices"

	"github.com/evgen-dev/evgen/bench/internal/broker"
	"github.com/evgen-dev/evgen/bench/internal/measure"
)

//go:generate go -C ../.. tool evgen generate bench/bus/orders.asyncapi.yaml --out bench/bus/orders

var (
	match   = flag.String("match", "", "run only the rows that match this regular expression, such as 'kafka.*publish'")
	rounds  = flag.Int("rounds", 3, "rounds for each contender")
	scale   = flag.Float64("scale", 1, "multiplies the number of events")
	apache  = flag.Bool("apache", false, "run the Kafka rows on one broker of Apache Kafka, from $EVGEN_SERVERS, in place of kfake")
	profile = flag.String("cpuprofile", "", "run evgen alone, and write the profile of its last round to this file")
)

var ctx = context.Background()

// row is one job, done by evgen and by its peers.
type row struct {
	name string
	// kind is empty where there is no broker.
	kind   broker.Kind
	events int
	evgen  func(*round)
	peers  []peer
}

type peer struct {
	name string
	run  func(*round)
}

var rows = []row{
	{"jetstream consume", broker.NATS, 150_000, plain.consume, []peer{{"watermill", watermillConsume}, {"nats.go", plain.natsConsume}}},
	{"jetstream keyed consume", broker.NATS, 150_000, keyed.consume, []peer{{"watermill", watermillConsume}, {"nats.go", keyed.natsConsume}}},
	{"jetstream batch publish", broker.NATS, 100_000, plain.publishBatches, []peer{{"watermill", watermillPublish}, {"nats.go", plain.natsPublishAsync}}},
	{"jetstream single publish", broker.NATS, 20_000, plain.publishEach, []peer{{"watermill", watermillPublish}, {"nats.go", plain.natsPublishEach}}},
	{"kafka consume", broker.Kfake, 300_000, plain.consume, []peer{{"watermill", watermillKafkaConsume}, {"franz-go", plain.kafkaConsume(false)}, {"franz-go, decoding", plain.kafkaConsume(true)}}},
	{"kafka keyed consume", broker.Kfake, 300_000, keyed.consume, []peer{{"watermill", watermillKafkaConsume}, {"franz-go", keyed.kafkaConsume(false)}, {"franz-go, decoding", keyed.kafkaConsume(true)}}},
	{"kafka batch publish", broker.Kfake, 200_000, keyed.publishBatches, []peer{{"watermill", watermillKafkaPublish}, {"franz-go", keyed.kafkaPublish(batchSize)}}},
	{"kafka single publish", broker.Kfake, 20_000, keyed.publishEach, []peer{{"watermill", watermillKafkaPublish}, {"franz-go", keyed.kafkaPublish(1)}}},
	{"redis consume", broker.Redis, 100_000, plain.consume, []peer{{"watermill", watermillRedisConsume}, {"go-redis, decoding", plain.redisConsume}}},
	{"redis keyed consume", broker.Redis, 100_000, keyed.consume, []peer{{"go-redis, decoding", keyed.redisConsume}}},
	{"jetstream replay", broker.NATS, 10_000, plain.replay, nil},
	{"jetstream keyed replay", broker.NATS, 10_000, keyed.replay, nil},
	{"kafka replay", broker.Kfake, 10_000, plain.replay, nil},
	{"kafka keyed replay", broker.Kfake, 10_000, keyed.replay, nil},
	{"redis replay", broker.Redis, 10_000, plain.replay, nil},
	{"redis keyed replay", broker.Redis, 10_000, keyed.replay, nil},
	{"rabbitmq replay", broker.Rabbit, 10_000, plain.replay, nil},
	{"rabbitmq keyed replay", broker.Rabbit, 10_000, keyed.replay, nil},
	{"mqtt replay", broker.Mosquitto, 10_000, plain.replay, nil},
	{"mqtt keyed replay", broker.Mosquitto, 10_000, keyed.replay, nil},
	{"memory publish to handler", "", 200_000, plain.roundTrip, []peer{{"watermill", goChannelRoundTrip}}},
}

func main() {
	broker.Serve()
	flag.Parse()
	defer stopApache()
	wanted := regexp.MustCompile(*match).MatchString
	fmt.Printf("orders of %d bytes; CPU time and allocations are for one event\n\n", len(bodies[0]))
	fmt.Printf("%-28s %10s %10s %10s %7s %9s\n", "", "events/s", "client µs", "broker µs", "allocs", "evgen is")
	for _, r := range slices.Concat(rows, featureRows) {
		if wanted(r.name) {
			r.print()
		}
	}
	if wanted("counters") {
		printCounters()
	}
	if wanted("jetstream backlog") {
		printBacklog("jetstream", broker.NATS)
	}
	if wanted("kafka backlog") {
		printBacklog("kafka", broker.Kfake)
	}
}

func (r row) print() {
	contenders := []peer{{"evgen", r.evgen}}
	if *profile == "" {
		contenders = append(contenders, r.peers...)
	}
	best := measure.Best(*rounds, len(contenders), func(i int) measure.Cost { return play(r.kind, r.events, contenders[i].run) })
	fmt.Println(r.name)
	for i, c := range best {
		fmt.Printf("  %-26s %10.0f %10.2f %10.2f %7.1f", contenders[i].name, c.Rate(), c.CPU/1e3, c.BrokerCPU/1e3, c.Allocs)
		if i > 0 {
			fmt.Printf(" %8.2fx", c.Wall/best[0].Wall)
		}
		fmt.Println()
	}
}
