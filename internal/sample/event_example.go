package sample

import (
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/spec/diag"
)

// Example returns an event for people to read, around a valid payload that it leaves as it is.
// The event has the given headers if they are valid, and else short ones.
func (s *Events) Example(payload []byte, headers *source.Node) (*Event, error) {
	e := &Event{source: s, payload: parsed(payload), headers: headers}
	random := rand.New(rand.NewPCG(0, 0))
	var err error
	e.key, err = s.key.short(random)
	if err != nil {
		return nil, err
	}
	if s.headers == nil || headers == nil || s.headers.validate(headers.JSON()) != nil {
		e.headers, err = s.headers.short(random)
		if err != nil {
			return nil, err
		}
		e.alignEnvelope()
	}
	e.params, err = s.params.short(random)
	if err != nil {
		return nil, err
	}
	for _, p := range s.channel.Source.Parameters {
		name := p.Name
		// A parameter's default, example or first listed value need not fit an address.
		for _, other := range append([]*source.Node{text("example")}, p.Schema.Referent().Enum...) {
			if !fitsAddress(e.params.Get(name).Str()) && fitsAddress(other.Str()) {
				setText(s.params, &e.params, []string{name}, other.Str())
			}
		}
		if own := e.ownValue(name); own != "" {
			setText(s.params, &e.params, []string{name}, own)
		}
	}
	return e, nil
}

func fitsAddress(value string) bool {
	return value != "" && !strings.ContainsAny(value, notInParameter)
}

// ownValue returns what the message says that a parameter is, at its location or under its name, or "".
func (e *Event) ownValue(parameter string) string {
	located := e.source.channel.Located
	if i := slices.IndexFunc(located, func(p generated.LocatedParam) bool { return p.Name == parameter }); i >= 0 {
		return e.Get(located[i].At)
	}
	if own := e.payload.Get(parameter).Str(); fitsAddress(own) {
		return own
	}
	return ""
}

// Attribute returns the value of the header that holds a CloudEvents attribute, or "" if there is none.
func (e *Event) Attribute(attribute string) string {
	if names := e.attributeHeaders(attribute); len(names) > 0 {
		return e.Get(header(names[0]))
	}
	return ""
}

// short returns a short valid value, or nil for a nil source.
func (s *Source) short(random *rand.Rand) (*source.Node, error) {
	if s == nil {
		return nil, nil
	}
	if value, ok := s.Example(); ok {
		return parsed(value), nil
	}
	return s.find(random) // for its error
}

func parsed(json []byte) *source.Node {
	if json == nil {
		return nil
	}
	return source.Parse("example.json", json, new(diag.List))
}
