package compat

import (
	"fmt"
	"math"
	"slices"

	"github.com/evgen-dev/evgen/runtime/codec/format"
	"github.com/evgen-dev/evgen/spec"
)

const unbounded = math.MaxInt

// trial gathers the reasons why one shape does not fit one reader.
type trial struct {
	*checker
	*inspection
	reader *spec.Schema
	// loose marks a trial whose refusals are only doubts, since the writer has rules that are left out.
	loose   bool
	reasons []Reason
}

func (t *trial) refuse(keyword, sent, rule string) { t.add(t.reason(keyword, sent, rule, t.loose)) }
func (t *trial) doubt(keyword, sent, rule string)  { t.add(t.reason(keyword, sent, rule, true)) }
func (t *trial) add(reasons []Reason)              { t.reasons = merge(t.reasons, reasons) }

func (t *trial) reason(keyword, sent, rule string, unsure bool) []Reason {
	trail := &Trail{Type: t.kinds, Parts: t.parts, Reader: t.reader, Keyword: keyword}
	return []Reason{{Sent: sent, Rule: rule, Writer: t.pos(), Reader: t.reader.KeywordPos(keyword), Unsure: unsure, Trail: trail}}
}

var kindNames = map[spec.Types]string{
	spec.TypeNull: "null", spec.TypeBoolean: "a boolean", spec.TypeNumber: "a number",
	spec.TypeString: "a string", spec.TypeArray: "an array", spec.TypeObject: "an object",
}

func (c *checker) fits(s shape, reader *spec.Schema) []Reason {
	if c.ruledOut(s) {
		return nil
	}
	return c.compare(inspect(s), reader)
}

// compare is fits for a shape that is not ruled out.
func (c *checker) compare(in *inspection, reader *spec.Schema) []Reason {
	reasons, known := in.compared[reader]
	if !known && reader != nil && !c.includes(in.parts, reader) {
		in.compared[reader] = nil // a variant may lead back to its parent
		reasons = c.try(in, reader)
		in.compared[reader] = reasons
	}
	return reasons
}

func (c *checker) try(in *inspection, reader *spec.Schema) []Reason {
	s := in.shape
	t := &trial{checker: c, inspection: in, reader: reader, loose: s.loose}
	if c.exhausted() {
		return t.reason("", "more", "is too complex to compare", true)
	}
	values, finite := c.values(s)
	switch {
	case finite && len(values) == 0, s.kinds == spec.TypeNull && reader.Nullable:
	case reader.Never:
		t.refuse("", "a value", "allows none")
	case !kindsOf(reader).Has(s.kinds):
		t.refuse("type", kindNames[s.kinds], "requires type "+reader.Types.String())
	case finite:
		t.eachValue(values)
	default:
		t.ownKeywords()
		t.applicators()
		t.rareCases()
	}
	return t.reasons
}

// ruledOut reports whether a shape excludes all its own values, as the strings
// of a oneOf do when its branches speak only of objects. It assumes nothing
// about unmentioned keys, or an open branch would swallow its siblings.
func (c *checker) ruledOut(s shape) bool {
	if _, finite := s.candidates(); finite {
		return false // Each value is tried against the exclusions.
	}
	if len(s.excluded) == 0 {
		return false
	}
	in := inspect(shape{kinds: s.kinds, parts: s.parts})
	return slices.ContainsFunc(s.excluded, func(e *spec.Schema) bool {
		return !c.mayLackKey(in, e) && !c.leavesKeyFree(in, e) && c.exact.compare(in, e) == nil
	})
}

// rareCases checks what a writer's schema allows though writers hardly do it. Only [Comparer.CheckStrict] asks.
func (t *trial) rareCases() {
	switch {
	case !t.strict || t.checker == t.exact:
	case t.kinds == spec.TypeNumber:
		t.precision()
	case t.kinds == spec.TypeObject && t.reader.Discriminator != nil:
		t.strayTags()
	}
}

func (t *trial) eachValue(values []string) {
	const shown = 5
	var refused []string
	for _, value := range values {
		if yes, _ := t.accepts(t.reader, value); !yes {
			refused = append(refused, value)
		}
	}
	if refused == nil {
		return
	}
	sent := refused[0]
	for _, value := range refused[1:min(len(refused), shown)] {
		sent += ", " + value
	}
	if len(refused) > shown {
		sent += fmt.Sprintf(" and %d more", len(refused)-shown)
	}
	t.add(t.reason("enum", sent, "does not", false))
}

func (t *trial) ownKeywords() {
	if t.reader.Const != nil {
		t.refuse("const", "other values", "requires "+string(t.reader.Const.JSON()))
	} else if t.reader.Enum != nil && !t.enumIsOpen() {
		t.refuse("enum", "other values", "allows only those of its enum")
	}
	switch t.kinds {
	case spec.TypeNumber:
		t.number()
	case spec.TypeString:
		t.text()
	case spec.TypeArray:
		t.array()
	default:
		t.object()
	}
}

func (t *trial) enumIsOpen() bool {
	return t.openEnums && t.reader.OpenEnum && t.kinds.Has(spec.TypeString|spec.TypeNumber)
}

// size compares the range of a count with the reader's minNOUN and maxNOUN.
func (t *trial) size(noun, unit string, least, most int, readerLeast, readerMost *int) {
	if limit := count(readerLeast, 0); least < limit {
		t.refuse("min"+noun, fmt.Sprintf("%s of %d", unit, least), fmt.Sprintf("requires at least %d", limit))
	}
	if limit := count(readerMost, unbounded); most > limit {
		t.refuse("max"+noun, fmt.Sprintf("%s of %d", unit, max(least, limit+1)), fmt.Sprintf("allows at most %d", limit))
	}
}

func (s shape) lengths() (least, most int) {
	least = s.least(func(p *spec.Schema) *int { return p.MinLength })
	most = s.most(func(p *spec.Schema) *int { return p.MaxLength })
	for _, p := range s.parts {
		if n, ok := map[string]int{"uuid": 36, "date": 10}[p.Format]; ok {
			return n, n
		}
		if valid := format.Lookup(p.Format); valid != nil && !valid("") {
			least = max(least, 1)
		}
	}
	return least, most
}

func (t *trial) text() {
	r := t.reader
	// A pattern or a format may imply any of the reader's rules.
	t.loose = t.loose || slices.ContainsFunc(t.parts, func(p *spec.Schema) bool { return p.Pattern != "" })
	least, most := t.lengths()
	t.size("Length", "a length", least, most, r.MinLength, r.MaxLength)

	if format.Lookup(r.Format) != nil && !slices.ContainsFunc(t.parts, func(p *spec.Schema) bool {
		if t.strict && p.LenientTime && !r.LenientTime {
			return false // the writer's times may be lenient ones
		}
		return p.Format == r.Format || p.Format == "uri" && r.Format == "uri-reference"
	}) {
		t.refuse("format", "other text", "requires the format "+r.Format)
	}
	if r.Pattern != "" && !slices.ContainsFunc(t.parts, func(p *spec.Schema) bool { return p.Pattern == r.Pattern }) {
		t.loose = t.loose || slices.ContainsFunc(t.parts, func(p *spec.Schema) bool { return format.Lookup(p.Format) != nil })
		t.refuse("pattern", "other text", "requires the pattern "+r.Pattern)
	}
}
