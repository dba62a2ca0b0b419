// Package httpbinding holds a document's HTTP bindings as plain data. It links no client.
package httpbinding

import "github.com/evgen-dev/evgen/runtime/provider"

// Channel is what HTTP must know of a channel's messages.
type Channel struct {
	// ContentType labels a body whose envelope does not.
	ContentType string
	// Headers lists the headers that the messages declare. OnlyThose says that some message allows no others.
	Headers   []string
	OnlyThose bool
	// Events lists the messages' names, where there are several. A server-sent event may have one as its name.
	Events []string
}

// Operation is an operation's binding.
type Operation struct {
	// Method is empty for POST.
	Method string
	Query  []provider.Field
	// Headers are those that the bindings of all its messages agree on.
	Headers []provider.Field
}

// Message is a message's binding.
type Message struct {
	Headers []provider.Field
	// StatusCode is that of a reply.
	StatusCode int
}

// Protocol implements [provider.Binding].
func (Channel) Protocol() string { return "http" }

// Protocol implements [provider.Binding].
func (Operation) Protocol() string { return "http" }

// Protocol implements [provider.Binding].
func (Message) Protocol() string { return "http" }

// Of returns a channel's binding.
func Of(c *provider.Channel) Channel { return provider.BindingOf[Channel](c.Bindings) }
