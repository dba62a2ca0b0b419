package codec

import (
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/runtime/codec/format"
)

// verdict names the check of one value against one schema.
type verdict struct {
	schema *Schema
	at     int
}

// Check checks the value just read or written, which starts at mark.
func (s *state) Check(mark int, schema *Schema) {
	if s.Stopped() || schema == nil || possibleKinds[s.at(mark)]&^schema.Passes == 0 {
		return
	}
	if f := s.check(schema, mark); f != nil {
		s.fail(*f)
	}
}

// broke returns f in a form that is good until the next check. Unions try many schemas that fail, so it does not allocate.
func (s *state) broke(f fault) *fault {
	s.trial = f
	return &s.trial
}

// check returns the first fault of the well-formed value at i, or nil.
func (s *state) check(c *Schema, i int) *fault {
	if c == nil {
		return nil
	}
	if !c.Shared {
		return s.checkAfresh(c, i)
	}
	f, known := s.verdicts[verdict{c, i}]
	if !known {
		f = s.checkAfresh(c, i)
		if f != nil {
			f = new(*f)
		}
		remember(&s.verdicts, verdict{c, i}, f)
	}
	return f
}

func (s *state) accepts(c *Schema, i int) bool { return s.check(c, i) == nil }

func (s *state) checkAfresh(c *Schema, i int) (f *fault) {
	switch kind := s.kindAt(i); {
	case kind == Null && c.Nullable:
		return nil
	case c.Never:
		return s.broke(fault{at: i, rule: "false"})
	case c.Kinds != 0 && c.Kinds&kind == 0:
		return s.broke(fault{at: i, rule: "type", detail: c.Kinds.String()})
	case c.Enum != nil && (!c.OpenEnum || s.publishing || kind == Null) && !s.among(i, c.Enum):
		return s.notAmong(i, c.Enum)
	case kind&Number != 0:
		f = s.checkNumber(c, i)
	case kind == String:
		f = s.checkString(c, i)
	case kind == Array:
		f = s.checkArray(c, i)
	case kind == Object:
		f = s.checkObject(c, i)
	}
	if f != nil {
		return f
	}
	return s.checkLogic(c, i)
}

func (s *state) notAmong(i int, values []string) *fault {
	if len(values) == 1 {
		return s.broke(fault{at: i, rule: "const", detail: values[0]})
	}
	return s.broke(fault{at: i, rule: "enum", values: values})
}

// List returns the values of an enum as an error shows them.
func List(values []string) string {
	const most = 12
	if len(values) > most {
		return strings.Join(values[:most], ", ") + ", …"
	}
	return strings.Join(values, ", ")
}

func (s *state) checkNumber(c *Schema, i int) *fault {
	if c.Bits == 0 && !c.Float && len(c.Minimum)+len(c.Maximum)+len(c.ExclusiveMinimum)+len(c.ExclusiveMaximum)+len(c.MultipleOf) == 0 {
		return nil
	}
	switch n := parseDecimal(s.span(i)); {
	case c.Bits != 0 && !n.fits(c.Bits, c.Unsigned):
		return s.broke(fault{at: i, rule: "format", detail: integerName(c.Bits, c.Unsigned)})
	case c.Float && n.overflowsFloat():
		return s.broke(fault{at: i, rule: "format", detail: "float64"})
	case c.Minimum != "" && n.compare(parseDecimal(c.Minimum)) < 0:
		return s.broke(fault{at: i, rule: "minimum", detail: c.Minimum})
	case c.Maximum != "" && n.compare(parseDecimal(c.Maximum)) > 0:
		return s.broke(fault{at: i, rule: "maximum", detail: c.Maximum})
	case c.ExclusiveMinimum != "" && n.compare(parseDecimal(c.ExclusiveMinimum)) <= 0:
		return s.broke(fault{at: i, rule: "exclusiveMinimum", detail: c.ExclusiveMinimum})
	case c.ExclusiveMaximum != "" && n.compare(parseDecimal(c.ExclusiveMaximum)) >= 0:
		return s.broke(fault{at: i, rule: "exclusiveMaximum", detail: c.ExclusiveMaximum})
	case c.MultipleOf != "" && !n.multipleOf(parseDecimal(c.MultipleOf)):
		return s.broke(fault{at: i, rule: "multipleOf", detail: c.MultipleOf})
	}
	return nil
}

