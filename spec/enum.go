package spec

import (
	"slices"

	"github.com/evgen-dev/evgen/internal/source"
)

// readEnum reads the values of a schema, and the names that tools give them.
func (l *loader) readEnum(s *Schema, n *source.Node) {
	if enum := l.instance(l.keyword(n, "enum", source.Array)); enum != nil {
		s.Enum = enum.Items
		s.Never = len(enum.Items) == 0
	}
	for _, item := range l.instance(l.get(n, "x-extensible-enum")).Elements() {
		if value := item.Get("value"); value != nil {
			item = value
		}
		s.KnownValues = append(s.KnownValues, item)
	}
	values := s.Enum
	if values == nil {
		values = s.KnownValues
	}
	for _, key := range []string{"x-enumNames", "x-enum-varnames"} {
		names := l.get(n, key)
		if names == nil || values == nil {
			continue
		}
		// Tools leave null without a name.
		named := slices.DeleteFunc(slices.Clone(values), func(value *source.Node) bool {
			return len(names.Items) < len(values) && value.Kind == source.Null
		})
		if len(names.Items) != len(named) {
			l.diags.Warnf(names.Pos, "%s is ignored, since it is not a list with a name for each of the %d values", key, len(named))
			continue
		}
		s.ValueNames = map[*source.Node]string{}
		for i, value := range named {
			s.ValueNames[value] = names.Items[i].Str()
		}
	}
}

// openEnums applies the setting enums: open to each enum of strings or integers that does not choose between schemas.
func (l *loader) openEnums() {
	closed := map[*Schema]bool{}
	var conditions []*Schema
	for _, s := range l.met {
		conditions = append(conditions, s.Not, s.If)
		for _, choosing := range slices.Concat(choosingEnums(s, s.OneOf), choosingEnums(s, s.AnyOf)) {
			closed[choosing] = true
		}
	}
	for _, s := range reach(conditions, (*Schema).Subschemas) {
		closed[s] = true
	}
	for _, s := range l.met {
		if closed[s] || s.Const != nil {
			continue
		}
		listConstants(s)
		types := enumTypes(s.Enum)
		scalar := types &^ TypeNull
		if s.Types == 0 && len(s.Enum) > 1 && (scalar == TypeString || scalar == TypeInteger) {
			s.Types = types
		}
		s.OpenEnum = len(s.Enum) > 1 && (scalar == TypeString || scalar == TypeInteger) && s.Types&^TypeNull == scalar
	}
}

// listConstants turns a union of plain constants into the enum that it is.
func listConstants(s *Schema) {
	branches := alternatives(s)
	if s.Enum != nil || len(branches) < 2 || len(s.OneOf) > 0 && len(s.AnyOf) > 0 ||
		slices.ContainsFunc(branches, func(branch *Schema) bool { return branch.Const == nil }) {
		return
	}
	s.OneOf = nil
	s.AnyOf = nil
	s.ValueNames = map[*source.Node]string{}
	for _, branch := range branches {
		s.Enum = append(s.Enum, branch.Const)
		if branch.Const.Kind == source.Number {
			s.ValueNames[branch.Const] = branch.Title
		}
	}
}

// enumTypes returns the types of the values. Any that is not null, a string or an integer makes it AnyType.
func enumTypes(values []*source.Node) (types Types) {
	for _, value := range values {
		switch {
		case value.Kind == source.Null:
			types |= TypeNull
		case value.Kind == source.String:
			types |= TypeString
		case value.Kind == source.Number && Number(value.Text).Rat().IsInt():
			types |= TypeInteger
		default:
			return AnyType
		}
	}
	return types
}

// choosingEnums returns the schemas that may be what tells the branches of a union apart: the branches themselves where
// several take a string or a number, and the keys that they describe each in their own way. Where a key has a tag or a
// constant for each branch, it is only that key.
func choosingEnums(s *Schema, branches []*Schema) []*Schema {
	var scalars, found []*Schema
	byKey := map[string][]*Schema{}
	for _, branch := range branches {
		if branch.PossibleTypes().Has(TypeString | TypeInteger) {
			scalars = append(scalars, branch)
		}
		for _, part := range branch.Parts() {
			for _, p := range part.Properties {
				byKey[p.Name] = append(byKey[p.Name], p.Schema)
			}
		}
	}
	if len(scalars) > 1 {
		found = scalars
	}
	tagged := s.Variants() != nil
	if tagged {
		found = append(found, byKey[s.Discriminator.Property]...)
	}
	for _, schemas := range byKey {
		constants := slices.DeleteFunc(slices.Clone(schemas), func(p *Schema) bool { return len(p.Values()) != 1 })
		tagged = tagged || len(distinct(constants)) >= len(branches)
	}
	for _, schemas := range byKey {
		if !tagged && len(distinct(slices.Clone(schemas))) > 1 {
			found = append(found, schemas...)
		}
	}
	return reach(found, func(s *Schema) []*Schema { return s.AllOf })
}
