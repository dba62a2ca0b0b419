// Package draw makes random draft-07 schemas, and values near their edges, for
// property tests. Both draw on the same few keys, numbers and texts, so that a
// value often lands on a bound, in two branches, or one step outside.
package draw

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

// Object is a JSON object. Schemas and values are trees as encoding/json has them.
type Object = map[string]any

// Source draws from one seed.
type Source struct {
	r *rand.Rand
	// definitions belong to the schema being drawn; defining is the index of the one being filled.
	definitions, defining int
}

// New returns a source that always draws the same for a seed.
func New(seed uint64) *Source { return &Source{r: rand.New(rand.NewPCG(seed, 0))} }

// JSON encodes a schema or a value.
func JSON(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}

func pick[T any](s *Source, from ...T) T { return from[s.r.IntN(len(from))] }

func (s *Source) oneIn(n int) bool { return s.r.IntN(n) == 0 }

func sortedKeys(o Object) []string { return slices.Sorted(maps.Keys(o)) }

var (
	keys     = []string{"a", "a", "b", "b", "c", "A", "kind", "x-1", "type", "é/~", ""}
	types    = []string{"null", "boolean", "integer", "number", "string", "array", "object"}
	bounds   = strings.Fields("-1 0 0 1 2 3 10 0.1 1.5 -2.5 127 256 1e2 9007199254740993 9223372036854775807 -9223372036854775808 1e19")
	steps    = strings.Fields("1 2 3 0.5 0.1 0.01 1.5 1e-8")
	patterns = []string{"^a", "b$", `^[a-c]*$`, `^x-\d`, `^.$`, `^(?!a)`, `(.)\1`, `^\p{L}+$`, `\s`, `^[a-c]{1,2}$`}
)

// Schema draws a schema, whose references lead to its own definitions.
func (s *Source) Schema() Object {
	s.definitions = pick(s, 0, 0, 1, 2, 3)
	definitions := Object{}
	for s.defining = 0; s.defining < s.definitions; s.defining++ {
		definitions[fmt.Sprint("D", s.defining)] = s.object(2, true)
	}
	root := s.object(pick(s, 1, 2, 2, 3), true)
	if s.definitions > 0 {
		root["definitions"] = definitions
	}
	return root
}

// schema draws a subschema. One that applies in place may refer only to earlier
// definitions, as a loop that consumes nothing has no meaning.
func (s *Source) schema(depth int, inPlace bool) any {
	reachable := s.definitions
	if inPlace {
		reachable = s.defining
	}
	switch {
	case reachable > 0 && s.oneIn(3):
		return Object{"$ref": fmt.Sprint("#/definitions/D", s.r.IntN(reachable))}
	case s.oneIn(20):
		return s.oneIn(2)
	}
	return s.object(depth, inPlace)
}

func (s *Source) object(depth int, inPlace bool) Object {
	o := Object{}
	kind := pick(s, "boolean", "integer", "integer", "number", "string", "string", "null")
	if depth > 0 {
		kind = pick(s, kind, "object", "object", "object", "array", "")
	}
	switch {
	case kind == "" || s.oneIn(5):
	case s.oneIn(6):
		o["type"] = s.subset(append([]string{kind, "null"}, pick(s, types...)), 2)
	default:
		o["type"] = kind
	}
	s.keywords(o, kind, depth-1, inPlace)
	if s.oneIn(12) {
		s.keywords(o, pick(s, types...), min(depth-1, 0), inPlace)
	}
	if s.oneIn(8) && kind != "" {
		s.constants(o, kind)
	}
	if s.oneIn(12) {
		o["nullable"] = true
	}
	if depth > 0 && (kind == "" || s.oneIn(4)) {
		s.applicator(o, depth-1, inPlace)
	}
	return o
}

func (s *Source) subset(from []string, most int) (chosen []any) {
	for range 1 + s.r.IntN(most) {
		if item := pick(s, from...); !slices.Contains(chosen, any(item)) {
			chosen = append(chosen, item)
		}
	}
	return chosen
}

func (s *Source) constants(o Object, kind string) {
	if s.oneIn(3) {
		o["const"] = s.ofType(kind, 1)
		return
	}
	var values []any
	for range 1 + s.r.IntN(4) {
		values = append(values, s.ofType(pick(s, kind, kind, kind, kind, pick(s, types...)), 1))
	}
	o["enum"] = values
}

