package wire

import (
	"cmp"
	"slices"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/amqp/amqpbinding"
	"github.com/evgen-dev/evgen/spec"
)

func (o *outliner) addChannel(c *spec.Channel) *Channel {
	ext := c.Ext
	channel := &Channel{Source: c, Envelope: ext.Envelope, Messages: o.messagesOf(c.Messages), Spec: provider.Channel{
		Name: c.Name, Address: c.Address, Transient: ext.Durable != nil && !*ext.Durable,
		Storage: provider.Storage{
			Stream: ext.Stream, Retention: string(ext.Retention), Replicas: ext.Replicas,
			MaxAge: ext.MaxAge, MaxBytes: ext.MaxBytes, MaxMessages: ext.MaxMessages,
		},
		Bindings: o.channelBindings(c),
	}}
	if ext.Durable == nil && o.usesPubSub(c) {
		channel.Spec.Transient = true
	}
	channel.Spec.Flat = amqpbinding.Of(&channel.Spec).IsQueue // RabbitMQ's own queue names have dots
	for _, p := range c.Parameters {
		channel.Spec.Params = append(channel.Spec.Params, provider.Param{Name: p.Name, Enum: texts(p.Schema.Referent().Enum), Default: p.Schema.Default.Str()})
	}
	for _, s := range c.Servers {
		channel.Servers = append(channel.Servers, s.Name)
	}
	o.channels[c] = channel
	o.Channels = append(o.Channels, channel)
	return channel
}

func (o *outliner) addOperation(source *spec.Operation) {
	op := &Operation{Source: source, Channel: o.channels[source.Channel], Messages: o.messagesOf(source.Messages)}
	o.Operations = append(o.Operations, op)
	op.Bindings = o.operationBindings(source)
	if source.Action == spec.Receive {
		op.Delivery = Delivery(source.Delivery)
		op.Delivery.Group = cmp.Or(
			text(source.Bindings["kafka"].Get("groupId")), text(source.Bindings["nats"].Get("queue")),
			text(source.Channel.Bindings["nats"].Get("queue")), // where FastStream puts it
			op.Delivery.Group, o.Identity+"."+source.Name)
		op.Delivery.ClientID = text(source.Bindings["kafka"].Get("clientId"))
	}
	if source.Reply != nil && len(source.Reply.Messages) > 0 {
		op.Reply = o.reply(source)
		op.Channel.carryRequests()
		op.Reply.Channel.carryRequests()
	}
}

// Delivery returns the runtime's form of the x-evgen of an operation or a trigger.
func Delivery(d spec.Delivery) bus.Delivery {
	return bus.Delivery{
		Group: d.Group, Start: provider.Start{Policy: provider.StartPolicy(d.Deliver.Policy), Sequence: d.Deliver.Sequence, Time: d.Deliver.Time},
		MaxDeliver: d.MaxDeliver, Backoff: d.Backoff, AckWait: d.AckWait, MaxAckPending: d.MaxAckPending, Concurrency: d.Concurrency,
		DiscardDeadLetters: d.DiscardDeadLetters, ContinueAfterDeadLetter: d.ContinueAfterDeadLetter, Unordered: d.Unordered,
		SkipUnknown: d.SkipUnknown, RateLimit: float64(d.RateLimit), OutageLimit: d.OutageLimit,
	}
}

func (o *outliner) reply(op *spec.Operation) *Reply {
	r := &Reply{Channel: o.channels[op.Reply.Channel], Address: location(op.Reply.Address), Messages: o.messagesOf(op.Reply.Messages)}
	if r.Channel == nil {
		r.Channel = o.addChannel(&spec.Channel{
			Pos: op.Reply.Pos, Name: op.Name + " reply", Dynamic: true, Messages: op.Reply.Messages,
			Servers: op.Channel.Servers, Ext: spec.ChannelExt{Envelope: op.Channel.Ext.Envelope},
		})
	}
	for _, m := range r.Messages {
		if !slices.Contains(r.Channel.Messages, m) {
			r.Channel.Messages = append(r.Channel.Messages, m)
		}
	}
	return r
}

// carryRequests keeps a channel out of streams, unless the document asks for one.
func (c *Channel) carryRequests() {
	if c.Source.Ext.Durable == nil && c.Spec.Storage == (provider.Storage{}) {
		c.Spec.Transient = true
	}
}

// implyOperations gives each channel both directions.
func (o *outliner) implyOperations() {
	for _, c := range o.Channels {
		for _, action := range []spec.Action{spec.Send, spec.Receive} {
			source := &spec.Operation{
				Pos: c.Source.Pos, Name: string(action) + " " + c.Spec.Name, Unnamed: true,
				Action: action, Channel: c.Source, Messages: c.Source.Messages, Tags: c.Source.Tags,
			}
			o.Operations = append(o.Operations, &Operation{Source: source, Channel: c, Messages: c.Messages, Bindings: o.operationBindings(source), Implied: true})
		}
	}
}
