// Package dispatch tells which message of a document an event is: by its type and
// version, then by constants, then by which schema accepts it. It never guesses.
package dispatch

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-faster/jx"

	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/internal/failure"
	"github.com/evgen-dev/evgen/runtime/internal/model"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// ByEnvelope keeps the candidates that have the type and version that e claims.
// If none has its type, it keeps those for which takesAnyType is true.
func ByEnvelope(e *event.Envelope, all []model.Message, takesAnyType func(model.Message) bool) ([]model.Message, error) {
	named := all
	switch {
	case e.Type != "":
		named = Filter(all, func(m model.Message) bool { return m.Name() == e.Type })
		if len(named) == 0 {
			named = Filter(all, takesAnyType)
		}
	case e.EntityType != "" || e.Action != "":
		named = Filter(all, func(m model.Message) bool { return m.Info().Entity == e.EntityType && m.Info().Action == e.Action })
	}
	if len(named) == 0 {
		return nil, unknownType(e, all)
	}
	if e.Version == 0 {
		return named, nil
	}
	// A message with no version in the document leaves the matter to its schema.
	for _, version := range [...]int{e.Version, 0} {
		if exact := Filter(named, func(m model.Message) bool { return m.Info().Version == version }); len(exact) > 0 {
			return exact, nil
		}
	}
	e.Type = named[0].Name() // a flat envelope has none, and the dead letter is looked for by it
	return nil, failure.Reject(provider.ReasonUnknown, "version %d of %s is not known", e.Version, e.Type)
}

// unlistedError says that an event claims a type which no candidate has.
type unlistedError struct{ error }

func unknownType(e *event.Envelope, all []model.Message) error {
	claimed := e.Type
	if claimed == "" {
		claimed = e.EntityType + "." + e.Action
	}
	return Unlisted("the type %.200q is none of %s", claimed, Names(all))
}

// Unlisted rejects an event that says that it is of a type which no candidate has.
func Unlisted(format string, args ...any) error {
	return &failure.Rejection{Err: unlistedError{fmt.Errorf(format, args...)}, Reason: provider.ReasonUnknown}
}

// IsUnlisted reports whether err came from [Unlisted]. An event that merely fits
// no schema may be a broken one of a listed type, and does not count.
func IsUnlisted(err error) bool {
	_, ok := errors.AsType[unlistedError](err)
	return ok
}

// Content is an event's payload and headers.
type Content struct {
	Payload []byte
	// HeadersFor returns the headers as a message's schema sees them. It is nil where the transport has none.
	HeadersFor func(model.Message) provider.Headers
}

// ByContent picks among several candidates.
func ByContent(c Content, candidates []model.Message) (model.Message, error) {
	marked := Filter(candidates, c.hasConstantsOf)
	if len(marked) == 1 && !slices.ContainsFunc(candidates, func(m model.Message) bool { return !rulesOut(marked[0], m) }) {
		return marked[0], nil
	}
	fitting := Filter(marked, c.fits)
	if len(fitting) == 0 {
		fitting = Filter(candidates, c.fits)
	}
	if len(fitting) > 1 {
		if whole := Filter(fitting, c.isDeclaredBy); len(whole) > 0 {
			fitting = whole
		}
	}
	switch {
	case len(fitting) == 1:
		return fitting[0], nil
	case len(fitting) > 1:
		return nil, failure.Reject(provider.ReasonAmbiguous, "it could be any of %s", Names(fitting))
	case len(marked) == 1:
		return marked[0], nil // decoding will say what is wrong with it
	case !jx.Valid(c.Payload) && !slices.ContainsFunc(candidates, isNotJSON):
		return nil, failure.Reject(provider.ReasonMalformed, "payload: it is not JSON")
	case !slices.ContainsFunc(candidates, func(m model.Message) bool { return !c.contradicts(m) }):
		return nil, Unlisted("it is none of %s", Names(candidates))
	}
	return nil, failure.Reject(provider.ReasonUnknown, "it is none of %s", Names(candidates))
}

// Filter returns the messages that keep accepts. It allocates only where they
// are not next to each other.
func Filter(messages []model.Message, keep func(model.Message) bool) []model.Message {
	var kept []model.Message
	start := 0
	for i, m := range messages {
		switch {
		case !keep(m):
		case len(kept) == 0:
			start = i
			kept = messages[i : i+1 : i+1]
		case start >= 0 && start+len(kept) == i:
			kept = messages[start : i+1 : i+1]
		default:
			start = -1
			kept = append(kept, m)
		}
	}
	return kept
}

func (c Content) read(m model.Message, at model.Location) string {
	var headers provider.Headers
	if at.In == model.InHeader && c.HeadersFor != nil {
		headers = c.HeadersFor(m)
	}
	return at.Read(m, headers, c.Payload)
}

func (c Content) hasConstantsOf(m model.Message) bool {
	constants := m.Info().Constants
	return len(constants) > 0 && !slices.ContainsFunc(constants, func(k model.Constant) bool { return c.read(m, k.At) != k.Value })
}

// contradicts reports whether the event has another value where m has a constant.
func (c Content) contradicts(m model.Message) bool {
	return slices.ContainsFunc(m.Info().Constants, func(k model.Constant) bool {
		value := c.read(m, k.At)
		return value != "" && value != k.Value
	})
}

// rulesOut reports whether a's constants exclude b, or b is a.
func rulesOut(a, b model.Message) bool {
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
func (c Content) fits(m model.Message) bool {
	if !model.HasPayload(m) && len(c.Payload) > 0 {
		return false
	}
	if c.HeadersFor != nil && model.CheckHeaders(m, c.HeadersFor(m)) != nil {
		return false
	}
	_, err := m.Decode(c.Payload)
	return err == nil
}

// isDeclaredBy reports whether the payload is an object whose keys m all declares.
func (c Content) isDeclaredBy(m model.Message) bool {
	all := true
	err := jx.DecodeBytes(c.Payload).ObjBytes(func(d *jx.Decoder, key []byte) error {
		all = all && slices.Contains(m.Info().Keys, string(key))
		return d.Skip()
	})
	return all && err == nil
}

func isNotJSON(m model.Message) bool {
	t := m.Info().ContentType
	return t != "" && !strings.Contains(t, "json")
}

// Names lists messages for an error.
func Names(messages []model.Message) string {
	list := make([]string, len(messages))
	for i, m := range messages {
		list[i] = m.Name()
	}
	return strings.Join(list, ", ")
}
