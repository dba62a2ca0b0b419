package lint

import (
	"slices"
	"strconv"
	"strings"

	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// field is what a schema says of the value that an expression points at.
type field struct {
	// schemas describe the value, each in one branch or part. There are none if it is not declared.
	schemas []*spec.Schema
	// missing is the first token that nothing declares, and siblings are the names that are declared there.
	missing  string
	siblings []string
	// shapeless is set where the token is missing because nothing at all is declared there.
	shapeless bool
	optional  bool
}

// lookup is an expression within one schema, which many messages may share.
type lookup struct {
	root       *spec.Schema
	expression string
}

func (l *linter) find(e *spec.Expression, m *spec.Message) field {
	key := lookup{m.Payload, e.Text}
	if e.In == spec.InHeader {
		key.root = m.Headers
	}
	f, known := l.fields[key]
	if !known {
		f = follow(key.root, e.Path)
		l.fields[key] = f
	}
	return f
}

func follow(root *spec.Schema, path []string) field {
	f := field{schemas: parts(root)}
	owners := []*spec.Schema{root}
	for _, token := range path {
		var next []*spec.Schema
		f.missing, f.siblings, f.shapeless = token, nil, true
		for _, s := range f.schemas {
			next = append(next, f.step(s, token)...)
		}
		f.optional = f.optional || !slices.ContainsFunc(owners, func(s *spec.Schema) bool {
			return s != nil && (s.Types == spec.TypeArray || requires(s, token, map[*spec.Schema]bool{}))
		})
		if owners, f.schemas = next, parts(next...); len(next) == 0 {
			break
		}
	}
	return f
}

// step returns the schemas that s gives to the value under token.
func (f *field) step(s *spec.Schema, token string) []*spec.Schema {
	var next []*spec.Schema
	for _, p := range s.Properties {
		if f.siblings = append(f.siblings, p.Name); p.Name == token {
			next = append(next, p.Schema)
		}
	}
	rest := s.AdditionalProperties
	if len(s.Properties) > 0 || s.Types != 0 && !s.Types.Has(spec.TypeObject) || rest != nil && rest.Never {
		f.shapeless = false
	}
	if len(next) > 0 {
		return next
	}
	for _, p := range s.PatternProperties {
		next = append(next, p.Schema)
	}
	if rest != nil && rest.Types != 0 {
		next = append(next, rest)
	}
	if i, err := strconv.Atoi(token); err == nil && i >= 0 && i < len(s.Tuple) {
		next = append(next, s.Tuple[i])
	} else if err == nil && i >= 0 && s.Items != nil {
		next = append(next, s.Items)
	}
	return next
}

// parts returns the schemas and all that they are composed of.
func parts(schemas ...*spec.Schema) []*spec.Schema {
	var all []*spec.Schema
	seen := map[*spec.Schema]bool{}
	for queue := slices.Clone(schemas); len(queue) > 0; queue = queue[1:] {
		if s := queue[0]; s != nil && !seen[s] {
			seen[s] = true
			all = append(all, s)
			queue = append(queue, slices.Concat(s.AllOf, s.OneOf, s.AnyOf, []*spec.Schema{s.Then, s.Else})...)
		}
	}
	return all
}

// requires reports whether every object that s accepts has the key. Known holds the answers so far.
func requires(s *spec.Schema, key string, known map[*spec.Schema]bool) bool {
	if answer, ok := known[s]; ok {
		return answer
	}
	does := func(part *spec.Schema) bool { return requires(part, key, known) }
	all := func(branches []*spec.Schema) bool {
		return len(branches) > 0 && !slices.ContainsFunc(branches, func(b *spec.Schema) bool { return !does(b) })
	}
	known[s] = slices.Contains(s.Required, key) || slices.ContainsFunc(s.AllOf, does) || all(s.OneOf) || all(s.AnyOf)
	return known[s]
}

func (l *linter) key(m *spec.Message) {
	e := m.Ext.Key
	if e == nil {
		return
	}
	l.exposed(e, m, "the key")
	if e.In == spec.InPayload && m.Foreign != nil {
		return
	}
	f := l.find(e, m)
	switch {
	case len(f.schemas) == 0 && len(e.Path) == 0:
		l.diags.Errorf(e.Pos, "the key points at the %s of %q, which has none", e.In, m.Name)
	case len(f.schemas) == 0:
		l.diags.Errorf(e.Pos, "the key points at no field: the %s of %q declares no %q", e.In, m.Name, f.missing).
			Mend("declare it under the properties of the message's %s", strings.Replace(string(e.In), "header", "headers", 1)).
			Suggest(f.missing, f.siblings)
	case !scalar(f.schemas):
		l.diags.Errorf(e.Pos, "the key of %q must point at a string, a number or a boolean", m.Name).Mend("point at a field within it")
	case f.optional:
		l.diags.Warnf(e.Pos, "the key of %q is not a required field, and an event without it has no order", m.Name).Mend("add it to required")
	}
}

// exposed warns of a value that leaves an encrypted payload because brokers need it to route or to order.
func (l *linter) exposed(e *spec.Expression, m *spec.Message, what string) {
	if e != nil && e.In == spec.InPayload && m.Ext.Encrypt {
		l.diags.Warnf(e.Pos, "%s of %q comes from an encrypted payload and travels in the clear", what, m.Name).
			Mend("make sure that the field is no secret; an opaque id is best")
	}
}

func scalar(schemas []*spec.Schema) bool {
	var types spec.Types
	for _, s := range schemas {
		if types |= s.Types; s.Types == 0 && len(s.Properties) > 0 {
			types |= spec.TypeObject
		}
	}
	return types == 0 || types.Has(spec.TypeString|spec.TypeInteger|spec.TypeNumber|spec.TypeBoolean)
}

// location warns of an expression that points past what a message declares. Transports have headers of their own,
// so an undeclared header is suspect only if it is close to a declared one.
func (l *linter) location(e *spec.Expression, m *spec.Message, what string) {
	if e == nil {
		return
	}
	f := l.find(e, m)
	if len(f.schemas) > 0 || f.shapeless || len(e.Path) == 0 {
		return
	}
	if _, near := diag.Nearest(f.missing, f.siblings); near || e.In == spec.InPayload {
		l.diags.Warnf(e.Pos, "%s points at no field: the %s of %q declares no %q", what, e.In, m.Name, f.missing).Suggest(f.missing, f.siblings)
	}
}
