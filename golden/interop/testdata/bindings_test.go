//go:build corpus

package interop

import (
	"context"
	"encoding/csv"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/amqp/amqpbinding"
	"github.com/evgen-dev/evgen/runtime/provider/mqtt/mqttbinding"
	"github.com/evgen-dev/evgen/runtime/provider/mqtt/mqtttest"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

const corpus = "../../../../shared/corpus"

// A message goes through each channel of each public AMQP or MQTT document, with the document's bindings.
func TestEveryChannelOfTheCorpus(t *testing.T) {
	t.Parallel()
	file, err := os.Open(filepath.Join(corpus, "index.tsv"))
	check(t, err)
	defer file.Close()
	index := csv.NewReader(file)
	index.Comma, index.LazyQuotes, index.FieldsPerRecord = '\t', true, -1
	rows, err := index.ReadAll()
	check(t, err)
	local, tried := map[string]string{"amqp": rabbit(t), "mqtt": mqtttest.Run(t).URL()}, 0
	for _, row := range rows {
		folder, root, status, protocols := row[0], row[1], row[2], row[4]
		for protocol, address := range local {
			if status != "valid" || !strings.Contains(protocols, protocol) {
				continue
			}
			var diags diag.List
			d := wire.Outline(spec.Load(filepath.Join(corpus, folder, root), spec.Options{}, &diags), &diags)
			i := slices.IndexFunc(d.Servers, func(s *wire.Server) bool { return s.Speaks(protocol) })
			// The RPC documents have a test of their own, which is using their queue.
			if i < 0 || strings.Contains(folder, "-rpc-") {
				continue
			}
			server := d.Servers[i].Spec.At(address)
			for _, c := range d.Channels {
				if c.Spec.Address != "" && (len(c.Servers) == 0 || slices.Contains(c.Servers, server.Name)) {
					tried++
					t.Run(folder+" "+c.Spec.Name, func(t *testing.T) { roundTrip(t, protocol, server, &c.Spec) })
				}
			}
		}
	}
	if t.Log(tried, "channels"); tried == 0 {
		t.Error("the corpus has none")
	}
}

func TestBindingsOfPublicDocuments(t *testing.T) {
	channel := func(document, name string) *wire.Channel {
		var diags diag.List
		channels := wire.Outline(spec.Load(filepath.Join(corpus, document), spec.Options{}, &diags), &diags).Channels
		return channels[slices.IndexFunc(channels, func(c *wire.Channel) bool { return c.Spec.Name == name })]
	}
	dispatch := channel("marvin-hsu__tsp-asyncapi__13-enterprise-brokers/asyncapi.yaml", "order.dispatch")
	equal(t, amqpbinding.Of(&dispatch.Spec).Exchange, amqpbinding.Exchange{Name: "dispatch", Type: "topic", VHost: "/"})
	send := provider.BindingOf[amqpbinding.Operation](dispatch.SendBindings[dispatch.Messages[0]])
	equal(t, fmt.Sprint(send.CC, send.Expiration, send.Timestamp), "[order.audit] 24h0m0s true")
	queue := amqpbinding.Of(&channel("springwolf__springwolf-core__amqp/asyncapi.yaml", "another-queue").Spec)
	equal(t, queue.IsQueue, true)
	equal(t, queue.Queue, amqpbinding.Queue{Name: "another-queue", VHost: "/", AutoDelete: true})
	alerts := channel("NVIDIA__dsx-exchange__dsx-flex/dsx-flex.yaml", "powerBreachAlertChannel")
	equal(t, provider.BindingOf[mqttbinding.Operation](alerts.SendBindings[alerts.Messages[0]]), mqttbinding.Operation{QoS: mqttbinding.ExactlyOnce})
}

func roundTrip(t *testing.T, protocol string, server provider.Server, c *provider.Channel) {
	ctx := t.Context()
	u, err := url.Parse(server.URL)
	check(t, err)
	dial, _ := provider.Lookup(protocol)
	p, err := dial(ctx, provider.Config{Server: server, URL: u, Logger: slog.Default()})
	check(t, err)
	defer p.Close(context.Background())
	_, err = p.(provider.Provisioner).Provision(ctx, provider.Topology{Channels: []*provider.Channel{c}})
	check(t, err)

	got := newInbox[provider.Delivery]()
	consumer, err := p.Subscribe(ctx, provider.Subscription{Channel: c, Address: c.Template(), Group: t.Name()}, func(d provider.Delivery) { got <- d })
	check(t, err)
	defer consumer.Close(context.Background())
	var values []string
	for _, param := range c.Template().Params() {
		values = append(values, append(param.Enum, "x")[0])
	}
	address, err := c.Template().Fill(values, p.Capabilities().Reserved)
	check(t, err)
	_, err = p.Publish(ctx, &provider.Outgoing{Channel: c, DedupID: "1", Message: provider.Message{Address: address, Body: []byte(t.Name())}})
	check(t, err)
	d := got.next(t)
	d.Ack()
	equal(t, d.Message().Address+" "+string(d.Message().Body), address+" "+t.Name())
}
