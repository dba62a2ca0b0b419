package site

import (
	"cmp"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkabinding"
)

// transport is the last step of a publish, which a provider takes only on a connection: where its protocol puts each
// field of a message. TestRecordsAreWhatBrokersGet holds these to the providers.
type transport struct {
	capabilities provider.Capabilities
	place        func(*record, *provider.Outgoing)
	// correlation names the place of a request's correlation id, and replyTo that of the address for its reply.
	correlation, replyTo string
}

var (
	nats = &transport{
		capabilities: provider.Capabilities{System: "nats", Headers: true, AttributePrefix: "ce-", EscapeAttributes: true, Reserved: "*> "},
		place:        placeOnNATS, correlation: "Evgen-Correlation-Id", replyTo: "Evgen-Reply-To",
	}
	kafka = &transport{
		capabilities: provider.Capabilities{System: "kafka", Headers: true, EncodedKeys: true, SchemaRegistry: true, AttributePrefix: "ce_"},
		place:        placeOnKafka, correlation: "kafka_correlationId", replyTo: "kafka_replyTopic",
	}
	rabbitMQ = &transport{
		capabilities: provider.Capabilities{System: "rabbitmq", Headers: true, AttributePrefix: "cloudEvents_", Reserved: "#*"},
		place:        placeOnRabbitMQ, correlation: "correlation-id", replyTo: "reply-to",
	}
	mqtt5 = &transport{
		capabilities: provider.Capabilities{System: "mqtt", Headers: true, Reserved: "/+#"},
		place:        placeOnMQTT, correlation: "Correlation Data", replyTo: "Response Topic",
	}
	redis = &transport{
		capabilities: provider.Capabilities{System: "redis", Headers: true, AttributePrefix: "ce-"},
		place:        placeOnRedis, correlation: "correlation_id", replyTo: "reply_to",
	}
	mqtt3     = &transport{capabilities: provider.Capabilities{System: "mqtt", Reserved: "/+#"}, place: placeOnMQTT}
	webSocket = &transport{capabilities: provider.Capabilities{System: "websocket", Directed: true}, place: placeOnWebSocket}
	webhook   = &transport{
		capabilities: provider.Capabilities{
			System: "http", Headers: true, AttributePrefix: "ce-", EscapeAttributes: true, Directed: true, Exchanges: true, Reserved: "/",
		},
		place: placeOnHTTP,
	}
)

// target is a transport as one server has it.
type target struct {
	*transport
	name string
	// path is that of an MQTT, WebSocket or HTTP server's URL, with no slash at either end.
	path string
	// hasRegistry says that a Kafka server names a schema registry.
	hasRegistry bool
}

// targetsOf returns the different targets of the servers that a channel is on. With no servers, any broker will do.
func targetsOf(doc *wire.Document, c *wire.Channel) []target {
	if len(doc.Servers) == 0 {
		all := []target{{transport: nats, name: "NATS"}, {transport: kafka, name: "Kafka"}, {transport: rabbitMQ, name: "RabbitMQ"}, {transport: mqtt5, name: "MQTT 5"}}
		for i, protocol := range []string{"nats", "kafka", "amqp", "mqtt"} {
			if c.Source.Bindings[protocol] != nil {
				return all[i : i+1]
			}
		}
		return all
	}
	var targets []target
	for _, server := range doc.Servers {
		t := targetOf(server)
		serves := len(c.Servers) == 0 || slices.Contains(c.Servers, server.Spec.Name)
		if serves && t.transport != nil && !slices.Contains(targets, t) {
			targets = append(targets, t)
		}
	}
	return targets
}

// targetOf returns the zero value for a server that evgen has no provider for.
func targetOf(server *wire.Server) target {
	serverPath, query, _ := strings.Cut(server.Source.Pathname, "?")
	for _, v := range server.Source.Variables {
		if v.HasDefault {
			serverPath = strings.ReplaceAll(serverPath, "{"+v.Name+"}", v.Default)
		}
	}
	serverPath = strings.Trim(serverPath, "/")
	switch path.Base(server.Provider) {
	case "jetstream":
		return target{transport: nats, name: "NATS"}
	case "kafka":
		registry := provider.BindingOf[kafkabinding.Server](server.Spec.Bindings).SchemaRegistryURL
		return target{transport: kafka, name: "Kafka", hasRegistry: registry != ""}
	case "amqp":
		return target{transport: rabbitMQ, name: "RabbitMQ"}
	case "redis":
		return target{transport: redis, name: "Redis"}
	case "websocket":
		return target{transport: webSocket, name: "WebSocket", path: serverPath}
	case "http":
		return target{transport: webhook, name: "HTTP", path: serverPath}
	case "mqtt":
		settings, _ := url.ParseQuery(query)
		version := strings.TrimPrefix(cmp.Or(settings.Get("version"), server.Spec.ProtocolVersion, "5"), "v")
		if strings.HasPrefix(version, "5") {
			return target{transport: mqtt5, name: "MQTT 5", path: serverPath}
		}
		return target{transport: mqtt3, name: "MQTT 3.1.1", path: serverPath}
	}
	return target{}
}
