package model

import "slices"

// Catalog lists the messages of a document.
type Catalog struct {
	messages []Message
	byName   map[string]Message
}

// NewCatalog returns the catalog of messages.
func NewCatalog(messages ...Message) *Catalog {
	c := &Catalog{messages: messages, byName: make(map[string]Message, len(messages))}
	for _, m := range messages {
		for _, name := range append([]string{m.Name()}, m.Info().Aliases...) {
			if other, taken := c.byName[name]; taken && other != m {
				c.byName[name] = nil
			} else {
				c.byName[name] = m
			}
		}
	}
	return c
}

// All returns every message.
func (c *Catalog) All() []Message { return slices.Clone(c.messages) }

// Lookup finds a message by name. Messages that share a name are found only as
// CHANNEL/NAME, or as CHANNEL/KEY where they share the channel too.
func (c *Catalog) Lookup(name string) (Message, bool) {
	m := c.byName[name]
	return m, m != nil
}
