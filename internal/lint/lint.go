// Package lint finds the problems that show only once a document is loaded: those between its parts, and those
// between a schema and the values that are meant to fit it.
package lint

import (
	"regexp"

	"github.com/evgen-dev/evgen/internal/field"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

type linter struct {
	diags   *diag.List
	seen    map[*spec.Schema]bool
	fields  map[lookup]field.Field
	samples []sample
	// users lists the schemas that hold each one, and broken those with a pattern that does not compile.
	users  map[*spec.Schema][]*spec.Schema
	broken []*spec.Schema
}

// Check reports the problems of a loaded document, which may be nil or have errors already.
func Check(doc *spec.Document, diags *diag.List) {
	if doc == nil {
		return
	}
	l := &linter{diags: diags, seen: map[*spec.Schema]bool{}, fields: map[lookup]field.Field{}, users: map[*spec.Schema][]*spec.Schema{}}
	for _, s := range doc.Servers {
		l.server(s)
	}
	for _, c := range doc.Channels {
		for _, p := range c.Parameters {
			l.schemas(p.Schema)
			if p.Location == nil {
				continue
			}
			for _, m := range c.Messages {
				l.location(p.Location, m, "the parameter's location")
				l.exposed(p.Location, m, "the parameter "+p.Name)
			}
		}
	}
	for _, m := range doc.Messages {
		l.schemas(m.Payload, m.Headers, m.KeySchema)
		l.key(m)
		l.location(m.CorrelationID, m, "the correlation id")
		l.examples(m)
	}
	l.schemas(doc.Schemas...)
	l.checkSamples()
}

var variable = regexp.MustCompile(`\{([^{}]+)\}`)

func (l *linter) server(s *spec.Server) {
	declared := map[string]bool{}
	for _, v := range s.Variables {
		declared[v.Name] = true
	}
	for _, match := range variable.FindAllStringSubmatch(s.Host+s.Pathname, -1) {
		if !declared[match[1]] {
			l.diags.Warnf(s.Pos, "server %q does not declare the variable {%s}", s.Name, match[1]).WithFix("add %s under its variables, with a default", match[1])
		}
	}
}