func (s *state) checkString(c *Schema, i int) *fault {
	if c.MinLength == 0 && c.MaxLength == nil && c.Pattern == nil && c.Format == "" {
		return nil
	}
	switch text := s.textAt(i); {
	case !MinLength(text, c.MinLength):
		return s.broke(fault{at: i, rule: "minLength", count: c.MinLength})
	case c.MaxLength != nil && !MaxLength(text, *c.MaxLength):
		return s.broke(fault{at: i, rule: "maxLength", count: *c.MaxLength})
	case c.Format != "" && !format.Lookup(c.Format)(text):
		return s.broke(fault{at: i, rule: "format", detail: c.Format})
	case c.Pattern != nil && !s.Matches(c.Pattern, text):
		return s.broke(fault{at: i, rule: "pattern", detail: c.Pattern.String()})
	}
	return nil
}

func (s *state) checkArray(c *Schema, i int) *fault {
	count := 0
	matching := 0
	for n, item := range s.items(i) {
		schema := c.Items
		if n < len(c.Tuple) {
			schema = c.Tuple[n]
		}
		if f := s.check(schema, item); f != nil {
			return f
		}
		count++
		if c.Contains != nil && s.accepts(c.Contains, item) {
			matching++
		}
	}
	switch {
	case count < c.MinItems:
		return s.broke(fault{at: i, rule: "minItems", count: c.MinItems})
	case c.MaxItems != nil && count > *c.MaxItems:
		return s.broke(fault{at: i, rule: "maxItems", count: *c.MaxItems})
	case matching < c.MinContains:
		return s.broke(fault{at: i, rule: "contains", count: c.MinContains})
	case c.MaxContains != nil && matching > *c.MaxContains:
		return s.broke(fault{at: i, rule: "maxContains", count: *c.MaxContains})
	case c.UniqueItems:
		if item := s.repeat(i); item >= 0 {
			return s.broke(fault{at: item, rule: "uniqueItems"})
		}
	}
	return nil
}

func (s *state) checkObject(c *Schema, i int) (f *fault) {
	from := len(s.names)
	defer s.dropNames(from)
	for key, value := range s.members(i) {
		name := s.textAt(key)
		s.names = append(s.names, name)
		if !s.accepts(c.PropertyNames, key) {
			return s.broke(fault{at: value, rule: "propertyNames"})
		}
		f = s.checkMember(c, name, value)
		if f != nil {
			return f
		}
	}
	switch count := len(s.names) - from; {
	case count < c.MinProperties:
		return s.broke(fault{at: i, rule: "minProperties", count: c.MinProperties})
	case c.MaxProperties != nil && count > *c.MaxProperties:
		return s.broke(fault{at: i, rule: "maxProperties", count: *c.MaxProperties})
	}
	if key, lacks := s.lacks(from, c.Required...); lacks {
		return s.broke(fault{at: i, rule: "required", detail: key, missing: true})
	}
	for _, d := range c.Dependencies {
		if _, lacks := s.lacks(from, d.Key); lacks {
			continue
		}
		if key, lacks := s.lacks(from, d.Required...); lacks {
			return s.broke(fault{at: i, rule: "dependencies", detail: key, missing: true})
		}
		f = s.check(d.Schema, i)
		if f != nil {
			return f
		}
	}
	return nil
}

// lacks returns the first of keys that is not on the stack of names, from an index up.
func (s *state) lacks(from int, keys ...string) (key string, lacks bool) {
	for _, key := range keys {
		if !slices.Contains(s.names[from:], key) {
			return key, true
		}
	}
	return "", false
}

func (s *state) checkMember(c *Schema, name string, value int) *fault {
	schema, declared := c.Properties[name]
	f := s.check(schema, value)
	for _, p := range c.PatternProperties {
		if f == nil && s.Matches(p.Pattern, name) {
			f = s.check(p.Schema, value)
			declared = true
		}
	}
	if declared || c.AdditionalProperties == nil {
		return f
	}
	f = s.check(c.AdditionalProperties, value)
	if f != nil && f.rule == "false" && f.at == value {
		return s.broke(fault{at: value, rule: "additionalProperties"})
	}
	return f
}

func (s *state) checkLogic(c *Schema, i int) *fault {
	for _, part := range c.AllOf {
		if f := s.check(part, i); f != nil {
			return f
		}
	}
	if c.AnyOf != nil && !slices.ContainsFunc(c.AnyOf, func(branch *Schema) bool { return s.accepts(branch, i) }) {
		return s.broke(fault{at: i, rule: "anyOf"})
	}
	for _, u := range [...]*Union{c.Variants, c.OneOf} {
		if u == nil {
			continue
		}
		if f := s.checkUnion(u, i); f != nil {
			return f
		}
	}
	switch {
	case c.Not != nil && s.accepts(c.Not, i):
		return s.broke(fault{at: i, rule: "not"})
	case c.If == nil:
		return nil
	case s.accepts(c.If, i):
		return s.check(c.Then, i)
	}
	return s.check(c.Else, i)
}
