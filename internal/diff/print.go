package diff

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

// Text returns the report for a terminal.
func (r Report) Text() string {
	var b strings.Builder
	for _, c := range r {
		subject := strings.TrimSpace(c.Channel + " " + c.Message)
		if subject != "" {
			subject += ": "
		}
		fmt.Fprintln(&b, printable(fmt.Sprintf("%s: %s: %s%s", cmp.Or(c.New, c.Old), c.Impact, subject, c.Text)))
	}
	return b.String() + r.summary() + "\n"
}

// Markdown returns the report for a pull request.
func (r Report) Markdown() string {
	var b strings.Builder
	fmt.Fprintf(&b, "**%s**\n", r.summary())
	titles := map[Impact]string{Breaking: "Breaking", Unknown: "Cannot tell (counted as breaking)", Compatible: "Compatible", Unchecked: "Not compared"}
	for i, c := range r {
		if i == 0 || c.Impact != r[i-1].Impact {
			fmt.Fprintf(&b, "\n### %s\n\n| Channel | Message | Change | Place |\n|---|---|---|---|\n", titles[c.Impact])
		}
		fmt.Fprintf(&b, "| %s | %s | %s | %s |\n", cell(c.Channel), cell(c.Message), cell(c.Text), cell(cmp.Or(c.New, c.Old).String()))
	}
	return b.String()
}

// JSON returns the report for tools.
func (r Report) JSON() string {
	type position struct {
		File   string `json:"file"`
		Line   int    `json:"line"`
		Column int    `json:"column"`
	}
	type change struct {
		Breaking bool     `json:"breaking"`
		Impact   Impact   `json:"impact"`
		Kind     string   `json:"kind"`
		Channel  string   `json:"channel,omitempty"`
		Message  string   `json:"message,omitempty"`
		Pointer  string   `json:"pointer,omitempty"`
		Text     string   `json:"text"`
		Old      position `json:"old,omitzero"`
		New      position `json:"new,omitzero"`
	}
	changes := []change{}
	for _, c := range r {
		changes = append(changes, change{c.Impact.breaks(), c.Impact, c.Kind, c.Channel, c.Message, c.Pointer, c.Text, position(c.Old), position(c.New)})
	}
	out, _ := json.MarshalIndent(struct { // Nothing in it can fail to encode.
		Breaking bool     `json:"breaking"`
		Changes  []change `json:"changes"`
	}{r.Breaking() > 0, changes}, "", "  ")
	return string(out) + "\n"
}

func (r Report) summary() string {
	if len(r) == 0 {
		return "No changes on the wire."
	}
	text := fmt.Sprintf("%d breaking, %d compatible", r.Breaking(), r.count(Compatible))
	if n := r.count(Unchecked); n > 0 {
		text += fmt.Sprintf(", %d not compared", n)
	}
	return text + "."
}

// printable keeps a document's control characters from acting on a terminal or starting a line.
func printable(text string) string {
	var b strings.Builder
	for _, r := range text {
		if strconv.IsPrint(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

// cell keeps a document's text from being read as Markdown or HTML.
func cell(text string) string {
	var b strings.Builder
	for _, r := range printable(text) {
		if strings.ContainsRune("\\`*_[]<>|&~$@#!", r) {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
	}
	return b.String()
}
