package routing

import (
	"slices"

	"github.com/evgen-dev/evgen/internal/field"
	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/internal/trigger"
	"github.com/evgen-dev/evgen/runtime/broker"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

func (c *checker) sink(r *Route, source *trigger.Sink) *Sink {
	if source == nil {
		return nil
	}
	s := &Sink{Sink: source}
	switch source.Kind {
	case trigger.Channel:
		s.Channel = c.channel(source.Target)
		if s.Channel == nil {
			break
		}
		if _, isFilter := (address{s.Channel.Spec.Template()}).head(); isFilter {
			c.diags.Errorf(source.Target.Pos, "nothing can be published to %s, which has a wildcard", s.Channel.Spec.Address).WithFix("write the wildcard as a {parameter}")
		} else if c.checkCarries(r, s) {
			c.fill(r, s)
		}
	case trigger.Webhook, trigger.Log:
		messages := slices.DeleteFunc(r.Messages(), func(m *wire.Message) bool { return !m.Info.Encrypt })
		if len(messages) > 0 && source.Payload && !r.Source.Decrypt {
			c.diags.Warnf(source.Target.Pos, "the payload of %s is encrypted, so it is not logged", listed(messages)).WithFix("to log it in the clear, set decrypt: true on the trigger")
		}
	}
	return s
}

func (c *checker) checkCarries(r *Route, s *Sink) bool {
	lacking := slices.DeleteFunc(r.Messages(), func(m *wire.Message) bool { return slices.Contains(s.Channel.Messages, m) })
	if len(lacking) == 0 {
		return true
	}
	d := c.diags.Errorf(s.Target.Pos, "the channel %q does not carry %s, which %q can match", s.Target.Value, listed(lacking), r.Source.Name.Value).
		WithFix("add it to the channel's messages, or narrow the filter")
	if slices.ContainsFunc(s.Channel.Messages, func(m *wire.Message) bool { return m.Info.Name == lacking[0].Info.Name }) {
		d.WithFix("the channel's message of that name is another one: have both channels refer to one message")
	}
	return false
}

// fill decides where each parameter of a sink's channel comes from: the sink, the same parameter of the watched
// channels, the parameter's location, or its default.
func (c *checker) fill(r *Route, s *Sink) {
	given := map[string]*trigger.Param{}
	var names []string
	for _, p := range s.Channel.Spec.Params {
		names = append(names, p.Name)
	}
	for _, p := range s.Params {
		given[p.Name.Value] = p
		if !slices.Contains(names, p.Name.Value) {
			c.diags.Errorf(p.Name.Pos, "the channel %q has no parameter %q", s.Target.Value, p.Name.Value).Suggest(p.Name.Value, names)
			return
		}
	}
	for i, p := range s.Channel.Spec.Params {
		lacks := slices.IndexFunc(r.Watches, func(w Watch) bool { return param(w.Channel, p.Name) == nil })
		switch own, location := given[p.Name], s.Channel.Source.Parameters[i].Location; {
		case own != nil && own.At == nil:
			c.checkConstant(s, p, own.Value)
			put(&s.Fill, p.Name, broker.Param{Value: own.Value.Value})
		case own != nil:
			put(&s.Fill, p.Name, c.located(r, own.At, own.At.Pos, p))
		case lacks >= 0 && location != nil:
			put(&s.Fill, p.Name, c.located(r, location, s.Target.Pos, p))
		case lacks >= 0 && p.Default == "":
			c.diags.Errorf(s.Target.Pos, "the parameter %q of the channel %q cannot be filled for an event of %q", p.Name, s.Target.Value, r.Watches[lacks].Channel.Spec.Name).
				WithFix("write channel: {name: %s, params: {%s: VALUE}}, where VALUE is a constant or $message.payload#/field", s.Target.Value, p.Name)
		default:
			c.checkInherited(r, s, p)
		}
	}
}

func param(c *wire.Channel, name string) *provider.Param {
	if i := slices.IndexFunc(c.Spec.Params, func(p provider.Param) bool { return p.Name == name }); i >= 0 {
		return &c.Spec.Params[i]
	}
	return nil
}

func (c *checker) checkConstant(s *Sink, p provider.Param, value trigger.Text) {
	if len(p.Enum) > 0 && !slices.Contains(p.Enum, value.Value) {
		c.diags.Errorf(value.Pos, "the parameter %q cannot be %q", p.Name, value.Value).Suggest(value.Value, p.Enum)
	} else if _, err := s.Channel.Spec.Template().Narrow(p.Name, value.Value, ""); err != nil {
		c.diags.Errorf(value.Pos, "%v", err)
	}
}

// checkInherited reports a value that a watched channel allows and the sink's does not.
func (c *checker) checkInherited(r *Route, s *Sink, p provider.Param) {
	for _, w := range r.Watches {
		theirs := param(w.Channel, p.Name)
		if theirs == nil || len(p.Enum) == 0 {
			continue
		}
		for _, value := range theirs.Enum {
			reaches := func(m *wire.Message) bool {
				return c.canMatch(r, m, addressesOf(w.Channel, map[string]string{p.Name: value}), true)
			}
			if !slices.Contains(p.Enum, value) && slices.ContainsFunc(w.Messages, reaches) {
				c.diags.Errorf(s.Target.Pos, "the parameter %q of the channel %q cannot be %q, as it can on %q", p.Name, s.Target.Value, value, w.Channel.Spec.Name).
					WithFix("narrow the filter with subject, or give the parameter a value under params")
				return
			}
		}
	}
}

// located checks that every message that the trigger can match has a value for p at the expression.
func (c *checker) located(r *Route, at *spec.Expression, pos diag.Pos, p provider.Param) broker.Param {
	location := bus.Location{In: generated.Part(at.In), Path: at.Path}
	for _, m := range r.Messages() {
		f := c.field(m, at.Path)
		if at.In == spec.InHeader {
			f = c.fieldOf(m.Source.Headers, at.Path, field.Choice{})
		}
		const cannot = "the parameter %q cannot be filled from %s: "
		switch isKey := m.Info.Key.In == location.In && slices.Equal(m.Info.Key.Path, at.Path); {
		case !f.declared():
			c.diags.Errorf(pos, cannot+"%q has no such field", p.Name, at.Text, m.Info.Name).Suggest(f.Missing, f.Siblings)
		case !f.types().Has(spec.TypeString | spec.TypeInteger | spec.TypeNumber | spec.TypeBoolean):
			c.diags.Errorf(pos, cannot+"in %q it is of type %s", p.Name, at.Text, m.Info.Name, f.types()).WithFix("point at a string, a number or a boolean")
		case at.In == spec.InPayload && m.Info.Encrypt && !isKey && !r.Source.Decrypt:
			c.diags.Errorf(pos, cannot+"%q is encrypted, and an address is not", p.Name, at.Text, m.Info.Name).WithFix("if the field is no secret, set decrypt: true on the trigger")
		case f.Optional && p.Default == "" && m.Foreign == nil:
			c.diags.Warnf(pos, "%s is not a required field of %q, and an event without it is a dead letter", at.Text, m.Info.Name).
				WithFix("make it required, or give the parameter a default")
		}
	}
	return broker.Param{At: location}
}
