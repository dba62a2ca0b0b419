package routing

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/evgen-dev/evgen/internal/field"
	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/internal/trigger"
	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// checkFields checks a filter's payload fields and headers against the messages that the rest of it selects.
func (c *checker) checkFields(r *Route, watches []Watch) {
	messages := messagesOf(watches)
	if len(messages) == 0 {
		return
	}
	walk(r.Source.Filter, func(f *trigger.Filter) {
		for _, condition := range f.Data {
			c.checkCondition(condition, messages)
		}
		for _, header := range f.Headers {
			c.checkHeader(header, messages)
		}
	})
}

func (c *checker) checkCondition(condition *trigger.Condition, messages []*wire.Message) {
	fields := c.declaring(condition.Pos, condition.Path, messages)
	name := pathText(condition.Path)
	if len(fields) == 0 {
		return
	}
	for _, value := range condition.In {
		c.checkValue(value, name, fields)
	}
	for _, bound := range []*source.Node{condition.Min, condition.Max} {
		if types := typesOfAll(fields); bound != nil && !types.Has(spec.TypeInteger|spec.TypeNumber) {
			c.diags.Errorf(bound.Pos, "the field %s is of type %s, and min and max compare numbers", name, types).WithFix("use equals or in")
		}
	}
}

// declaring returns the field at path in each message that has it, and reports a path that none has.
func (c *checker) declaring(pos diag.Pos, path []string, messages []*wire.Message) (fields []*payloadField) {
	// The message in which the path gets furthest knows best what was meant.
	var furthest *wire.Message
	var siblings []string
	depth := -1
	for _, m := range messages {
		f := c.field(m, path)
		switch at := slices.Index(path, f.Missing); {
		case f.declared():
			fields = append(fields, f)
		case at > depth:
			furthest = m
			depth = at
			siblings = slices.Clone(f.Siblings)
		case at == depth:
			siblings = append(siblings, f.Siblings...)
		}
	}
	if len(fields) > 0 {
		return fields
	}
	d := c.diags.Errorf(pos, "unknown field %q in the payload of %s", pathText(path), listed(messages))
	switch {
	case depth < 0:
	case len(siblings) > 0 || depth == 0:
		d.Suggest(path[depth], distinct(siblings))
	case c.field(furthest, path[:depth]).types().Has(spec.TypeArray):
		d.WithFix("an item of a list goes by its index: %s", pathText(slices.Insert(slices.Clone(path), depth, "0")))
	default:
		d.WithFix("%s has no fields; a condition takes %s", pathText(path[:depth]), strings.Join(trigger.Operators, ", "))
	}
	return nil
}

// listed names messages for a diagnostic.
func listed(messages []*wire.Message) string {
	const most = 3
	var names []string
	for _, m := range messages[:min(len(messages), most)] {
		name := strconv.Quote(m.Info.Name)
		if m.Info.Version > 0 {
			name = fmt.Sprintf("version %d of %s", m.Info.Version, name)
		}
		names = append(names, name)
	}
	if len(messages) > most {
		names = append(names, fmt.Sprintf("%d more", len(messages)-most))
	}
	last := len(names) - 1
	return strings.TrimPrefix(strings.Join(names[:last], ", ")+" or "+names[last], " or ")
}

func typesOfAll(fields []*payloadField) (types spec.Types) {
	for _, f := range fields {
		types |= f.types()
	}
	return types
}

func (c *checker) checkValue(value *source.Node, name string, fields []*payloadField) {
	var err error
	var allowed []string
	for _, f := range fields {
		if err = f.refuses(value.JSON()); err == nil {
			return
		}
		for _, s := range f.Schemas {
			for _, n := range append(slices.Clip(s.Enum), s.Const) {
				if n.Str() != "" {
					allowed = append(allowed, n.Text)
				}
			}
		}
	}
	own := map[source.Kind]spec.Types{
		source.Null: spec.TypeNull, source.Bool: spec.TypeBoolean, source.Number: spec.TypeInteger | spec.TypeNumber, source.String: spec.TypeString,
	}
	if types := typesOfAll(fields); !types.Has(own[value.Kind]) {
		if types.Has(spec.TypeNumber) {
			types &^= spec.TypeInteger
		}
		d := c.diags.Errorf(value.Pos, "the field %s is of type %s, and this is %s", name, types, value.Kind)
		switch {
		case value.Kind == source.Null:
			d.WithFix("for a field that is left out, write {exists: false}")
		case types.Has(spec.TypeString):
			d.WithFix("put quotes around it")
		case value.Kind == source.String && types.Has(spec.TypeInteger|spec.TypeNumber|spec.TypeBoolean):
			d.WithFix("write a value of that type, with no quotes")
		}
		return
	}
	d := c.diags.Errorf(value.Pos, "the field %s is never %s", name, spec.Describe(value))
	if v, ok := errors.AsType[*event.ValidationError](err); ok {
		d.WithFix("by its schema, it %s", v.Message)
	}
	d.Suggest(value.Text, distinct(allowed))
}

// checkHeader checks a declared header's values. Transports and gateways add headers of their own, so one that is not
// declared is suspect only if it is close to one that is.
func (c *checker) checkHeader(match *trigger.Match, messages []*wire.Message) {
	var fields []*payloadField
	var known []string
	name := match.Name.Value
	text := true
	for _, m := range messages {
		if m.Headers == nil {
			continue
		}
		for _, h := range m.Headers.Fields {
			known = append(known, h.Name)
			if strings.EqualFold(h.Name, name) {
				fields = append(fields, c.fieldOf(m.Headers.Schema, []string{h.Name}, field.Choice{}))
				text = text && !h.JSON
			}
		}
	}
	if near, ok := diag.Nearest(name, known); ok && len(fields) == 0 {
		c.diags.Warnf(match.Name.Pos, "no header %q is declared for %s", name, listed(messages)).WithFix("did you mean %q?", near)
	}
	if text && len(fields) == len(messages) {
		for _, value := range match.Exact {
			c.checkValue(&source.Node{Kind: source.String, Pos: value.Pos, Text: value.Value}, name, fields)
		}
	}
}
