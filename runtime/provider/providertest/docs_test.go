package providertest_test

import (
	"context"
	"log/slog"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/runtime/provider"
	_ "github.com/evgen-dev/evgen/runtime/provider/amqp"
	"github.com/evgen-dev/evgen/runtime/provider/amqp/amqptest"
	_ "github.com/evgen-dev/evgen/runtime/provider/jetstream"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream/natstest"
	_ "github.com/evgen-dev/evgen/runtime/provider/kafka"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkatest"
	_ "github.com/evgen-dev/evgen/runtime/provider/memory"
	_ "github.com/evgen-dev/evgen/runtime/provider/mqtt"
	"github.com/evgen-dev/evgen/runtime/provider/mqtt/mqtttest"
	_ "github.com/evgen-dev/evgen/runtime/provider/redis"
	"github.com/evgen-dev/evgen/runtime/provider/redis/redistest"
	_ "github.com/evgen-dev/evgen/runtime/provider/websocket"
)

// servers starts the server of each column of the tables, and returns its URL.
var servers = map[string]func(*testing.T) string{
	"Memory": func(*testing.T) string { return "memory://" },
	"NATS":   func(t *testing.T) string { return natstest.Run(t).URL() },
	"Kafka": func(t *testing.T) string {
		cluster, err := kafkatest.Start(kafkatest.Options{})
		must(t, err)
		t.Cleanup(cluster.Close)
		return cluster.URL()
	},
	"RabbitMQ": func(t *testing.T) string {
		server, err := amqptest.Start()
		amqptest.Require(t, err)
		t.Cleanup(server.Close)
		return server.URL()
	},
	"MQTT 5":     func(t *testing.T) string { return mqtttest.Run(t).URL() },
	"MQTT 3.1.1": func(t *testing.T) string { return mqtttest.Run(t).URL() + "?version=3.1.1" },
	"Redis":      func(t *testing.T) string { return redistest.Run(t).URL() },
	// This client connects only when it is first used.
	"WebSocket": func(*testing.T) string { return "ws://127.0.0.1" },
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func is[T any](p provider.Provider) bool {
	_, ok := p.(T)
	return ok
}

// claims returns how each row's cell must start for p.
func claims(p provider.Provider) map[string]string {
	c := p.Capabilities()
	cell := func(claimed bool, otherwise string) string {
		if claimed {
			return "yes"
		}
		return otherwise
	}
	rows := map[string]string{
		"Headers":                       cell(c.Headers, "error"),
		"Envelope header":               "none",
		"Groups keep their place":       cell(c.Groups, "no"),
		"Order by key across instances": cell(c.Order, "no"),
		"Dedup by id":                   cell(c.Dedup, "bus"),
		"Expected sequence":             cell(c.Expect, "error"),
		"Dead letters in the broker":    cell(is[provider.DeadLetterStore](p), "bus"),
		"History":                       cell(is[provider.Historian](p), "error"),
		"Reply inbox":                   cell(is[provider.Inboxer](p), "no"),
		"Pipelined batches":             cell(is[provider.BatchPublisher](p), "no"),
		"Channel and lag figures":       cell(is[provider.Inspector](p), "error"),
	}
	if c.Headers {
		rows["Envelope header"] = "`" + c.AttributePrefix + "id`"
	}
	for _, policy := range []provider.StartPolicy{
		provider.StartAll, provider.StartNew, provider.StartLast,
		provider.StartLastPerSubject, provider.StartSequence, provider.StartTime,
	} {
		rows["`deliver: "+string(policy)+"`"] = cell(slices.Contains(c.Starts, policy), "error")
	}
	return rows
}

// column returns the cells under a heading, up to their first comma, by their row's first cell.
func column(page, heading string) map[string]string {
	cells, index := map[string]string{}, -1
	for line := range strings.Lines(page) {
		row := strings.Split(strings.TrimSuffix(strings.TrimSpace(line), " |"), " | ")
		switch {
		case strings.HasPrefix(line, "| | "):
			index = slices.Index(row, heading)
		case !strings.HasPrefix(line, "|"):
			index = -1
		case index > 0 && index < len(row):
			cells[strings.TrimPrefix(row[0], "| ")], _, _ = strings.Cut(row[index], ",")
		}
	}
	return cells
}

func TestDocsStateEachProvidersClaims(t *testing.T) {
	page, err := os.ReadFile("../../../docs/providers.md")
	must(t, err)
	for heading, start := range servers {
		t.Run(heading, func(t *testing.T) {
			t.Parallel()
			u, err := url.Parse(start(t))
			must(t, err)
			dial, _ := provider.Lookup(u.Scheme)
			p, err := dial(t.Context(), provider.Config{URL: u, Hosts: []string{u.Host}, Logger: slog.New(slog.DiscardHandler)})
			must(t, err)
			defer p.Close(context.Background())

			stated, claimed := column(string(page), heading), claims(p)
			for row, want := range claimed {
				if stated[row] != want {
					t.Errorf("%s: the docs say %q, and the provider %q", row, stated[row], want)
				}
			}
			if len(stated) != len(claimed) {
				t.Errorf("the docs have %d rows, and %d are checked", len(stated), len(claimed))
			}
		})
	}
}
