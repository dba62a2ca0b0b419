package check

import (
	"encoding/json"
	"slices"

	"github.com/evgen-dev/evgen/internal/compat"
	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/internal/sample"
	"github.com/evgen-dev/evgen/spec"
)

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
	// Another message may happen to accept the payload too, but the one of the same name is meant.
	namesakes := where(candidates, func(m *wire.Message) bool { return m.Info.Name == sent.Info.Name })
	meant := possible
	if len(namesakes) > 0 {
		meant = namesakes
	}
	fitting := where(meant, func(m *wire.Message) bool { return h.fits(sent, m) })
	if len(fitting) > 0 {
		likely := append(where(fitting, func(m *wire.Message) bool { return declaresKeysOf(m, sent.Message) }), fitting...)
		h.rivals(sent, likely[0], possible)
		return likely[:1]
	}
	if len(namesakes) > 0 {
		return append(where(namesakes, h.takes), namesakes...)[:1]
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
func (c *checker) firstPayload(sent form, shows func(payload []byte) bool) string {
	payloads, known := c.payloads[sent]
	if !known {
		payloads = c.drawPayloads(sent)
		c.payloads[sent] = payloads
	}
	if i := slices.IndexFunc(payloads, shows); i >= 0 {
		return string(payloads[i])
	}
	return ""
}

func (c *checker) drawPayloads(sent form) [][]byte {
	switch {
	case sent.schema != nil:
		return where(valuesOf(sample.OfSchema(sent.schema), draws), func(value []byte) bool { return c.sends(sent.schema, value) })
	case sent.Foreign != nil:
		return valuesOf(sample.OfForeign(sent.Foreign), draws)
	}
	return nil
}

func (c *checker) acceptsJSON(m *wire.Message, payload []byte) bool {
	return m.Schema != nil && !c.refuses(m.Schema, payload)
}

// fitsNone reports a message with no type that no one candidate is sure to accept.
func (h hop) fitsNone(sent form, candidates []*wire.Message) {
	s := h.at(sent.Source.Pos, h.to.Channel.Source.Pos)
	if sent.schema != nil {
		s.Example = h.firstPayload(sent, func(payload []byte) bool {
			return !slices.ContainsFunc(candidates, func(m *wire.Message) bool {
				return m.Schema == nil && m.Form != spec.FormNone || h.acceptsJSON(m, payload)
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
			s.Example = h.firstPayload(sent, func(payload []byte) bool { return h.isAmbiguous(payload, meant, other) })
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
func (c *checker) isAmbiguous(payload []byte, a, b *wire.Message) bool {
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
	return c.acceptsJSON(a, payload) && c.acceptsJSON(b, payload) && declares(a) == declares(b) &&
		(len(a.Info.Constants) == 0) == (len(b.Info.Constants) == 0)
}
