// Package wsbinding holds a document's WebSocket bindings as plain data. It links no client.
package wsbinding

import "github.com/evgen-dev/evgen/runtime/provider"

// Channel is a channel's binding.
type Channel struct {
	Method         string
	Query, Headers []provider.Field
}

// Protocol implements [provider.Binding].
func (Channel) Protocol() string { return "ws" }

// Of returns a channel's binding.
func Of(c *provider.Channel) Channel { return provider.BindingOf[Channel](c.Bindings) }
