package compat

import (
	"slices"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec"
)

func (c *checker) requires(s shape, key string) bool {
	return slices.ContainsFunc(s.parts, func(p *spec.Schema) bool { return c.mentions(p)[key].required })
}

// keys lists the keys that the parts mention.
func (s shape) keys() (keys []string) {
	seen := map[string]bool{}
	add := func(names ...string) {
		for _, name := range names {
			if !seen[name] {
				seen[name] = true
				keys = append(keys, name)
			}
		}
	}
	for _, p := range s.parts {
		for _, property := range p.Properties {
			add(property.Name)
		}
		add(p.Required...)
		for _, d := range p.Dependencies {
			add(d.Name)
			add(d.Required...)
		}
	}
	return keys
}

// member lists the schemas that the value under a key must satisfy.
func (c *checker) member(key string, parts ...*spec.Schema) (schemas []*spec.Schema) {
	for _, p := range parts {
		before := len(schemas)
		if property := c.mentions(p)[key].property; property != nil {
			schemas = append(schemas, property)
		}
		for _, pp := range p.PatternProperties {
			if yes, _ := c.accepts(c.keyPattern(pp.Pattern), quote(key)); yes {
				schemas = append(schemas, pp.Schema)
			}
		}
		if len(schemas) == before && p.AdditionalProperties != nil {
			schemas = append(schemas, p.AdditionalProperties)
		}
	}
	return schemas
}

func (c *checker) keyPattern(pattern string) *spec.Schema {
	if c.keyPatterns[pattern] == nil {
		c.keyPatterns[pattern] = &spec.Schema{Pattern: pattern}
	}
	return c.keyPatterns[pattern]
}

func quote(key string) string {
	return string((&source.Node{Kind: source.String, Text: key}).JSON())
}

// sends reports whether a shape's objects may have the key.
func (c *checker) sends(s shape, key string) bool {
	schemas := c.member(key, s.parts...)
	for _, p := range s.parts {
		if p.PropertyNames == nil {
			continue
		}
		if _, no := c.accepts(p.PropertyNames, quote(key)); no {
			return false
		}
	}
	if slices.ContainsFunc(schemas, never) {
		return false
	}
	constrained := slices.ContainsFunc(schemas, func(s *spec.Schema) bool { return !c.Equal(s, anything) })
	return c.strict || s.partial || constrained || slices.ContainsFunc(s.parts, func(p *spec.Schema) bool { _, ok := c.mentions(p)[key]; return ok })
}

// closed reports whether the shape allows only keys that it mentions.
func (s shape) closed() bool {
	return slices.ContainsFunc(s.parts, func(p *spec.Schema) bool {
		return p.AdditionalProperties != nil && never(p.AdditionalProperties) && len(p.PatternProperties) == 0
	})
}

func (t *trial) object() {
	r := t.reader
	for _, key := range r.Required {
		if !t.fieldOf(t.inspection, key).required {
			t.add(t.under(key, t.reason("required", "the field to be missing", "requires it", t.loose)))
		}
	}
	if t.limitsOtherKeys(r) {
		t.allKeys()
	} else {
		t.eachField((shape{}).with(r).keys())
	}
	for _, d := range r.Dependencies {
		t.dependency(d)
	}
}

// limitsOtherKeys reports whether a schema has a rule for keys that its properties do not name.
func (c *checker) limitsOtherKeys(s *spec.Schema) bool {
	return !c.Equal(s.AdditionalProperties, anything) || s.PatternProperties != nil ||
		s.PropertyNames != nil || s.MinProperties != nil || s.MaxProperties != nil
}

// eachField checks the keys that the writer may send, and counts them and those that it must send.
func (t *trial) eachField(keys []string) (sent, required int) {
	for _, key := range keys {
		if t.enough(t.reasons) {
			break
		}
		f := t.fieldOf(t.inspection, key)
		if !f.sent {
			continue
		}
		sent++
		if f.required {
			required++
		}
		t.field(key, f.schemas)
	}
	return sent, required
}

