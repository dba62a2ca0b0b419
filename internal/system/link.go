package system

import (
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/oracle"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/spec"
)

// Link says that what one endpoint sends can reach another.
type Link struct {
	From, To *Endpoint
	// Transport is the name of the provider, such as "kafka", or else the protocol. It is empty if neither document has a server.
	Transport string
	// Address is one at which they meet. It is empty for a reply that goes where its request says.
	Address string

	others []string
}

// Transports returns Transport, and the others on which the two endpoints meet.
func (l *Link) Transports() []string { return append([]string{l.Transport}, l.others...) }

func (s *System) link() {
	receivers := newDirectory(s.Endpoints(spec.Receive))
	var found []*Link
	// requests holds, for each endpoint that awaits a reply, the endpoints that its request reaches.
	requests := map[*Endpoint][]*Link{}
	for _, from := range s.Endpoints(spec.Send) {
		for _, to := range receivers.near(from) {
			for _, l := range Meet(from, to) {
				found = append(found, l)
				if from.Reply != nil {
					requests[from.Reply] = append(requests[from.Reply], l)
				}
				if from.Reply != nil && to.Reply != nil && (to.Reply.AnswersAnywhere() || from.Reply.AnswersAnywhere()) {
					found = append(found, &Link{From: to.Reply, To: from.Reply, Transport: l.Transport})
				}
			}
		}
	}
	linked := map[[2]*Endpoint]*Link{}
	for _, l := range found {
		pair := [2]*Endpoint{l.From, l.To}
		switch first := linked[pair]; {
		case l.To.Request != nil && !answers(l.From, requests[l.To]):
		case first == nil:
			linked[pair] = l
			s.Links = append(s.Links, l)
		case !slices.Contains(first.Transports(), l.Transport):
			first.others = append(first.others, l.Transport)
		}
	}
}

// answers reports whether an endpoint may answer one of the requests. A requester passes over the replies to others.
func answers(e *Endpoint, requests []*Link) bool {
	for _, request := range requests {
		if request.To == e.Request || e.Request == nil && request.To.Application == e.Application {
			return true
		}
	}
	return false
}

// AnswersAnywhere reports whether the address of a reply's endpoint is chosen at run time.
func (e *Endpoint) AnswersAnywhere() bool {
	return e.Channel.Spec.Address == "" || e.Operation.Source.Reply.Address != nil
}

// Meet returns a link for each place in which two endpoints have an address in common. Both may be receivers.
func Meet(from, to *Endpoint) []*Link {
	var links []*Link
	for i := range from.places {
		a := &from.places[i]
		for j := range to.places {
			b := &to.places[j]
			if !a.sharesSpace(b) || a.assumed && b.assumed && a.transport != assumedTransport(from, to) {
				continue
			}
			address, ok := a.meet(b, from, to)
			transport := a.transport
			if transport == anyProtocol {
				transport = strings.TrimPrefix(b.transport, anyProtocol)
			}
			if ok {
				links = append(links, &Link{From: from, To: to, Transport: transport, Address: address})
			}
		}
	}
	return links
}

// SharedAddress returns an address that the channels of both ends have. There may be none where they meet in a
// Kafka topic, a queue or a fanout exchange.
func (l *Link) SharedAddress() (string, bool) {
	return commonAddress(patternsOf(l.From, l.From.Channel.Spec.Address, true), patternsOf(l.To, l.To.Channel.Spec.Address, false), l.From)
}

func commonAddress(sent, received []pattern, from *Endpoint) (string, bool) {
	for _, p := range sent {
		for _, q := range received {
			if address, ok := p.intersect(q); ok && from.mayUse(address) {
				return strings.ReplaceAll(address, free, "x"), true
			}
		}
	}
	return "", false
}

// mayUse reports whether a sender's schemas allow the parameter values that the other side has fixed in an address.
func (e *Endpoint) mayUse(address string) bool {
	if e.Action != spec.Send || e.Channel.Params == nil {
		return true
	}
	template := e.Channel.Spec.Template()
	values, ok := template.Match(nil, address)
	if !ok {
		return true
	}
	for i, value := range values {
		if !strings.Contains(value, free) && !e.allows(template.Params()[i], value) {
			return false
		}
	}
	return true
}

func (e *Endpoint) allows(param provider.Param, value string) bool {
	declared := e.Channel.Params.Schema.Property(param.Name)
	if declared == nil {
		return true
	}
	validator, err := oracle.CompileForSender(declared.Schema)
	return err != nil || validator.ValidateText([]byte(value)) == nil || validator.Validate([]byte(value)) == nil
}
