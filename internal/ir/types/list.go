package types

import (
	"cmp"
	"slices"

	"github.com/evgen-dev/evgen/runtime/codec"
	"github.com/evgen-dev/evgen/spec"
)

func (b *Builder) list(t *Type, c conjunction) {
	t.Kind = List
	h := t.inside("Item", "an item")
	if i := slices.IndexFunc(c.parts, func(s *spec.Schema) bool { return s.Tuple != nil }); i >= 0 {
		t.Rest = b.rest(c, func(*codec.Schema) {})
		t.Elem = b.typeOf([]*spec.Schema{{Types: b.tupleItems(c.parts[i], h)}}, h)
		if t.Elem.Kind == Float {
			t.Elem.keepMultiples(append(slices.Clone(c.parts[i].Tuple), c.parts[i].Items))
		}
		return
	}
	var items []*spec.Schema
	for _, part := range c.parts {
		if part.Items != nil {
			items = append(items, part.Items)
		}
	}
	t.Rest = b.rest(c, func(r *codec.Schema) {
		r.Items = nil
		t.takeCounts("minItems", &r.MinItems, "maxItems", &r.MaxItems)
	})
	t.Elem = b.typeOf(items, h)
}

// IsSet reports whether t is a list whose Rest is uniqueItems alone, of items that are equal in Go when they are in JSON.
func (t *Type) IsSet() bool {
	if t.Kind != List || t.Rest == nil || !t.Rest.UniqueItems {
		return false
	}
	others := *t.Rest
	others.UniqueItems = false
	others.Passes = 0
	return isEmpty(others) && (t.Elem.Kind == String || t.Elem.Kind == Int || t.Elem.Kind == Uint)
}

var scalarTypes = map[Kind]spec.Types{String: spec.TypeString, Bool: spec.TypeBoolean, Int: spec.TypeInteger, Float: spec.TypeNumber}

// tupleItems returns the scalar type that every item of a tuple has, as in a pair of coordinates, or else no type.
func (b *Builder) tupleItems(s *spec.Schema, h hint) spec.Types {
	items := s.Tuple
	if more := cmp.Or(s.Items, &spec.Schema{}); !more.Never && (s.MaxItems == nil || *s.MaxItems > len(items)) {
		items = append(slices.Clone(items), more)
	}
	var common spec.Types
	for i, item := range items {
		var own spec.Types
		if b.factsOf(item).kinds&(codec.Array|codec.Object) == 0 {
			own = scalarTypes[b.typeOf(items[i:i+1], h).Kind]
		}
		if own == 0 || i > 0 && own != common {
			return 0
		}
		common = own
	}
	return common
}
