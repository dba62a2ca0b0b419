// Package wsbinding holds a document's WebSocket bindings as plain data. It links no client.
package wsbinding

import "github.com/evgen-dev/evgen/runtime/provider"

// Channel is a channel's binding.
type Channel struct {
	Method         string
	Query, Headers []Field
}

// Field is a query parameter or header of the handshake.
type Field struct {
	provider.Param
	Required bool
}

// Protocol implements [provider.Binding].
func (Channel) Protocol() string { return "ws" }

// Of returns a channel's binding.
func Of(c *provider.Channel) Channel { return provider.BindingOf[Channel](c.Bindings) }
