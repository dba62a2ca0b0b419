package check

import (
	"slices"
	"strconv"

	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/internal/system"
	"github.com/evgen-dev/evgen/internal/trigger"
	"github.com/evgen-dev/evgen/spec"
)

// form is a sent message, with all that is known of its payload.
type form struct {
	*wire.Message
	// schema is the message's own, or a narrower one for a forwarded copy. It is nil if the payload has no JSON schema.
	schema *spec.Schema
	// first is the message as it was first sent, whose headers and key a forwarded copy keeps.
	first *wire.Message
	// origin names the application that first sent a forwarded copy, if that is another.
	origin string
}

// formsOf returns what is sent as a message. A trigger forwards a payload unchanged, so there it is what each
// application upstream sends, as far as the trigger's own schema and its filter let it pass.
func (h hop) formsOf(sent *wire.Message) []form { return h.forms(h.from, sent, nil) }

func (c *checker) forms(from *system.Endpoint, sent *wire.Message, visited []*system.Endpoint) []form {
	own := form{Message: sent, schema: sent.Schema, first: sent}
	if from.Route == nil || slices.Contains(visited, from) {
		return []form{own}
	}
	own.schema = filtered(own.schema, from)
	var forms []form
	for _, watch := range from.Application.Endpoints {
		if watch.Route != from.Route || watch.Action != spec.Receive || !slices.Contains(watch.Messages, sent) {
			continue
		}
		for _, l := range c.incoming[watch] {
			for _, m := range l.From.Messages {
				if m.Info.Name != sent.Info.Name && !sent.Info.Unnamed || m.Form != sent.Form || sent.Info.Version != 0 && m.Info.Version != sent.Info.Version {
					continue
				}
				for _, upstream := range c.forms(l.From, m, append(slices.Clip(visited), from)) {
					if upstream.origin == "" && isExternal(l) {
						upstream.origin = l.From.Application.Name
					}
					forms = append(forms, form{sent, both(own.schema, upstream.schema), upstream.first, upstream.origin})
				}
			}
		}
	}
	if forms == nil {
		return []form{own}
	}
	return forms
}

// both returns the schema of what a and b accept. If one is nil it returns a.
func both(a, b *spec.Schema) *spec.Schema {
	if a == nil || b == nil {
		return a
	}
	return &spec.Schema{Pos: a.Pos, AllOf: []*spec.Schema{a, b}}
}

// filtered narrows a schema to the payloads that an endpoint lets pass, if it is a trigger's.
func filtered(s *spec.Schema, e *system.Endpoint) *spec.Schema {
	if e.Route == nil {
		return s
	}
	filter, _ := filterSchema(e.Route.Source.Filter)
	return both(s, filter)
}

// filterSchema returns a schema that accepts each payload which a filter lets pass, or nil for any payload.
// It is exact if the filter tests nothing else.
func filterSchema(f *trigger.Filter) (schema *spec.Schema, exact bool) {
	exact = len(f.Attributes)+len(f.Headers) == 0 && f.Subject.Value == "" && f.SubjectPrefix.Value == ""
	var parts []*spec.Schema
	add := func(part *spec.Schema, partIsExact bool) {
		exact = exact && partIsExact
		if part != nil {
			parts = append(parts, part)
		}
	}
	for _, condition := range f.Data {
		part := conditionSchema(condition)
		add(part, part != nil)
	}
	for _, inner := range f.All {
		add(filterSchema(inner))
	}
	if len(f.Any) > 0 {
		add(anyFilterSchema(f.Any))
	}
	if f.Not != nil {
		if inner, innerIsExact := filterSchema(f.Not); inner != nil && innerIsExact {
			add(&spec.Schema{Pos: f.Not.Pos, Not: inner}, true)
		} else {
			add(nil, false)
		}
	}
	if parts == nil {
		return nil, exact
	}
	return &spec.Schema{AllOf: parts}, exact
}

func anyFilterSchema(filters []*trigger.Filter) (schema *spec.Schema, exact bool) {
	schema = &spec.Schema{}
	exact = true
	for _, f := range filters {
		branch, branchIsExact := filterSchema(f)
		if branch == nil {
			return nil, false
		}
		schema.AnyOf = append(schema.AnyOf, branch)
		exact = exact && branchIsExact
	}
	return schema, exact
}

// conditionSchema returns the schema of the payloads that meet a condition. It returns nil where the path may lead
// through a list.
func conditionSchema(c *trigger.Condition) *spec.Schema {
	schema := &spec.Schema{Pos: c.Pos, Enum: c.In, Minimum: numberOf(c.Min), Maximum: numberOf(c.Max), Never: c.Absent}
	if c.Min != nil || c.Max != nil {
		schema.Types = spec.TypeNumber
	}
	for _, key := range slices.Backward(c.Path) {
		if _, err := strconv.Atoi(key); err == nil {
			return nil
		}
		schema = &spec.Schema{Properties: []*spec.Property{{Name: key, Schema: schema}}}
		if !c.Absent {
			schema.Types = spec.TypeObject
			schema.Required = []string{key}
		}
	}
	return schema
}

func numberOf(n *source.Node) spec.Number { return spec.Number(n.Str()) }
