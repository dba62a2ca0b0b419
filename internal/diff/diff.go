// Package diff lists what has changed between two versions of a document, by
// its meaning on the wire, and says which changes break other applications.
package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/compat"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// Impact says what a change does to applications that follow the old document.
type Impact string

// The impacts. What cannot be told counts as breaking.
const (
	Breaking   Impact = "breaking"
	Unknown    Impact = "unknown"
	Compatible Impact = "compatible"
)

// Change is one difference.
type Change struct {
	Impact Impact
	// Kind is a stable name for tools, such as "channel-removed" or "payload".
	Kind string
	// Channel is an address, and Message a message's name. Either may be empty.
	Channel, Message string
	// Pointer is the place in the payload or the headers, with * for any item or key.
	Pointer string
	Text    string
	// Old and New are the places in the two documents. One may be zero.
	Old, New diag.Pos
}

// Report holds the changes, breaking ones first.
type Report []Change

// Breaking counts the changes that break something, or may.
func (r Report) Breaking() (n int) {
	for _, c := range r {
		if c.Impact != Compatible {
			n++
		}
	}
	return n
}

// Compare lists the changes from one document to the next.
func Compare(before, after *spec.Document) Report {
	var report Report
	s := newScope(&report)
	s.registry = match[bool]{hasRegistry(before), hasRegistry(after)}
	s.kept = s.servers(before, after)
	s.routes(routesOf(before), routesOf(after))
	s.groups(before, after)
	s.spareMessages(before, after)
	rank := map[Impact]int{Breaking: 0, Unknown: 1, Compatible: 2}
	slices.SortStableFunc(report, func(a, b Change) int { return rank[a.Impact] - rank[b.Impact] })
	return report
}

// scope is the thing being compared.
type scope struct {
	report *Report
	seen   map[Change]bool
	// registry is set where a reader can look up the schema that a payload was written with.
	registry match[bool]
	// kept holds the servers that both documents have.
	kept    []match[*spec.Server]
	protos  protoFiles
	schemas *compat.Comparer
	Change
}

func newScope(report *Report) scope {
	return scope{report: report, seen: map[Change]bool{}, protos: protoFiles{}, schemas: compat.New()}
}

func (s scope) at(before, after diag.Pos) scope {
	s.Old, s.New = before, after
	return s
}

var nowhere diag.Pos

func (s scope) add(impact Impact, kind, format string, args ...any) {
	c := s.Change
	c.Impact, c.Kind, c.Text = impact, kind, fmt.Sprintf(format, args...)
	if !s.seen[c] {
		s.seen[c] = true
		*s.report = append(*s.report, c)
	}
}

// setting reports a value that differs. An empty one reads as "none".
func (s scope) setting(impact Impact, kind, name, before, after string) {
	if before != after {
		s.add(impact, kind, "%s changed from %s to %s", name, cmp.Or(before, "none"), cmp.Or(after, "none"))
	}
}

func (s scope) servers(before, after *spec.Document) []match[*spec.Server] {
	// Where one protocol goes and another comes, the application has changed brokers, whatever the servers are called.
	loneProtocol := func(s *spec.Server) string {
		speaks := func(other *spec.Server) bool { return other.Protocol == s.Protocol }
		return shown(!slices.ContainsFunc(before.Servers, speaks) || !slices.ContainsFunc(after.Servers, speaks))
	}
	pairs, removed, added := pairUp(before.Servers, after.Servers,
		by(func(s *spec.Server) string { return s.Name }),
		by(func(s *spec.Server) string { return s.Protocol + "://" + s.Host }), by(loneProtocol))
	for _, p := range pairs {
		s := s.at(p.before.Pos, p.after.Pos)
		s.setting(Breaking, "protocol", "the protocol of server "+p.after.Name, p.before.Protocol, p.after.Protocol)
		s.setting(Compatible, "server", "server "+p.after.Name, p.before.Host, p.after.Host)
		// It is the root of MQTT topics, an AMQP virtual host or a WebSocket's endpoint.
		s.setting(Breaking, "channel-moved", "the path of server "+p.after.Name, strings.Trim(p.before.Pathname, "/"), strings.Trim(p.after.Pathname, "/"))
	}
	for _, server := range removed {
		s.at(server.Pos, nowhere).add(Compatible, "server", "server %s was removed", server.Name)
	}
	for _, server := range added {
		s.at(nowhere, server.Pos).add(Compatible, "server", "server %s was added", server.Name)
	}
	return pairs
}

// groups points out receiving operations that will lose their place. No other
// application is affected, but the team will want to know before it deploys.
func (s scope) groups(before, after *spec.Document) {
	group := func(d *spec.Document, op *spec.Operation) string {
		return cmp.Or(op.Delivery.Group, fmt.Sprintf("the default for %q in %q", op.Name, cmp.Or(d.ID, d.Title)))
	}
	together := by(func(op *spec.Operation) string {
		if op.Action != spec.Receive {
			return ""
		}
		return routeKey(op.Channel)
	})
	pairs, _, _ := pairUp(before.Operations, after.Operations,
		together.and(func(a, b *spec.Operation) bool { return group(before, a) == group(after, b) }), together)
	for _, p := range pairs {
		if was, is := group(before, p.before), group(after, p.after); was != is {
			s.Channel = label(p.after.Channel)
			s.at(p.before.Pos, p.after.Pos).add(Compatible, "group",
				"the consumer group changed from %s to %s; it will not resume where the old one stopped", was, is)
		}
	}
}

// spareMessages lists the messages that come and go without ever being on a channel.
func (s scope) spareMessages(before, after *spec.Document) {
	_, removed, added := pairUp(before.Messages, after.Messages, by(func(m *spec.Message) string { return m.Name }))
	for _, m := range removed {
		if s.Message = m.Name; len(m.Channels) == 0 {
			s.at(m.Pos, nowhere).add(Compatible, "message-removed", "the message, which no channel carried, was removed")
		}
	}
	for _, m := range added {
		if s.Message = m.Name; len(m.Channels) == 0 {
			s.at(nowhere, m.Pos).add(Compatible, "message-added", "the message was added, on no channel")
		}
	}
}
