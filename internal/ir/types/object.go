package types

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/evgen-dev/evgen/internal/ir/naming"
	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/runtime/codec"
	"github.com/evgen-dev/evgen/spec"
)

// member is what all the parts of an object say of one key.
type member struct {
	key      string
	required bool
	schemas  []*spec.Schema
	// properties are the entries that declare the key, and owner is the last part that has something to say of it.
	properties []*spec.Property
	owner      *spec.Schema
}

// members returns the declared and the required keys of c, those of a base before those that extend it.
func (b *Builder) members(c conjunction) []*member {
	var members []*member
	byKey := map[string]*member{}
	get := func(key string) *member {
		if byKey[key] == nil {
			byKey[key] = &member{key: key}
			members = append(members, byKey[key])
		}
		return byKey[key]
	}
	parts := slices.Clone(c.parts)
	slices.SortStableFunc(parts, func(x, y *spec.Schema) int { return len(b.factsOf(x).parts) - len(b.factsOf(y).parts) })
	for _, part := range parts {
		for _, p := range part.Properties {
			m := get(p.Name)
			if m.owner == nil || len(b.factsOf(p.Schema).parts) > 0 {
				m.owner = part
			}
			m.properties = append(m.properties, p)
			m.schemas = append(m.schemas, p.Schema)
		}
	}
	for _, part := range parts {
		for _, key := range part.Required {
			get(key).required = true
		}
	}
	for _, part := range parts {
		if part.AdditionalProperties != nil || part.PatternProperties != nil {
			b.applyToOthers(part, members)
		}
	}
	return members
}

// applyToOthers adds to members what a part says of keys by pattern, or by not declaring them.
func (b *Builder) applyToOthers(part *spec.Schema, members []*member) {
	declares := map[string]bool{}
	for _, p := range part.Properties {
		declares[p.Name] = true
	}
	for _, m := range members {
		declared := declares[m.key]
		for _, p := range part.PatternProperties {
			if b.pattern(p.Pattern, part).Match(m.key) {
				m.schemas = append(m.schemas, p.Schema)
				declared = true
			}
		}
		if !declared && part.AdditionalProperties != nil {
			m.schemas = append(m.schemas, part.AdditionalProperties)
		}
	}
}

// extras returns schemas that the value of every undeclared key satisfies.
func extras(c conjunction) (schemas []*spec.Schema) {
	for _, part := range c.parts {
		switch other := part.AdditionalProperties; {
		case other != nil && len(part.PatternProperties) == 0:
			schemas = append(schemas, other)
		case other != nil && other.Never && len(part.PatternProperties) == 1:
			schemas = append(schemas, part.PatternProperties[0].Schema)
		}
	}
	return schemas
}

func (b *Builder) never(schemas []*spec.Schema) bool {
	return b.conjoin(schemas...).kinds == 0 && !b.acceptsNull(schemas)
}

func (b *Builder) object(t *Type, c conjunction) {
	members := b.members(c)
	others := extras(c)
	closed := b.never(others)
	t.Loose = c.kinds != codec.Object
	t.Kind = Struct
	if len(members) == 0 && !closed && !t.Loose {
		t.Kind = Map
	}
	t.Rest = b.rest(c, func(r *codec.Schema) {
		takeMembers(r)
		if t.Kind == Map {
			t.takeCounts("minProperties", &r.MinProperties, "maxProperties", &r.MaxProperties)
		}
	})
	if t.Kind == Map {
		t.Elem = b.typeOf(others, t.inside("Value", "a value"))
		return
	}
	t.declared = true
	if t.Loose && (t.Rest == nil || t.Rest.Validate([]byte("null")) == nil) {
		t.JSONKinds |= codec.Null
	}
	b.warnRefusedKeys(members)
	forbiddenNames := naming.NewScope()
	members = slices.DeleteFunc(members, func(m *member) bool {
		forbidden := !m.required && b.never(m.schemas)
		if forbidden {
			t.Forbidden = append(t.Forbidden, &Field{Key: m.key, Name: forbiddenNames.Claim(fieldName(m.key))})
		}
		return forbidden
	})
	b.fields(t, members)
	if !closed {
		t.Extra = b.typeOf(others, t.inside("Value", "the value of an undeclared key"))
	}
}

