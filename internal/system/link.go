package system

import (
	"cmp"
	"path"
	"slices"

	"github.com/evgen-dev/evgen/runtime/provider/amqp/amqpbinding"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkabinding"
	"github.com/evgen-dev/evgen/spec"
)

// Link says that what one endpoint sends can reach another.
type Link struct {
	From, To *Endpoint
	// Transport is the name of the provider, such as "kafka", or else the protocol. It is empty if neither document has a server.
	Transport string
	// Address is one at which they meet. It is empty for a reply that goes where its request says.
	Address string
}

func (s *System) link() {
	receivers := s.Endpoints(spec.Receive)
	linked := map[[2]*Endpoint]bool{}
	add := func(l *Link) {
		if !linked[[2]*Endpoint{l.From, l.To}] {
			linked[[2]*Endpoint{l.From, l.To}] = true
			s.Links = append(s.Links, l)
		}
	}
	for _, from := range s.Endpoints(spec.Send) {
		for _, to := range receivers {
			l := meet(from, to)
			if l == nil {
				continue
			}
			add(l)
			if from.Reply != nil && to.Reply != nil && (to.Reply.answersAnywhere() || from.Reply.answersAnywhere()) {
				add(&Link{From: to.Reply, To: from.Reply, Transport: l.Transport})
			}
		}
	}
}

// answersAnywhere reports whether the address of a reply is chosen at run time.
func (e *Endpoint) answersAnywhere() bool {
	return e.Channel.Spec.Address == "" || e.Operation.Source.Reply.Address != nil
}

// place is where an endpoint is on one transport.
type place struct {
	transport string
	// assumed is set where the document names no server for the channel, which may then be on any transport.
	assumed bool
	// space holds the names: an AMQP exchange, or the queues, of a virtual host.
	space string
	// names has several patterns for a sender whose parameters list their values.
	names []pattern
}

func meet(from, to *Endpoint) *Link {
	for i := range from.places {
		for j := range to.places {
			a, b := &from.places[i], &to.places[j]
			if a.transport != b.transport || a.space != b.space || a.assumed && b.assumed && a.transport != assumedTransport(from, to) {
				continue
			}
			for _, sent := range a.names {
				if address, ok := sent.intersect(b.names[0]); ok {
					return &Link{From: from, To: to, Transport: a.transport, Address: address}
				}
			}
		}
	}
	return nil
}

// assumedTransport guesses from their bindings what two endpoints with no servers use.
func assumedTransport(a, b *Endpoint) string {
	for _, transport := range []string{"kafka", "amqp"} {
		if a.Channel.Source.Bindings[transport] != nil || b.Channel.Source.Bindings[transport] != nil {
			return transport
		}
	}
	return ""
}

// Transports returns the transports of the servers that the endpoint's channel is on.
func (e *Endpoint) Transports() []string {
	var transports []string
	for _, server := range e.Application.Document.Servers {
		if len(e.Channel.Servers) > 0 && !slices.Contains(e.Channel.Servers, server.Source.Name) {
			continue
		}
		transport := server.Source.Protocol
		if server.Provider != "" {
			transport = path.Base(server.Provider)
		}
		if !slices.Contains(transports, transport) {
			transports = append(transports, transport)
		}
	}
	return transports
}

func placesOf(e *Endpoint) []place {
	if e.Channel.Spec.Address == "" {
		return nil
	}
	transports := e.Transports()
	assumed := len(transports) == 0
	if assumed {
		transports = []string{"", "kafka", "amqp", "jetstream", "mqtt", "websocket"}
	}
	var places []place
	for _, transport := range transports {
		p := place{transport: transport, assumed: assumed}
		name := e.Channel.Spec.Address
		switch transport {
		case "kafka":
			name = cmp.Or(kafkabinding.Of(&e.Channel.Spec).Topic, name)
		case "amqp":
			binding := amqpbinding.Of(&e.Channel.Spec)
			p.space = "exchange " + cmp.Or(binding.Exchange.Name, "amq.topic")
			if binding.IsQueue && binding.Exchange.Name == "" || binding.Exchange.Type == "default" {
				p.space = "queues"
				name = cmp.Or(binding.Queue.Name, name)
			}
		}
		p.names = patternsOf(e, name)
		places = append(places, p)
	}
	return places
}
