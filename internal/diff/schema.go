package diff

import (
	"strings"

	"github.com/evgen-dev/evgen/internal/compat"
	"github.com/evgen-dev/evgen/runtime/codec/jsonpointer"
	"github.com/evgen-dev/evgen/spec"
)

// schema judges a change by direction: what is sent may narrow, and what is received may widen.
func (s scope) schema(kind, subject string, before, after *spec.Schema, f flow) {
	if s.meanings.Equal(before, after) {
		return
	}
	wider := s.schemas.Check(after, before).Reasons
	narrower := s.schemas.Check(before, after).Reasons
	r := schemaReport{scope: s, kind: kind, subject: subject, flow: f, broken: map[string]bool{}, listed: map[string]bool{}}
	// A place that breaks is not also listed as compatible from the other side.
	for direction, reasons := range map[flow][]compat.Reason{sent: wider, received: narrower} {
		for _, reason := range reasons {
			r.broken[reason.Pointer] = r.broken[reason.Pointer] || f&direction != 0
		}
	}
	edits := s.edits(before, after, f)
	for _, e := range edits {
		if e.impact != Compatible && (e.always || !r.broken[e.pointer]) {
			r.edit(e)
			r.broken[e.pointer] = true
		}
	}
	for _, reason := range wider {
		r.reason(s.at(reason.Reader, reason.Writer), reason, sent, reason.Explain("the new schema", "the old"))
	}
	for _, reason := range narrower {
		r.reason(s.at(reason.Writer, reason.Reader), reason, received, reason.Explain("the old schema", "the new"))
	}
	// A field whose fault was cut from the list must not be called compatible.
	if f&sent != 0 && len(wider) == compat.MaxReasons || f&received != 0 && len(narrower) == compat.MaxReasons {
		s.at(before.Pos, after.Pos).add(Unknown, kind, "%s: only the first %d changes in a direction are listed", subject, compat.MaxReasons)
		return
	}
	for _, e := range edits {
		if e.impact == Compatible && (e.always || !r.listed[e.pointer]) {
			r.edit(e)
		}
	}
}

// schemaReport lists the changes to one schema.
type schemaReport struct {
	scope
	kind, subject string
	flow          flow
	// broken holds the places that break, and listed those at which a rule has changed.
	broken, listed map[string]bool
}

func (r schemaReport) reason(s scope, reason compat.Reason, direction flow, text string) {
	impact := Compatible
	switch {
	case r.flow&direction == 0 && (reason.Unsure || r.broken[reason.Pointer]):
		return
	case r.flow&direction == 0:
		direction = r.flow
	case reason.Unsure:
		impact = Unknown
	default:
		impact = Breaking
	}
	r.listed[reason.Pointer] = true
	s.Pointer = reason.Pointer
	s.OfRule = true
	s.add(impact, r.kind, "%s, %s: %s", place(r.subject, reason.Pointer), direction, text)
}

func (r schemaReport) edit(e edit) {
	s := r.at(e.before, e.after)
	s.Pointer = e.pointer
	s.OfRule = e.text == lostField
	s.add(e.impact, r.kind, "%s: %s", place(r.subject, e.pointer), e.text)
}

func place(subject, pointer string) string { return strings.TrimSpace(subject + " " + pointer) }

func child(pointer, key string) string { return pointer + jsonpointer.Of(key) }
