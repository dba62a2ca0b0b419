package source

import (
	"encoding/json"
	"math/big"
	"regexp"
	"strings"

	"gopkg.in/yaml.v3"
)

// yaml.v3 reads YAML 1.1, and AsyncAPI is written in 1.2. This file makes up the difference.

var versionDirective = regexp.MustCompile(`\A((?:[ \t]*(?:#.*)?\n)*%YAML[ \t]+1\.)2`)

// strayTabs matches the tabs of a line that is blank or a comment, which yaml.v3 takes for indentation.
var strayTabs = regexp.MustCompile(`(?m)^ *\t[ \t]*$|^\t[ \t]*(#)`)

// shift moves a character that yaml.v3 would misread to a private-use plane, where it is plain text.
const shift = 0x100000

var (
	// laterEscape is one of JSON's escapes that YAML 1.1 lacks, after its backslash.
	laterEscape   = `(?:/|u[dD][89abAB][[:xdigit:]]{2}[\\\x{10005C}]u[dD][c-fC-F][[:xdigit:]]{2})`
	startsEscape  = regexp.MustCompile(`\A\\` + laterEscape)
	shiftedEscape = regexp.MustCompile(`\x{10005C}` + laterEscape)
	// planeEscape starts the escape of a character of that plane.
	planeEscape = regexp.MustCompile(`\\(?:U0010|u[dD][bB][c-fC-F])`)
)

// asVersion11 returns text that yaml.v3 reads as 1.2 would, with every value in the same place, and whether
// its scalars need [unshift].
func asVersion11(text string) (_ string, shifted bool) {
	text = versionDirective.ReplaceAllString(text, "${1}1")
	if strings.Contains(text, "\t") {
		text = strayTabs.ReplaceAllString(text, "$1")
	}
	if strings.Contains(text, "\xf4") || planeEscape.MatchString(text) { // the file has its own use for the plane
		return text, false
	}
	var out strings.Builder
	escaped := false
	escapeEnd := 0
	original := text
	text = shiftLeadingTabs(text)
	shifted = text != original
	for i, r := range text {
		escaped = r == '\\' && !escaped
		if escaped && i >= escapeEnd {
			escapeEnd = i + len(startsEscape.FindString(text[i:min(i+12, len(text))]))
		}
		if r == '\\' && i < escapeEnd || misread(text, i, r) {
			r += shift
			shifted = true
		}
		out.WriteRune(r)
	}
	return out.String(), shifted
}

// misread reports whether the character r at i is plain text in 1.2 and something else in 1.1.
func misread(text string, i int, r rune) bool {
	switch r {
	case '?':
		return !marksKey(text, i)
	case ':':
		return startsScalar(text, i)
	}
	// 1.1 refuses the C1 controls, and takes one of them and two separators for line ends.
	return 0x7F <= r && r <= 0x9F || r == '\u2028' || r == '\u2029'
}

// startsScalar reports whether the colon at i is the first character of a value between brackets, as in [::1].
func startsScalar(text string, i int) bool {
	if i+1 == len(text) || strings.Contains(" \t\n[]{},", text[i+1:i+2]) {
		return false
	}
	before := strings.TrimRight(text[:i], " \t\n")
	if before == "" {
		return false
	}
	last := before[len(before)-1:]
	return strings.Contains("[{,", last) || last == ":" && len(before) < i
}

// firstLineTab matches the header of a block scalar and its first line of text, where that starts with a tab.
var firstLineTab = regexp.MustCompile(`(?m)^(( *).*[:-] +(?:[&!]\S+ +)*[|>][+-]?(?: +#.*| *)\n(?: *\n)*( +))\t(.*)`)

// endOfTabLine marks the end of such a line, where a folded scalar keeps the line break.
const endOfTabLine = string(rune('\n' + shift))

// foldedAfterTab matches what is left of the line breaks after it, if yaml.v3 has folded them.
var foldedAfterTab = regexp.MustCompile(endOfTabLine + `(?: |(\n+[^ \t\n]))`)

// shiftLeadingTabs hides the tab that starts a block scalar's text, which yaml.v3 takes for indentation.
func shiftLeadingTabs(text string) string {
	if !strings.Contains(text, " \t") {
		return text
	}
	return firstLineTab.ReplaceAllStringFunc(text, func(block string) string {
		m := firstLineTab.FindStringSubmatch(block)
		start := m[1]
		headerIndent := m[2]
		indent := m[3]
		line := m[4]
		if len(indent) <= len(headerIndent) {
			return block // the tab does stand for indentation
		}
		return start + string(rune('\t'+shift)) + line + endOfTabLine
	})
}

// marksKey reports whether the question mark at i stands alone. Between brackets, 1.1 takes any to start a key.
func marksKey(text string, i int) bool {
	return (i == 0 || strings.Contains(" \t\n[{,", text[i-1:i])) && (i+1 == len(text) || strings.Contains(" \t\n", text[i+1:i+2]))
}

// unshift returns a scalar's text. Only between double quotes did a backslash start an escape.
func unshift(y *yaml.Node) string {
	back := func(r rune) rune { return r % shift }
	text := y.Value
	if y.Style&yaml.FoldedStyle != 0 {
		text = foldedAfterTab.ReplaceAllString(text, "\n$1")
	}
	text = strings.ReplaceAll(text, endOfTabLine, "")
	if y.Style&yaml.DoubleQuotedStyle != 0 {
		text = shiftedEscape.ReplaceAllStringFunc(text, func(escape string) (character string) {
			_ = json.Unmarshal([]byte(`"`+strings.Map(back, escape)+`"`), &character) // the pattern admits only JSON
			return character
		})
	}
	return strings.Map(back, text)
}

var (
	decimal = regexp.MustCompile(`^(?:(-)|\+)?(?:0*([0-9]+)(?:\.([0-9]*))?|\.([0-9]+))([eE][-+]?[0-9]+)?$`)
	radix   = regexp.MustCompile(`^0(?:x[0-9a-fA-F]{1,64}|o[0-7]{1,64})$`)
)

// scalar types a value by YAML 1.2's core schema, where yaml.v3 would follow 1.1 in part.
func scalar(text string, y *yaml.Node) (Kind, string) {
	if y.Style&yaml.TaggedStyle != 0 && y.Tag == "!!str" || y.Style != 0 && y.Style&yaml.TaggedStyle == 0 {
		return String, text
	}
	switch text {
	case "", "~", "null", "Null", "NULL":
		return Null, ""
	case "true", "True", "TRUE", "false", "False", "FALSE":
		return Bool, strings.ToLower(text)
	}
	if strings.IndexByte("+-.0123456789", text[0]) < 0 {
		return String, text
	}
	if m := decimal.FindStringSubmatch(text); m != nil {
		sign := m[1]
		whole := m[2]
		fraction := m[3] + m[4]
		exponent := m[5]
		if whole == "" {
			whole = "0"
		}
		if fraction != "" {
			fraction = "." + fraction
		}
		return Number, sign + whole + fraction + exponent
	}
	if radix.MatchString(text) {
		value, _ := new(big.Int).SetString(text, 0)
		return Number, value.String()
	}
	return String, text
}
