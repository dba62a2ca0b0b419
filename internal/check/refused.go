package check

import (
	"math/big"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/compat"
	"github.com/evgen-dev/evgen/internal/sample"
	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec"
)

// refusedValues returns values that the sender allows at the end of a trail, and that break the receiver's rule there.
func (s *search) refusedValues(t *compat.Trail, drawn int) []*source.Node {
	if t.Keyword == "required" || t.Keyword == "dependencies" {
		return []*source.Node{nil}
	}
	if t.Keyword == compat.Precision {
		return parse([]byte("[9007199254740993,-9007199254740993,9223372036854775807,1e400]")).Items
	}
	refusal := &spec.Schema{Not: ruleOf(t)}
	allowed := sample.OfSchema(levelSchema(t))
	refused := sample.OfSchema(levelSchema(t, refusal))

	usualValues := nodesOf(s.valuesOfLevel(allowed, drawn))
	if usualValues == nil {
		return nil
	}
	var candidates []*source.Node
	for _, beyond := range beyondLimits(t.Reader, t.Keyword) {
		candidates = append(candidates, nodesOf(valuesOf(sample.OfSchema(levelSchema(t, beyond)), drawn))...)
	}
	for _, usual := range usualValues {
		small := trimmed(usual, allowed)
		candidates = slices.Concat(candidates, []*source.Node{small, usual}, variations(small, t), variations(usual, t))
	}
	for _, part := range t.Parts {
		candidates = append(candidates, part.Values()...)
	}
	for _, text := range commonValues[t.Type] {
		candidates = append(candidates, parse([]byte(text)))
	}
	if drawn > 0 {
		candidates = append(candidates, nodesOf(valuesOf(refused, drawn))...)
	}
	seen := map[string]bool{}
	candidates = where(candidates, func(n *source.Node) bool {
		value := n.JSON()
		repeated := seen[string(value)]
		seen[string(value)] = true
		return !repeated && refused.Validate(value) == nil
	})
	if t.Keyword == "propertyNames" {
		candidates = append(candidates, anyValues()...) // the reason may be about one field, whatever it holds
	}
	return candidates[:min(len(candidates), maxCandidates)]
}

func nodesOf(values [][]byte) []*source.Node {
	var nodes []*source.Node
	for _, value := range values {
		if n := parse(value); n != nil {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

// ruleOf returns the receiver's schema with only the keyword that refuses, so that an example does not show another fault.
func ruleOf(t *compat.Trail) *spec.Schema {
	r := t.Reader
	switch t.Keyword {
	case "type":
		return &spec.Schema{Types: r.Types, Nullable: r.Nullable}
	case "minLength", "maxLength":
		return &spec.Schema{MinLength: r.MinLength, MaxLength: r.MaxLength}
	case "pattern":
		return &spec.Schema{Pattern: r.Pattern}
	case "format":
		return &spec.Schema{Format: r.Format, LenientTime: r.LenientTime}
	case "minItems", "maxItems":
		return &spec.Schema{MinItems: r.MinItems, MaxItems: r.MaxItems}
	case "uniqueItems":
		return &spec.Schema{UniqueItems: true}
	case "minProperties", "maxProperties":
		return &spec.Schema{MinProperties: r.MinProperties, MaxProperties: r.MaxProperties}
	case "propertyNames":
		return &spec.Schema{PropertyNames: r.PropertyNames}
	case "additionalProperties":
		closed := &spec.Schema{AdditionalProperties: r.AdditionalProperties, PatternProperties: r.PatternProperties}
		for _, p := range r.Properties {
			closed.Properties = append(closed.Properties, &spec.Property{Name: p.Name, Schema: &spec.Schema{}})
		}
		return closed
	}
	return r
}

// beyondLimits returns schemas of the values that are just outside a limit of the receiver's.
func beyondLimits(r *spec.Schema, keyword string) []*spec.Schema {
	least, most := r.IntegerRange()
	switch keyword {
	case "minimum":
		return where([]*spec.Schema{{ExclusiveMaximum: r.Minimum}, {Maximum: r.ExclusiveMinimum}, {ExclusiveMaximum: integer(least)}}, hasBound)
	case "maximum":
		return where([]*spec.Schema{{ExclusiveMinimum: r.Maximum}, {Minimum: r.ExclusiveMaximum}, {ExclusiveMinimum: integer(most)}}, hasBound)
	case "minLength":
		return []*spec.Schema{{MaxLength: new(*r.MinLength - 1)}}
	case "maxLength":
		return []*spec.Schema{{MinLength: new(*r.MaxLength + 1)}}
	case "minItems":
		return []*spec.Schema{{MaxItems: new(*r.MinItems - 1)}}
	case "maxItems":
		return []*spec.Schema{{MinItems: new(*r.MaxItems + 1)}}
	case "minProperties":
		return []*spec.Schema{{MaxProperties: new(*r.MinProperties - 1)}}
	case "maxProperties":
		return []*spec.Schema{{MinProperties: new(*r.MaxProperties + 1)}}
	}
	return nil
}

func hasBound(s *spec.Schema) bool {
	return s.Minimum+s.Maximum+s.ExclusiveMinimum+s.ExclusiveMaximum != ""
}

func integer(limit *big.Rat) spec.Number {
	if limit == nil {
		return ""
	}
	return spec.Number(limit.FloatString(0))
}

// variations returns values near a usual one: with a repeated item, a further key or a longer text.
func variations(n *source.Node, t *compat.Trail) []*source.Node {
	var near []*source.Node
	switch {
	case len(n.Items) > 0:
		near = append(near, &source.Node{Kind: source.Array, Items: append(slices.Clip(n.Items), n.Items[len(n.Items)-1])})
	case n.Is(source.Object) && (t.Keyword == "additionalProperties" || t.Keyword == "propertyNames"):
		for _, key := range append(otherKeys(t), "", "Other key!") {
			for _, value := range anyValues() {
				near = append(near, withMember(n, key, value))
			}
		}
	case n.Is(source.String) && n.Text != "" && t.Keyword == "maxLength" && *t.Reader.MaxLength < 1<<16:
		runes := []rune(n.Text)
		padding := strings.Repeat(string(runes[len(runes)-1]), max(*t.Reader.MaxLength+1-len(runes), 0))
		near = append(near, &source.Node{Kind: source.String, Text: n.Text + padding})
	}
	return near
}

// commonValues holds, for each type, values that schemas often forget.
var commonValues = map[spec.Types][]string{
	spec.TypeNull:    {"null"},
	spec.TypeBoolean: {"true", "false"},
	spec.TypeNumber:  strings.Fields("0 1 -1 2 3 7 1.5 0.5 -0.5 0.001 0.123456789 1000001 1e30 -1e30"),
	spec.TypeString: {
		`""`, `"other"`, `"Other text!"`, `"0"`, `"é"`,
		`"2026-03-14T09:30:00"`, `"09:30"`, `"2026-03-14T00:00:00Z"`, `"-PT1H"`, // times that only a lenient reader takes
	},
	spec.TypeArray:  {"[]", "[1,1]", `["a","a"]`, "[null]"},
	spec.TypeObject: {"{}"},
}

func anyValues() []*source.Node { return parse([]byte(`["text",1,true,null,{},[]]`)).Items }
