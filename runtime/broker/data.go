package broker

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/evgen-dev/evgen/runtime/codec"
	"github.com/evgen-dev/evgen/runtime/internal/jsontext"
)

// dataTest is a compiled [Condition].
type dataTest struct {
	path []string
	// The values of In, by how they compare: strings by content, numbers by value, the rest by spelling.
	strings, numbers, words []string
	listed, absent          bool
	min, max                string
}

func newDataTest(key string, c Condition) (*dataTest, error) {
	t := &dataTest{path: Path(key), listed: len(c.In) > 0, absent: c.Absent, min: string(c.Min), max: string(c.Max)}
	if c.Absent && (t.listed || t.min != "" || t.max != "") {
		return nil, errors.New("a field that is absent has no value to compare")
	}
	for _, bound := range []json.Number{c.Min, c.Max} {
		if _, err := json.Marshal(bound); err != nil {
			return nil, fmt.Errorf("the bound %q is not a number", bound)
		}
	}
	for _, value := range c.In {
		raw, err := json.Marshal(value)
		switch {
		case err != nil || raw[0] == '{' || raw[0] == '[':
			return nil, fmt.Errorf("a %T is not a JSON string, number, boolean or null", value)
		case raw[0] == '"':
			text, _ := jsontext.Of(raw)
			t.strings = append(t.strings, text)
		case isNumber(raw):
			t.numbers = append(t.numbers, string(raw))
		default:
			t.words = append(t.words, string(raw))
		}
	}
	return t, nil
}

func (t *dataTest) holds(payload []byte) bool {
	raw, found := codec.Find(payload, t.path)
	if !found || t.absent {
		return found != t.absent
	}
	return (!t.listed || t.lists(raw)) &&
		(t.min == "" || isNumber(raw) && codec.CompareNumbers(raw, t.min) >= 0) &&
		(t.max == "" || isNumber(raw) && codec.CompareNumbers(raw, t.max) <= 0)
}

func (t *dataTest) lists(raw []byte) bool {
	switch {
	case isNumber(raw):
		return slices.ContainsFunc(t.numbers, func(n string) bool { return codec.CompareNumbers(raw, n) == 0 })
	case raw[0] != '"':
		return hasBytes(t.words, raw)
	case bytes.IndexByte(raw, '\\') < 0:
		return hasBytes(t.strings, raw[1:len(raw)-1])
	}
	text, _ := jsontext.Of(raw)
	return slices.Contains(t.strings, text)
}

func hasBytes(texts []string, b []byte) bool {
	return slices.ContainsFunc(texts, func(text string) bool { return text == string(b) })
}

func isNumber(raw []byte) bool { return raw[0] == '-' || '0' <= raw[0] && raw[0] <= '9' }