// takeMembers clears what fields and extras check. Patterns stay, with as little beside them as they need.
func takeMembers(r *codec.Schema) {
	declared := r.Properties
	r.Properties = nil
	r.Required = nil
	if r.PatternProperties == nil {
		r.AdditionalProperties = nil
	}
	if r.AdditionalProperties == nil {
		return
	}
	if len(r.PatternProperties) == 1 && r.AdditionalProperties.Never {
		r.PatternProperties = []codec.PatternProperty{{Pattern: r.PatternProperties[0].Pattern}}
	}
	r.Properties = maps.Clone(declared)
	for key := range declared {
		r.Properties[key] = nil
	}
}

func (b *Builder) fields(t *Type, members []*member) {
	scope := naming.NewScope(ExtraField, LooseField, "Validate", "MarshalJSON", "UnmarshalJSON", "DecodeJSON", "EncodeJSON")
	for _, m := range members {
		t.Fields = append(t.Fields, b.field(m, scope))
	}
	// Each plain name is handed out before any numbered one, so that a clash never renames a third key.
	for _, f := range t.Fields {
		if name := fieldName(f.Key); f.Name == "" && !scope.Has(name) {
			f.Name = scope.Claim(name)
		}
	}
	for i, f := range t.Fields {
		if f.Name == "" {
			f.Name = scope.Claim(fieldName(f.Key))
		}
		f.Type = b.fieldType(t, f, members[i])
		f.Fill = b.fillOf(t, f, members[i])
	}
	for i, f := range t.Fields {
		if f.Doc == "" && !f.Type.Underlying().declared {
			f.Doc = firstOf(members[i].schemas, describe)
		}
		if value := b.defaultOf(members[i]); value != nil {
			f.Default = canonical(value)
			f.Literal = literal(f.Type, value)
			f.Accessor = scope.Claim(f.Name + "OrDefault")
		}
	}
}

func (b *Builder) fieldType(t *Type, f *Field, m *member) *Type {
	h := t.inside(f.Name, "the field "+f.Name)
	if t.source != nil && isTopBase(t.source) { // named after the parent, as its descendants name it
		h = hint{text: b.goName(t.source) + f.Name, role: "the key " + strconv.Quote(f.Key) + " of the schema " + strconv.Quote(t.source.Name)}
	}
	if m.owner != nil && m.owner != t.source && b.goName(m.owner) != "" { // the same whichever heir comes first
		h = hint{text: b.goName(m.owner) + f.Name, role: "the key " + strconv.Quote(f.Key) + " of " + b.namedHint(cmp.Or(m.owner.BaseOf, m.owner), t.hint).role}
	}
	if m.required && b.never(m.schemas) {
		b.warnImpossible(m)
	}
	ft := b.typeOf(m.schemas, h)
	if f.Required && ft.Kind == String && len(ft.Enum) == 1 && !ft.Open && ft.source == nil {
		return ft.asConstant() // nobody has to write it, so it needs no type
	}
	return ft
}

// warnImpossible reports a required key that can have no value. The usual cause is an allOf of closed objects.
func (b *Builder) warnImpossible(m *member) {
	if len(m.properties) == 0 || len(m.schemas) == 1 || b.warned[m.properties[0].Schema.Node] {
		return
	}
	b.warned[m.properties[0].Schema.Node] = true
	b.diags.Warnf(m.properties[0].Pos, "%q is required, but the schemas that apply to it allow no value, so every such object is refused", m.key).
		WithFix("look for types that disagree, or for additionalProperties: false in a part of an allOf, which refuses the keys of the other parts")
}

