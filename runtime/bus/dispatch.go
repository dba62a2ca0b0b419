package bus

import (
	"slices"
	"strings"

	"github.com/go-faster/jx"

	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// pick tells which message an event is: by its type and version, then by
// constants, then by which schema accepts it. It never guesses.
func (r *reader) pick(e *RawEvent) (Message, error) {
	candidates, err := r.byEnvelope(e, r.possible(e.Address))
	if err == nil {
		candidates, err = r.unframe(e, candidates)
	}
	if err != nil {
		return nil, err
	}
	if len(candidates) == 1 {
		return candidates[0], nil
	}
	marked := filter(candidates, e.hasConstantsOf)
	if len(marked) == 1 && !slices.ContainsFunc(candidates, func(m Message) bool { return !conflict(marked[0], m) }) {
		return marked[0], nil
	}
	fitting := filter(marked, e.fits)
	if len(fitting) == 0 {
		fitting = filter(candidates, e.fits)
	}
	if len(fitting) > 1 {
		if whole := filter(fitting, e.declaredBy); len(whole) > 0 {
			fitting = whole
		}
	}
	switch {
	case len(fitting) == 1:
		return fitting[0], nil
	case len(fitting) > 1:
		return nil, reject(provider.ReasonAmbiguous, "it could be any of %s", names(fitting))
	case len(marked) == 1:
		return marked[0], nil // decoding will say what is wrong with it
	case !jx.Valid(e.Payload) && !slices.ContainsFunc(candidates, notJSON):
		return nil, reject(provider.ReasonMalformed, "payload: it is not JSON")
	}
	return nil, reject(provider.ReasonUnknown, "it is none of %s", names(candidates))
}

// byEnvelope keeps the candidates that have the type and version that e claims.
func (r *reader) byEnvelope(e *RawEvent, all []Message) ([]Message, error) {
	named := all
	switch {
	case e.Type != "":
		named = filter(all, func(m Message) bool { return m.Name() == e.Type })
		if len(named) == 0 && !e.sealed() {
			// Where the document declares the type header, its schema says what the values mean.
			// And a type cannot contradict the only message of an address if that has no name.
			named = filter(all, func(m Message) bool {
				_, declared := findField(m.headerFields(), r.bus.headerNames[event.AttrType])
				return declared || m.Info().Unnamed && len(r.candidates) == 1 && r.candidates[0] == m
			})
		}
	case e.EntityType != "" || e.Action != "":
		named = filter(all, func(m Message) bool { return m.Info().Entity == e.EntityType && m.Info().Action == e.Action })
	}
	if len(named) == 0 {
		if r.channel.open {
			return nil, errSkip
		}
		claimed := e.Type
		if claimed == "" {
			claimed = e.EntityType + "." + e.Action
		}
		return nil, reject(provider.ReasonUnknown, "the type %.200q is none of %s", claimed, names(all))
	}
	if e.Version == 0 {
		return named, nil
	}
	// A message with no version in the document leaves the matter to its schema.
	for _, version := range [...]int{e.Version, 0} {
		if exact := filter(named, func(m Message) bool { return m.Info().Version == version }); len(exact) > 0 {
			return exact, nil
		}
	}
	e.Type = named[0].Name() // a flat envelope has none, and the dead letter is looked for by it
	return nil, reject(provider.ReasonUnknown, "version %d of %s is not known", e.Version, named[0].Name())
}

// filter returns the messages that keep accepts. It allocates only where they
// are not next to each other.
func filter(messages []Message, keep func(Message) bool) []Message {
	var kept []Message
	start := 0
	for i, m := range messages {
		switch {
		case !keep(m):
		case len(kept) == 0:
			start, kept = i, messages[i:i+1:i+1]
		case start >= 0 && start+len(kept) == i:
			kept = messages[start : i+1 : i+1]
		default:
			start, kept = -1, append(kept, m)
		}
	}
	return kept
}

func (e *RawEvent) hasConstantsOf(m Message) bool {
	constants := m.Info().Constants
	return len(constants) > 0 && !slices.ContainsFunc(constants, func(c Constant) bool {
		return c.At.read(m, e.Wire.Headers, e.Payload) != c.Value
	})
}

// conflict reports whether a's constants rule b out, or b is a.
func conflict(a, b Message) bool {
	for _, x := range a.Info().Constants {
		for _, y := range b.Info().Constants {
			if x.At.In == y.At.In && slices.Equal(x.At.Path, y.At.Path) && x.Value != y.Value {
				return true
			}
		}
	}
	return a == b
}

// fits reports whether m's schemas accept the event. A message with no payload
// would accept anything, so among others it stands for an empty body alone.
func (e *RawEvent) fits(m Message) bool {
	if !m.hasPayload() && len(e.Payload) > 0 || e.bus.caps.Headers && m.checkHeaders(e.headersFor(m)) != nil {
		return false
	}
	_, err := m.Decode(e.Payload)
	return err == nil
}

// declaredBy reports whether the payload is an object whose keys m all declares.
func (e *RawEvent) declaredBy(m Message) bool {
	all := true
	err := jx.DecodeBytes(e.Payload).ObjBytes(func(d *jx.Decoder, key []byte) error {
		all = all && slices.Contains(m.Info().Keys, string(key))
		return d.Skip()
	})
	return all && err == nil
}

func notJSON(m Message) bool {
	t := m.Info().ContentType
	return t != "" && !strings.Contains(t, "json")
}

func names(messages []Message) string {
	list := make([]string, len(messages))
	for i, m := range messages {
		list[i] = m.Name()
	}
	return strings.Join(list, ", ")
}
