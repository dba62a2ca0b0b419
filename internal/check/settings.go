package check

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/internal/system"
	"github.com/evgen-dev/evgen/runtime/provider/amqp/amqpbinding"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkabinding"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// resource is a stream, a topic, an exchange or a queue, with the settings that one channel states for it.
type resource struct {
	endpoint *system.Endpoint
	// name says what it is, as in "stream ORDERS".
	name     string
	pos      diag.Pos
	settings map[string]string
}

// state notes a setting, unless it has the zero value that stands for an absent key.
func state[T comparable](r *resource, name string, value T) {
	var zero T
	if value != zero {
		r.settings[name] = fmt.Sprint(value)
	}
}

func newResource(e *system.Endpoint, name string, binding *source.Node) *resource {
	r := &resource{endpoint: e, name: name, pos: e.Channel.Source.Ext.Pos, settings: map[string]string{}}
	if binding != nil {
		r.pos = binding.Pos
	}
	return r
}

func streamOf(e *system.Endpoint, name string) *resource {
	storage := e.Channel.Spec.Storage
	r := newResource(e, name, nil)
	state(r, "stream", storage.Stream)
	state(r, "retention", storage.Retention)
	state(r, "maxAge", storage.MaxAge)
	state(r, "maxBytes", storage.MaxBytes)
	state(r, "maxMessages", storage.MaxMessages)
	state(r, "replicas", storage.Replicas)
	return r
}

func topicOf(e *system.Endpoint, name string) *resource {
	binding := kafkabinding.Of(&e.Channel.Spec)
	r := newResource(e, name, e.Channel.Source.Bindings["kafka"])
	state(r, "partitions", binding.Partitions)
	state(r, "replicas", binding.Replicas)
	for key, value := range binding.Config {
		state(r, key, value)
	}
	return r
}

// amqpResource returns the exchange or the queue of a binding.
func amqpResource(e *system.Endpoint, part, name string) *resource {
	binding := e.Channel.Source.Bindings["amqp"].Get(part)
	r := newResource(e, part+" "+name, binding)
	for _, key := range []string{"type", "durable", "exclusive", "autoDelete"} {
		state(r, key, binding.Get(key).Str())
	}
	return r
}

func mayUse(e *system.Endpoint, transport string) bool {
	transports := e.Transports()
	return len(transports) == 0 || slices.Contains(transports, transport)
}

// namedResources returns what an endpoint's channel names, and so shares with every channel that names it too.
func namedResources(e *system.Endpoint) []*resource {
	var named []*resource
	channel := &e.Channel.Spec
	if channel.Storage.Stream != "" && mayUse(e, system.NATS) {
		named = append(named, streamOf(e, "stream "+channel.Storage.Stream))
	}
	if topic := cmp.Or(kafkabinding.Of(channel).Topic, channel.Address); topic != "" && mayUse(e, system.Kafka) {
		named = append(named, topicOf(e, "topic "+topic))
	}
	if binding := amqpbinding.Of(channel); mayUse(e, system.AMQP) {
		host := ""
		if vhost := cmp.Or(binding.Exchange.VHost, binding.Queue.VHost, "/"); vhost != "/" {
			host = " in " + vhost
		}
		if binding.Exchange.Name != "" {
			named = append(named, amqpResource(e, "exchange", binding.Exchange.Name+host))
		}
		if binding.IsQueue {
			named = append(named, amqpResource(e, "queue", cmp.Or(binding.Queue.Name, channel.Address)+host))
		}
	}
	return where(named, func(r *resource) bool { return len(r.settings) > 0 })
}

// settings reports what two applications state differently of one resource. Whichever starts first would decide.
func (c *checker) settings() {
	owners := map[string][]*resource{}
	seen := map[*wire.Channel]bool{}
	for _, a := range c.system.Applications {
		for _, e := range a.Endpoints {
			if seen[e.Channel] {
				continue
			}
			seen[e.Channel] = true
			for _, r := range namedResources(e) {
				c.conflictsWithFirst(r, owners[r.name])
				owners[r.name] = append(owners[r.name], r)
			}
		}
	}
	for _, l := range where(c.system.Links, isExternal) {
		for _, transport := range l.Transports() {
			c.linkedSettings(l, transport)
		}
	}
}

// conflictsWithFirst compares each setting with that of the first other application that states it.
func (c *checker) conflictsWithFirst(r *resource, earlier []*resource) {
	for _, name := range slices.Sorted(maps.Keys(r.settings)) {
		i := slices.IndexFunc(earlier, func(other *resource) bool {
			return other.endpoint.Application != r.endpoint.Application && other.settings[name] != "" && other.settings[name] != r.settings[name]
		})
		if i >= 0 {
			c.conflict(earlier[i], r, name)
		}
	}
}

