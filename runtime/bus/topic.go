package bus

import (
	"github.com/evgen-dev/evgen/runtime/provider"
)

// Channels with different addresses may be bound to one place in the broker. A group has
// one position there, so its subscriptions to them run as one consumer.

func (c *core) routeOf(ch *Channel) provider.Route {
	if router, ok := c.provider.(provider.Router); ok {
		return router.Route(&ch.Spec)
	}
	return provider.Route{}
}

// topic returns the channel's destination where that does not tell its address, else "".
func (c *core) topic(ch *Channel) string { return c.routeOf(ch).Destination }

// reaches reports whether a message that the plan's consumer reads may be of the plan's channel.
func (p *plan) reaches(m *provider.Message) bool { return !p.sharing || mayBeAt(p.channel.template, m) }

// mayBeAt is also true where the transport tells no address.
func mayBeAt(t provider.Template, m *provider.Message) bool {
	_, ok := t.Match(make([]string, 0, 8), m.Address)
	return ok || m.Address == ""
}
