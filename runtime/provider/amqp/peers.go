package amqp

import (
	"strings"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/amqp/amqpbinding"
)

const peersPrefix = "evgen.peers."

// PeerChannel implements [provider.PeerNamer] with an exchange of the group's, which goes with its last listener.
func (c *client) PeerChannel(s provider.Subscription) *provider.Channel {
	name := peersPrefix + groupQueue(s.Channel, s.Address.String(), s.Group).stem
	binding := amqpbinding.Channel{Exchange: amqpbinding.Exchange{Name: name, Type: "direct", Transient: true, AutoDelete: true}}
	return &provider.Channel{Name: name, Address: "peer.{peer}", Transient: true, Bindings: provider.Bindings{binding}}
}

func isPeerChannel(c *provider.Channel) bool { return strings.HasPrefix(exchangeOf(c), peersPrefix) }
