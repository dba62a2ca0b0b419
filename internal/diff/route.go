package diff

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/evgen-dev/evgen/internal/ir/foreign"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// flow is the set of directions in which the application uses something.
type flow uint8

const (
	sent flow = 1 << iota
	received
)

func flowOf(action spec.Action) flow {
	if action == spec.Send {
		return sent
	}
	return received
}

func (f flow) String() string {
	return [...]string{"unused", "sent", "received", "sent and received"}[f]
}

// orBoth takes what no operation uses to go both ways.
func (f flow) orBoth() flow { return cmp.Or(f, sent|received) }

// route is all that travels at one address. How channels and operations divide
// it up, and what they are called, does not show on the wire.
type route struct {
	key     string
	channel *spec.Channel // the first at the address
	flow    flow
	traffic []*traffic
	byName  map[string][]*traffic
}

// traffic is a message on a route.
type traffic struct {
	*spec.Message
	envelope spec.Envelope
	flow     flow
	// replyTo is where the message says that its reply should go.
	replyTo string
	// anyName is set for the only message at its address if it has no name, since a consumer then takes any.
	anyName bool
}

var parameter = regexp.MustCompile(`\{[^{}]*\}`)

func routeKey(c *spec.Channel) string {
	if c.Dynamic {
		return "dynamic " + c.Name
	}
	return "at " + parameter.ReplaceAllString(c.Address, "{}")
}

func label(c *spec.Channel) string { return cmp.Or(c.Address, c.Name) }

func routesOf(d *spec.Document, reader *foreign.Reader) (routes []*route) {
	byKey := map[string]*route{}
	use := func(c *spec.Channel, messages []*spec.Message, f flow) (used []*traffic) {
		key := routeKey(c)
		r := byKey[key]
		if r == nil {
			r = &route{key: key, channel: c, byName: map[string][]*traffic{}}
			byKey[key] = r
			routes = append(routes, r)
		}
		r.flow |= f
		for _, m := range messages {
			namesakes := r.byName[m.Name]
			i := slices.IndexFunc(namesakes, func(t *traffic) bool { return t.Message == m || sameMessage(t.Message, m, reader) })
			if i < 0 {
				t := &traffic{Message: m, envelope: c.Ext.Envelope}
				i = len(namesakes)
				namesakes = append(namesakes, t)
				r.traffic = append(r.traffic, t)
				r.byName[m.Name] = namesakes
			}
			namesakes[i].flow |= f
			used = append(used, namesakes[i])
		}
		return used
	}
	for _, c := range d.Channels {
		use(c, c.Messages, 0)
	}
	for _, op := range d.Operations {
		requests := use(op.Channel, op.Messages, flowOf(op.Action))
		if op.Reply == nil {
			continue
		}
		back := op.Reply.Channel
		if back == nil {
			back = &spec.Channel{Pos: op.Reply.Pos, Name: "replies to " + label(op.Channel), Dynamic: true, Ext: op.Channel.Ext}
		}
		use(back, op.Reply.Messages, flowOf(op.Action)^(sent|received))
		for _, t := range requests {
			t.replyTo = cmp.Or(Expression(op.Reply.Address), back.Address, "the requester")
		}
	}
	for _, r := range routes {
		if len(r.traffic) == 1 {
			t := r.traffic[0]
			t.anyName = t.Unnamed && !t.Ext.Encrypt && t.envelope != spec.EnvelopeFlat
		}
	}
	return routes
}

func (s scope) routes(before, after []*route) {
	pairs, removed, added := pairUp(before, after,
		by(func(r *route) string { return r.key }),
		by(func(r *route) string { return r.channel.Name }),
		by(func(r *route) string { return strings.Join(slices.Sorted(maps.Keys(r.byName)), "\n") }))
	carriers := map[string][]*route{}
	for _, r := range after {
		for _, t := range r.traffic {
			carriers[versioned(t)] = append(carriers[versioned(t)], r)
		}
	}
	for _, p := range pairs {
		s.Channel = label(p.before.channel)
		s.at(p.before.channel.Pos, p.after.channel.Pos).route(p.before, p.after, carriers)
	}
	for _, r := range removed {
		s.Channel = label(r.channel)
		s.at(r.channel.Pos, nowhere).add(Breaking, "channel-removed", "the channel was removed")
	}
	for _, r := range added {
		s.Channel = label(r.channel)
		s.at(nowhere, r.channel.Pos).add(Compatible, "channel-added", "the channel was added")
	}
}

func (s scope) route(before, after *route, carriers map[string][]*route) {
	a := before.channel
	b := after.channel
	if before.key != after.key && (!a.Dynamic || !b.Dynamic) {
		s.add(Breaking, "channel-moved", "the channel moved to %s", cmp.Or(b.Address, "an address chosen at run time"))
	} else {
		s.parameters(a, b, (before.flow | after.flow).orBoth())
	}
	s.placement(a, b)
	if len(before.traffic) == 0 {
		s.direction("channel", before.flow, after.flow)
	}
	s.messages(before, after, carriers)
}

