package ir

import (
	"reflect"
	"regexp"
	"slices"

	"github.com/evgen-dev/evgen/internal/ir/naming"
	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/spec"
)

// vetted holds the method names for which go vet demands a standard signature.
var vetted = []string{
	"GobDecode", "GobEncode", "MarshalJSON", "MarshalXML", "ReadByte", "ReadRune",
	"UnmarshalJSON", "UnmarshalXML", "UnreadByte", "UnreadRune", "WriteByte",
}

// operation is one with its stem and the parts that both sides share.
type operation struct {
	*wire.Operation
	stem   string
	events []*Event
	reply  *Reply
}

func (b *builder) addOperations() {
	var sending, receiving []*operation
	for _, op := range b.operations() {
		if op.Source.Action == spec.Send {
			sending = append(sending, op)
		} else {
			receiving = append(receiving, op)
		}
	}
	b.Application = &Side{}
	b.Mirror = &Side{}
	for _, op := range receiving {
		b.Application.Receivers = append(b.Application.Receivers, b.receiver(op, b.consumerName(op)))
	}
	b.Application.Senders = publisherMethods(sending)

	var mirror naming.Scope
	for i, name := range distinct(&mirror, sending, mirrorReceiverNames) {
		b.Mirror.Receivers = append(b.Mirror.Receivers, b.receiver(sending[i], name))
	}
	b.Mirror.Senders = mirrorMethods(&mirror, receiving)
	for _, r := range b.Replies {
		b.nameReply(r)
	}
	nameBatchReceivers(&mirror, b.Mirror.Receivers)
	for _, s := range slices.Concat(b.Application.Senders, b.Mirror.Senders) {
		m := s.Event.Message.Message
		if !reflect.DeepEqual(s.Operation.SendBindings(m), s.Event.Channel.SendBindings[m]) {
			s.BindingsVar = b.Scope.Claim("bindingsOf" + s.Method)
		}
	}
}

func nameBatchReceivers(scope *naming.Scope, receivers []*Receiver) {
	for _, r := range receivers {
		if r.Reply == nil {
			r.Batch = scope.Claim(r.Func+"Batch", r.Func+"InBatches")
		}
	}
}

var startsWithOn = regexp.MustCompile(`^On\p{Lu}`)

// mirrorReceiverNames avoids OnOn, since many 2.x operations are named from the subscriber's side.
func mirrorReceiverNames(op *operation) []string {
	if startsWithOn.MatchString(op.stem) {
		return []string{op.stem, "On" + op.stem}
	}
	return []string{"On" + op.stem}
}

// operations returns those that have a message.
func (b *builder) operations() []*operation {
	var scope naming.Scope
	var all, unnamed []*operation
	for _, w := range b.Wire.Operations {
		if len(w.Messages) == 0 {
			continue
		}
		op := &operation{Operation: w, events: b.events(w.Channel, w.Messages)}
		all = append(all, op)
		if w.Source.GoName != "" {
			op.stem = b.claimChosen(&scope, w.Source.GoName, w.Source.Pos)
		} else {
			unnamed = append(unnamed, op)
		}
	}
	for i, stem := range distinct(&scope, unnamed, b.operationStems) {
		unnamed[i].stem = stem
	}
	for _, op := range all {
		if op.Reply != nil {
			op.reply = &Reply{Reply: op.Reply, Operation: op.Operation, Stem: op.stem, Channel: b.channels[op.Reply.Channel]}
			b.Replies = append(b.Replies, op.reply)
		}
	}
	return all
}

func (b *builder) operationStems(op *operation) []string {
	action := naming.Exported(string(op.Source.Action))
	channel := b.channels[op.Channel].Stem
	if op.Source.Unnamed {
		return []string{action + channel}
	}
	name := naming.Exported(op.Source.Name)
	return []string{name, action + name, name + channel}
}

func (b *builder) events(c *wire.Channel, messages []*wire.Message) []*Event {
	return slices.DeleteFunc(slices.Clone(b.channels[c].Events), func(e *Event) bool { return !slices.Contains(messages, e.Message.Message) })
}

func (b *builder) consumerName(op *operation) string {
	if op.Source.GoName != "" {
		return b.claimChosen(b.Scope, op.stem, op.Source.Pos)
	}
	return b.Scope.Claim(op.stem, "Receive"+op.stem)
}

func (b *builder) receiver(op *operation, name string) *Receiver {
	r := &Receiver{Operation: op.Operation, Channel: b.channels[op.Channel], Func: name, Var: b.Scope.Claim("operation" + op.stem), Reply: op.reply}
	for _, e := range op.events {
		r.Cases = append(r.Cases, &Case{Event: e, Method: "On" + e.Message.Stem})
	}
	if len(r.Cases) > 1 {
		r.Interface = b.Scope.Claim(op.stem + "Handler")
	}
	return r
}

func (b *builder) nameReply(r *Reply) {
	r.Var = b.Scope.Claim("reply" + r.Stem)
	for _, e := range b.events(r.Reply.Channel, r.Messages) {
		r.Choices = append(r.Choices, &Choice{Event: e})
	}
	if len(r.Choices) > 1 {
		r.Result = b.Scope.Claim(r.Stem + "Reply")
	}
	if first := r.Messages[0]; len(r.Choices) > 1 || first.Source.Headers != nil || first.Form == spec.FormNone {
		r.Answer = b.Scope.Claim(r.Stem + "Answer")
		for _, c := range r.Choices {
			c.Func = b.Scope.Claim("Answer" + r.Stem + "With" + c.Event.Message.Stem)
		}
	}
}

// publisherMethods names a method after its operation, and after its message too where the operation has several.
func publisherMethods(ops []*operation) []*Sender {
	scope := naming.NewScope(vetted...)
	var senders []*Sender
	for _, op := range ops {
		for _, e := range op.events {
			name := op.stem
			if len(op.events) > 1 {
				name += e.Message.Stem
			}
			senders = append(senders, &Sender{Operation: op.Operation, Event: e, Method: scope.Claim(name, "Send"+name), Reply: op.reply})
		}
	}
	nameBatches(scope, senders)
	return senders
}

// mirrorMethods names a method after its message, since the operation's name says what the application does.
func mirrorMethods(scope *naming.Scope, ops []*operation) []*Sender {
	var senders []*Sender
	stems := map[*Sender]string{}
	sent := map[*Event]*Sender{}
	for _, op := range ops {
		for _, e := range op.events {
			if first := sent[e]; first != nil && op.reply == nil {
				first.Also = append(first.Also, op.Operation)
				continue
			}
			s := &Sender{Operation: op.Operation, Event: e, Reply: op.reply}
			senders = append(senders, s)
			stems[s] = op.stem
			if op.reply == nil {
				sent[e] = s
			}
		}
	}
	names := distinct(scope, senders, func(s *Sender) []string {
		name := "Send" + s.Event.Message.Stem
		if s.Reply != nil {
			name = "Request" + s.Event.Message.Stem
		}
		return []string{name, name + "To" + s.Event.Channel.Stem, name + "For" + stems[s]}
	})
	for i, s := range senders {
		s.Method = names[i]
	}
	nameBatches(scope, senders)
	return senders
}

func nameBatches(scope *naming.Scope, senders []*Sender) {
	for _, s := range senders {
		if s.Reply == nil {
			s.Batch = scope.Claim(s.Method + "Batch")
		}
	}
}
