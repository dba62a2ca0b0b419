package wire

import (
	"cmp"
	"slices"
	"time"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/mqtt/mqttbinding"
	"github.com/evgen-dev/evgen/spec"
)

func (o *outliner) mqttServer(s *spec.Server) mqttbinding.Server {
	b := s.Bindings["mqtt"]
	will := b.Get("lastWill")
	return mqttbinding.Server{
		ClientID:      text(b.Get("clientId")),
		CleanSession:  b.Get("cleanSession").True(),
		KeepAlive:     o.duration(b.Get("keepAlive"), time.Second),
		SessionExpiry: o.duration(cmp.Or(b.Get("sessionExpiryInterval"), s.Bindings["mqtt5"].Get("sessionExpiryInterval")), time.Second),
		Will: mqttbinding.Will{
			Topic: text(will.Get("topic")), Message: text(will.Get("message")), QoS: o.qos(will.Get("qos")), Retain: will.Get("retain").True(),
		},
	}
}

// mqttOperation reads an operation's binding. Documents put qos and retain on channels too, and the operation's win.
func (o *outliner) mqttOperation(own, channel *source.Node) mqttbinding.Operation {
	return mqttbinding.Operation{
		QoS:           o.qos(cmp.Or(own.Get("qos"), channel.Get("qos"))),
		Retain:        cmp.Or(own.Get("retain"), channel.Get("retain")).True(),
		MessageExpiry: o.duration(own.Get("messageExpiryInterval"), time.Second),
	}
}

// markRetained tells a channel's subscribers if one of its operations publishes retained messages.
func markRetained(c *Channel, operations []*Operation) {
	retains := func(op *Operation) bool { return provider.BindingOf[mqttbinding.Operation](op.Bindings).Retain }
	if slices.ContainsFunc(operations, retains) {
		c.Spec.Bindings = append(c.Spec.Bindings, mqttbinding.Channel{Retained: true})
	}
}

func (o *outliner) qos(n *source.Node) mqttbinding.QoS {
	level, ok := o.number(n, 2)
	if !ok {
		return mqttbinding.AtLeastOnce
	}
	return [...]mqttbinding.QoS{mqttbinding.AtMostOnce, mqttbinding.AtLeastOnce, mqttbinding.ExactlyOnce}[level]
}