// placement compares the settings that say where a broker keeps a channel's events.
func (s scope) placement(a, b *spec.Channel) {
	binding := func(c *spec.Channel, protocol string, keys ...string) string {
		return c.Bindings[protocol].Get(keys...).Str()
	}
	on := func(c *spec.Channel, server *spec.Server) bool {
		return len(c.Servers) == 0 || slices.Contains(c.Servers, server)
	}
	for _, p := range s.kept {
		if on(a, p.before) && !on(b, p.after) {
			s.add(Breaking, "channel-moved", "the channel left server %s", p.after.Name)
		}
	}
	if was, is := binding(a, "kafka", "topic"), binding(b, "kafka", "topic"); was != is {
		s.setting(Breaking, "channel-moved", "the Kafka topic", cmp.Or(was, a.Address), cmp.Or(is, b.Address))
	}
	s.setting(Breaking, "channel-moved", "the AMQP exchange", binding(a, "amqp", "exchange", "name"), binding(b, "amqp", "exchange", "name"))
	s.setting(Breaking, "channel-moved", "the AMQP exchange's type", binding(a, "amqp", "exchange", "type"), binding(b, "amqp", "exchange", "type"))
	s.setting(Breaking, "channel-moved", "the AMQP queue", binding(a, "amqp", "queue", "name"), binding(b, "amqp", "queue", "name"))
	for _, part := range []string{"exchange", "queue"} {
		s.setting(Breaking, "channel-moved", "the AMQP "+part+"'s virtual host", cmp.Or(binding(a, "amqp", part, "vhost"), "/"), cmp.Or(binding(b, "amqp", part, "vhost"), "/"))
	}
	s.setting(Breaking, "channel-moved", "what the AMQP channel is", amqpKind(a), amqpKind(b))
	s.setting(Compatible, "storage", "the number of Kafka partitions", binding(a, "kafka", "partitions"), binding(b, "kafka", "partitions"))

	s = s.at(a.Ext.Pos, b.Ext.Pos)
	durable := func(c *spec.Channel) string { return strconv.FormatBool(c.Ext.Durable == nil || *c.Ext.Durable) }
	s.setting(Breaking, "storage", "durable", durable(a), durable(b))
	s.setting(Breaking, "channel-moved", "the stream", a.Ext.Stream, b.Ext.Stream)
	s.setting(Breaking, "storage", "retention", string(cmp.Or(a.Ext.Retention, spec.RetainLimits)), string(cmp.Or(b.Ext.Retention, spec.RetainLimits)))
	s.setting(Compatible, "storage", "maxAge", shown(a.Ext.MaxAge), shown(b.Ext.MaxAge))
	s.setting(Compatible, "storage", "maxBytes", shown(a.Ext.MaxBytes), shown(b.Ext.MaxBytes))
	s.setting(Compatible, "storage", "maxMessages", shown(a.Ext.MaxMessages), shown(b.Ext.MaxMessages))
	s.setting(Compatible, "storage", "replicas", shown(a.Ext.Replicas), shown(b.Ext.Replicas))
}

func amqpKind(c *spec.Channel) string {
	b := c.Bindings["amqp"]
	if b.Get("is").Str() == "queue" || b.Get("is") == nil && b.Get("queue") != nil && b.Get("exchange") == nil {
		return "a queue"
	}
	return "a routing key"
}

// parameters go by position, since their names are not on the wire.
func (s scope) parameters(a, b *spec.Channel, f flow) {
	names := func(c *spec.Channel) (names []string) {
		for _, p := range c.Parameters {
			names = append(names, p.Name)
		}
		return names
	}
	was := names(a)
	is := names(b)
	for i, name := range was {
		if j := slices.Index(is, name); len(was) != len(is) || j >= 0 && j != i {
			s.add(Breaking, "channel-moved", "the channel's parameters changed places: it is now %s", b.Address)
			return
		}
	}
	for i, p := range a.Parameters {
		q := b.Parameters[i]
		s := s.at(p.Pos, q.Pos)
		s.schema("parameter", "parameter "+q.Name, asText(p.Schema), asText(q.Schema), f)
		s.setting(Breaking, "parameter", "the location of parameter "+q.Name, Expression(p.Location), Expression(q.Location))
	}
}

// asText gives a parameter's schema the type that an address implies.
func asText(s *spec.Schema) *spec.Schema {
	if s.Types != 0 || len(s.AllOf)+len(s.AnyOf)+len(s.OneOf)+len(s.Enum) > 0 {
		return s
	}
	return typed(spec.TypeString, s, s.Pos)
}

func typed(t spec.Types, s *spec.Schema, pos diag.Pos) *spec.Schema {
	if s == nil {
		return &spec.Schema{Pos: pos, Types: t}
	}
	return &spec.Schema{Pos: s.Pos, Types: t, AllOf: []*spec.Schema{s}}
}

func (s scope) direction(noun string, before, after flow) {
	if lost := before &^ after; lost != 0 {
		s.add(Breaking, "direction", "the %s is no longer %s", noun, lost)
	}
	if gained := after &^ before; gained != 0 {
		s.add(Compatible, "direction", "the %s is now %s", noun, after)
	}
}