func (c *checker) conflict(a, b *resource, setting string) {
	if a.endpoint.Application.Name > b.endpoint.Application.Name {
		a, b = b, a
	}
	s := c.between(a.endpoint, b.endpoint).at(a.pos, b.pos)
	s.Pointer = setting
	s.add(Error, "settings", "%s: %s is %s for %s, but %s for %s", a.name, setting, a.settings[setting], s.Sender, b.settings[setting], s.Receiver)
}

// between is the scope of two endpoints of which neither need send to the other.
func (c *checker) between(a, b *system.Endpoint) scope {
	if a.Application.Name > b.Application.Name {
		a, b = b, a
	}
	return c.about(Subject{Sender: a.Application.Name, Receiver: b.Application.Name, Channel: a.Label()}).at(a.Pos, b.Pos)
}

// linkedSettings compares the resource that two channels share because their addresses overlap.
func (c *checker) linkedSettings(l *system.Link, transport string) {
	from := &l.From.Channel.Spec
	to := &l.To.Channel.Spec
	if transport == system.Kafka && from.Address != to.Address && kafkabinding.Of(from).Topic+kafkabinding.Of(to).Topic == "" {
		c.conflictsWithFirst(topicOf(l.To, "topic "+l.Address), []*resource{topicOf(l.From, "topic "+l.Address)})
	}
	if transport != system.NATS && transport != "" || l.Address == "" {
		return
	}
	if from.Storage.Stream == "" || from.Storage.Stream != to.Storage.Stream {
		c.conflictsWithFirst(streamOf(l.To, "the stream of "+l.Address), []*resource{streamOf(l.From, "the stream of "+l.Address)})
	}
	s := c.about(subjectOf(l)).at(l.From.Channel.Source.Ext.Pos, l.To.Channel.Source.Ext.Pos)
	s.Pointer = "durable"
	switch {
	case transport == "" || !from.Transient || to.Transient:
	case l.From.Reply != nil:
		s.add(Error, "settings", "the receiver keeps the address in a stream, which would answer the sender's requests; set durable: false on its channel")
	case l.From.Request == nil:
		s.add(Warning, "settings", "the receiver keeps the address in a stream, but the sender's channel is not durable, so it does not wait for events to be stored")
	}
}

// groups reports applications that would divide events between them, where each means to get them all.
func (c *checker) groups() {
	members := map[string][]*system.Endpoint{}
	for _, e := range c.system.Endpoints(spec.Receive) {
		if e.Implied() || e.Request != nil {
			continue
		}
		for _, name := range sharedNames(e) {
			c.sharing(e, name, members[name])
			members[name] = append(members[name], e)
		}
	}
	for _, from := range c.system.Endpoints(spec.Send) {
		c.workQueue(from)
	}
}

// sharedNames returns the group that a receiver is in, and the queue that it reads.
func sharedNames(e *system.Endpoint) []string {
	binding := amqpbinding.Of(&e.Channel.Spec)
	if (binding.IsQueue || binding.Exchange.Type == "default") && mayUse(e, system.AMQP) && !binding.Queue.Exclusive {
		return []string{"queue " + cmp.Or(binding.Queue.Name, e.Label()), "group " + e.Delivery().Group}
	}
	if transports := e.Transports(); len(transports) == 1 && transports[0] == system.WebSocket {
		return nil
	}
	return []string{"group " + e.Delivery().Group}
}

func (c *checker) sharing(e *system.Endpoint, name string, earlier []*system.Endpoint) {
	warned := false
	for _, other := range earlier {
		switch {
		case other.Application == e.Application:
		case len(system.Meet(other, e)) > 0:
			c.between(other, e).add(Error, "group", "both read it through the %s, so each gets only some of the events", name)
			return
		case !warned && slices.Contains(e.Transports(), system.Kafka) && slices.Contains(other.Transports(), system.Kafka):
			warned = true
			c.between(other, e).add(Warning, "group", "both are in the %s, on different topics, so a restart of one rebalances the other", name)
		}
	}
}

// workQueue reports a second application that reads a stream which gives each event to one consumer.
func (c *checker) workQueue(from *system.Endpoint) {
	links := where(c.outgoing[from], func(l *system.Link) bool { return slices.Contains(l.Transports(), system.NATS) && !l.To.Implied() })
	isWorkQueue := func(e *system.Endpoint) bool { return e.Channel.Source.Ext.Retention == spec.RetainWorkQueue }
	if !isWorkQueue(from) && !slices.ContainsFunc(links, func(l *system.Link) bool { return isWorkQueue(l.To) }) {
		return
	}
	for i, l := range links {
		for _, earlier := range links[:i] {
			if earlier.To.Application != l.To.Application && len(system.Meet(earlier.To, l.To)) > 0 {
				c.between(earlier.To, l.To).add(Error, "group", "both read it from a workqueue stream, which gives each event to one consumer")
			}
		}
	}
}
