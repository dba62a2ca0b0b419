package codec

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/evgen-dev/evgen/runtime/codec/format"
	"github.com/evgen-dev/evgen/runtime/codec/jsonpointer"
	"github.com/evgen-dev/evgen/runtime/event"
)

// Rules that are not schema keywords.
const (
	ruleSyntax        = "syntax"
	ruleDuplicate     = "duplicateKey"
	ruleDepth         = "depth"
	ruleSize          = "size"
	ruleGoValue       = "goValue"
	rulePrecision     = "precision"
	ruleDiscriminator = "discriminator"
)

// PrecisionMessage is the error for a number that its Go type would change.
const PrecisionMessage = "has more digits than a float64 holds; to keep them, give its schema format: decimal"

// fault is a broken rule.
type fault struct {
	// at is an offset at either end of the value.
	at   int
	rule string
	// detail, count and values are the rule's value in the schema. Nothing of the payload goes into them.
	detail string
	count  int
	values []string
	// missing makes detail a key that the object at the offset lacks.
	missing bool
}

func (f *fault) found() bool { return f.rule != "" }

// messages has the text of each rule, with _ for its value.
var messages = map[string]string{
	ruleSyntax:             "is not JSON: expected _",
	ruleDuplicate:          "is given twice",
	ruleDepth:              "is nested more than _ deep",
	ruleSize:               "is larger than _ bytes",
	ruleGoValue:            "_",
	rulePrecision:          PrecisionMessage,
	ruleDiscriminator:      "_",
	"false":                "is not allowed",
	"type":                 "must be _",
	"enum":                 "must be one of _",
	"const":                "must be _",
	"format":               "must be a valid _",
	"pattern":              "must match _",
	"minimum":              "must be at least _",
	"maximum":              "must be at most _",
	"exclusiveMinimum":     "must be greater than _",
	"exclusiveMaximum":     "must be less than _",
	"multipleOf":           "must be a multiple of _",
	"minLength":            "must have a length of at least _",
	"maxLength":            "must have a length of at most _",
	"minItems":             "must have at least _ item(s)",
	"maxItems":             "must have at most _ item(s)",
	"uniqueItems":          "repeats an earlier item",
	"contains":             "must have at least _ matching item(s)",
	"maxContains":          "must have at most _ matching item(s)",
	"required":             "is required",
	"dependencies":         "is required by another key",
	"additionalProperties": "is not an allowed key",
	"propertyNames":        "is not an allowed key",
	"minProperties":        "must have at least _ key(s)",
	"maxProperties":        "must have at most _ key(s)",
	"not":                  "matches a schema that it must not",
	"anyOf":                "matches none of its alternatives",
	"oneOf":                "matches _ of its alternatives",
}

// err returns the fault as an error.
func (s *state) err() error {
	f := s.fault
	if !f.found() {
		return nil
	}
	if f.values != nil {
		f.detail = List(f.values)
	} else if f.detail == "" && !f.missing {
		f.detail = strconv.Itoa(f.count)
	}
	e := &event.ValidationError{
		Pointer: pointer(s.data[s.base:min(f.at, len(s.data))]),
		Rule:    f.rule,
		Message: strings.Replace(messages[f.rule], "_", f.detail, 1),
	}
	if f.missing {
		e.Pointer += jsonpointer.Of(f.detail)
	}
	if f.rule == "format" {
		e.Message += format.Hint(f.detail, s.textAround(f.at))
	}
	if f.rule == ruleSyntax {
		e.Message += " at byte " + strconv.Itoa(f.at-s.base)
	}
	return e
}

// textAround returns the string that starts or ends at an offset, if it holds no quote.
func (s *state) textAround(at int) string {
	if s.at(at) != '"' && s.at(at-1) == '"' {
		at = bytes.LastIndexByte(s.data[:at-1], '"')
	}
	if s.at(at) != '"' {
		return ""
	}
	return s.textAt(at)
}

// maxToken keeps a sender's key from making an error as large as the payload.
const maxToken = 256

// pointer returns the JSON pointer of the place where a prefix of a JSON text stops.
func pointer(prefix []byte) string {
	type level struct{ index, key int } // index is -1 in an object; key is an offset, or -1 before one is read
	var path []level
	s := state{data: prefix}
	for i := 0; i < len(prefix); i++ {
		top := len(path) - 1
		switch c := prefix[i]; {
		case c == '{':
			path = append(path, level{-1, -1})
		case c == '[':
			path = append(path, level{0, -1})
		case top < 0:
			return ""
		case c == '}' || c == ']':
			path = path[:top]
		case c == ',' && path[top].index >= 0:
			path[top].index++
		case c == ',':
			path[top].key = -1
		case c == '"':
			end := s.stringEnd(i)
			if path[top].key < 0 && end <= len(prefix) {
				path[top].key = i
			}
			i = end - 1
		}
	}
	var out strings.Builder
	for _, l := range path {
		if l.index >= 0 {
			out.WriteString("/" + strconv.Itoa(l.index))
		} else if l.key >= 0 {
			key := s.textAt(l.key)
			if len(key) > maxToken {
				key = strings.ToValidUTF8(key[:maxToken], "") + "…"
			}
			out.WriteString(jsonpointer.Of(key))
		}
	}
	return out.String()
}
