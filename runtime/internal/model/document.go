// Package model describes a document's channels, messages and operations to the
// runtime. Generated code builds the descriptors once, through package generated,
// and nothing changes them afterwards.
package model

import (
	"net/url"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// Document is what the bus knows of an AsyncAPI document.
type Document struct {
	source     string
	channels   []*Channel
	operations []*Operation
}

// NewDocument ties together the channels of the application named identity and
// its receiving operations.
func NewDocument(identity string, channels []*Channel, operations []*Operation) *Document {
	d := &Document{source: AsSource(identity), channels: channels, operations: operations}
	for _, c := range channels {
		c.document = d
		c.template = c.Spec.Template()
	}
	return d
}

// Channels returns the document's channels.
func (d *Document) Channels() []*Channel { return slices.Clone(d.channels) }

// Operations returns the application's receiving operations.
func (d *Document) Operations() []*Operation { return slices.Clone(d.operations) }

// Source returns the source that the application's events have by default.
func (d *Document) Source() string { return d.source }

// AsSource makes a name the URI reference that CloudEvents asks a source to be.
func AsSource(name string) string {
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
	// Open says that Messages does not list all that may arrive. The others are skipped.
	Open bool

	document *Document
	template provider.Template
}

// Document returns the document that lists the channel.
func (c *Channel) Document() *Document { return c.document }

// Template returns the channel's address.
func (c *Channel) Template() provider.Template { return c.template }

// Wrapper puts the envelope in the body. Package envelope implements it.
type Wrapper interface {
	// Wrap appends the body for payload, and returns the body's content type.
	Wrap(dst []byte, e *event.Envelope, payload []byte, contentType string) ([]byte, string, error)
	// Unwrap fills e and returns the payload. It must not change body.
	Unwrap(body []byte, e *event.Envelope) (payload []byte, err error)
	// Omits reports whether the body has no place for an attribute, which then travels in a header.
	Omits(event.Attribute) bool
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
