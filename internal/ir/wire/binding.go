package wire

import (
	"cmp"
	"math"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/spec"
)

// value returns a binding's value. Many may be given as a schema, which counts where it settles on one value.
func value(n *source.Node) *source.Node {
	if !n.Is(source.Object) {
		return n
	}
	if enum := n.Get("enum").Elements(); len(enum) == 1 {
		return enum[0]
	}
	return cmp.Or(n.Get("const"), n.Get("default"))
}

func text(n *source.Node) string { return value(n).Str() }

func texts(nodes []*source.Node) []string {
	var all []string
	for _, n := range nodes {
		if !n.Is(source.Null) {
			all = append(all, n.Str())
		}
	}
	return all
}

func isFalse(n *source.Node) bool { return n.Str() == "false" }

// number reads a whole number from 0 to limit. Anything else is zero, which leaves the provider's default.
func (o *outliner) number(n *source.Node, limit int64) (number int64, ok bool) {
	n = value(n)
	if n == nil || n.Is(source.Null) {
		return 0, false
	}
	number, err := strconv.ParseInt(n.Str(), 10, 64)
	if err != nil || number < 0 || number > limit {
		o.diags.Warnf(n.Pos, "this binding takes a whole number from 0 to %d, so its default is used", limit).WithFix("write such a number, or remove the key")
		return 0, false
	}
	return number, true
}

func (o *outliner) count(n *source.Node, limit int64) int {
	number, _ := o.number(n, limit)
	return int(number)
}

func (o *outliner) duration(n *source.Node, unit time.Duration) time.Duration {
	number, _ := o.number(n, math.MaxUint32)
	return time.Duration(number) * unit
}

// stated leaves out the bindings that say nothing.
func stated(all ...provider.Binding) provider.Bindings {
	var kept provider.Bindings
	for _, b := range all {
		if !reflect.ValueOf(b).IsZero() {
			kept = append(kept, b)
		}
	}
	return kept
}

func (o *outliner) serverBindings(s *spec.Server) provider.Bindings {
	return stated(kafkaServer(s), o.mqttServer(s))
}

func (o *outliner) channelBindings(c *spec.Channel) provider.Bindings {
	return stated(o.kafkaChannel(c.Bindings["kafka"]), amqpChannel(c.Bindings["amqp"]), webSocketChannel(c.Bindings["ws"]))
}

func (o *outliner) operationBindings(op *spec.Operation) provider.Bindings {
	return stated(o.amqpOperation(op.Bindings["amqp"]), o.mqttOperation(op.Bindings["mqtt"], op.Channel.Bindings["mqtt"]), httpOperation(op))
}

// SendBindings returns the bindings with which the operation's message m is published, by either side.
func (op *Operation) SendBindings(m *Message) provider.Bindings {
	return slices.Concat(op.Bindings, stated(amqpMessage(m), mqttMessage(m), httpMessage(m)))
}

// bindMessages gives each message of a channel the bindings for a publish that names no operation, such as
// a reply or a trigger's. They are those of the operations that send it, or else of those that receive it.
// Where these disagree, only the channel's own apply.
func (o *outliner) bindMessages() {
	operations := map[*Channel][]*Operation{}
	for _, op := range o.Operations {
		operations[op.Channel] = append(operations[op.Channel], op)
	}
	for _, c := range o.Channels {
		own := &Operation{Channel: c, Bindings: o.operationBindings(&spec.Operation{Channel: c.Source})}
		c.SendBindings = map[*Message]provider.Bindings{}
		for _, m := range c.Messages {
			all := sendBindings(operations[c], m, spec.Send)
			if len(all) == 0 {
				all = sendBindings(operations[c], m, spec.Receive)
			}
			if len(all) != 1 {
				all = []provider.Bindings{own.SendBindings(m)}
			}
			c.SendBindings[m] = all[0]
		}
		markRetained(c, append(operations[c], own))
	}
}

// sendBindings returns the different bindings that the operations with an action give to m.
func sendBindings(operations []*Operation, m *Message, action spec.Action) []provider.Bindings {
	var all []provider.Bindings
	for _, op := range operations {
		if op.Source.Action != action || !slices.Contains(op.Messages, m) {
			continue
		}
		b := op.SendBindings(m)
		if !slices.ContainsFunc(all, func(other provider.Bindings) bool { return reflect.DeepEqual(b, other) }) {
			all = append(all, b)
		}
	}
	return all
}
