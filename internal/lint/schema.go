package lint

import (
	"slices"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/runtime/codec/format"
	"github.com/evgen-dev/evgen/runtime/codec/pattern/backtrack"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// schemas checks, once each, the given schemas and all within them.
func (l *linter) schemas(queue ...*spec.Schema) {
	queue = slices.Clone(queue)
	for i := 0; i < len(queue); i++ {
		if s := queue[i]; s != nil && !l.seen[s] {
			l.seen[s] = true
			l.schema(s)
			for _, inner := range s.Subschemas() {
				queue = append(queue, inner)
				l.users[inner] = append(l.users[inner], s)
			}
		}
	}
}

func (l *linter) schema(s *spec.Schema) {
	l.pattern(s, s.Pattern, s.KeywordPos("pattern"))
	for _, p := range s.PatternProperties {
		l.pattern(s, p.Pattern, p.Pos)
	}
	l.format(s)
	l.ranges(s)
	l.required(s)
	l.discriminator(s)
	for _, value := range append([]*source.Node{s.Const}, s.Enum...) {
		l.constant(s, value)
	}
	// An implied schema is a 3.x parameter's, whose values are checked as text with its other fields.
	if s.Node == nil {
		return
	}
	// People write default: null for "none".
	if !s.Default.Is(source.Null) {
		l.sample("the default", s.Default, s)
	}
	for _, example := range s.Examples {
		l.sample("the example", example, s)
	}
}

func (l *linter) pattern(s *spec.Schema, pattern string, pos diag.Pos) {
	if pattern == "" {
		return
	}
	if _, err := backtrack.Needed(pattern); err != nil {
		l.diags.Errorf(pos, "the pattern is not an ECMA-262 regular expression: %v", err)
		l.broken = append(l.broken, s)
	}
}

var assertedFormats = []string{"date-time", "date", "time", "duration", "uuid", "email", "hostname", "ipv4", "ipv6", "uri-reference"}

// otherFormats are real ones that only look like slips for those.
var otherFormats = []string{"iri-reference", "ulid", "guid", "cuid", "uid", "data"}

func (l *linter) format(s *spec.Schema) {
	if s.Format == "" || format.Lookup(s.Format) != nil || slices.Contains(otherFormats, s.Format) {
		return
	}
	if near, ok := diag.Nearest(s.Format, assertedFormats); ok {
		l.diags.Warnf(s.KeywordPos("format"), "the format %q is unknown and is not checked", s.Format).WithFix("did you mean %q?", near)
	}
}

func (l *linter) ranges(s *spec.Schema) {
	crossed := func(low, high string) {
		l.diags.Warnf(s.KeywordPos(low), "%s is above %s, so no value fits both", low, high)
	}
	if s.Minimum != "" && s.Maximum != "" && s.Minimum.Rat().Cmp(s.Maximum.Rat()) > 0 {
		crossed("minimum", "maximum")
	}
	for _, r := range []struct {
		of        string
		low, high *int
	}{{"Length", s.MinLength, s.MaxLength}, {"Items", s.MinItems, s.MaxItems}, {"Properties", s.MinProperties, s.MaxProperties}} {
		if r.low != nil && r.high != nil && *r.low > *r.high {
			crossed("min"+r.of, "max"+r.of)
		}
	}
}

// required looks for a required name that the schema forbids or that is a slip for one of its properties.
func (l *linter) required(s *spec.Schema) {
	const searchLimit = 10_000 // pairs of names
	if len(s.Required) == 0 || len(s.PatternProperties) > 0 {
		return
	}
	unclaimed := map[string]bool{}
	for _, p := range s.Properties {
		unclaimed[p.Name] = true
	}
	var undeclared, optional []string
	for _, name := range s.Required {
		if !unclaimed[name] {
			undeclared = append(undeclared, name)
		}
		delete(unclaimed, name)
	}
	for _, p := range s.Properties {
		if unclaimed[p.Name] && len(undeclared)*len(s.Properties) < searchLimit {
			optional = append(optional, p.Name)
		}
	}
	closed := s.AdditionalProperties != nil && s.AdditionalProperties.Never
	for _, name := range undeclared {
		near, ok := diag.Nearest(name, optional)
		var d *diag.Diagnostic
		switch {
		case closed:
			d = l.diags.Warnf(s.KeywordPos("required"), "%q is required and additionalProperties forbids it, so no object fits", name).WithFix("add it to properties")
		case ok && len(s.AllOf) == 0:
			d = l.diags.Warnf(s.KeywordPos("required"), "%q is required and is not among the properties", name)
		}
		if d != nil && ok {
			d.WithFix("did you mean %q?", near)
		}
	}
}

func (l *linter) discriminator(s *spec.Schema) {
	declared := s.Node.Get("discriminator") != nil && s.BaseOf == nil
	if d := s.Discriminator; d != nil && declared && !s.Requires(d.Property) {
		l.diags.Warnf(d.Pos, "the discriminator %q is not a required property", d.Property).WithFix("add it to required")
	}
}

var kindTypes = map[source.Kind]spec.Types{
	source.Null: spec.TypeNull, source.Bool: spec.TypeBoolean, source.Number: spec.TypeNumber | spec.TypeInteger,
	source.String: spec.TypeString, source.Array: spec.TypeArray, source.Object: spec.TypeObject,
}

// constant looks for an enum's or const's value that the type rules out, which in YAML is mostly a lack of quotes.
func (l *linter) constant(s *spec.Schema, value *source.Node) {
	if value == nil || s.Types == 0 || s.Types.Has(kindTypes[value.Kind]) || s.Nullable && value.Kind == source.Null {
		return
	}
	d := l.diags.Warnf(value.Pos, "this value is %s and the type is %s, so it can never be used", value.Kind, s.Types)
	if value.Kind == source.Null {
		d.WithFix("add 'null' to the type")
	} else if s.Types.Has(spec.TypeString) && value.Kind < source.String {
		d.WithFix("put quotes around it")
	}
}
