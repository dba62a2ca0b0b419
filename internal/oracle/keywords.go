package oracle

import (
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"reflect"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/evgen-dev/evgen/runtime/codec/format"
	"github.com/evgen-dev/evgen/runtime/codec/pattern"
	"github.com/evgen-dev/evgen/runtime/codec/pattern/backtrack"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// keyword is a rule that the library lacks or reads otherwise.
type keyword func(ctx jsonschema.ValidationContext, v any) error

func (k keyword) Validate(ctx jsonschema.ValidationContext, v any) error { return k(ctx, v) }

func extend(n *jsonschema.Schema, name string, k keyword) {
	if k == nil {
		return
	}
	if n.Extensions == nil {
		n.Extensions = map[string]jsonschema.ExtSchema{}
	}
	n.Extensions[name] = k
}

func fitsGo(s *spec.Schema) keyword {
	lo, hi := s.IntegerRange()
	if lo == nil && (!s.Types.Has(spec.TypeNumber) || s.IsDecimal()) {
		return nil
	}
	return func(ctx jsonschema.ValidationContext, v any) error {
		n, ok := v.(json.Number)
		if !ok {
			return nil
		}
		if lo == nil {
			if _, err := n.Float64(); err != nil {
				return ctx.Error("format/"+own, "must fit a 64-bit float")
			}
		} else if r, ok := new(big.Rat).SetString(string(n)); !ok || !r.IsInt() || r.Cmp(lo) < 0 || r.Cmp(hi) > 0 {
			return ctx.Error("format/"+own, "must be an integer from %s to %s", lo.RatString(), hi.RatString())
		}
		return nil
	}
}

// listed looks a string or a number up, where the library would compare it with each value in turn.
func (g *graph) listed(s *spec.Schema) keyword {
	scalars := map[string]bool{}
	others := g.blank(s)
	for _, e := range s.Enum {
		value := g.value(e)
		if key, ok := scalarKey(value); ok {
			scalars[key] = true
		} else {
			others.Enum = append(others.Enum, value)
		}
	}
	return func(ctx jsonschema.ValidationContext, v any) error {
		if key, ok := scalarKey(v); ok && (scalars[key] || s.OpenEnum && !g.validator.sending) || !ok && others.Enum != nil && ctx.Validate(others, "", v, "") == nil {
			return nil
		}
		return ctx.Error("enum", "enum failed")
	}
}

func scalarKey(v any) (string, bool) {
	switch v := v.(type) {
	case string:
		return `"` + v, true
	case json.Number:
		if r, ok := new(big.Rat).SetString(string(v)); ok {
			return r.RatString(), true
		}
	}
	return "", false
}

func formatted(name string) keyword {
	valid := format.Lookup(name)
	if valid == nil {
		return nil
	}
	return func(ctx jsonschema.ValidationContext, v any) error {
		if text, ok := v.(string); ok && !valid(text) {
			return ctx.Error("format/"+own, "must have the format %s%s", name, format.Hint(name, text))
		}
		return nil
	}
}

type matcher func(text string) (bool, error)

func compilePattern(source string) (matcher, error) {
	linear, err := pattern.Compile(source)
	if !errors.Is(err, pattern.ErrBacktracking) {
		return func(text string) (bool, error) { return linear.Match(text), nil }, err
	}
	p, err := backtrack.Compile(source)
	return p.Try, err
}

// pattern returns a test that fails the whole validation if it gives up,
// since under "not" a missed match would let the value through.
func (g *graph) pattern(pos diag.Pos, source string) func(jsonschema.ValidationContext, string) bool {
	cached, ok := g.validator.patterns.Load(source)
	if !ok {
		m, err := compilePattern(source)
		if err != nil {
			g.err = fmt.Errorf("%s: pattern %q: %w", pos, source, err)
		}
		cached, _ = g.validator.patterns.LoadOrStore(source, m)
	}
	match := cached.(matcher)
	return func(ctx jsonschema.ValidationContext, text string) bool {
		if g.gaveUp != nil {
			return false
		}
		ok, err := match(text)
		if err != nil {
			g.gaveUp = ctx.Error("pattern/"+own, "takes too long to match against %s", source)
		}
		return ok
	}
}

func (g *graph) matching(s *spec.Schema) keyword {
	matches := g.pattern(s.KeywordPos("pattern"), s.Pattern)
	return func(ctx jsonschema.ValidationContext, v any) error {
		if text, ok := v.(string); ok && !matches(ctx, text) {
			return ctx.Error("pattern/"+own, "must match %s", s.Pattern)
		}
		return nil
	}
}

// members applies properties, patternProperties, additionalProperties and
// propertyNames, which hang together and so all depend on whose patterns run.
func (g *graph) members(s *spec.Schema) keyword {
	type patterned struct {
		matches func(jsonschema.ValidationContext, string) bool
		node    *jsonschema.Schema
	}
	declared := g.properties(s)
	var patterns []patterned
	for _, p := range s.PatternProperties {
		patterns = append(patterns, patterned{g.pattern(p.Pos, p.Pattern), g.node(p.Schema)})
	}
	others := g.node(s.AdditionalProperties)
	names := g.node(s.PropertyNames)

	return func(ctx jsonschema.ValidationContext, v any) error {
		object, _ := v.(map[string]any)
		var failures []error
		for key, value := range object {
			apply := func(n *jsonschema.Schema, rule string, v any) bool {
				if n == nil {
					return false
				}
				if err := ctx.Validate(n, rule, v, keyStep(key)); err != nil {
					failures = append(failures, jsonschema.ValidationError{}.Group(ctx.Error(rule, "member"), err))
				}
				return true
			}
			apply(names, "propertyNames", key)
			covered := apply(declared(key), "properties", value)
			for _, p := range patterns {
				covered = p.matches(ctx, key) && apply(p.node, "patternProperties", value) || covered
			}
			if !covered {
				apply(others, "additionalProperties", value)
			}
		}
		if failures == nil {
			return nil
		}
		return jsonschema.ValidationError{}.Group(ctx.Error("", ""), failures...)
	}
}

// visit is an object or an array of the value, under one schema.
type visit struct {
	node    *jsonschema.Schema
	address uintptr
}

// shared wraps the second and later uses of a schema so that they look at each
// object or array once. The library tries every branch of a union to the end,
// which for a recursive union takes time exponential in the value's depth.
func (g *graph) shared(s *spec.Schema, n *jsonschema.Schema) *jsonschema.Schema {
	wrapper := g.blank(s)
	extend(wrapper, "shared", func(ctx jsonschema.ValidationContext, v any) error {
		value := reflect.ValueOf(v)
		if kind := value.Kind(); kind != reflect.Map && kind != reflect.Slice || value.Len() == 0 {
			return ctx.Validate(n, "", v, "")
		}
		key := visit{n, value.Pointer()}
		verdict, ok := g.verdicts[key]
		if !ok {
			verdict = ctx.Validate(n, "", v, "")
			g.verdicts[key] = verdict
		}
		return verdict
	})
	return wrapper
}
