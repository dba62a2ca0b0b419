package wire

import (
	"slices"

	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/spec"
)

// markDirections notes the direction of the messages that it can tell apart: those that
// only one end of a direct connection sends, and those that share a name.
func (d *Document) markDirections() {
	directions := d.directions()
	d.markSharedNames(directions)
	direct := slices.ContainsFunc(d.Servers, (*Server).IsDirect)
	for m, direction := range directions {
		if direct || m.Info.SharesName {
			m.Info.Direction = direction
		}
	}
}

// markSharedNames notes the messages that have the name and version of one that goes the other way at their address.
func (d *Document) markSharedNames(directions map[*Message]generated.Direction) {
	type identity struct {
		address, name string
		version       int
		direction     generated.Direction
	}
	found := map[identity][]*Message{}
	for _, c := range d.Channels {
		for _, m := range c.Messages {
			id := identity{c.Spec.Address, m.Info.Name, m.Info.Version, directions[m]}
			found[id] = append(found[id], m)
		}
	}
	for id, sent := range found {
		received := found[identity{id.address, id.name, id.version, generated.ToApplication}]
		if id.address == "" || id.direction != generated.FromApplication || received == nil {
			continue
		}
		for _, m := range slices.Concat(sent, received) {
			m.Info.SharesName = true
		}
	}
}

// directions returns that of each message which the application only sends or only receives.
func (d *Document) directions() map[*Message]generated.Direction {
	sent := map[*Message]bool{}
	received := map[*Message]bool{}
	for _, op := range d.Operations {
		own := sent
		opposite := received
		if op.Source.Action == spec.Receive {
			own = received
			opposite = sent
		}
		for _, m := range op.Messages {
			own[m] = true
		}
		if op.Reply != nil {
			for _, m := range op.Reply.Messages {
				opposite[m] = true
			}
		}
	}
	directions := map[*Message]generated.Direction{}
	for _, m := range d.Messages {
		switch {
		case sent[m] && !received[m]:
			directions[m] = generated.FromApplication
		case received[m] && !sent[m]:
			directions[m] = generated.ToApplication
		}
	}
	return directions
}

// passEachOther reports whether two messages of a channel travel only over direct connections, in opposite directions.
func (d *Document) passEachOther(c *Channel, a, b *Message) bool {
	opposite := a.Info.Direction != "" && b.Info.Direction != "" && a.Info.Direction != b.Info.Direction
	return opposite && len(d.Servers) > 0 && !slices.ContainsFunc(d.Servers, func(s *Server) bool { return s.serves(c) && !s.IsDirect() })
}
