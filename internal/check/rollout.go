package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/diff"
	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/internal/system"
	"github.com/evgen-dev/evgen/spec"
)

// Rollout is a change to one document, and what it does to the other applications.
type Rollout struct {
	Changes diff.Report
	// Findings are those that the change brings about, and the waivers of changes that apply to nothing.
	Findings []Finding
	// Broken names the applications that the change breaks, and Steps gives the order in which to deploy.
	Broken []string
	Steps  []Step

	// application is the name of the one that changes. The others were checked only if withOthers is set.
	application string
	withOthers  bool
}

// Step is the deployment of applications, in any order.
type Step struct {
	Applications []string `json:"applications"`
	// Update says that their documents and code must be changed first.
	Update bool   `json:"update"`
	Text   string `json:"text"`
}

// Breaks reports whether the change breaks something, or may.
func (r *Rollout) Breaks() bool { return r.Changes.Breaking() > 0 || len(r.Broken) > 0 }

// Diff lists the changes between two versions of a document, with no regard to other applications.
func Diff(before, after *spec.Document, waivers Waivers) *Rollout {
	r := &Rollout{Changes: diff.Compare(before, after), application: cmp.Or(after.Title, after.ID)}
	r.waiveChanges(waivers)
	return r
}

// DiffAmong is [Diff], and checks both versions against the other applications.
func DiffAmong(before, after *system.Application, others []*system.Application, waivers Waivers) *Rollout {
	oldSystem := system.New(append([]*system.Application{before}, others...))
	newSystem := system.New(append([]*system.Application{after}, others...))
	before.Name = after.Name
	was := run(oldSystem)
	is := run(newSystem)

	r := &Rollout{Changes: diff.Compare(before.Document.Source, after.Document.Source), application: after.Name, withOthers: true}
	r.Findings = append(r.onlyIn(is, was), r.lostDeliveries(was, is)...)
	for i := range r.Findings {
		// A receiver that reads a field which is no longer declared loses its data.
		if f := &r.Findings[i]; f.Severity == Warning && f.Sender == r.application && r.losesField(*f) {
			f.Severity = Error
		}
	}
	fixed := where(r.onlyIn(was, is), fails)
	tolerant := r.tolerate(was.system, where(slices.Concat(r.Findings, is.findings), fails), fixed)
	newLedger(waivers.findings).waive(r.Findings)
	r.waiveChanges(waivers)
	var opposed []string
	for _, c := range where(r.Changes, func(c diff.Change) bool { return c.Impact.Breaks() }) {
		opposed = append(opposed, r.opposedTo(c, was.system, fixed)...)
	}
	r.plan(tolerant, opposed, r.othersIn(fixed))
	return r
}

func fails(f Finding) bool { return f.Severity.fails() }

// onlyIn returns the findings about the changing application that one check has and the other has not.
func (r *Rollout) onlyIn(c, other *checker) []Finding {
	type key struct {
		Subject
		text string
	}
	known := map[key]bool{}
	for _, f := range other.findings {
		known[key{f.Subject, f.Text}] = true
	}
	return where(c.findings, func(f Finding) bool {
		// The change may also reach others through a trigger, so every new finding counts.
		return !known[key{f.Subject, f.Text}] && (f.Sender != "" && f.Receiver != "" || f.Sender+f.Receiver == r.application)
	})
}

// lostDeliveries returns a finding for each message that reached a handler before the change, and no longer does.
func (r *Rollout) lostDeliveries(was, is *checker) []Finding {
	// The other application's message is the same in both systems.
	type key struct {
		other   *system.Endpoint
		message *wire.Message
	}
	keyOf := func(d delivery) key {
		if d.link.From.Application.Name == r.application {
			return key{d.link.To, d.taken}
		}
		return key{d.link.From, d.sent}
	}
	concerned := func(d delivery) bool {
		return d.link.From.Application.Name == r.application || d.link.To.Application.Name == r.application
	}
	kept := map[key]bool{}
	for _, d := range where(is.deliveries, concerned) {
		kept[keyOf(d)] = true
	}
	var lost []Finding
	for _, d := range where(was.deliveries, concerned) {
		subject := subjectOf(d.link)
		subject.Message = d.sent.Info.Name
		explained := slices.ContainsFunc(is.findings, func(f Finding) bool {
			return f.Severity.fails() && f.Sender == subject.Sender && f.Receiver == subject.Receiver && f.Message == subject.Message
		})
		if kept[keyOf(d)] || explained {
			continue
		}
		kept[keyOf(d)] = true
		subject.Kind = "lost"
		f := Finding{Severity: Error, Subject: subject, Text: "the receiver handles the message, and would no longer get it", ReceiverAt: d.link.To.Pos}
		if subject.Receiver == r.application {
			f = Finding{Severity: Error, Subject: subject, Text: "the message is still sent, and the receiver would no longer handle it", SenderAt: d.link.From.Pos}
			stillHandled := slices.ContainsFunc(is.deliveries, func(other delivery) bool { return other.link.From == d.link.From && other.sent == d.sent })
			if stillHandled {
				f.Severity = Warning
			}
		}
		lost = append(lost, f)
	}
	return lost
}

