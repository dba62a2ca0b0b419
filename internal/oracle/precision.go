package oracle

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/evgen-dev/evgen/runtime/codec"
	"github.com/evgen-dev/evgen/runtime/codec/jsonpointer"
	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/spec"
)

// Generated code refuses a whole number, or one under multipleOf, that its float64 would change. Which Go type holds a
// number depends on all the schemas that apply to it. So each schema leaves a note, and the verdict comes at the end.

// precisionNote is what the schemas have said of the value at one place.
type precisionNote struct {
	// float is set by the type number, and needsDigits where the value may not be rounded.
	float, needsDigits bool
	// keepsDigits is set where the Go type of the value, or of all within it, is not a float64.
	keepsDigits bool
}

func (g *graph) notePrecision(s *spec.Schema) keyword {
	bits, _ := s.IntegerSize()
	keeps := s.GoType != nil || bits != 0 || s.KeepsDigits()
	if !keeps && !s.Types.Has(spec.TypeNumber) && s.MultipleOf == "" {
		return nil
	}
	return func(ctx jsonschema.ValidationContext, v any) error {
		n, isNumber := v.(json.Number)
		if s.GoType == nil && (!isNumber || spec.Number(n).FitsFloat()) {
			return nil
		}
		place := jsonpointer.Of(steps(ctx.Error("", "").InstanceLocation)...)
		note := g.notes[place]
		note.keepsDigits = note.keepsDigits || keeps
		note.float = note.float || s.Types.Has(spec.TypeNumber)
		if isNumber {
			note.needsDigits = note.needsDigits || s.MultipleOf != "" || codec.KindOf([]byte(n)) == codec.Integer
		}
		g.notes[place] = note
		return nil
	}
}

// lostDigits returns an error for the first number that generated code would have to change, or nil.
func (g *graph) lostDigits() error {
	for _, place := range slices.Sorted(maps.Keys(g.notes)) {
		if note := g.notes[place]; note.float && note.needsDigits && !g.keepsDigits(place) {
			return &event.ValidationError{Pointer: place, Rule: "precision", Message: codec.PrecisionMessage}
		}
	}
	return nil
}

// keepsDigits reports whether the value at a place, or one around it, has a Go type that keeps digits.
func (g *graph) keepsDigits(place string) bool {
	for !g.notes[place].keepsDigits {
		if place == "" {
			return false
		}
		place = place[:strings.LastIndexByte(place, '/')]
	}
	return true
}
