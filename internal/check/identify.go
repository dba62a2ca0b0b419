package check

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/compat"
	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/internal/sample"
	"github.com/evgen-dev/evgen/internal/system"
	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkabinding"
	"github.com/evgen-dev/evgen/spec"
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

// candidates returns the messages that the receiver knows at the address: those of its channel, and of its other
// channels that are there too.
func (h hop) candidates() []*wire.Message {
	known := slices.Clone(h.to.Channel.Messages)
	for _, other := range h.to.Application.Document.Channels {
		if other == h.to.Channel || !h.isAlsoAt(other) {
			continue
		}
		known = append(known, where(other.Messages, func(m *wire.Message) bool { return !slices.Contains(known, m) })...)
	}
	if h.transport != system.WebSocket {
		return known
	}
	// One end of a connection never gets what only it sends.
	return where(known, func(m *wire.Message) bool { return m.Info.Direction != generated.FromApplication })
}

func (h hop) isAlsoAt(other *wire.Channel) bool {
	own := &h.to.Channel.Spec
	if own.Address == "" || other.Spec.Address == "" {
		return false
	}
	topic := func(c *wire.Channel) string { return cmp.Or(kafkabinding.Of(&c.Spec).Topic, c.Spec.Address) }
	if h.transport == system.Kafka && topic(other) == topic(h.to.Channel) || slices.Equal(own.Template().Literals(), other.Spec.Template().Literals()) {
		return true
	}
	// The other channel must have every address that is sent to. Its parameters match any text, even that of the sender's.
	_, covers := other.Spec.Template().Match(nil, h.from.Channel.Spec.Address)
	_, coversLink := other.Spec.Template().Match(nil, h.link.Address)
	return covers || coversLink && len(own.Template().Params()) == 0
}

