package spec

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec/diag"
)

// operation reads what the versions have in common.
func (l *loader) operation(n *source.Node, pos diag.Pos, action Action) *Operation {
	return &Operation{
		Pos: pos, Action: action, GoName: l.goName(n),
		Title: n.Get("title").Str(), Summary: l.prose(n, "summary"), Description: l.prose(n, "description"),
		Security: l.security(n), Tags: l.tags(n), Bindings: l.bindings(n), Delivery: l.operationExt(n, pos, action),
	}
}

func (l *loader) addOperationsV2(c *Channel, channel *source.Node) {
	var written *source.Node
	for _, m := range channel.Entries() {
		// The verbs say what others do to the channel.
		action, ok := map[string]Action{"publish": Receive, "subscribe": Send}[m.Key]
		n := m.Value
		if ok {
			n = l.refs.Follow(n)
		}
		if !ok || !n.Is(source.Object) {
			continue
		}
		n = l.withTraits(n)
		op := l.operation(n, m.KeyPos, action)
		// A message that goes both ways is often written out, or aliased, under both verbs.
		message := n.Get("message")
		if written != nil && sameMessage(written, message) && !slices.ContainsFunc(c.Messages, func(m *Message) bool { return m.Unnamed }) {
			if m := l.messages[written]; m != nil && !sameText(written.Get("examples"), message.Get("examples")) {
				l.readExamples(m, message)
			}
			message = written
		}
		written = message
		op.Channel = c
		op.Messages = l.messagesOf(message, "", c.Name+"."+m.Key)
		l.carry(c, op.Messages)
		op.Name = n.Get("operationId").Str()
		if op.Name == "" {
			op.Name = string(action) + " " + c.Name
			op.Unnamed = true
		} else if first := l.operations[op.Name]; first != nil {
			l.diags.Warnf(n.Get("operationId").Pos, "the operationId %q is used twice", op.Name).
				WithFix("rename this one or that of the operation on line %d", first.Pos.Line)
		}
		for l.operations[op.Name] != nil {
			op.Name += " " + string(action) + " " + c.Name
		}
		l.operations[op.Name] = op
		l.doc.Operations = append(l.doc.Operations, op)
	}
}

// sameMessage reports whether two messages differ only in prose, and are in one file, where their references mean the same.
func sameMessage(a, b *source.Node) bool {
	prose := []string{"title", "summary", "description", "examples"}
	return b != nil && a.Pos.File == b.Pos.File && !slices.ContainsFunc(slices.Concat(a.Keys(), b.Keys()), func(key string) bool {
		return !slices.Contains(prose, key) && !sameText(a.Get(key), b.Get(key))
	})
}

func sameText(a, b *source.Node) bool { return bytes.Equal(a.JSON(), b.JSON()) }

func (l *loader) addOperation(m source.Member) {
	n := l.refs.Follow(m.Value)
	if !n.Is(source.Object) {
		return
	}
	n = l.withTraits(n)
	op := l.operation(n, m.KeyPos, l.action(n.Get("action")))
	op.Name = m.Key
	op.Channel = l.channel(n.Get("channel"))
	op.Messages = l.listedMessages(n, op.Channel)
	if reply := l.get(n, "reply"); reply.Is(source.Object) {
		op.Reply = &Reply{
			Pos: reply.Pos, Channel: l.channel(reply.Get("channel")), Address: l.expression(l.get(reply, "address", "location")),
		}
		op.Reply.Messages = l.listedMessages(reply, op.Reply.Channel)
	}
	if op.Channel != nil && op.Action != "" {
		l.doc.Operations = append(l.doc.Operations, op)
	}
}

func (l *loader) action(n *source.Node) Action {
	action := Action(n.Str())
	if action == Send || action == Receive {
		return action
	}
	if n.Is(source.String) {
		d := l.diags.Errorf(n.Pos, "unknown action %q", n.Text).Suggest(n.Text, []string{string(Send), string(Receive)})
		if n.Text == "publish" || n.Text == "subscribe" {
			d.WithFix("write send if this application sends the message, and receive if it receives it")
		}
	}
	return ""
}

// listedMessages returns the messages of an operation or a reply, whose channel may be nil.
func (l *loader) listedMessages(n *source.Node, c *Channel) []*Message {
	list := l.get(n, "messages")
	if !list.Is(source.Array) {
		if c == nil {
			return nil
		}
		return slices.Clone(c.Messages)
	}
	var messages []*Message
	for i, item := range list.Items {
		target := l.refs.Follow(item)
		container, key := l.refs.Place(target)
		if container == "schemas" || container == "channels" {
			l.diags.Errorf(item.Pos, "this is not a reference to a message").WithFix("write $ref: '#/channels/CHANNEL/messages/NAME'")
			continue
		}
		_, owner := l.refs.Place(l.refs.Parent(list))
		for _, m := range l.messagesOf(item, key, fmt.Sprintf("%s.%d", owner, i+1)) {
			if c != nil && !l.carried[carriage{c, m}] {
				l.diags.Warnf(item.Pos, "the message %q is not among those of channel %q, and is added to them", m.Name, c.Name).
					WithFix("list it under the channel's messages, and refer to it there")
				l.carry(c, []*Message{m})
			}
			messages = append(messages, m)
		}
	}
	return distinct(messages)
}

// distinct drops the repeats from a list and keeps its order.
func distinct[T comparable](list []T) []T {
	seen := make(map[T]bool, len(list))
	return slices.DeleteFunc(list, func(item T) bool {
		repeat := seen[item]
		seen[item] = true
		return repeat
	})
}
