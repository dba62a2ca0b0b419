package diff

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/evgen-dev/evgen/internal/printout"
)

// Text returns the report for a terminal.
func (r Report) Text() string {
	var b strings.Builder
	for _, c := range r {
		fmt.Fprintln(&b, printout.Line(fmt.Sprintf("%s: %s: %s", cmp.Or(c.New, c.Old), c.Impact, c.describe())))
	}
	return b.String() + r.summary() + "\n"
}

// Markdown returns the report for a pull request.
func (r Report) Markdown() string {
	var b strings.Builder
	fmt.Fprintf(&b, "**%s**\n", r.summary())
	titles := map[Impact]string{
		Breaking: "Breaking", Unknown: "Cannot tell (counted as breaking)", Waived: "Waived",
		Tolerated: "Tolerated by the other applications", Compatible: "Compatible", Unchecked: "Not compared",
	}
	for i, c := range r {
		if i == 0 || c.Impact != r[i-1].Impact {
			fmt.Fprintf(&b, "\n### %s\n\n| Channel | Message | Change | Place |\n|---|---|---|---|\n", titles[c.Impact])
		}
		fmt.Fprintf(&b, "| %s | %s | %s | %s |\n", printout.Markdown(c.Channel), printout.Markdown(c.Message), printout.Markdown(c.Text), printout.Markdown(cmp.Or(c.New, c.Old).String()))
	}
	return b.String()
}

// GitHub returns the report as annotations of GitHub Actions.
func (r Report) GitHub() string {
	var b strings.Builder
	for _, c := range r {
		level := "notice"
		if c.Impact.Breaks() {
			level = "error"
		}
		b.WriteString(printout.Annotation(level, c.New, "evgen diff: "+string(c.Impact), c.describe()))
	}
	return b.String() + r.summary() + "\n"
}

func (c Change) describe() string {
	if subject := strings.TrimSpace(c.Channel + " " + c.Message); subject != "" {
		return subject + ": " + c.Text
	}
	return c.Text
}

// MarshalJSON writes the change for tools.
func (c Change) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Breaking bool              `json:"breaking"`
		Impact   Impact            `json:"impact"`
		Kind     string            `json:"kind"`
		Channel  string            `json:"channel,omitempty"`
		Message  string            `json:"message,omitempty"`
		Pointer  string            `json:"pointer,omitempty"`
		Text     string            `json:"text"`
		Old      printout.Position `json:"old,omitzero"`
		New      printout.Position `json:"new,omitzero"`
	}{c.Impact.Breaks(), c.Impact, c.Kind, c.Channel, c.Message, c.Pointer, c.Text, printout.Position(c.Old), printout.Position(c.New)})
}

func (r Report) summary() string {
	if len(r) == 0 {
		return "No changes on the wire."
	}
	text := fmt.Sprintf("%d breaking, %d compatible", r.Breaking(), r.count(Compatible))
	for _, impact := range []Impact{Tolerated, Waived} {
		if n := r.count(impact); n > 0 {
			text += fmt.Sprintf(", %d %s", n, impact)
		}
	}
	if n := r.count(Unchecked); n > 0 {
		text += fmt.Sprintf(", %d not compared", n)
	}
	return text + "."
}
