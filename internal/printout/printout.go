// Package printout puts text from documents into a terminal, Markdown and GitHub's annotations, so that it stays text.
package printout

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/evgen-dev/evgen/spec/diag"
)

// Line keeps control characters from acting on a terminal or starting a line.
func Line(text string) string {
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

// Markdown keeps text within a line or a table's cell from being read as Markdown or HTML.
func Markdown(text string) string {
	var b strings.Builder
	for _, r := range Line(text) {
		if strings.ContainsRune("\\`*_[]<>|&~$@#!", r) {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
	}
	// GitHub makes links of bare addresses.
	return strings.NewReplacer("://", `\://`, "www.", `www\.`).Replace(b.String())
}

var (
	messageEscaper  = strings.NewReplacer("%", "%25")
	propertyEscaper = strings.NewReplacer("%", "%25", ":", "%3A", ",", "%2C")
)

// Annotation returns a workflow command of GitHub Actions. The level is error, warning or notice, and at may be zero.
func Annotation(level string, at diag.Pos, title string, lines ...string) string {
	properties := "title=" + propertyEscaper.Replace(Line(title))
	if at.File != "" {
		file := propertyEscaper.Replace(Line(filepath.ToSlash(at.File)))
		properties = fmt.Sprintf("file=%s,line=%d,col=%d,%s", file, at.Line, at.Column, properties)
	}
	escaped := make([]string, len(lines))
	for i, line := range lines {
		escaped[i] = messageEscaper.Replace(Line(line))
	}
	return fmt.Sprintf("::%s %s::%s\n", level, properties, strings.Join(escaped, "%0A"))
}

// Position is a [diag.Pos] in JSON.
type Position struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Column int    `json:"column"`
}

// JSON returns a report, in which nothing can fail to encode, as indented JSON.
func JSON(report any) string {
	out, _ := json.MarshalIndent(report, "", "  ")
	return string(out) + "\n"
}
