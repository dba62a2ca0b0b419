package check

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// WaiverFile holds the waivers, unless the caller names another file.
const WaiverFile = "evgen.waivers.yaml"

// Waivers are what people have reviewed and accepted: findings of check, and breaking changes of diff.
type Waivers struct{ findings, changes []*waiver }

type waiver struct {
	// Subject has * where any value will do. That of a change has its application as Sender.
	Subject
	reason string
	pos    diag.Pos
}

// ReadWaivers reads the file at path. An error is one of reading the file; what is wrong in it goes to diags.
func ReadWaivers(path string, diags *diag.List) (Waivers, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return Waivers{}, err
	}
	var w Waivers
	for _, root := range source.ParseAll(path, data, diags) { // a file with no waiver left is empty
		spec.ReadSettings(root, "a waiver file", diags, "findings", "changes")
		w.findings = append(w.findings, readWaivers(root.Get("findings"), diags, "sender", "receiver")...)
		w.changes = append(w.changes, readWaivers(root.Get("changes"), diags, "application")...)
	}
	return w, nil
}

func readWaivers(list *source.Node, diags *diag.List, applicationKeys ...string) []*waiver {
	if list != nil && !list.Is(source.Array) && !list.Is(source.Null) {
		diags.Errorf(list.Pos, "this must be a list of waivers")
	}
	var all []*waiver
	for _, n := range list.Elements() {
		spec.ReadSettings(n, "a waiver", diags, append(applicationKeys, "kind", "channel", "message", "pointer", "reason")...)
		if !n.Is(source.Object) {
			continue
		}
		for _, m := range n.Entries() {
			if m.Value.Str() == "" {
				diags.Errorf(m.Value.Pos, "%s must be a string that is not empty", m.Key)
			}
		}
		w := &waiver{pos: n.Pos, reason: strings.TrimSpace(n.Get("reason").Str()), Subject: Subject{
			Kind: n.Get("kind").Str(), Sender: n.Get(applicationKeys[0]).Str(), Receiver: n.Get("receiver").Str(),
			Channel: n.Get("channel").Str(), Message: n.Get("message").Str(), Pointer: n.Get("pointer").Str(),
		}}
		switch {
		case w.reason == "":
			diags.Errorf(n.Pos, "a waiver needs a reason").WithFix("add reason, and say why this is safe")
		case w.Kind == "":
			diags.Errorf(n.Pos, "a waiver needs a kind").WithFix("copy it from the output of --format json")
		case applicationKeys[0] == "application" && w.Sender == "":
			diags.Errorf(n.Pos, "the waiver of a change needs an application").WithFix("give the title of the document that changes")
		}
		all = append(all, w)
	}
	return all
}

// differences lists the keys in which a subject is not the waiver's, each with the subject's value.
func (w *waiver) differences(s Subject) []string {
	var keys []string
	for _, field := range [][3]string{
		{"kind", w.Kind, s.Kind}, {"sender", w.Sender, s.Sender}, {"receiver", w.Receiver, s.Receiver},
		{"channel", w.Channel, s.Channel}, {"message", w.Message, s.Message}, {"pointer", w.Pointer, s.Pointer},
	} {
		if key, waived, found := field[0], field[1], field[2]; waived != "*" && waived != found {
			keys = append(keys, fmt.Sprintf("%s: %q", key, found))
		}
	}
	return keys
}

// ledger notes which waivers were used, and what they were tried on in vain.
type ledger struct {
	waivers  []*waiver
	used     map[*waiver]bool
	unwaived []Subject
}

func newLedger(waivers []*waiver) *ledger { return &ledger{waivers: waivers, used: map[*waiver]bool{}} }

// reasonFor returns the reason of the first waiver that applies, or "".
func (l *ledger) reasonFor(s Subject) string {
	for _, w := range l.waivers {
		if w.differences(s) == nil {
			l.used[w] = true
			return w.reason
		}
	}
	l.unwaived = append(l.unwaived, s)
	return ""
}

func (l *ledger) waive(findings []Finding) {
	for i := range findings {
		f := &findings[i]
		f.Reason = l.reasonFor(f.Subject)
		if f.Reason != "" {
			f.Severity = Waived
		}
	}
}

// stale returns a warning for each waiver that applied to nothing.
func (l *ledger) stale() []Finding {
	var findings []Finding
	for _, w := range where(l.waivers, func(w *waiver) bool { return !l.used[w] }) {
		text := "the waiver applies to nothing; remove it"
		if i := slices.IndexFunc(l.unwaived, func(s Subject) bool { return len(w.differences(s)) == 1 }); i >= 0 {
			text = "the waiver applies to nothing; the nearest finding has " + w.differences(l.unwaived[i])[0]
		}
		f := Finding{Severity: Warning, Subject: w.Subject, Text: text, SenderAt: w.pos}
		f.Kind = "stale-waiver"
		findings = append(findings, f)
	}
	return findings
}

// Waive marks the findings that have a waiver, and adds a warning for each waiver that has no finding.
func (r *Report) Waive(w Waivers) {
	l := newLedger(w.findings)
	l.waive(r.Findings)
	r.Findings = append(r.Findings, l.stale()...)
	sortFindings(r.Findings)
}