func (t *trial) allKeys() {
	r := t.reader
	sent, required := t.eachField(t.keysWith(r))
	most := t.most(func(p *spec.Schema) *int { return p.MaxProperties })
	if t.closed() {
		most = min(most, sent)
	} else if most > required {
		t.otherKeys()
	}
	least := max(required, t.least(func(p *spec.Schema) *int { return p.MinProperties }))
	t.size("Properties", "a key count", least, most, r.MinProperties, r.MaxProperties)
}

func (t *trial) field(key string, writers []*spec.Schema) {
	for _, rule := range t.member(key, t.reader) {
		reasons := t.within(writers, rule)
		if reasons != nil && never(rule) {
			first := reasons[0]
			reasons = []Reason{{Sent: "the field", Rule: "does not", Writer: first.Writer, Reader: rule.Pos, Unsure: t.loose, Trail: first.Trail}}
		}
		t.add(t.under(key, reasons))
	}
	if t.reader.PropertyNames == nil {
		return
	}
	if yes, _ := t.accepts(t.reader.PropertyNames, quote(key)); !yes {
		t.add(t.under(key, t.reason("propertyNames", "the field", "refuses its name", t.loose)))
	}
}

// otherKeys checks the keys that neither side mentions by name.
func (t *trial) otherKeys() {
	r := t.reader
	for _, rule := range r.PatternProperties {
		// A part with the same pattern settles it; otherwise the key may fall under any of the writer's rules.
		var same []*spec.Schema
		for _, p := range t.parts {
			for _, pp := range p.PatternProperties {
				if pp.Pattern == rule.Pattern {
					same = append(same, pp.Schema)
				}
			}
		}
		if same != nil {
			t.add(t.under("*", t.within(same, rule.Schema)))
		} else {
			t.unnamed(rule.Schema, nil)
		}
	}
	if r.AdditionalProperties != nil {
		t.unnamed(r.AdditionalProperties, r.PatternProperties)
	}
	names := []*spec.Schema{ofKind[spec.TypeString]}
	for _, p := range t.parts {
		names = append(names, p.PropertyNames)
	}
	if t.within(names, r.PropertyNames) != nil {
		t.refuse("propertyNames", "other keys", "limits their names")
	}
}

// unnamed checks the values of unmentioned keys against a rule, leaving out
// the keys that match one of the patterns in except.
func (t *trial) unnamed(rule *spec.Schema, except []*spec.PatternProperty) {
	cases := [][]*spec.Schema{nil} // Each lists schemas that hold together.
	for _, p := range t.parts {
		options := []*spec.Schema{p.AdditionalProperties}
		for _, pp := range p.PatternProperties {
			if !slices.ContainsFunc(except, func(e *spec.PatternProperty) bool { return e.Pattern == pp.Pattern }) {
				options = append(options, pp.Schema)
			}
		}
		if len(cases)*len(options) > maxShapes {
			continue
		}
		var next [][]*spec.Schema
		for _, schemas := range cases {
			for _, option := range options {
				next = append(next, append(slices.Clip(schemas), option))
			}
		}
		cases = next
	}
	for _, schemas := range cases {
		reasons := t.within(schemas, rule)
		if reasons != nil && never(rule) {
			t.refuse("additionalProperties", "other fields", "is closed")
		} else {
			t.add(t.under("*", reasons))
		}
	}
}

func (t *trial) dependency(d *spec.Dependency) {
	if !t.sends(t.shape, d.Name) {
		return
	}
	given := []*spec.Schema{{Required: []string{d.Name}}}
	for _, p := range t.parts {
		for _, own := range p.Dependencies {
			if own.Name == d.Name {
				given = append(given, own.Schema, &spec.Schema{Required: own.Required})
			}
		}
	}
	for _, s := range t.shapes(t.shape, given...) {
		t.add(t.fits(s, d.Schema))
		for _, key := range d.Required {
			if !t.requires(s, key) {
				t.add(t.under(key, t.reason("dependencies", "the field to be missing", "requires it beside "+quote(d.Name), t.loose)))
			}
		}
	}
}
