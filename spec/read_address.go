package spec

import (
	"fmt"
	"strings"

	"github.com/evgen-dev/evgen/internal/source"
)

// correctAddress gives a channel the address that its bindings state. FastStream names a channel after its
// handler, as in "bookings:Handle". That name is the address in 2.x, and in the 3.x of its older releases.
func (l *loader) correctAddress(c *Channel, n *source.Node) {
	if subject := c.Bindings["nats"].Get("subject"); subject.Is(source.String) && subject.Text != "" {
		c.Address = nameWildcards(subject.Text)
		c.AddressPos = subject.Pos
		return
	}
	if topic := c.Bindings["kafka"].Get("topic").Str(); topic != "" && strings.HasPrefix(c.Address, topic+":") {
		c.Address = topic
		return
	}
	if name := c.Bindings["redis"].Get("channel").Str(); name != "" && strings.HasPrefix(c.Address, name+":") {
		c.Address = name
		return
	}
	if key := l.routingKeyInName(c, n); key != "" {
		c.Address = key
	}
}

// nameWildcards turns each * of a NATS subject into a parameter that is named after its level.
func nameWildcards(subject string) string {
	levels := strings.Split(subject, ".")
	for i, level := range levels {
		if level == "*" {
			levels[i] = fmt.Sprintf("{level%d}", i+1)
		}
	}
	return strings.Join(levels, ".")
}

// routingKeyInName returns the routing key of an AMQP channel whose address is QUEUE:EXCHANGE:HANDLER or
// KEY:EXCHANGE:HANDLER, with _ for the default exchange. For any other channel it returns "".
func (l *loader) routingKeyInName(c *Channel, n *source.Node) string {
	binding := c.Bindings["amqp"]
	parts := strings.Split(c.Address, ":")
	if binding == nil || len(parts) != 3 {
		return ""
	}
	queue := binding.Get("queue", "name").Str()
	exchange := binding.Get("exchange", "name").Str()
	if parts[0] != queue && parts[1] != exchange && parts[1] != "_" {
		return ""
	}
	if key := l.firstCC(n); key != "" {
		return key
	}
	return parts[0]
}

// firstCC returns the routing key that FastStream writes as the cc of a channel's operation, or "".
func (l *loader) firstCC(channel *source.Node) string {
	operations := []*source.Node{channel.Get("publish"), channel.Get("subscribe")}
	for _, m := range l.entries(l.root, "operations") {
		if l.get(m.Value, "channel") == channel {
			operations = append(operations, m.Value)
		}
	}
	for _, operation := range operations {
		cc := l.get(operation, "bindings", "amqp", "cc")
		if keys := cc.Elements(); len(keys) > 0 {
			cc = keys[0]
		}
		if cc.Is(source.String) {
			return cc.Text
		}
	}
	return ""
}

// namesAPlace reports whether a message's key under components is missing, or is one that
// FastStream made of a channel and a handler, so that the other side's document has another.
func namesAPlace(componentKey string) bool {
	return componentKey == "" || strings.Contains(componentKey, ":") && strings.HasSuffix(componentKey, "Message")
}
