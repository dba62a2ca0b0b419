package source

import (
	"math/big"
	"regexp"
	"strings"

	"gopkg.in/yaml.v3"
)

// yaml.v3 reads YAML 1.1, and AsyncAPI is written in 1.2. This file makes up the difference.

var versionDirective = regexp.MustCompile(`\A((?:[ \t]*(?:#.*)?\n)*%YAML[ \t]+1\.)2`)

// standIn is an escape that a file does not use, put where the file has the \/ that yaml.v3 does not know.
type standIn struct{ escape, character, code string }

// asVersion11 returns text that yaml.v3 accepts, with every character in the same place.
func asVersion11(text string) (string, standIn) {
	text = versionDirective.ReplaceAllString(text, "${1}1")
	if !strings.Contains(text, `\/`) {
		return text, standIn{}
	}
	for _, s := range []standIn{{`\a`, "\a", "07"}, {`\e`, "\x1b", "1b"}, {`\v`, "\v", "0b"}} {
		if used := regexp.MustCompile(`\` + s.escape + `|(?i)\\[xu]0*` + s.code); !used.MatchString(text) {
			return strings.NewReplacer(`\\`, `\\`, `\/`, s.escape).Replace(text), s
		}
	}
	return text, standIn{}
}

// restore returns a scalar's text. Only between double quotes was \/ an escape.
func (s standIn) restore(y *yaml.Node) string {
	switch {
	case s.escape == "":
		return y.Value
	case y.Style&yaml.DoubleQuotedStyle != 0:
		return strings.ReplaceAll(y.Value, s.character, "/")
	}
	return strings.ReplaceAll(y.Value, s.escape, `\/`)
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
		sign, whole, fraction, exponent := m[1], m[2], m[3]+m[4], m[5]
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
