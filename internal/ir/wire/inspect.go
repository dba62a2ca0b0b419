package wire

import (
	"encoding/json"
	"slices"

	"github.com/evgen-dev/evgen/internal/ir/naming"
	"github.com/evgen-dev/evgen/internal/ir/types"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/codec"
	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// constantDepth is how far into a payload constants are looked for.
const constantDepth = 3

// shape returns t, which is the type of schema. Where that is the user's own, which shows no keys, it
// returns the type that would have been generated.
func shape(t *types.Type, schema *spec.Schema) *types.Type {
	if t.Underlying().Kind != types.External {
		return t
	}
	b := types.NewBuilder(naming.NewScope(), new(diag.List))
	t = b.Root(schema.WithoutGoType(), "Shape", "")
	b.Finish()
	return t
}

// list fills in the fields from their shape.
func (f *Fields) list(t *types.Type) {
	for _, key := range t.Keys() {
		f.Fields = append(f.Fields, generated.Field{Name: key, JSON: !isText(member(t, key))})
	}
	if other := undeclared(t); other != nil {
		f.OtherJSON = !isText(other)
	}
}

func isText(t *types.Type) bool { return t.JSONKinds&codec.String != 0 }

// undeclared returns the type of the names that are not declared. It is nil where there may be none, or where that depends on a branch.
func undeclared(t *types.Type) *types.Type {
	t = t.Underlying()
	if t.Kind == types.Map {
		return t.Elem
	}
	return t.Extra
}

// closed reports whether a reader that applies the schema to all headers might refuse those of the envelope.
func closed(t *types.Type) bool {
	t = t.Underlying()
	if r := t.Rest; r != nil && (r.AdditionalProperties != nil || r.PropertyNames != nil || r.MaxProperties != nil) {
		return true
	}
	switch t.Kind {
	case types.Struct:
		return t.Extra == nil || !anyText(t.Extra)
	case types.Map:
		return len(t.Checks) > 0 || !anyText(t.Elem)
	}
	return slices.ContainsFunc(t.Variants, closed)
}

func anyText(t *types.Type) bool {
	u := t.Underlying()
	return isText(t) && u.Const == "" && u.Kind != types.Time && len(u.Enum)+len(u.Checks) == 0
}

// member returns the type of a key of an object, or of the first variant of a union that has it, or nil.
func member(t *types.Type, key string) *types.Type {
	seen := map[*types.Type]bool{}
	for queue := []*types.Type{t}; len(queue) > 0; queue = queue[1:] {
		if t := queue[0].Underlying(); !seen[t] {
			if f := t.Field(key); f != nil {
				return f.Type
			}
			seen[t] = true
			queue = append(queue, t.Variants...)
		}
	}
	return nil
}

// inspect completes the message's description from its types.
func (m *Message) inspect() {
	m.shapes = map[generated.Part]*types.Type{}
	if m.Headers != nil {
		t := shape(m.Headers.Type, m.Headers.Schema)
		m.Headers.list(t)
		m.shapes[bus.InHeader] = t
		m.Info.ClosedHeaders = closed(t)
	}
	if m.Form == spec.FormJSON {
		t := shape(m.Type, m.Schema)
		m.shapes[bus.InPayload] = t
		m.Info.Keys = t.Keys()
	}
	// An optional constant tells less, since an event without it is still the message.
	m.Info.Constants = m.constants(true)
	if m.Info.Constants == nil {
		m.Info.Constants = m.constants(false)
	}
	m.inspectCorrelation()
}

func (m *Message) constants(required bool) []generated.Constant {
	var found []generated.Constant
	var visit func(*types.Type, bus.Location)
	visit = func(t *types.Type, at bus.Location) {
		if value := constantText(t); value != "" {
			found = append(found, generated.Constant{At: at, Value: value})
		}
		for _, f := range t.Underlying().Fields {
			if len(at.Path) < constantDepth && (f.Required || !required && len(at.Path) == 0) {
				visit(f.Type, bus.Location{In: at.In, Path: append(slices.Clip(at.Path), f.Key)})
			}
		}
	}
	for _, in := range []generated.Part{bus.InHeader, bus.InPayload} {
		if t := m.shapes[in]; t != nil {
			visit(t, bus.Location{In: in})
		}
	}
	return found
}

// constantText returns the only value of a type as [generated.Constant] holds it, or "".
func constantText(t *types.Type) string {
	text := t.Const
	_ = json.Unmarshal([]byte(t.Const), &text) // what is not a string stays its JSON
	if t.Const == "null" {
		return ""
	}
	return text
}

func (m *Message) inspectCorrelation() {
	at := m.Info.CorrelationID
	t := m.shapes[at.In]
	// The fields of a user's own type are not known.
	plain := len(at.Path) > 0 && (t == m.Type || m.Headers != nil && t == m.Headers.Type)
	var fields []*types.Field
	for _, key := range at.Path {
		if t == nil {
			return
		}
		f := t.Field(key)
		plain = plain && t.Kind == types.Struct && f != nil && f.Required
		t = member(t, key)
		fields = append(fields, f)
	}
	if t == nil {
		return
	}
	m.Info.NumericCorrelation = !isText(t) && t.JSONKinds&codec.Number != 0
	if plain && t.Kind == types.String && t.Const == "" && t.Enum == nil {
		m.Correlation = fields
	}
}

// overlap guesses whether two types have values in common. It is false only for a difference that is plain to see.
func overlap(a, b *types.Type, depth int) bool {
	if a.JSONKinds&b.JSONKinds == 0 {
		return false
	}
	a = a.Underlying()
	b = b.Underlying()
	if x, y := values(a), values(b); x != nil && y != nil {
		return slices.ContainsFunc(x, func(v string) bool { return slices.Contains(y, v) })
	}
	if a == b || depth == 0 {
		return true
	}
	if a.Kind == types.List && b.Kind == types.List {
		return overlap(a.Elem, b.Elem, depth-1)
	}
	return !excludes(a, b, depth) && !excludes(b, a, depth)
}

// excludes reports whether the struct a requires a key that the struct b does not declare alike.
func excludes(a, b *types.Type, depth int) bool {
	return b.Kind == types.Struct && slices.ContainsFunc(a.Fields, func(f *types.Field) bool {
		other := b.Field(f.Key)
		return f.Required && (other == nil || !overlap(f.Type, other.Type, depth-1))
	})
}

// values lists what an enum or a constant allows, as JSON.
func values(t *types.Type) []string {
	if t.Open {
		return nil
	}
	var all []string
	for _, c := range t.Enum {
		all = append(all, c.JSON)
	}
	if t.Const != "" {
		return []string{t.Const}
	}
	return all
}
