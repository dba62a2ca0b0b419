package wire

import (
	"cmp"
	"math"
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
	keepAlive, hasKeepAlive := o.number(b.Get("keepAlive"), math.MaxUint16)
	expiry, hasExpiry := o.number(cmp.Or(b.Get("sessionExpiryInterval"), s.Bindings["mqtt5"].Get("sessionExpiryInterval")), math.MaxUint32)
	server := mqttbinding.Server{
		ClientID:                text(b.Get("clientId")),
		CleanSession:            b.Get("cleanSession").True(),
		KeepAlive:               time.Duration(keepAlive) * time.Second,
		NoKeepAlive:             hasKeepAlive && keepAlive == 0,
		SessionExpiry:           time.Duration(expiry) * time.Second,
		SessionEndsOnDisconnect: hasExpiry && expiry == 0,
	}
	server.Will = mqttbinding.Will{
		Topic: text(will.Get("topic")), Message: text(will.Get("message")), QoS: o.qos(will.Get("qos")), Retain: will.Get("retain").True(),
	}
	return server
}

func mqttMessage(m *Message) mqttbinding.Message {
	b := m.Source.Bindings["mqtt"]
	return mqttbinding.Message{
		UTF8:          text(b.Get("payloadFormatIndicator")) == "1" && !m.Info.Encrypt,
		ResponseTopic: text(b.Get("responseTopic")),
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
