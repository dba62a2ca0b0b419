package site

import (
	"fmt"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec"
)

// rule is one thing that must hold of a value, as words and then literal values.
type rule struct {
	Words  string
	Values []string
	// See may follow them.
	See link
}

type rules []rule

func (r *rules) add(words string, values ...string) {
	*r = append(*r, rule{Words: words, Values: values})
}

func (r *rules) addIf(holds bool, words string) {
	if holds {
		r.add(words)
	}
}

func (r *rules) addText(words, value string) {
	if value != "" {
		r.add(words, value)
	}
}

func (r *rules) addValues(words string, values ...*source.Node) {
	var texts []string
	for _, v := range values {
		if v != nil {
			texts = append(texts, string(v.JSON()))
		}
	}
	if len(texts) > 0 {
		r.add(words, texts...)
	}
}

func (r *rules) addCount(least, most *int, unit string) {
	switch {
	case least != nil && most != nil && *least == *most:
		r.add("exactly " + count(*most, unit))
	case least != nil && most != nil:
		r.add(fmt.Sprintf("%d to %s", *least, count(*most, unit)))
	case least != nil && *least > 0:
		r.add("at least " + count(*least, unit))
	case most != nil:
		r.add("at most " + count(*most, unit))
	}
}

func (r *rules) addRange(s *spec.Schema) {
	var limits []string
	add := func(words string, limit spec.Number) {
		if limit != "" {
			limits = append(limits, words+" "+string(limit))
		}
	}
	add("at least", s.Minimum)
	add("above", s.ExclusiveMinimum)
	add("at most", s.Maximum)
	add("below", s.ExclusiveMaximum)
	r.addIf(len(limits) > 0, strings.Join(limits, ", "))
}

func count(n int, unit string) string {
	if n == 1 {
		return "1 " + unit
	}
	return fmt.Sprintf("%d %ss", n, unit)
}

// rulesOf puts the keywords of s itself into words. Those that hold a schema become rows of their own.
func rulesOf(s *spec.Schema) rules {
	var r rules
	switch values := s.Values(); {
	case s.OpenEnum:
		r.addValues("receivers accept new values; senders use one of", values...)
	case len(values) == 1:
		r.addValues("always", values...)
	default:
		r.addValues("one of", values...)
	}
	r.addValues("known values", s.KnownValues...)

	r.addRange(s)
	r.addText("a multiple of", string(s.MultipleOf))

	r.addCount(s.MinLength, s.MaxLength, "character")
	r.addText("matches", s.Pattern)
	r.addText("encoded as", s.ContentEncoding)
	r.addText("holds", s.ContentMediaType)

	r.addCount(s.MinItems, s.MaxItems, "item")
	r.addIf(s.UniqueItems, "no two items are equal")
	r.addIf(isNever(s.Items), "no further items")
	r.addCount(s.MinContains, s.MaxContains, "matching item")

	r.addCount(s.MinProperties, s.MaxProperties, "field")
	r.addIf(isNever(s.AdditionalProperties), "no other fields")
	for _, d := range s.Dependencies {
		if len(d.Required) > 0 {
			r.add("with "+d.Name+", requires", d.Required...)
		}
	}

	r.addIf(s.ReadOnly, "read-only")
	r.addIf(s.WriteOnly, "write-only")
	r.addValues("default", s.Default)
	r.addValues("for example", slices.DeleteFunc(slices.Clone(s.Examples), isLongExample)...)
	return r
}

func isNever(s *spec.Schema) bool { return s != nil && s.Never }

// isLongExample is true of an example that would crowd the rules out of a table's cell.
func isLongExample(n *source.Node) bool { return len(n.JSON()) > 200 }
