package spec

import (
	"cmp"
	"regexp"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec/diag"
)

func (l *loader) addChannel(name string, pos diag.Pos, written *source.Node) *Channel {
	n := l.refs.Follow(written)
	if l.v2 {
		n = l.extend(written)
	}
	if !n.Is(source.Object) && !n.Is(source.Null) {
		return nil
	}
	c := &Channel{
		Pos: pos, Name: name, Address: name, AddressPos: pos,
		Title: n.Get("title").Str(), Summary: l.prose(n, "summary"), Description: l.prose(n, "description"),
		Servers: l.channelServers(n), Tags: l.tags(n), Bindings: l.bindings(n), Ext: l.channelExt(n, pos),
	}
	if !l.v2 {
		address := l.get(n, "address")
		c.Address = address.Str()
		if address != nil {
			c.AddressPos = address.Pos
		}
	}
	l.correctAddress(c, n)
	c.Dynamic = c.Address == ""
	l.readParameters(c, l.get(n, "parameters"))
	l.channels[written], l.channels[n] = c, cmp.Or(l.channels[n], c)
	l.doc.Channels = append(l.doc.Channels, c)
	if l.v2 {
		l.addOperationsV2(c, n)
		return c
	}
	for _, m := range l.entries(n, "messages") {
		l.carry(c, l.messagesOf(m.Value, m.Key, m.Key))
	}
	return c
}

// channel returns the channel that a reference names. One that the document does not list is added to it.
func (l *loader) channel(ref *source.Node) *Channel {
	if c := firstKnown(l, ref, l.channels); c != nil {
		return c
	}
	n := l.refs.Follow(ref)
	if !n.Is(source.Object) {
		return nil
	}
	container, name := l.refs.Place(n)
	if n == ref || container != "channels" && n.Get("address") == nil && n.Get("messages") == nil {
		l.diags.Errorf(ref.Pos, "this is not a reference to a channel").WithFix("write $ref: '#/channels/NAME'")
		return nil
	}
	return l.addChannel(name, n.Pos, n)
}

type carriage struct {
	channel *Channel
	message *Message
}

func (l *loader) carry(c *Channel, messages []*Message) {
	for _, m := range messages {
		if !l.carried[carriage{c, m}] {
			l.carried[carriage{c, m}] = true
			c.Messages = append(c.Messages, m)
			m.Channels = append(m.Channels, c)
		}
	}
}

var placeholder = regexp.MustCompile(`\{([^{}]+)\}`)

func (l *loader) readParameters(c *Channel, declared *source.Node) {
	used := map[string]bool{}
	for _, match := range placeholder.FindAllStringSubmatch(c.Address, -1) {
		name := match[1]
		if used[name] {
			continue
		}
		used[name] = true
		m, ok := declared.Member(name)
		if !ok {
			m.KeyPos = c.AddressPos
			d := l.diags.Warnf(c.AddressPos, "the parameter {%s} is not declared, so it is any string", name)
			d.WithFix("add %s under the channel's parameters", name)
		}
		n := l.refs.Follow(m.Value)
		c.Parameters = append(c.Parameters, &Parameter{
			Pos: m.KeyPos, Name: name, Description: l.prose(n, "description"),
			Schema: l.parameterSchema(n, m.KeyPos), Location: l.looseExpression(n.Get("location")),
		})
	}
	for _, m := range declared.Entries() {
		if !used[m.Key] {
			l.diags.Warnf(m.KeyPos, "the parameter %q is not in the channel's address and is ignored", m.Key).
				WithFix("write {%s} in the address, or remove the parameter", m.Key)
		}
	}
}

func (l *loader) parameterSchema(n *source.Node, pos diag.Pos) *Schema {
	if s := l.schema(n.Get("schema")); s != nil {
		return s
	}
	if s := l.parameterSchemas[n]; s != nil {
		return s
	}
	s := &Schema{Pos: pos, Types: TypeString, Description: l.prose(n, "description"), Default: asString(n.Get("default"))}
	for _, value := range n.Get("enum").Elements() {
		s.Enum = append(s.Enum, asString(value))
	}
	for _, value := range n.Get("examples").Elements() {
		s.Examples = append(s.Examples, asString(value))
	}
	if n != nil {
		l.parameterSchemas[n] = s
	}
	return s
}

// asString reads the unquoted 1 in a 3.x parameter's enum as the text that it is in an address.
func asString(n *source.Node) *source.Node {
	if n == nil {
		return nil
	}
	return &source.Node{Kind: source.String, Pos: n.Pos, Text: n.Text}
}
