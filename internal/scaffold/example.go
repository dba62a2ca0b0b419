package scaffold

import (
	"slices"

	"github.com/evgen-dev/evgen/internal/ir"
	"github.com/evgen-dev/evgen/internal/oracle"
	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/templates"
)

// example returns a test for an event, if the document gives valid values for all that it takes to publish one.
func example(e *ir.Event) (test templates.Example, ok bool) {
	m := e.Message
	c := e.Channel
	if m.Form != spec.FormJSON || c.Spec.Address == "" || !valid(m.Source.Headers, source.NewObject(m.Source.Pos, nil)) {
		return test, false
	}
	var payloads []*source.Node
	for _, x := range m.Source.Examples {
		payloads = append(payloads, x.Payload)
	}
	payload := firstValid(m.Schema, payloads)
	if payload == nil {
		return test, false
	}
	test = templates.Example{Var: m.Var, Channel: c.Spec.Name, Message: m.Info.Name, Payload: string(payload.JSON()), Params: map[string]string{}}
	for _, p := range c.Source.Parameters {
		value := firstValid(p.Schema, append(slices.Clone(p.Schema.Referent().Enum), &source.Node{Kind: source.String, Text: "test"}))
		if value.Str() == "" || p.Location != nil {
			return test, false
		}
		test.Params[p.Name] = value.Text
	}
	return test, true
}

// firstValid looks among candidates, and then among the schema's own examples.
func firstValid(s *spec.Schema, candidates []*source.Node) *source.Node {
	if s != nil {
		candidates = slices.Concat(candidates, s.Examples)
	}
	if i := slices.IndexFunc(candidates, func(n *source.Node) bool { return valid(s, n) }); i >= 0 {
		return candidates[i]
	}
	return nil
}

func valid(s *spec.Schema, value *source.Node) bool {
	if value == nil {
		return false
	}
	validator, err := oracle.Compile(s)
	return err == nil && validator.Validate(value.JSON()) == nil
}
