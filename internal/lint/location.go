package lint

import (
	"strings"

	"github.com/evgen-dev/evgen/internal/field"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// lookup is an expression within one schema, which many messages may share.
type lookup struct {
	root       *spec.Schema
	expression string
}

func (l *linter) find(e *spec.Expression, m *spec.Message) field.Field {
	key := lookup{m.Payload, e.Text}
	if e.In == spec.InHeader {
		key.root = m.Headers
	}
	f, known := l.fields[key]
	if !known {
		f = field.Find(key.root, e.Path)
		l.fields[key] = f
	}
	return f
}

func (l *linter) key(m *spec.Message) {
	e := m.Ext.Key
	if e == nil {
		return
	}
	l.exposed(e, m, "the key")
	if e.In == spec.InPayload && m.Foreign != nil {
		return
	}
	f := l.find(e, m)
	switch {
	case len(f.Schemas) == 0 && len(e.Path) == 0:
		l.diags.Errorf(e.Pos, "the key points at the %s of %q, which has none", e.In, m.Name)
	case len(f.Schemas) == 0:
		l.diags.Errorf(e.Pos, "the key points at no field: the %s of %q declares no %q", e.In, m.Name, f.Missing).
			WithFix("declare it under the properties of the message's %s", strings.Replace(string(e.In), "header", "headers", 1)).
			Suggest(f.Missing, f.Siblings)
	case !f.Scalar():
		l.diags.Errorf(e.Pos, "the key of %q must point at a string, a number or a boolean", m.Name).WithFix("point at a field within it")
	case f.Optional:
		l.diags.Warnf(e.Pos, "the key of %q is not a required field, and an event without it has no order", m.Name).WithFix("add it to required")
	}
}

// exposed warns of a value that leaves an encrypted payload because brokers need it to route or to order.
func (l *linter) exposed(e *spec.Expression, m *spec.Message, what string) {
	if e != nil && e.In == spec.InPayload && m.Ext.Encrypt {
		l.diags.Warnf(e.Pos, "%s of %q comes from an encrypted payload and travels in the clear", what, m.Name).
			WithFix("make sure that the field is no secret; an opaque id is best")
	}
}

// location warns of an expression that points past what a message declares. Transports have headers of their own,
// so an undeclared header is suspect only if it is close to a declared one.
func (l *linter) location(e *spec.Expression, m *spec.Message, what string) {
	if e == nil {
		return
	}
	f := l.find(e, m)
	if len(f.Schemas) > 0 || f.Shapeless || len(e.Path) == 0 {
		return
	}
	if _, near := diag.Nearest(f.Missing, f.Siblings); near || e.In == spec.InPayload {
		l.diags.Warnf(e.Pos, "%s points at no field: the %s of %q declares no %q", what, e.In, m.Name, f.Missing).Suggest(f.Missing, f.Siblings)
	}
}
