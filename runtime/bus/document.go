package bus

import (
	"net/url"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// Document is what the bus knows of an AsyncAPI document. Generated code builds
// it and the other descriptors once; nothing changes them afterwards.
type Document struct {
	source     string
	channels   []*Channel
	operations []*Operation
}

// NewDocument ties together the channels of the application named identity and
// its receiving operations.
func NewDocument(identity string, channels []*Channel, operations []*Operation) *Document {
	d := &Document{source: asSource(identity), channels: channels, operations: operations}
	for _, c := range channels {
		c.document, c.template = d, c.Spec.Template()
	}
	return d
}

// Channels returns the document's channels.
func (d *Document) Channels() []*Channel { return slices.Clone(d.channels) }

// Source returns the source that the application's events have by default.
func (d *Document) Source() string { return d.source }

// asSource makes a name the URI reference that CloudEvents asks a source to be.
func asSource(name string) string {
	if u, err := url.Parse(name); err == nil && !strings.ContainsFunc(u.String(), func(r rune) bool { return r <= ' ' || r > '~' }) {
		return u.String()
	}
	return strings.ReplaceAll(url.QueryEscape(name), "+", "%20")
}

// Channel describes a channel. It must be listed in a [Document].
type Channel struct {
	Spec provider.Channel
	// Servers names the servers that have the channel. Empty means all.
	Servers  []string
	Messages []Message
	// SendBindings holds each message's bindings for a publish that gives none.
	SendBindings map[Message]provider.Bindings
	// Wrapper puts the envelope in the body. Without one it travels in headers,
	// unless NoEnvelope is set.
	Wrapper    Wrapper
	NoEnvelope bool

	document *Document
	template provider.Template
	// open marks a channel defined by hand, which does not list all its messages.
	open bool
}

// Document returns the document that lists the channel.
func (c *Channel) Document() *Document { return c.document }

// ChannelOf is a channel whose parameters are an A.
type ChannelOf[A any] struct {
	Channel
	Params Fields[A]
	// Located lists the parameters whose values are in the messages too. A
	// publish takes them from there, and refuses a value that differs.
	Located []LocatedParam
}

// LocatedParam is a parameter with a location.
type LocatedParam struct {
	Name string
	At   Location
}

// Operation describes a receiving operation.
type Operation struct {
	Name    string
	Channel *Channel
	// Delivery has no Group on the mirror side, whose caller names itself.
	Delivery Delivery
	Bindings provider.Bindings
}

// Reply describes where the answer to a request goes.
type Reply struct {
	// Channel may have no address. Its parameters are filled from the request's, by name.
	Channel *Channel
	// Address is the place in the request that holds a dynamic reply address.
	Address Location
}

// None is the payload, headers or parameters of a message that has none.
type None struct{}
