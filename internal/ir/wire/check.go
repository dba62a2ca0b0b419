package wire

import (
	"cmp"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream/subject"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// Check warns of what will not work when the document runs.
func (d *Document) Check(diags *diag.List) {
	for _, s := range d.Servers {
		switch {
		case s.Provider == "":
			diags.Warnf(s.Source.Pos, "there is no provider for the protocol %q, so Connect cannot reach server %q", s.Spec.Protocol, s.Spec.Name).
				WithFix("implement provider.Provider, and pass it to bus.New")
		case !s.Speaks(provider.ProtocolOf(s.Spec.Protocol, s.Source.Scheme)):
			diags.Warnf(s.Source.Pos, "server %q has the protocol %s and a %s URL, and Connect goes by the URL", s.Spec.Name, s.Spec.Protocol, s.Source.Scheme).
				WithFix("give the URL of the broker's own port: no provider runs one protocol inside another")
		case s.Speaks("nats"):
			d.checkSubjects(s, diags)
		}
	}
	for _, op := range d.Operations {
		if len(op.Messages) == 0 && !op.Implied {
			diags.Warnf(op.Source.Pos, "operation %q has no message, so it gets no code", op.Source.Name).WithFix("give its channel a message")
		}
		if op.Reply != nil && op.Reply.Address.In == "" {
			op.checkReplyParams(diags)
		}
	}
	d.checkKafka(diags)
	d.checkAMQP(diags)
	d.checkMQTT(diags)
	d.checkRedis(diags)
	d.checkWebSocket(diags)
	d.checkHTTP(diags)
	d.checkDispatch(diags)
	d.checkRegistrySubjects(diags)
}

// checkReplyParams warns of a reply channel whose address cannot be filled from the request's.
func (op *Operation) checkReplyParams(diags *diag.List) {
	for _, p := range op.Reply.Channel.Spec.Params {
		if p.Default == "" && !slices.ContainsFunc(op.Channel.Spec.Params, func(own provider.Param) bool { return own.Name == p.Name }) {
			diags.Warnf(op.Source.Reply.Pos, "the reply's address needs {%s}, which the request's address does not have, so a request will fail", p.Name).
				WithFix("use the parameter in both addresses, give it a default, or give the reply an address location")
		}
	}
}

func (d *Document) checkSubjects(s *Server, diags *diag.List) {
	var specs []*provider.Channel
	sources := map[*provider.Channel]*spec.Channel{}
	for _, c := range d.Channels {
		if s.serves(c) {
			specs = append(specs, &c.Spec)
			sources[&c.Spec] = c.Source
		}
	}
	_, faults := subject.Plan(specs)
	for _, f := range faults {
		diags.Warnf(sources[f.Channel].AddressPos, "channel %q cannot work on NATS, and Connect will refuse it: %v", f.Channel.Name, f.Err)
	}
}

// checkDispatch warns, once for a channel, of messages at one address whose content is alike.
func (d *Document) checkDispatch(diags *diag.List) {
	type likeness struct{ address, keys string }
	earlier := map[likeness][]*Message{}
	for _, c := range d.Channels {
		address := strings.Join(c.Spec.Template().Literals(), "{}")
		if address == "" {
			address = "\x00" + c.Spec.Name
		}
		reported := false
		for _, m := range c.Messages {
			like := likeness{address, strings.Join(slices.Sorted(slices.Values(m.Info.Keys)), "\x00")}
			if slices.Contains(earlier[like], m) {
				continue
			}
			if i := slices.IndexFunc(earlier[like], func(other *Message) bool { return m.resembles(other) && !d.passEachOther(c, m, other) }); i >= 0 && !reported {
				reported = d.reportAlike(c, earlier[like][i], m, diags)
			}
			earlier[like] = append(earlier[like], m)
		}
	}
}

// resembles reports whether nothing in the content of two messages with the same keys sets them apart.
func (m *Message) resembles(other *Message) bool {
	for _, a := range m.Info.Constants {
		if slices.ContainsFunc(other.Info.Constants, func(b generated.Constant) bool {
			return a.At.In == b.At.In && slices.Equal(a.At.Path, b.At.Path) && a.Value != b.Value
		}) {
			return false
		}
	}
	switch {
	case m.Form != other.Form:
		return false
	case m.Foreign != nil:
		return m.Foreign.Resembles(other.Foreign)
	case m.Type == nil:
		return true
	}
	return overlap(cmp.Or(m.shapes[bus.InPayload], m.Type), cmp.Or(other.shapes[bus.InPayload], other.Type), constantDepth)
}

// reportAlike warns of two such messages, unless their envelope is sure to tell which is which.
func (d *Document) reportAlike(c *Channel, a, b *Message, diags *diag.List) (warned bool) {
	constant := "give each a required property with a const of its own"
	if a.Foreign != nil {
		constant = "give each a required header with a const of its own, or a type of its own in a schema registry"
	}
	warn := func(when string) *diag.Diagnostic {
		warned = true
		return diags.Warnf(b.Source.Pos, "messages %q and %q of channel %q cannot be told apart%s; an event that fits both is a dead letter",
			a.Info.Name, b.Info.Name, c.Spec.Name, when)
	}
	noHeaders := slices.ContainsFunc(d.Servers, func(s *Server) bool {
		return s.serves(c) && (s.Speaks("ws") || s.speaksMQTT3())
	})
	opposite := a.Info.SharesName && b.Info.SharesName && a.Info.Direction != b.Info.Direction
	switch {
	case opposite && c.Envelope != spec.EnvelopeNone && !noHeaders && !a.Info.ClosedHeaders && !b.Info.ClosedHeaders:
		warn(" unless the sender sets the attribute datadirection, as evgen's do").WithFix("for other senders, give them different names, or %s", constant)
	case a.Info.Name == b.Info.Name && a.Info.Version == b.Info.Version:
		warn("").WithFix("give them different names or versions, or %s", constant)
	case c.Envelope == spec.EnvelopeStructured || a.Info.Encrypt && b.Info.Encrypt:
	case c.Envelope == spec.EnvelopeFlat:
		if a.Info.Entity == b.Info.Entity && a.Info.Action == b.Info.Action {
			warn("").WithFix("give each its own x-evgen entity or action")
		}
	case c.Envelope == spec.EnvelopeNone || noHeaders || a.Info.ClosedHeaders || b.Info.ClosedHeaders:
		warn(", since no header carries their type").WithFix("%s, or set x-evgen: {envelope: cloudevents-structured}", constant)
	case !c.Source.Ext.EnvelopeStated:
		warn(" unless the sender sets the CloudEvents type header").
			WithFix("%s,\nor say that all senders set it, as evgen's do, with x-evgen: {envelope: cloudevents}", constant)
	}
	return warned
}
