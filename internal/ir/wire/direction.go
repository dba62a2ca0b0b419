package wire

import (
	"slices"

	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/spec"
)

// markDirections notes the messages that only one end of a direct connection sends.
func (d *Document) markDirections() {
	if !slices.ContainsFunc(d.Servers, (*Server).IsDirect) {
		return
	}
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
	for _, m := range d.Messages {
		switch {
		case sent[m] && !received[m]:
			m.Info.Direction = generated.FromApplication
		case received[m] && !sent[m]:
			m.Info.Direction = generated.ToApplication
		}
	}
}

// passEachOther reports whether two messages of a channel travel only over direct connections, in opposite directions.
func (d *Document) passEachOther(c *Channel, a, b *Message) bool {
	opposite := a.Info.Direction != "" && b.Info.Direction != "" && a.Info.Direction != b.Info.Direction
	return opposite && !slices.ContainsFunc(d.Servers, func(s *Server) bool { return s.serves(c) && !s.IsDirect() })
}
