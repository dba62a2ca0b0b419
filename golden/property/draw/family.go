package draw

import "fmt"

// tags are the values that a family's discriminator is given: names, constants, mapped ones, and one that names nothing.
var tags = []string{"D0", "D1", "D2", "D3", "D4", "a", "b", "other"}

const familySize = 5

func definition(i int) Object { return Object{"$ref": fmt.Sprint("#/definitions/D", i)} }

// Family draws definitions that inherit from one another, under a root that chooses among them by the key "kind".
func (s *Source) Family() Object {
	s.definitions = familySize
	s.defining = 0
	definitions := Object{}
	for i := range familySize {
		member := s.familyMember()
		if i == 0 || s.oneIn(8) {
			member["discriminator"] = s.discriminator()
		}
		if i > 0 && !s.oneIn(6) {
			parent := definition(s.r.IntN(i))
			if s.oneIn(2) {
				member["allOf"] = []any{parent}
			} else {
				member = Object{"allOf": []any{parent, member}}
			}
		}
		definitions[fmt.Sprint("D", i)] = member
	}
	root := Object{"allOf": []any{definition(pick(s, 0, 0, 1))}}
	if s.oneIn(2) {
		var branches []any
		for _, i := range s.r.Perm(familySize)[:1+s.r.IntN(3)] {
			branches = append(branches, pick[any](s, definition(i), definition(i), definition(i), s.object(1, true)))
		}
		root = Object{pick(s, "oneOf", "oneOf", "anyOf"): branches}
		if s.oneIn(2) {
			root["discriminator"] = s.discriminator()
		}
	}
	if s.oneIn(4) {
		root["$schema"] = "https://json-schema.org/draft/2020-12/schema"
		root["unevaluatedProperties"] = pick[any](s, false, Object{"type": "string"})
	}
	root["definitions"] = definitions
	return root
}

func (s *Source) familyMember() Object {
	member := Object{}
	if !s.oneIn(4) {
		member["type"] = "object"
	}
	properties := Object{pick(s, "a", "b", "c"): s.schema(0, false)}
	if s.oneIn(2) {
		text := Object{"type": "string"}
		properties["kind"] = pick(s, text, text, Object{}, Object{"type": "string", "nullable": true}, Object{"const": pick(s, tags...)}, Object{"enum": s.subset(tags, 8)})
	}
	member["properties"] = properties
	if s.oneIn(2) {
		member["required"] = s.subset([]string{"kind", "kind", "a", "b"}, 2)
	}
	return member
}

func (s *Source) discriminator() any {
	if s.oneIn(2) {
		return "kind"
	}
	mapping := Object{}
	for _, tag := range s.subset(tags[:len(tags)-1], 3) {
		mapping[tag.(string)] = definition(s.r.IntN(familySize))["$ref"]
	}
	return Object{"propertyName": "kind", "mapping": mapping}
}

// Tagged draws a value that follows one member of a family, with any tag.
func (s *Source) Tagged(family Object) any {
	value := s.value(family["definitions"].(Object), 3, definition(s.r.IntN(familySize)))
	if object, ok := value.(Object); ok && !s.oneIn(5) {
		object["kind"] = pick(s, tags...)
	}
	return value
}
