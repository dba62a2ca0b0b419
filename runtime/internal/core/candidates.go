package core

import (
	"slices"
	"strings"
	"sync"

	"github.com/evgen-dev/evgen/runtime/internal/model"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// candidates are the messages that can arrive where a reader reads.
type candidates struct {
	// always may arrive at every address that the reader matches.
	always []model.Message
	// overlaps are the channels that share only some of those addresses.
	overlaps []*model.Channel
	// anywhere returns all of the document's, for a transport that tells no address. It is nil where a route narrows them.
	anywhere func() []model.Message
	// outgoing is the direction of the messages that this end of a connection only sends.
	outgoing model.Direction
}

func (c *candidates) gather(b *Bus, plans []Plan) {
	if b.caps.Directed {
		c.outgoing = oppositeOf(plans)
	}
	var documents []*model.Document
	for _, p := range plans {
		c.always = c.union(c.always, p.Channel.Messages)
		if d := p.Channel.Document(); !slices.Contains(documents, d) {
			documents = append(documents, d)
			c.addNeighbours(b, p.Channel)
		}
	}
	if ch := plans[0].Channel; b.routeOf(ch).Destination == "" {
		c.anywhere = sync.OnceValue(func() []model.Message {
			all := c.always
			for _, other := range ch.Document().Channels() {
				all = c.union(all, other.Messages)
			}
			return all
		})
	}
}

// oppositeOf returns the direction against that of the messages which the plans take, if they have one.
func oppositeOf(plans []Plan) model.Direction {
	taken := map[model.Direction]bool{}
	for _, p := range plans {
		for _, m := range p.taken() {
			taken[m.Info().Direction] = true
		}
	}
	switch {
	case taken[model.ToApplication] == taken[model.FromApplication]:
		return ""
	case taken[model.ToApplication]:
		return model.FromApplication
	}
	return model.ToApplication
}

// addNeighbours notes the document's other channels whose messages can arrive on ch.
func (c *candidates) addNeighbours(b *Bus, ch *model.Channel) {
	mine := ch.Template().Literals()
	destination := b.routeOf(ch).Destination
	for _, other := range ch.Document().Channels() {
		theirs := other.Template().Literals()
		switch {
		case other == ch || ch.Spec.Address == "" || other.Spec.Address == "":
		case slices.Equal(mine, theirs) || destination != "" && destination == b.routeOf(other).Destination:
			c.always = c.union(c.always, other.Messages)
		case len(mine)+len(theirs) > 2 && (strings.HasPrefix(mine[0], theirs[0]) || strings.HasPrefix(theirs[0], mine[0])):
			c.overlaps = append(c.overlaps, other)
		}
	}
}

// at returns the messages that can arrive at an address.
func (c *candidates) at(address string) []model.Message {
	if address == "" && c.anywhere != nil {
		return c.anywhere()
	}
	found := c.always
	for _, other := range c.overlaps {
		if _, ok := other.Template().Match(make([]string, 0, 8), address); ok {
			found = c.union(found, other.Messages)
		}
	}
	return found
}

func (c *candidates) union(messages, more []model.Message) []model.Message {
	messages = slices.Clip(messages)
	for _, m := range more {
		if !slices.Contains(messages, m) && (c.outgoing == "" || m.Info().Direction != c.outgoing) {
			messages = append(messages, m)
		}
	}
	return messages
}

// routeOf returns the zero route for a channel that is where its address says.
func (b *shared) routeOf(ch *model.Channel) provider.Route {
	if router, ok := b.provider.(provider.Router); ok {
		return router.Route(&ch.Spec)
	}
	return provider.Route{}
}

func (b *shared) destination(ch *model.Channel, address string) Destination {
	d := Destination{System: b.caps.System, Template: ch.Spec.Address, Address: address}
	if routed := b.routeOf(ch).Destination; routed != "" && !strings.Contains(routed, "{") {
		d.Template = routed
		d.Address = routed
	}
	return d
}

// mayBeAt is also true where the transport tells no address.
func mayBeAt(t provider.Template, m *provider.Message) bool {
	if m.Address == "" {
		return true
	}
	_, ok := t.Match(make([]string, 0, 8), m.Address)
	return ok
}
