package check

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/evgen-dev/evgen/internal/printout"
	"github.com/evgen-dev/evgen/spec/diag"
)

// parties names the applications of a finding.
func (f Finding) parties() string {
	switch {
	case f.Sender == "" || f.Receiver == "":
		return f.Sender + f.Receiver
	case f.Kind == "group" || f.Kind == "settings":
		return f.Sender + " and " + f.Receiver
	}
	return f.Sender + " -> " + f.Receiver
}

func (f Finding) headline() string {
	parts := where([]string{f.parties(), strings.TrimSpace(f.Channel + " " + f.Message), f.Text}, func(part string) bool { return part != "" })
	return strings.Join(parts, ": ") + " [" + f.Kind + "]"
}

// maxExample is the length at which an example is cut, in every format but JSON.
const maxExample = 1000

func (f Finding) shortExample() string {
	if runes := []rune(f.Example); len(runes) > maxExample {
		return string(runes[:maxExample]) + "... (--format json has all of it)"
	}
	return f.Example
}

// details returns the lines that follow the headline, which is at the place shown.
func (f Finding) details(shown diag.Pos) []string {
	var lines []string
	if f.SenderAt.File != "" && f.SenderAt != shown {
		lines = append(lines, f.Sender+": "+f.SenderAt.String())
	}
	if f.ReceiverAt.File != "" && f.ReceiverAt != shown {
		lines = append(lines, f.Receiver+": "+f.ReceiverAt.String())
	}
	if f.Example != "" {
		lines = append(lines, "example: "+f.shortExample())
	}
	if f.Reason != "" {
		lines = append(lines, "reason: "+f.Reason)
	}
	return lines
}

func findingsText(findings []Finding) string {
	var b strings.Builder
	for _, f := range findings {
		at := cmp.Or(f.SenderAt, f.ReceiverAt)
		fmt.Fprintln(&b, printout.Line(fmt.Sprintf("%s: %s: %s", at, f.Severity, f.headline())))
		for _, line := range f.details(at) {
			fmt.Fprintln(&b, "    "+printout.Line(line))
		}
	}
	return b.String()
}

var titles = map[Severity]string{Error: "Errors", Unknown: "Cannot tell (counted as errors)", Warning: "Warnings", Waived: "Waived findings"}

func findingsMarkdown(findings []Finding) string {
	var b strings.Builder
	for i, f := range findings {
		if i == 0 || f.Severity != findings[i-1].Severity {
			fmt.Fprintf(&b, "\n### %s\n\n| Applications | Channel | Message | Finding | Places |\n|---|---|---|---|---|\n", titles[f.Severity])
		}
		text := printout.Markdown(f.Text + " [" + f.Kind + "]")
		if f.Example != "" {
			text += "<br>Example: " + printout.Markdown(f.shortExample())
		}
		if f.Reason != "" {
			text += "<br>Reason: " + printout.Markdown(f.Reason)
		}
		var places []string
		for _, at := range f.places() {
			places = append(places, printout.Markdown(at.String()))
		}
		fmt.Fprintf(&b, "| %s | %s | %s | %s | %s |\n",
			printout.Markdown(f.parties()), printout.Markdown(f.Channel), printout.Markdown(f.Message), text, strings.Join(places, "<br>"))
	}
	return b.String()
}

func (f Finding) places() []diag.Pos {
	if f.SenderAt == f.ReceiverAt {
		return []diag.Pos{f.SenderAt}
	}
	return where([]diag.Pos{f.SenderAt, f.ReceiverAt}, func(at diag.Pos) bool { return at.File != "" })
}

var levels = map[Severity]string{Error: "error", Unknown: "error", Warning: "warning", Waived: "notice"}

// findingsGitHub annotates both documents, since a pull request may show either.
func findingsGitHub(findings []Finding) string {
	var b strings.Builder
	for _, f := range findings {
		for _, at := range f.places() {
			b.WriteString(printout.Annotation(levels[f.Severity], at, "evgen check: "+string(f.Severity), append([]string{f.headline()}, f.details(at)...)...))
		}
	}
	return b.String()
}

// MarshalJSON writes the finding for tools.
func (f Finding) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Severity Severity `json:"severity"`
		Subject
		Text       string            `json:"text"`
		Example    json.RawMessage   `json:"example,omitempty"`
		Reason     string            `json:"reason,omitempty"`
		SenderAt   printout.Position `json:"senderAt,omitzero"`
		ReceiverAt printout.Position `json:"receiverAt,omitzero"`
	}{f.Severity, f.Subject, f.Text, json.RawMessage(f.Example), f.Reason, printout.Position(f.SenderAt), printout.Position(f.ReceiverAt)})
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func tally(findings []Finding) string {
	counts := map[Severity]int{}
	for _, f := range findings {
		counts[f.Severity]++
	}
	text := counted(counts[Error], "error")
	if counts[Unknown] > 0 {
		text += fmt.Sprintf(", %d unknown", counts[Unknown])
	}
	text += ", " + counted(counts[Warning], "warning")
	if counts[Waived] > 0 {
		text += fmt.Sprintf(", %d waived", counts[Waived])
	}
	return text
}

func (r *Report) summary() string {
	return fmt.Sprintf("%s, %s: %s.", counted(r.Applications, "application"), counted(r.Links, "link"), tally(r.Findings))
}

// Text returns the report for a terminal.
func (r *Report) Text() string { return findingsText(r.Findings) + r.summary() + "\n" }

// Markdown returns the report for a pull request.
func (r *Report) Markdown() string { return "**" + r.summary() + "**\n" + findingsMarkdown(r.Findings) }

// GitHub returns the report as annotations of GitHub Actions.
func (r *Report) GitHub() string { return findingsGitHub(r.Findings) + r.summary() + "\n" }

// JSON returns the report for tools.
func (r *Report) JSON() string {
	return printout.JSON(struct {
		Compatible   bool      `json:"compatible"`
		Applications int       `json:"applications"`
		Links        int       `json:"links"`
		Findings     []Finding `json:"findings"`
	}{!r.Fails(false), r.Applications, r.Links, append([]Finding{}, r.Findings...)})
}
