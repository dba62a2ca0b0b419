package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/internal/system"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// reach reports the channels that nobody reads or sends to, and the requests that nobody answers.
func (c *checker) reach() {
	// A link that has a finding is not also reported as idle.
	active := map[*system.Link]bool{}
	for _, d := range c.deliveries {
		active[d.link] = true
	}
	troubled := map[Subject]bool{}
	for _, f := range c.findings {
		troubled[Subject{Sender: f.Sender, Receiver: f.Receiver, Channel: f.Channel}] = true
	}
	carries := func(l *system.Link) bool {
		if isExternal(l) {
			return active[l] || troubled[subjectOf(l)]
		}
		return slices.ContainsFunc(l.From.Messages, func(m *wire.Message) bool { return slices.Contains(l.To.Messages, m) })
	}
	for _, a := range c.system.Applications {
		// A channel is in use if any of the application's endpoints on it is.
		type use struct {
			channel *wire.Channel
			action  spec.Action
		}
		done := map[use]bool{}
		for _, e := range a.Endpoints {
			if e.Implied() || e.Request != nil || slices.ContainsFunc(c.linksOf(e), carries) {
				done[use{e.Channel, e.Action}] = true
			}
		}
		for _, e := range a.Endpoints {
			c.unanswered(e)
			if !done[use{e.Channel, e.Action}] {
				done[use{e.Channel, e.Action}] = true
				c.idle(e)
			}
		}
	}
}

func (c *checker) linksOf(e *system.Endpoint) []*system.Link {
	if e.Action == spec.Send {
		return c.outgoing[e]
	}
	return c.incoming[e]
}

func (c *checker) idle(e *system.Endpoint) {
	s := c.about(Subject{Sender: e.Application.Name, Channel: e.Label()}).at(e.Pos, diag.Pos{})
	kind := "unread"
	verb := "reads"
	if e.Action == spec.Receive {
		s = c.about(Subject{Receiver: e.Application.Name, Channel: e.Label()}).at(diag.Pos{}, e.Pos)
		kind = "unsent"
		verb = "sends"
	}
	switch {
	case e.Channel.Spec.Address == "":
		s.add(Warning, "no-address", "the channel has no address until run time, so it was not checked")
	case slices.ContainsFunc(c.linksOf(e), isExternal):
		s.add(Warning, kind, "no application %s %s here; those at this address have only other messages", verb, names(e.Messages))
	case e.Action == spec.Receive:
		s.add(Warning, kind, "no application sends to this channel%s", c.hint(e))
	default:
		s.add(Warning, kind, "no application reads this channel%s", c.hint(e))
	}
}

// maxHints bounds the searches for a similar address, each of which goes through the whole system.
const maxHints = 100

// hint points to an endpoint that was probably meant to be the other side.
func (c *checker) hint(e *system.Endpoint) string {
	c.hints++
	if c.hints > maxHints {
		return ""
	}
	var addresses []string
	owners := map[string]*system.Endpoint{}
	for _, a := range c.system.Applications {
		for _, other := range a.Endpoints {
			switch {
			case a == e.Application || other.Action == e.Action:
			case other.Label() == e.Label():
				return fmt.Sprintf("; %s has the address too, but %s", a.Name, difference(e, other))
			case len(c.linksOf(other)) == 0:
				addresses = append(addresses, other.Label())
				owners[other.Label()] = other
			}
		}
	}
	if nearest, found := diag.Nearest(e.Label(), addresses); found {
		return fmt.Sprintf("; %s has %s", owners[nearest].Application.Name, nearest)
	}
	return ""
}

func difference(e, other *system.Endpoint) string {
	own := e.Transports()
	theirs := other.Transports()
	if len(own) > 0 && len(theirs) > 0 && !slices.ContainsFunc(theirs, func(t string) bool { return slices.Contains(own, t) }) {
		return "on " + strings.Join(theirs, " and ")
	}
	return "with another topic, exchange, queue or server path"
}

// unanswered reports a request that others receive, though no reply comes back.
func (c *checker) unanswered(e *system.Endpoint) {
	if e.Action != spec.Send || e.Reply == nil || len(c.incoming[e.Reply]) > 0 {
		return
	}
	for _, l := range where(c.outgoing[e], isExternal) {
		s := c.about(subjectOf(l))
		if l.To.Reply != nil {
			s.at(e.Reply.Pos, l.To.Reply.Pos).add(Error, "reply", "the sender awaits the reply on %s, but the receiver answers on %s", e.Reply.Label(), l.To.Reply.Label())
			continue
		}
		sendsAnywhere := func(other *system.Endpoint) bool {
			return other.Action == spec.Send && other.Channel.Spec.Address == ""
		}
		if e.Reply.AnswersAnywhere() && slices.ContainsFunc(l.To.Application.Endpoints, sendsAnywhere) {
			s.at(e.Reply.Pos, l.To.Pos).add(Unknown, "reply", "cannot tell whether the receiver answers, since its operation has no reply")
		} else {
			s.at(e.Reply.Pos, l.To.Pos).add(Error, "reply", "the sender awaits a reply, but no receiver sends one")
		}
	}
}