func (r *Rollout) losesField(f Finding) bool {
	return slices.ContainsFunc(r.Changes, func(c diff.Change) bool {
		return c.Impact == diff.Breaking && c.Channel == f.Channel && c.Message == f.Message &&
			(f.Kind == "undeclared" && c.Pointer == f.Pointer || f.Kind == "payload" && strings.HasPrefix(c.Text, "payload "+f.Pointer+":"))
	})
}

// isChecked reports whether a check of the new document would find all that a change can break.
func isChecked(c diff.Change) bool {
	return c.OfRule || slices.Contains([]string{"channel-removed", "message-renamed", "message-removed", "version", "envelope", "encryption", "content-type", "direction"}, c.Kind)
}

// tolerate marks the breaking changes that concern some of the other applications and cause none of the faults.
// It returns those applications.
func (r *Rollout) tolerate(old *system.System, faults, fixed []Finding) []string {
	var tolerant []string
	for i := range r.Changes {
		c := &r.Changes[i]
		if !c.Impact.Breaks() || !isChecked(*c) {
			continue
		}
		users := r.usersOf(c.Channel, old)
		breaks := slices.ContainsFunc(faults, func(f Finding) bool { return r.isAmong(f, c.Channel, users) && mayFollowFrom(f, *c) })
		if len(users) > 0 && !breaks && len(r.opposedTo(*c, old, fixed)) == 0 {
			c.Impact = diff.Tolerated
			c.Text += "; accepted by " + strings.Join(users, ", ")
			tolerant = append(tolerant, users...)
		}
	}
	return distinct(tolerant)
}

// opposedTo names the applications on a breaking change's channel whose documents do not fit the old version, as when
// they share a file with it. Such a document is not what runs today, so it is no proof that the change is accepted.
func (r *Rollout) opposedTo(c diff.Change, old *system.System, fixed []Finding) []string {
	users := r.usersOf(c.Channel, old)
	return r.othersIn(where(fixed, func(f Finding) bool { return r.isAmong(f, c.Channel, users) }))
}

// usersOf names the other applications that are linked to a channel of the changing one.
func (r *Rollout) usersOf(channel string, s *system.System) []string {
	var users []string
	for _, l := range where(s.Links, isExternal) {
		own := l.From
		other := l.To
		if other.Application.Name == r.application {
			own, other = other, own
		}
		if own.Application.Name == r.application && own.Label() == channel {
			users = append(users, other.Application.Name)
		}
	}
	return distinct(users)
}

// isAmong reports whether a finding is about a channel with these users, or about what one of them may forward.
func (r *Rollout) isAmong(f Finding, channel string, users []string) bool {
	if f.Sender == r.application {
		return f.Channel == channel
	}
	return slices.Contains(users, f.Sender)
}

// mayFollowFrom reports whether a change may be the cause of a finding. Only one about another field is sure not to be.
func mayFollowFrom(f Finding, c diff.Change) bool {
	return !c.OfRule || !strings.HasPrefix(f.Pointer, "/") || strings.HasPrefix(f.Pointer, c.Pointer) || strings.HasPrefix(c.Pointer, f.Pointer) ||
		f.Kind == "parameter" || strings.Contains(f.Pointer+c.Pointer, "*")
}

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

// othersIn names the other application of each finding.
func (r *Rollout) othersIn(findings []Finding) []string {
	var names []string
	for _, f := range findings {
		if f.Receiver == r.application {
			names = append(names, f.Sender)
		} else {
			names = append(names, f.Receiver)
		}
	}
	return distinct(names)
}

// plan orders the deployments. Whoever does not work with the new version goes before it, and whoever does not work
// with the old one goes after it.
func (r *Rollout) plan(tolerant, opposed, dependent []string) {
	r.Broken = distinct(append(r.othersIn(where(r.Findings, fails)), opposed...))
	add := func(names []string, update bool, format string) {
		if len(names) > 0 {
			r.Steps = append(r.Steps, Step{names, update, fmt.Sprintf(format, strings.Join(names, ", "), r.application)})
		}
	}
	add(r.Broken, true, "Change %s to work with both the old and the new %s, and deploy that.")
	add(without(without(tolerant, r.Broken), dependent), false,
		"Deploy %s, unless that is done: the new %s works with what is in the documents given, not with older ones.")
	if len(r.Changes) > 0 {
		add([]string{r.application}, false, "Deploy %[1]s.")
	}
	add(without(dependent, r.Broken), false, "Deploy %s, which needs the new %s.")
}

func without(names, others []string) []string {
	return where(names, func(name string) bool { return !slices.Contains(others, name) })
}

func (r *Rollout) waiveChanges(waivers Waivers) {
	l := newLedger(where(waivers.changes, func(w *waiver) bool { return w.Sender == r.application || w.Sender == "*" }))
	for i := range r.Changes {
		c := &r.Changes[i]
		if !c.Impact.Breaks() {
			continue
		}
		if reason := l.reasonFor(Subject{Kind: c.Kind, Sender: r.application, Channel: c.Channel, Message: c.Message, Pointer: c.Pointer}); reason != "" {
			c.Impact = diff.Waived
			c.Text += "; reason: " + reason
		}
	}
	r.Changes.Sort()
	r.Findings = append(r.Findings, l.stale()...)
	sortFindings(r.Findings)
}