func (s *Source) keywords(o Object, kind string, depth int, inPlace bool) {
	maybe := func(odds int, keyword string, value func() any) {
		if s.oneIn(odds) {
			o[keyword] = value()
		}
	}
	size := func() any { return s.r.IntN(4) }
	child := func() any { return s.schema(depth, false) }
	switch kind {
	case "integer", "number":
		for _, keyword := range []string{"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"} {
			maybe(6, keyword, func() any { return json.Number(pick(s, bounds...)) })
		}
		maybe(5, "multipleOf", func() any { return json.Number(pick(s, steps...)) })
		maybe(4, "format", func() any { return pick(s, "int32", "int64", "uint8", "int8", "uint64", "float", "double") })
	case "string":
		maybe(5, "minLength", size)
		maybe(5, "maxLength", func() any { return pick(s, 0, 1, 2, 3, 20, 36) })
		maybe(4, "pattern", func() any { return pick(s, patterns...) })
		maybe(3, "format", func() any { return pick(s, slices.Sorted(maps.Keys(formatted))...) })
	case "array":
		o["items"] = child()
		if s.oneIn(4) {
			o["items"] = s.several(depth, false)
			maybe(2, "additionalItems", func() any { return pick(s, false, child()) })
		} else if s.oneIn(6) {
			delete(o, "items")
		}
		maybe(5, "minItems", size)
		maybe(5, "maxItems", size)
		maybe(4, "uniqueItems", func() any { return true })
		maybe(6, "contains", child)
	case "object":
		properties := Object{}
		for range s.r.IntN(4) {
			properties[pick(s, keys...)] = child()
		}
		o["properties"] = properties
		maybe(2, "required", func() any { return s.subset(append(sortedKeys(properties), pick(s, keys...)), 2) })
		maybe(3, "additionalProperties", func() any { return pick(s, false, child()) })
		maybe(7, "patternProperties", func() any { return Object{pick(s, patterns...): child(), pick(s, patterns...): child()} })
		maybe(12, "propertyNames", func() any {
			return pick(s, Object{"pattern": pick(s, patterns...)}, Object{"maxLength": size()}, Object{"enum": s.subset(keys, 6)})
		})
		maybe(10, "minProperties", size)
		maybe(10, "maxProperties", size)
		maybe(8, "dependencies", func() any { return Object{pick(s, keys...): pick(s, any(s.subset(keys, 2)), s.schema(depth, inPlace))} })
	}
}

func (s *Source) several(depth int, inPlace bool) (schemas []any) {
	for range pick(s, 1, 2, 2, 2, 3) {
		schemas = append(schemas, s.schema(depth, inPlace))
	}
	return schemas
}

func (s *Source) applicator(o Object, depth int, inPlace bool) {
	switch keyword := pick(s, "allOf", "allOf", "anyOf", "oneOf", "oneOf", "tagged", "not", "if"); keyword {
	case "not":
		o[keyword] = s.schema(depth, inPlace)
	case "if":
		o["if"] = s.schema(depth, inPlace)
		for _, branch := range s.subset([]string{"then", "else"}, 3) {
			o[branch.(string)] = s.schema(depth, inPlace)
		}
	case "tagged":
		branches := s.several(depth, inPlace)
		for i := range branches {
			if s.oneIn(4) {
				continue
			}
			branch := Object{"type": "object"}
			s.keywords(branch, "object", depth-1, inPlace)
			branch["properties"].(Object)["kind"] = Object{"const": pick(s, "abc"[i:i+1], "abc"[i:i+1], "a")}
			if !s.oneIn(4) {
				branch["required"] = []any{"kind"}
			}
			branches[i] = branch
		}
		o[pick(s, "oneOf", "oneOf", "anyOf")] = branches
		if s.oneIn(2) {
			o["discriminator"] = "kind"
		}
	default:
		o[keyword] = s.several(depth, inPlace)
	}
}

// Variant returns a copy of a schema with one small change.
func (s *Source) Variant(schema Object) Object {
	if simpler := Simpler(schema); len(simpler) > 0 && !s.oneIn(3) {
		return pick(s, simpler...).(Object)
	}
	s.definitions = 0
	s.defining = 0
	variant := maps.Clone(schema)
	s.keywords(variant, pick(s, types...), 1, true)
	return variant
}

// Simpler lists the copies of a schema or a value that lack one key or one item.
func Simpler(v any) (copies []any) {
	switch v := v.(type) {
	case Object:
		for _, key := range sortedKeys(v) {
			without := maps.Clone(v)
			delete(without, key)
			copies = append(copies, without)
			for _, part := range Simpler(v[key]) {
				with := maps.Clone(v)
				with[key] = part
				copies = append(copies, with)
			}
		}
	case []any:
		for i := range v {
			if len(v) > 1 {
				copies = append(copies, slices.Delete(slices.Clone(v), i, i+1))
			}
			for _, part := range Simpler(v[i]) {
				copies = append(copies, slices.Replace(slices.Clone(v), i, i+1, part))
			}
		}
	}
	return copies
}
