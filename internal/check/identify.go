package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/internal/system"
	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkabinding"
)

func where[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !keep(item) })
}

func names(messages []*wire.Message) string {
	var list []string
	for _, m := range messages {
		if !slices.Contains(list, m.Info.Name) {
			list = append(list, m.Info.Name)
		}
	}
	const shown = 8
	if len(list) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(list[:shown], ", "), len(list)-shown)
	}
	return strings.Join(list, ", ")
}

// candidates are the messages that a receiver knows where an event arrives.
type candidates struct {
	// always holds those of its channel, and of its other channels with the same address or topic.
	always []*wire.Message
	// all adds those of channels whose address only overlaps.
	all []*wire.Message
}

func (h hop) candidates() candidates {
	union := func(messages, more []*wire.Message) []*wire.Message {
		return slices.Concat(messages, where(more, func(m *wire.Message) bool {
			// One end of a connection never gets what only it sends.
			outgoing := h.transport == system.WebSocket && m.Info.Direction == generated.FromApplication
			return !outgoing && !slices.Contains(messages, m)
		}))
	}
	always := union(nil, h.to.Channel.Messages)
	var overlapping []*wire.Message
	for _, other := range h.link.ReceiversChannels() {
		switch {
		case other == h.to.Channel || other.Spec.Address == "" || h.to.Channel.Spec.Address == "":
		case h.isSameAs(other):
			always = union(always, other.Messages)
		case h.covers(other):
			overlapping = union(overlapping, other.Messages)
		}
	}
	return candidates{always, union(always, overlapping)}
}

func (h hop) isSameAs(other *wire.Channel) bool {
	topic := func(c *wire.Channel) string { return cmp.Or(kafkabinding.Of(&c.Spec).Topic, c.Spec.Address) }
	return h.transport == system.Kafka && topic(other) == topic(h.to.Channel) ||
		slices.Equal(h.to.Channel.Spec.Template().Literals(), other.Spec.Template().Literals())
}

// covers reports whether another channel of the receiver's has every address at which the events arrive.
func (h hop) covers(other *wire.Channel) bool {
	// A parameter matches any text, and so also a parameter in braces.
	_, coversSender := other.Spec.Template().Match(nil, h.from.Channel.Spec.Address)
	_, coversReceiver := other.Spec.Template().Match(nil, h.to.Channel.Spec.Address)
	return coversSender || coversReceiver
}

// identify returns the messages that the receiver's handlers take a sent one for. It reports one that the receiver
// cannot identify, and returns nothing for one that it passes over.
func (h hop) identify(sent form) []*wire.Message {
	known := h.candidates()
	claim := h.claimOf(sent.Message)
	named := h.named(claim, sent.Message, known)
	if len(named) == 0 {
		return h.unknownType(claim, sent, known.always)
	}
	s := h.at(sent.Source.Ext.Pos, named[0].Source.Ext.Pos)
	versions := ofVersion(named, claim.version)
	if len(versions) == 0 {
		s.add(Error, "version", "version %d is sent, which the receiver does not know, so it makes a dead letter of it", claim.version)
		return nil
	}
	chosen := h.byContent(sent, versions)
	taken := where(chosen, h.takes)
	takesAnother := func(m *wire.Message) bool {
		return m.Info.Name == chosen[0].Info.Name && m.Info.Version != chosen[0].Info.Version
	}
	if len(chosen) > 0 && len(taken) == 0 && slices.ContainsFunc(h.to.Messages, takesAnother) {
		s.add(Error, "version", "the receiver handles only other versions of the message, so it makes a dead letter of this one")
	}
	return taken
}

func (h hop) takes(m *wire.Message) bool { return slices.Contains(h.to.Messages, m) }

// named returns the candidates that have the type which an event claims.
func (h hop) named(c claim, sent *wire.Message, known candidates) []*wire.Message {
	switch {
	case c.name == "" && c.entity == "" && c.action == "":
		return known.all
	case c.name == "":
		return where(known.all, func(m *wire.Message) bool { return m.Info.Entity == c.entity && m.Info.Action == c.action })
	}
	named := where(known.all, func(m *wire.Message) bool { return m.Info.Name == c.name })
	if len(named) > 0 || sent.Info.Encrypt {
		return named
	}
	return where(known.all, func(m *wire.Message) bool {
		return m.Info.Unnamed && slices.Equal(known.always, []*wire.Message{m}) || declaresHeader(m, h.attributeHeader("type"))
	})
}

func ofVersion(messages []*wire.Message, version int) []*wire.Message {
	if version == 0 {
		return messages
	}
	exact := where(messages, func(m *wire.Message) bool { return m.Info.Version == version })
	if len(exact) > 0 {
		return exact
	}
	return where(messages, func(m *wire.Message) bool { return m.Info.Version == 0 })
}

// unknownType reports an event whose type the receiver does not list. If each side has one message, they are surely
// meant to be the same, so that one is returned to be compared.
func (h hop) unknownType(c claim, sent form, candidates []*wire.Message) []*wire.Message {
	claimed := cmp.Or(c.name, c.entity+"."+c.action)
	s := h.at(sent.Source.Pos, h.to.Channel.Source.Pos)
	switch {
	case h.to.Delivery().SkipUnknown:
		return nil
	case len(h.from.Messages) == 1 && len(candidates) == 1:
		s.ReceiverAt = candidates[0].Source.Pos
		s.add(Error, "unknown-message", "the type %q is sent, but the receiver knows only %s, so it makes a dead letter of it; give both messages one name",
			claimed, names(candidates))
		return where(candidates, h.takes)
	}
	s.add(Error, "unknown-message", "the type %q is sent, but the receiver knows only %s, so it makes a dead letter of it; "+
		"list the message on its channel, or set unknownMessages: skip", claimed, names(candidates))
	return nil
}
