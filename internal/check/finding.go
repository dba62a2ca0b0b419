package check

import (
	"cmp"
	"slices"

	"github.com/evgen-dev/evgen/spec/diag"
)

// Severity says how sure a finding is, and whether it fails the check.
type Severity string

// The severities. Only Error and Unknown fail.
const (
	Error Severity = "error"
	// Unknown is what could be neither proved nor disproved.
	Unknown Severity = "unknown"
	Warning Severity = "warning"
	Waived  Severity = "waived"
)

var severities = []Severity{Error, Unknown, Warning, Waived}

func (s Severity) fails() bool { return s == Error || s == Unknown }

// Subject says what a finding is about, in words that stay the same when lines move. Any field but Kind may be empty.
type Subject struct {
	// Kind is a stable name for tools, such as "payload".
	Kind string `json:"kind"`
	// Sender and Receiver name applications. Where neither sends to the other, Sender is the first by name.
	Sender   string `json:"sender,omitempty"`
	Receiver string `json:"receiver,omitempty"`
	// Channel is an address and Message a name, both as the sender has them.
	Channel string `json:"channel,omitempty"`
	Message string `json:"message,omitempty"`
	// Pointer is the place in the payload, the headers or the parameters, with * for any item or key.
	Pointer string `json:"pointer,omitempty"`
}

// Finding is one way in which applications do not fit together.
type Finding struct {
	Severity Severity
	Subject
	Text string
	// Example is JSON that the sender's validator has accepted and the receiver's has refused. It may be empty.
	Example string
	// SenderAt and ReceiverAt are the places in the two documents. One may be zero.
	SenderAt, ReceiverAt diag.Pos
	// Reason is that of the waiver.
	Reason string
}

// Report is the outcome of a check.
type Report struct {
	// Findings are sorted, the gravest first.
	Findings []Finding
	// Applications and Links count what was checked. A link is one application sending to another on a channel.
	Applications, Links int
}

// Fails reports whether there is an error or a doubt. If strict is set, a warning fails too.
func (r *Report) Fails(strict bool) bool {
	return slices.ContainsFunc(r.Findings, func(f Finding) bool { return f.Severity.fails() || strict && f.Severity == Warning })
}

func sortFindings(findings []Finding) {
	slices.SortStableFunc(findings, func(a, b Finding) int {
		return cmp.Compare(slices.Index(severities, a.Severity), slices.Index(severities, b.Severity))
	})
}
