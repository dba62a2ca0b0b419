package draw

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
)

var (
	integers = strings.Fields(`0 0 1 1 2 3 4 6 -1 -2 10 100 127 128 -129 255 256 1.0 2.00 1e2 30e-1 -0 2147483647 2147483648
		9007199254740992 9007199254740993 9007199254740994 9223372036854775807 9223372036854775808 -9223372036854775808
		-9223372036854775809 18446744073709551615 18446744073709551616 1e19`)
	fractions = strings.Fields("0.1 0.3 0.5 1.5 -2.5 4.5 0.07 19.99 1e-8 1.1e-8 2.5e0 1e30 1e308 1e400")
	texts     = []string{"", "a", "a", "b", "c", "ab", "aa", "abc", "abcd", "x-1", "é", "😀", "😀😀", "a b", "\"\\\n<\u2028", "D0", "D1", "1", "null"}
	formatted = map[string][]string{
		"date-time": {
			"2031-05-06T07:08:09Z", "2031-05-06T07:08:09.120+05:30", "2031-05-06t07:08:09z", "2031-05-06T07:08:09+00:00",
			"0001-01-01T00:00:00Z", "2031-12-31T23:59:60Z", "2031-05-06T07:08:09",
		},
		"date":     {"2032-02-29", "2031-02-29"},
		"time":     {"07:08:09Z", "07:08:09"},
		"duration": {"P1DT2H", "P"},
		"uuid":     {"0b0e7c52-6f1d-4a3e-9c55-2d8a41f7b690", "0B0E7C52-6F1D-4A3E-9C55-2D8A41F7B690", "0b0e7c52"},
		"email":    {"a@b.example", "a@"},
		"ipv4":     {"10.0.0.1", "10.0.0"},
		"uri":      {"a:b", "/a"},
		"byte":     {"YQ==", "YR==", "abcd", "", "YQ"},
		"unknown":  {"a"},
	}
)

func (s *Source) ofType(kind string, depth int) any {
	switch kind {
	case "boolean":
		return s.oneIn(2)
	case "integer":
		return json.Number(pick(s, integers[:pick(s, 10, len(integers))]...))
	case "number":
		return json.Number(pick(s, pick(s, integers, fractions)...))
	case "string":
		return pick(s, texts...)
	case "array":
		items := []any{}
		for range s.r.IntN(max(depth, 0)*2 + 1) {
			items = append(items, s.ofType(pick(s, types...), depth-1))
		}
		return items
	case "object":
		o := Object{}
		for range s.r.IntN(max(depth, 0)*2 + 1) {
			o[pick(s, keys...)] = s.ofType(pick(s, types...), depth-1)
		}
		return o
	}
	return nil
}

// Value draws a value that follows the schema for the most part.
func (s *Source) Value(schema Object) any {
	definitions, _ := schema["definitions"].(Object)
	return s.value(definitions, 5, schema)
}

// chosen is the schemas that a value is to follow, with unions decided.
type chosen []Object

func (s *Source) choose(definitions Object, schemas []any) (c chosen) {
	followed := map[string]bool{} // else a recursive allOf multiplies at every level
	for len(schemas) > 0 {
		o, _ := schemas[0].(Object)
		schemas = schemas[1:]
		if ref, ok := o["$ref"].(string); ok {
			if followed[ref] {
				continue
			}
			followed[ref] = true
			o, _ = definitions[strings.TrimPrefix(ref, "#/definitions/")].(Object)
		}
		c = append(c, o)
		all, _ := o["allOf"].([]any)
		schemas = slices.Concat(schemas, all, pick(s, []any{o["if"], o["then"]}, []any{o["else"]}))
		for _, keyword := range []string{"anyOf", "oneOf"} {
			if branches, _ := o[keyword].([]any); len(branches) > 0 {
				schemas = append(schemas, pick(s, branches...))
			}
		}
		schemas = slices.DeleteFunc(schemas, func(next any) bool { return next == nil })
	}
	return c
}

// all lists the values of a keyword, with lists spread out.
func (c chosen) all(keywords ...string) (values []any) {
	for _, o := range c {
		for _, keyword := range keywords {
			if list, ok := o[keyword].([]any); ok && keyword != "const" {
				values = append(values, list...)
			} else if v, ok := o[keyword]; ok {
				values = append(values, v)
			}
		}
	}
	return values
}

func (s *Source) value(definitions Object, depth int, schemas ...any) any {
	c := s.choose(definitions, schemas)
	if constants := c.all("const", "enum"); constants != nil && !s.oneIn(6) {
		return pick(s, constants...)
	}
	kind := pick(s, types...)
	if s.oneIn(14) || depth <= 0 {
		return s.ofType(pick(s, kind, "null"), 1)
	}
	if declared := c.all("type"); declared != nil {
		kind = pick(s, declared...).(string)
	} else if c.all("properties") != nil {
		kind = "object"
	} else if c.all("items") != nil {
		kind = "array"
	}
	limits := c.all("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
	formats := c.all("format")
	switch {
	case kind == "object":
		return s.members(definitions, depth, c)
	case kind == "array":
		return s.items(definitions, depth, c)
	case kind == "string" && formats != nil && !s.oneIn(6):
		return pick(s, append(slices.Clone(formatted[pick(s, formats...).(string)]), "a")...)
	case (kind == "integer" || kind == "number") && limits != nil && s.oneIn(3):
		return pick(s, limits...)
	}
	return s.ofType(kind, 1)
}

func (s *Source) members(definitions Object, depth int, c chosen) Object {
	declared := map[string][]any{}
	for _, properties := range c.all("properties") {
		for key, schema := range properties.(Object) {
			declared[key] = append(declared[key], schema)
		}
	}
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(declared)), func(string) bool { return s.oneIn(3) })
	for _, key := range c.all("required") {
		if !s.oneIn(12) {
			names = append(names, key.(string))
		}
	}
	for s.oneIn(3) {
		names = append(names, pick(s, keys...))
	}
	o := Object{}
	for _, key := range names {
		schemas := declared[key]
		if schemas == nil {
			schemas = c.all("additionalProperties")
		}
		if patterned := c.all("patternProperties"); patterned != nil && s.oneIn(2) {
			byPattern := patterned[0].(Object)
			schemas = append(slices.Clone(schemas), byPattern[pick(s, append(sortedKeys(byPattern), "")...)])
		}
		o[key] = s.value(definitions, depth-1, schemas...)
	}
	return o
}

func (s *Source) items(definitions Object, depth int, c chosen) []any {
	items := []any{}
	for i := range s.r.IntN(4) {
		var schemas []any
		for _, o := range c {
			switch tuple, ok := o["items"].([]any); {
			case !ok:
				schemas = append(schemas, o["items"])
			case i < len(tuple):
				schemas = append(schemas, tuple[i])
			default:
				schemas = append(schemas, o["additionalItems"])
			}
			if s.oneIn(2) {
				schemas = append(schemas, o["contains"])
			}
		}
		items = append(items, s.value(definitions, depth-1, schemas...))
		if s.oneIn(8) {
			items[i] = items[0]
		}
	}
	return items
}
