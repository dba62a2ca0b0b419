package system

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/amqp/amqpbinding"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkabinding"
	"github.com/evgen-dev/evgen/spec"
)

// The transports that evgen has a provider for.
const (
	NATS      = "jetstream"
	Kafka     = "kafka"
	AMQP      = "amqp"
	MQTT      = "mqtt"
	Redis     = "redis"
	WebSocket = "websocket"
)

// place is where an endpoint is on one transport.
type place struct {
	transport string
	// assumed is set where the document names no server for the channel, which may then be on any transport.
	assumed bool
	// exchange and vhost are AMQP's. Queues are in the exchange with no name, and vhost is empty unless it is stated.
	exchange, vhost string
	// everything marks an exchange that ignores routing keys.
	everything bool
	// names holds the addresses, and rooted the same with the paths of the servers before them.
	names, rooted []pattern
}

// anyProtocol is the transport of a place that is on whichever protocol evgen has no provider for.
const anyProtocol = "*"

func (p *place) sharesSpace(q *place) bool {
	sameHost := p.vhost == q.vhost || p.vhost == "" || q.vhost == ""
	sameTransport := p.transport == q.transport || p.transport == anyProtocol && q.isForeign() || q.transport == anyProtocol && p.isForeign()
	return sameTransport && p.exchange == q.exchange && sameHost
}

func (p *place) isForeign() bool { return !p.assumed && !slices.Contains(knownTransports, p.transport) }

func (p *place) meet(q *place, from, to *Endpoint) (string, bool) {
	switch {
	case (p.everything || q.everything) && !to.leavesToOtherChannel(q.exchange, from.Channel.Spec.Address):
		return from.Channel.Spec.Address, true
	case p.rooted != nil && q.rooted != nil:
		return commonAddress(p.rooted, q.rooted, from)
	}
	return commonAddress(p.names, q.names, from)
}

// leavesToOtherChannel reports whether a routing key is that of another of the application's channels on an exchange.
func (e *Endpoint) leavesToOtherChannel(exchange, key string) bool {
	return slices.ContainsFunc(e.Application.Document.Channels, func(c *wire.Channel) bool {
		_, fits := c.Spec.Template().Match(nil, key)
		return fits && c != e.Channel && amqpbinding.Of(&c.Spec).Exchange.Name == exchange
	})
}

// assumedTransport guesses from their bindings what two endpoints with no servers use.
func assumedTransport(a, b *Endpoint) string {
	for _, transport := range []string{Kafka, AMQP} {
		if a.Channel.Source.Bindings[transport] != nil || b.Channel.Source.Bindings[transport] != nil {
			return transport
		}
	}
	return anyProtocol
}

// Servers returns the servers of a transport that the endpoint's channel is on.
func (e *Endpoint) Servers(transport string) []*wire.Server {
	return slices.DeleteFunc(e.servers(), func(s *wire.Server) bool { return transportOf(s) != transport })
}

func (e *Endpoint) servers() []*wire.Server {
	return slices.DeleteFunc(slices.Clone(e.Application.Document.Servers), func(s *wire.Server) bool {
		return len(e.Channel.Servers) > 0 && !slices.Contains(e.Channel.Servers, s.Source.Name)
	})
}

func transportOf(s *wire.Server) string {
	if s.Provider == "" {
		return s.Source.Protocol
	}
	return path.Base(s.Provider)
}

// Transports returns the transports of the servers that the endpoint's channel is on.
func (e *Endpoint) Transports() []string {
	var transports []string
	for _, server := range e.servers() {
		if transport := transportOf(server); !slices.Contains(transports, transport) {
			transports = append(transports, transport)
		}
	}
	return transports
}

var knownTransports = []string{NATS, Kafka, AMQP, MQTT, Redis, WebSocket}

func placesOf(e *Endpoint) []place {
	address := e.Channel.Spec.Address
	if address == "" {
		return nil
	}
	transports := e.Transports()
	assumed := len(transports) == 0
	if assumed {
		transports = append([]string{anyProtocol}, knownTransports...)
	}
	// A broker gives a receiver every value of a parameter, whatever its schema lists.
	sends := e.Action == spec.Send
	names := patternsOf(e, address, sends)
	var places []place
	for _, transport := range transports {
		p := place{transport: transport, assumed: assumed, names: names}
		switch transport {
		case AMQP:
			places = append(places, amqpPlaces(e, p)...)
			continue
		case Kafka:
			p.names = patternsOf(e, cmp.Or(kafkabinding.Of(&e.Channel.Spec).Topic, address), sends)
		case MQTT, WebSocket:
			for _, server := range e.Servers(transport) {
				p.rooted = append(p.rooted, patternsOf(e, underPath(server.Source.Pathname, address, transport), sends)...)
			}
		}
		places = append(places, p)
	}
	return places
}

// underPath puts a server's path before an address that does not have it already.
func underPath(root, address, transport string) string {
	root = strings.Trim(root, "/")
	if transport == WebSocket {
		address = strings.TrimPrefix(address, "/")
	}
	if root == "" || strings.HasPrefix(address+"/", root+"/") {
		return address
	}
	return strings.TrimSuffix(root+"/"+strings.TrimPrefix(address, "/"), "/")
}

// amqpPlaces returns the exchange that an endpoint publishes to or is bound to, and the queue that it names.
func amqpPlaces(e *Endpoint, p place) []place {
	binding := amqpbinding.Of(&e.Channel.Spec)
	sends := e.Action == spec.Send
	p.vhost = cmp.Or(binding.Exchange.VHost, binding.Queue.VHost)

	queue := p
	queue.names = patternsOf(e, cmp.Or(binding.Queue.Name, e.Channel.Spec.Address), sends)
	if binding.IsQueue && binding.Exchange.Name == "" || binding.Exchange.Type == "default" {
		return []place{queue}
	}

	p.exchange = cmp.Or(binding.Exchange.Name, "amq.topic")
	p.everything = binding.Exchange.Type == "fanout" || binding.Exchange.Type == "headers"
	p.names = patternsOf(e, e.Channel.Spec.Address, sends || binding.Exchange.Type == "direct")
	if sends && e.Operation != nil {
		copies := provider.BindingOf[amqpbinding.Operation](e.Operation.Bindings)
		for _, key := range slices.Concat(copies.CC, copies.BCC) {
			p.names = append(p.names, patternsOf(e, key, sends)...)
		}
	}
	if binding.IsQueue {
		return []place{p, queue}
	}
	return []place{p}
}
