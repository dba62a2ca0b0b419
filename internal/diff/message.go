package diff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/ir/foreign"
	"github.com/evgen-dev/evgen/spec"
)

func versioned(t *traffic) string { return fmt.Sprintf("%s v%d", t.Name, version(t)) }

// sameMessage reports whether two definitions are one on the wire, as when a
// 2.x channel writes a message out under both publish and subscribe.
func sameMessage(a, b *spec.Message, reader *foreign.Reader) bool {
	var report Report
	newScope(&report, match[*foreign.Reader]{reader, reader}).message(&traffic{Message: a}, &traffic{Message: b})
	return len(report) == report.count(Unchecked)
}

// messages compares a route's traffic. Carriers lists the new document's routes by what they carry.
func (s scope) messages(before, after *route, carriers map[string][]*route) {
	sameFlow := func(a, b *traffic) bool { return a.flow == b.flow }
	sameUse := func(a, b *traffic) bool {
		return sameFlow(a, b) && a.Payload != nil && s.schemas.Equal(a.Payload, b.Payload)
	}
	pairs, removed, added := pairUp(before.traffic, after.traffic,
		by(versioned).and(sameUse), by(versioned).and(sameFlow), by(versioned),
		by(func(t *traffic) string { return t.Name }),
		by(func(t *traffic) string { return t.Key }),
		by(func(t *traffic) string { return shown(t.anyName) }),
		by(func(t *traffic) string { return s.schemas.Digest(t.Payload) }).and(sameUse))
	for _, p := range pairs {
		s.Message = p.before.Name
		s.at(p.before.Pos, p.after.Pos).message(p.before, p.after)
	}
	for _, t := range removed {
		s.Message = t.Name
		all := carriers[versioned(t)]
		i := slices.IndexFunc(all, func(r *route) bool { return r != after })
		if i < 0 {
			s.at(t.Pos, nowhere).add(Breaking, "message-removed", "%s was removed", t.noun())
		} else {
			s.at(t.Pos, all[i].channel.Pos).add(Breaking, "message-moved", "%s left this channel; it is on %s", t.noun(), label(all[i].channel))
		}
	}
	for _, t := range added {
		s.Message = t.Name
		advice := ""
		if t.flow&before.flow&sent != 0 {
			advice = "; consumers of this channel dead-letter it until they know it"
		}
		s.at(nowhere, t.Pos).add(Compatible, "message-added", "%s was added%s", t.noun(), advice)
	}
}

func (t *traffic) noun() string {
	if t.Ext.Version == 0 {
		return "the message"
	}
	return fmt.Sprintf("version %d of the message", t.Ext.Version)
}

// version takes a message with no version for its first.
func version(t *traffic) int { return max(t.Ext.Version, 1) }

func (s scope) message(a, b *traffic) {
	f := (a.flow | b.flow).orBoth()
	s.direction("message", a.flow, b.flow)
	s.setting(breaksIf(f&sent != 0 && !a.anyName || f&received != 0 && !b.anyName), "message-renamed", "the name", a.Name, b.Name)
	s.setting(Breaking, "content-type", "the content type", mediaType(a.Message), mediaType(b.Message))
	s.setting(Breaking, "envelope", "the envelope", string(a.envelope), string(b.envelope))
	s.setting(breaksIf(a.replyTo != ""), "reply", "the reply address", a.replyTo, b.replyTo)
	was := Expression(a.CorrelationID)
	s.setting(breaksIf(was != ""), "correlation-id", "the correlation id", was, Expression(b.CorrelationID))

	for _, key := range []string{"schemaIdLocation", "schemaIdPayloadEncoding"} {
		s.setting(Breaking, "envelope", "the Kafka binding's "+key, a.Bindings["kafka"].Get(key).Str(), b.Bindings["kafka"].Get(key).Str())
	}
	if was, is := a.Bindings["kafka"].Get("key"), b.Bindings["kafka"].Get("key"); was != nil && bare(was) != bare(is) {
		s.add(Unknown, "key", "cannot tell what the change to the Kafka binding's key does")
	}

	ext := s.at(a.Ext.Pos, b.Ext.Pos)
	ext.setting(Breaking, "key", "the key", Expression(a.Ext.Key), Expression(b.Ext.Key))
	ext.setting(Breaking, "encryption", "encrypt", fmt.Sprint(a.Ext.Encrypt), fmt.Sprint(b.Ext.Encrypt))
	ext.setting(Breaking, "version", "the version", shown(version(a)), shown(version(b)))
	ext.setting(Compatible, "category", "the category", a.Ext.Category, b.Ext.Category)
	if a.Name == b.Name {
		impact := breaksIf(a.envelope == spec.EnvelopeFlat) // It dispatches by them.
		ext.setting(impact, "entity", "the entity", a.Ext.Entity, b.Ext.Entity)
		ext.setting(impact, "action", "the action", a.Ext.Action, b.Ext.Action)
	}

	s.schema("headers", "headers", typed(spec.TypeObject, a.Headers, a.Pos), typed(spec.TypeObject, b.Headers, b.Pos), f)
	switch had, has := a.Form() != spec.FormNone, b.Form() != spec.FormNone; {
	case had && !has:
		s.add(breaksIf(f&sent != 0), "payload", "the payload was removed")
	case has && !had:
		s.add(breaksIf(f&received != 0), "payload", "the payload was added")
	case a.Foreign != nil || b.Foreign != nil:
		s.foreign(a.Message, b.Message, f)
	default:
		s.schema("payload", "payload", cmp.Or(a.Payload, &spec.Schema{Pos: a.Pos}), cmp.Or(b.Payload, &spec.Schema{Pos: b.Pos}), f)
	}
}

func breaksIf(breaks bool) Impact {
	if breaks {
		return Breaking
	}
	return Compatible
}

func mediaType(m *spec.Message) string {
	name, _, _ := strings.Cut(m.ContentType, ";")
	return cmp.Or(strings.ToLower(strings.TrimSpace(name)), "application/json")
}

// Expression spells a runtime expression in one way, and gives "" for nil.
func Expression(e *spec.Expression) string {
	if e == nil {
		return ""
	}
	text := "$message." + string(e.In) + "#"
	for _, step := range e.Path {
		text = child(text, step)
	}
	return text
}

// shown prints a setting whose zero value means that it is absent.
func shown[T comparable](value T) string {
	var zero T
	if value == zero {
		return ""
	}
	return fmt.Sprint(value)
}
