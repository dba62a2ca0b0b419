package oracle

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/evgen-dev/evgen/spec"
)

// discriminated applies the variant that a value's tag names, or else the union that the discriminator stands in for.
func (g *graph) discriminated(s *spec.Schema) keyword {
	d := s.Discriminator
	named := map[string]*jsonschema.Schema{}
	for _, v := range s.Variants() {
		node := g.blank(s) // the base asks no more than s itself
		if v.Schema != d.Base {
			node = g.node(v.Schema)
		}
		for _, tag := range v.Tags {
			named[tag] = node
		}
	}
	fallback := g.blank(s)
	switch {
	case d.AnyOf:
		fallback.AnyOf = g.each(s.AnyOf)
	case d.Base == nil:
		fallback.OneOf = g.each(s.OneOf)
	}
	excluded := g.excluded(s)
	return func(ctx jsonschema.ValidationContext, v any) error {
		tag, tagged := tagOf(v, d.Property)
		switch {
		case tagged && named[tag] != nil:
			return ctx.Validate(named[tag], "", v, "")
		case tagged && slices.Contains(d.Excluded, tag):
			return ctx.Validate(excluded, "", tag, keyStep(d.Property))
		}
		return ctx.Validate(fallback, "", v, "")
	}
}

// tagOf returns the string, or the text of the number or boolean, that an object has under a key.
func tagOf(v any, key string) (tag string, ok bool) {
	object, _ := v.(map[string]any)
	if number, isNumber := object[key].(json.Number); isNumber {
		return number.String(), true
	}
	if flag, isBool := object[key].(bool); isBool {
		return strconv.FormatBool(flag), true
	}
	tag, ok = object[key].(string)
	return tag, ok
}

// excluded returns a schema that refuses any tag.
func (g *graph) excluded(s *spec.Schema) *jsonschema.Schema {
	n := g.blank(s)
	extend(n, "discriminator", func(ctx jsonschema.ValidationContext, _ any) error {
		return ctx.Error("discriminator/"+own, "names a schema that is not allowed here")
	})
	return n
}

// notForeign refuses the tags that name the relatives of a child.
func (g *graph) notForeign(s *spec.Schema) keyword {
	property, tags := s.ForeignTags()
	if tags == nil {
		return nil
	}
	excluded := g.excluded(s)
	return func(ctx jsonschema.ValidationContext, v any) error {
		if tag, tagged := tagOf(v, property); tagged && slices.Contains(tags, tag) {
			return ctx.Validate(excluded, "", tag, keyStep(property))
		}
		return nil
	}
}

// meantBranch returns the failure of the only branch of a union that the value can have meant, or nil. As generated
// code does, it rules out branches by the value's type, then by a key with listed values, and then by required keys.
func (g *graph) meantBranch(union *jsonschema.ValidationError) *jsonschema.ValidationError {
	depth := len(steps(union.InstanceLocation))
	candidates := slices.Clone(union.Causes)
	for _, stage := range []struct {
		below int
		rules []string
	}{{0, []string{"type"}}, {1, []string{"const", "enum"}}, {0, []string{"required"}}} {
		if len(candidates) < 2 {
			break
		}
		candidates = slices.DeleteFunc(candidates, func(branch *jsonschema.ValidationError) bool {
			return g.breaks(branch, stage.rules, depth+stage.below, map[*jsonschema.ValidationError]bool{})
		})
	}
	if len(candidates) != 1 {
		return nil
	}
	return candidates[0]
}

// breaks reports whether a failure includes one of the rules, at a value that is depth steps into the payload.
func (g *graph) breaks(failure *jsonschema.ValidationError, rules []string, depth int, seen map[*jsonschema.ValidationError]bool) bool {
	at := len(steps(failure.InstanceLocation))
	if seen[failure] || at > depth {
		return false
	}
	seen[failure] = true
	_, rule, _ := g.locate(failure)
	if at == depth && slices.Contains(rules, rule) {
		return true
	}
	if rule == "anyOf" || rule == "oneOf" {
		return false
	}
	return slices.ContainsFunc(failure.Causes, func(cause *jsonschema.ValidationError) bool { return g.breaks(cause, rules, depth, seen) })
}