// identify returns the messages that the receiver's handlers take a sent one for. It reports one that the receiver
// cannot identify, and returns nothing for one that it passes over.
func (h hop) identify(sent form) []*wire.Message {
	candidates := h.candidates()
	claim := h.claimOf(sent.Message)
	named := h.named(claim, sent.Message, candidates)
	if len(named) == 0 {
		return h.unknownType(claim, sent, candidates)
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
func (h hop) named(c claim, sent *wire.Message, candidates []*wire.Message) []*wire.Message {
	switch {
	case c.name == "" && c.entity == "" && c.action == "":
		return candidates
	case c.name == "":
		return where(candidates, func(m *wire.Message) bool { return m.Info.Entity == c.entity && m.Info.Action == c.action })
	}
	named := where(candidates, func(m *wire.Message) bool { return m.Info.Name == c.name })
	if len(named) > 0 || sent.Info.Encrypt {
		return named
	}
	return where(candidates, func(m *wire.Message) bool {
		return m.Info.Unnamed && len(candidates) == 1 || declaresHeader(m, h.attributeHeader("type"))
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

// byContent picks among the candidates as a receiver does when the envelope leaves several: by constants, and then
// by which schema accepts the payload.
func (h hop) byContent(sent form, candidates []*wire.Message) []*wire.Message {
	if len(candidates) == 1 {
		return candidates
	}
	possible := where(candidates, func(m *wire.Message) bool { return !contradict(sent.Message, m) })
	if len(possible) == 0 && h.to.Delivery().SkipUnknown {
		return nil
	}
	fitting := where(possible, func(m *wire.Message) bool { return h.fits(sent, m) })
	likely := slices.Concat(
		where(fitting, func(m *wire.Message) bool { return m.Info.Name == sent.Info.Name }),
		where(fitting, func(m *wire.Message) bool { return declaresKeysOf(m, sent.Message) }),
		fitting)
	if len(likely) > 0 {
		h.rivals(sent, likely[0], possible)
		return likely[:1]
	}
	if namesakes := where(candidates, func(m *wire.Message) bool { return m.Info.Name == sent.Info.Name }); len(namesakes) > 0 {
		return []*wire.Message{cmp.Or(append(where(namesakes, h.takes), namesakes[0])...)}
	}
	if len(possible) == 1 && len(possible[0].Info.Constants) > 0 && len(sent.Info.Constants) > 0 {
		return possible
	}
	h.fitsNone(sent, candidates)
	return nil
}

// contradict reports whether two messages have different constants at one place.
func contradict(a, b *wire.Message) bool {
	for _, x := range a.Info.Constants {
		for _, y := range b.Info.Constants {
			if x.At.In == y.At.In && slices.Equal(x.At.Path, y.At.Path) && x.Value != y.Value {
				return true
			}
		}
	}
	return false
}

func declaresKeysOf(m, sent *wire.Message) bool {
	return !slices.ContainsFunc(sent.Info.Keys, func(key string) bool { return !slices.Contains(m.Info.Keys, key) })
}

// fits reports whether a message is sure to accept every payload that is sent.
func (h hop) fits(sent form, m *wire.Message) bool {
	switch {
	case sent.Form != m.Form:
		return false
	case sent.schema != nil:
		return h.schemas.Check(sent.schema, m.Schema).Verdict == compat.Yes
	case sent.Form == spec.FormForeign:
		return sameLanguage(sent.Foreign, m.Foreign) && h.foreignChanges(payloadOf(sent.Message), payloadOf(m)).Breaking() == 0
	}
	return true
}

// draws is how many payloads are drawn where no comparison points to one.
const draws = 20

// firstPayload returns a payload of the sent message for which shows is true, or "".
func firstPayload(sent form, shows func(payload []byte) bool) string {
	source := sample.OfMessage(sent.Message)
	if sent.schema != nil {
		source = sample.OfSchema(sent.schema)
	}
	if source == nil {
		return ""
	}
	for _, value := range valuesOf(source, draws) {
		if (sent.schema == nil || accepts(sent.schema, value, true)) && shows(value) {
			return string(value)
		}
	}
	return ""
}

func acceptsJSON(m *wire.Message, payload []byte) bool {
	return m.Schema != nil && accepts(m.Schema, payload, false)
}

// fitsNone reports a message with no type that no one candidate is sure to accept.
func (h hop) fitsNone(sent form, candidates []*wire.Message) {
	s := h.at(sent.Source.Pos, h.to.Channel.Source.Pos)
	if sent.schema != nil {
		s.Example = firstPayload(sent, func(payload []byte) bool {
			return !slices.ContainsFunc(candidates, func(m *wire.Message) bool {
				return m.Schema == nil && m.Form != spec.FormNone || acceptsJSON(m, payload)
			})
		})
	}
	if s.Example == "" {
		s.add(Unknown, "unknown-message", "the event carries no type; cannot tell whether it always fits one of %s", names(candidates))
		return
	}
	s.add(Error, "unknown-message", "the event carries no type and fits none of %s, so the receiver makes a dead letter of it", names(candidates))
}

// rivals reports the other candidates that the receiver cannot tell from the one that is meant.
func (h hop) rivals(sent form, meant *wire.Message, candidates []*wire.Message) {
	var doubtful []*wire.Message
	for _, other := range candidates {
		if other == meant || h.losesTo(sent, other, meant) {
			continue
		}
		s := h.at(sent.Source.Pos, other.Source.Pos)
		if sent.schema != nil && other.Headers == nil {
			s.Example = firstPayload(sent, func(payload []byte) bool { return isAmbiguous(payload, meant, other) })
		}
		if s.Example != "" {
			s.add(Error, "ambiguous", "nothing tells the receiver whether the event is %s or %s, so it makes a dead letter of it",
				meant.Info.Name, other.Info.Name)
			return
		}
		doubtful = append(doubtful, other)
	}
	if len(doubtful) > 0 {
		h.at(sent.Source.Pos, doubtful[0].Source.Pos).add(Unknown, "ambiguous",
			"the event carries no type; cannot tell whether the receiver always tells %s from %s", meant.Info.Name, names(doubtful))
	}
}

// losesTo reports whether the receiver is sure to prefer the message that is meant to another.
func (h hop) losesTo(sent form, other, meant *wire.Message) bool {
	switch {
	case len(meant.Info.Constants) > 0 && len(sent.Info.Constants) > 0 && (len(other.Info.Constants) == 0 || contradict(meant, other)):
		return true
	case other.Form == spec.FormNone:
		return sent.Form != spec.FormNone
	case sent.Form == spec.FormNone, sent.Form == spec.FormBytes:
		return other.Schema != nil
	case sent.Form == spec.FormForeign && other.Form == spec.FormForeign:
		return h.isFramed(sent.Foreign) && !h.fits(sent, other) || !sent.Foreign.Resembles(other.Foreign)
	case sent.schema == nil || other.Schema == nil:
		return false
	}
	// A message that declares all of a payload's keys wins over one that does not.
	alwaysUndeclared := func(key string) bool { return sent.schema.Requires(key) && !slices.Contains(other.Info.Keys, key) }
	if declaresKeysOf(meant, sent.Message) && slices.ContainsFunc(sent.Info.Keys, alwaysUndeclared) {
		return true
	}
	neverSent := func(key string) bool { return other.Schema.Requires(key) && !slices.Contains(sent.Info.Keys, key) }
	return len(sent.Info.Keys) > 0 && slices.ContainsFunc(other.Info.Keys, neverSent) ||
		h.schemas.Check(sent.schema, &spec.Schema{Not: other.Schema}).Verdict == compat.Yes
}

// isAmbiguous reports whether both messages accept a payload, and neither its constants nor its keys favour one.
func isAmbiguous(payload []byte, a, b *wire.Message) bool {
	var members map[string]json.RawMessage
	_ = json.Unmarshal(payload, &members) // what is no object has no keys
	declares := func(m *wire.Message) bool {
		for key := range members {
			if !slices.Contains(m.Info.Keys, key) {
				return false
			}
		}
		return true
	}
	return acceptsJSON(a, payload) && acceptsJSON(b, payload) && declares(a) == declares(b) &&
		(len(a.Info.Constants) == 0) == (len(b.Info.Constants) == 0)
}