// warnRefusedKeys reports optional keys that one part of an allOf declares and another, being closed, refuses.
// That is how NJsonSchema writes inheritance.
func (b *Builder) warnRefusedKeys(members []*member) {
	var refused []string
	var closed *spec.Schema
	for _, m := range members {
		added := m.schemas[len(m.properties):]
		i := slices.IndexFunc(added, func(s *spec.Schema) bool { return s.Never })
		// Beside a union it is usual to declare the keys of all its closed branches.
		if i < 0 || m.owner == nil || m.owner.Node.Get("oneOf") != nil || m.owner.Node.Get("anyOf") != nil {
			continue
		}
		if m.required {
			return // warnImpossible says more
		}
		refused = append(refused, strconv.Quote(m.key))
		closed = added[i]
	}
	if closed == nil || b.warned[closed.Node] {
		return
	}
	b.warned[closed.Node] = true
	subject := "some declared keys are"
	if len(refused) == len(members) {
		subject = "every declared key is"
	}
	b.diags.Warnf(closed.Pos, "%s refused (%s), since additionalProperties: false in a part of an allOf refuses the keys of the other parts", subject, codec.List(refused)).
		WithFix("remove it from the parts, and put unevaluatedProperties: false beside the allOf;\nin NJsonSchema, set FlattenInheritanceHierarchy or AlwaysAllowAdditionalObjectProperties")
}

func fieldName(key string) string {
	if naming.Suffix(key) == "" {
		return naming.Exported(naming.Spelled(key))
	}
	return naming.Exported(key)
}

// field starts the field of a member with what its properties say. It has a name only if x-go-name gives one.
func (b *Builder) field(m *member, scope *naming.Scope) *Field {
	f := &Field{Key: m.key, Required: m.required, Tags: map[string]string{}}
	if fitsTag(m.key) {
		f.Tags["json"] = m.key
		if !m.required {
			f.Tags["json"] += ",omitzero"
		}
	}
	for _, p := range m.properties {
		if p.Description != "" {
			f.Doc = p.Description
		}
		f.Deprecated = f.Deprecated || p.Deprecated
		maps.Copy(f.Tags, p.GoTags)
		if p.GoName != "" && f.Name == "" {
			f.Name = scope.Claim(p.GoName)
			if f.Name != p.GoName {
				b.diags.Errorf(p.Pos, "x-go-name %s is taken by another field or a method of this type", p.GoName).WithFix("choose another name")
			}
		}
	}
	return f
}

// fitsTag reports whether encoding/json would read key from a struct tag.
func fitsTag(key string) bool {
	return key != "" && key != "-" && !strings.ContainsFunc(key, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("!#$%&()*+-./:;<=>?@[]^_{|}~", r)
	})
}

// firstOf returns the first value that get finds in schemas or in what they merely wrap.
func firstOf[T comparable](schemas []*spec.Schema, get func(*spec.Schema) T) (none T) {
	for _, s := range slices.Backward(schemas) {
		for _, wrapped := range s.Wrapped() {
			if found := get(wrapped); found != none {
				return found
			}
		}
	}
	return none
}

// defaultOf returns the default of an optional key, if it has one that its schemas accept.
func (b *Builder) defaultOf(m *member) *source.Node {
	value := firstOf(m.schemas, func(s *spec.Schema) *source.Node { return s.Default })
	if value == nil || m.required {
		return nil
	}
	if b.accepts(m.schemas, string(value.JSON())) {
		return value
	}
	// Lint reports a default that breaks the very schema in which it stands, unless it is null.
	breaksOwn := func(s *spec.Schema) bool {
		return s.Default == value && !b.accepts([]*spec.Schema{s}, string(value.JSON()))
	}
	reported := !value.Is(source.Null) && slices.ContainsFunc((&spec.Schema{AllOf: m.schemas}).Parts(), breaksOwn)
	if !reported && !b.warned[value] {
		b.warned[value] = true
		b.diags.Warnf(value.Pos, "the default of %q breaks its own schema, so it gets no accessor", m.key).WithFix("correct or remove the default")
	}
	return nil
}

// literal returns a value of t as a Go constant, or "".
func literal(t *Type, value *source.Node) string {
	switch t.Kind {
	case String:
		return strconv.Quote(value.Text)
	case Bool, Int, Uint:
		return canonical(value)
	case Float:
		if spec.Number(value.Text).FitsFloat() {
			return value.Text
		}
	}
	return ""
}
