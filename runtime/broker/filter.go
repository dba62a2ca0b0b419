package broker

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/runtime/codec/jsonpointer"
)

// Filter selects events. All that it sets must hold, so the zero value matches every event.
type Filter struct {
	Category Match `json:"category,omitzero"`
	Type     Match `json:"type,omitzero"`
	Source   Match `json:"source,omitzero"`
	Entity   Match `json:"entity,omitzero"`
	Action   Match `json:"action,omitzero"`
	// SubjectPrefix is text that the event's address starts with.
	SubjectPrefix string `json:"subjectPrefix,omitempty"`
	// Subject is a pattern of addresses, in which * is one level and a final > is one or more.
	Subject string `json:"subject,omitempty"`
	// Headers are the message's own. Each must be present.
	Headers map[string]Match `json:"headers,omitempty"`
	// Attributes are those of the event as a CloudEvent, such as "actortype". Each must be present.
	Attributes map[string]Match `json:"attributes,omitempty"`
	// Data is keyed by a path into the payload: "method.kind", or a JSON pointer.
	Data map[string]Condition `json:"data,omitempty"`

	All []Filter `json:"all,omitempty"`
	// Any needs one of its filters to match, if it has some.
	Any []Filter `json:"any,omitempty"`
	Not *Filter  `json:"not,omitempty"`
}

// Match selects text. All that it sets must hold.
type Match struct {
	// Exact lists the values of which the text must be one.
	Exact  []string `json:"exact,omitempty"`
	Prefix string   `json:"prefix,omitempty"`
	Suffix string   `json:"suffix,omitempty"`
}

// Exact matches any one of the values.
func Exact(value string, others ...string) Match {
	return Match{Exact: append([]string{value}, others...)}
}

// Prefix matches text that starts with prefix.
func Prefix(prefix string) Match { return Match{Prefix: prefix} }

// Suffix matches text that ends with suffix.
func Suffix(suffix string) Match { return Match{Suffix: suffix} }

// IsZero reports whether m sets nothing.
func (m Match) IsZero() bool { return len(m.Exact) == 0 && m.Prefix == "" && m.Suffix == "" }

// Matches reports whether m selects text.
func (m Match) Matches(text string) bool {
	return (len(m.Exact) == 0 || slices.Contains(m.Exact, text)) && strings.HasPrefix(text, m.Prefix) && strings.HasSuffix(text, m.Suffix)
}

// Condition selects a payload field. The field must be present, even as null, and all that is set must hold.
type Condition struct {
	// In lists the strings, numbers, booleans and nils of which the field must equal one.
	In []any `json:"in,omitempty"`
	// Min and Max are inclusive, and hold of numbers only.
	Min json.Number `json:"min,omitempty"`
	Max json.Number `json:"max,omitempty"`
	// Absent asks instead that the field is not there.
	Absent bool `json:"absent,omitempty"`
}

// In selects a field that equals any one of the values.
func In(value any, others ...any) Condition { return Condition{In: append([]any{value}, others...)} }

// Path returns the keys and indexes that a key of [Filter.Data] leads through.
func Path(key string) []string {
	if key == "" {
		return nil
	}
	if !strings.HasPrefix(key, "/") {
		return strings.Split(key, ".")
	}
	return jsonpointer.Keys(key)
}
