// Package diff lists what has changed between two versions of a document, by
// its meaning on the wire, and says which changes break other applications.
package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/compat"
	"github.com/evgen-dev/evgen/internal/groups"
	"github.com/evgen-dev/evgen/internal/ir/foreign"
	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// Impact says what a change does to applications that follow the old document.
type Impact string

// The impacts. A change whose impact is unknown counts as breaking. Unchecked marks no change, but a part that
// neither document spells out, and that may have changed.
const (
	Breaking   Impact = "breaking"
	Unknown    Impact = "unknown"
	Compatible Impact = "compatible"
	Unchecked  Impact = "unchecked"
)

// The impacts that [Compare] never gives.
const (
	// Tolerated is a breaking change that the applications which it concerns are known to accept.
	Tolerated Impact = "tolerated"
	// Waived is one that a person has reviewed.
	Waived Impact = "waived"
	// Lossy is what a receiver accepts, though it misses or misreads some data.
	Lossy Impact = "lossy"
)

// Breaks reports whether a change with this impact breaks something, or may.
func (i Impact) Breaks() bool { return i == Breaking || i == Unknown }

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
	// OfRule marks a change in what a JSON schema accepts or declares, and not in what a value means.
	OfRule bool
}

// Report holds the changes, breaking ones first.
type Report []Change

// Breaking counts the changes that break something, or may.
func (r Report) Breaking() int { return r.count(Breaking) + r.count(Unknown) }

func (r Report) count(impact Impact) (n int) {
	for _, c := range r {
		if c.Impact == impact {
			n++
		}
	}
	return n
}

// Compare lists the changes from one document to the next.
func Compare(before, after *spec.Document) Report {
	var report Report
	var ignored diag.List // lint reports these
	readers := match[*foreign.Reader]{foreign.NewReader(before, &ignored), foreign.NewReader(after, &ignored)}
	s := newScope(&report, readers)
	s.kept = s.servers(before, after)
	s.routes(routesOf(before, readers.before), routesOf(after, readers.after))
	s.groups(wire.Outline(before, &ignored), wire.Outline(after, &ignored))
	s.spareMessages(before, after)
	report.Sort()
	return report
}

// Sort puts the changes in the order of their impacts.
func (r Report) Sort() {
	order := []Impact{Breaking, Unknown, Waived, Tolerated, Compatible, Unchecked}
	slices.SortStableFunc(r, func(a, b Change) int { return slices.Index(order, a.Impact) - slices.Index(order, b.Impact) })
}

// scope is the thing being compared.
type scope struct {
	report  *Report
	seen    map[Change]bool
	readers match[*foreign.Reader]
	// kept holds the servers that both documents have.
	kept []match[*spec.Server]
	// schemas compares rules, and meanings defaults and encodings too.
	schemas, meanings *compat.Comparer
	// joined holds the schemas that stand for several, by their addresses.
	joined map[string]*spec.Schema
	// aligned holds the pairs of schemas that were walked, since messages share them.
	aligned map[match[*spec.Schema]]*alignment
	// delivery says that the old schema is a receiver's and the new one a sender's, and neither follows the other.
	delivery bool
	Change
}

func newScope(report *Report, readers match[*foreign.Reader]) scope {
	return scope{
		report: report, seen: map[Change]bool{}, readers: readers,
		schemas: compat.New(), meanings: compat.NewWithAnnotations(), joined: map[string]*spec.Schema{},
		aligned: map[match[*spec.Schema]]*alignment{},
	}
}

func (s scope) at(before, after diag.Pos) scope {
	s.Old = before
	s.New = after
	return s
}

var nowhere diag.Pos

func (s scope) add(impact Impact, kind, format string, args ...any) {
	c := s.Change
	c.Impact = impact
	c.Kind = kind
	c.Text = fmt.Sprintf(format, args...)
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

// groups reports the receiving operations that will lose their position. No other application is affected, but
// this one would handle old events again.
func (s scope) groups(before, after *wire.Document) {
	s.at(before.Source.Pos, after.Source.Pos).setting(Compatible, "identity",
		"the application's identity, which is the source of its events and starts the default groups of its triggers,", before.Identity, after.Identity)
	channels := map[string]string{}
	for _, op := range after.Operations {
		channels[op.Source.Name] = label(op.Source.Channel)
	}
	for _, r := range groups.Replaced(groups.OfDocument(before), groups.OfDocument(after)) {
		if r.New.Kind == groups.Operation {
			s.Channel = channels[r.New.Name]
			s.at(r.Old.Pos, r.New.Pos).add(Breaking, "group", "%s; %s", r, r.Pin())
		}
	}
}

// spareMessages lists the messages that come and go without ever being on a channel.
func (s scope) spareMessages(before, after *spec.Document) {
	_, removed, added := pairUp(before.Messages, after.Messages, by(func(m *spec.Message) string { return m.Name }))
	for _, m := range removed {
		s.Message = m.Name
		if len(m.Channels) == 0 {
			s.at(m.Pos, nowhere).add(Compatible, "message-removed", "the message, which no channel carried, was removed")
		}
	}
	for _, m := range added {
		s.Message = m.Name
		if len(m.Channels) == 0 {
			s.at(nowhere, m.Pos).add(Compatible, "message-added", "the message was added, on no channel")
		}
	}
}
