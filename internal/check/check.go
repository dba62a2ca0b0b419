// Package check proves that everything one application can send is accepted by each application that receives it.
//
// It follows the steps of a consumer: the envelope is opened, the message is identified, and its parameters, headers
// and payload are validated. Schemas are compared by packages compat and diff.
package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/compat"
	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/internal/oracle"
	"github.com/evgen-dev/evgen/internal/system"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// Check finds all that does not fit together in a system.
func Check(s *system.System) *Report { return run(s).report() }

type checker struct {
	system   *system.System
	findings []Finding
	seen     map[Finding]bool

	// incoming and outgoing hold the links of each endpoint.
	incoming, outgoing map[*system.Endpoint][]*system.Link
	// deliveries holds the messages that reach a handler of another application, whether or not they are valid there.
	deliveries []delivery

	// schemas compares rules, and meanings also how leniently times are written.
	schemas, meanings *compat.Comparer
	compared          map[schemaPair][]mismatch
	validators        map[use]*oracle.Validator
	payloads          map[form][][]byte
	// lenient holds the answers of hasLenientTime.
	lenient map[*spec.Schema]bool
	// hints counts the addresses for which a similar one was looked for.
	hints int
}

// delivery is a message that one application sends and another takes.
type delivery struct {
	link        *system.Link
	sent, taken *wire.Message
}

func run(s *system.System) *checker {
	c := &checker{
		system: s, seen: map[Finding]bool{},
		incoming: map[*system.Endpoint][]*system.Link{}, outgoing: map[*system.Endpoint][]*system.Link{},
		schemas: compat.New().ForReceivers(), meanings: compat.NewWithAnnotations().ForReceivers(), compared: map[schemaPair][]mismatch{},
		validators: map[use]*oracle.Validator{}, payloads: map[form][][]byte{}, lenient: map[*spec.Schema]bool{},
	}
	for _, l := range s.Links {
		c.incoming[l.To] = append(c.incoming[l.To], l)
		c.outgoing[l.From] = append(c.outgoing[l.From], l)
	}
	for _, l := range s.Links {
		if isExternal(l) { // lint checks a document against itself
			c.link(l)
		}
	}
	c.reach()
	c.settings()
	c.groups()
	return c
}

func isExternal(l *system.Link) bool { return l.From.Application != l.To.Application }

func (c *checker) report() *Report {
	sortFindings(c.findings)
	links := map[Subject]bool{}
	for _, l := range c.system.Links {
		if isExternal(l) {
			links[subjectOf(l)] = true
		}
	}
	return &Report{Findings: c.findings, Applications: len(c.system.Applications), Links: len(links)}
}

func subjectOf(l *system.Link) Subject {
	return Subject{Sender: l.From.Application.Name, Receiver: l.To.Application.Name, Channel: l.From.Label()}
}

// scope is a finding in the making.
type scope struct {
	*checker
	Finding
}

func (c *checker) about(subject Subject) scope { return scope{c, Finding{Subject: subject}} }

func (s scope) at(sender, receiver diag.Pos) scope {
	s.SenderAt = sender
	s.ReceiverAt = receiver
	return s
}

func (s scope) add(severity Severity, kind, format string, args ...any) {
	f := s.Finding
	f.Severity = severity
	f.Kind = kind
	f.Text = fmt.Sprintf(format, args...)
	if !s.seen[f] {
		s.seen[f] = true
		s.findings = append(s.findings, f)
	}
}

// hop is a link on one transport.
type hop struct {
	scope
	link      *system.Link
	from, to  *system.Endpoint
	transport string
	// hasHeaders says that the transport carries headers between the two.
	hasHeaders bool
}

func (c *checker) link(l *system.Link) {
	for _, transport := range l.Transports() {
		h := hop{scope: c.about(subjectOf(l)), link: l, from: l.From, to: l.To, transport: transport}
		h.hasHeaders = carriesHeaders(l.From, transport) && carriesHeaders(l.To, transport)
		h.check()
	}
}

func carriesHeaders(e *system.Endpoint, transport string) bool {
	if transport != system.MQTT {
		return transport != system.WebSocket
	}
	return !slices.ContainsFunc(e.Servers(transport), func(s *wire.Server) bool {
		return slices.Contains([]string{"3", "3.1", "3.1.1", "4"}, strings.TrimPrefix(s.Spec.ProtocolVersion, "v"))
	})
}

func (h hop) check() {
	if len(h.from.Messages) == 0 && len(h.to.Messages) > 0 {
		h.at(h.from.Pos, h.to.Pos).add(Unknown, "payload", "cannot tell what is sent, since the sender lists no message")
	}
	if len(h.to.Messages) == 0 {
		h.at(h.from.Pos, h.to.Pos).add(Warning, "unknown-message", "the receiver lists no message, so nothing was compared")
		return
	}
	before := len(h.deliveries)
	for _, m := range h.from.Messages {
		h.message(m)
	}
	if len(h.deliveries) > before {
		h.parameters()
		h.replies()
	}
}

func (h hop) message(sent *wire.Message) {
	h.Message = sent.Info.Name
	if !h.envelope(sent) {
		return
	}
	for _, form := range h.formsOf(sent) {
		for _, taken := range h.identify(form) {
			h.deliveries = append(h.deliveries, delivery{h.link, sent, taken})
			h.compare(form, taken)
		}
	}
}
