// Package diag collects the problems found in a user's files and prints them with their place and their fix.
package diag

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Pos is a place in a file. Lines and columns start at 1, and a column counts characters.
type Pos struct {
	File         string
	Line, Column int
}

// String returns file:line:col.
func (p Pos) String() string { return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column) }

// Compare orders places by file, line and column.
func (p Pos) Compare(q Pos) int {
	return cmp.Or(strings.Compare(p.File, q.File), cmp.Compare(p.Line, q.Line), cmp.Compare(p.Column, q.Column))
}

// Severity says whether a problem stops generation.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Diagnostic is one problem.
type Diagnostic struct {
	Pos      Pos
	Severity Severity
	Message  string
	// Fix says how to fix the problem. It may be empty.
	Fix string

	// format is the message before its arguments were put in.
	format string
}

// WithFix says how to fix the problem.
func (d *Diagnostic) WithFix(format string, args ...any) *Diagnostic {
	d.Fix = fmt.Sprintf(format, args...)
	return d
}

// Suggest gives the fix for a word that is not among the known ones: it names the nearest, or else lists them if they are few.
func (d *Diagnostic) Suggest(word string, known []string) *Diagnostic {
	const few = 16
	if near, ok := Nearest(word, known); ok {
		return d.WithFix("did you mean %q?", near)
	}
	if len(known) > 0 && len(known) <= few {
		return d.WithFix("use one of: %s", strings.Join(known, ", "))
	}
	return d
}

// String returns the diagnostic's first line as Print writes it.
func (d *Diagnostic) String() string {
	return printable(fmt.Sprintf("%s: %s: %s", d.Pos, d.Severity, d.Message))
}

type identity struct {
	pos      Pos
	severity Severity
	message  string
}

// List gathers diagnostics. A problem that is reported twice is kept once. The zero value is ready to use.
type List struct {
	items   []*Diagnostic
	seen    map[identity]*Diagnostic
	errors  int
	sources map[string]*text
}

// Errorf records a problem that would make wrong code.
func (l *List) Errorf(pos Pos, format string, args ...any) *Diagnostic {
	l.errors++
	return l.add(identity{pos, Error, fmt.Sprintf(format, args...)}, format)
}

// Warnf records a problem that does not stop generation.
func (l *List) Warnf(pos Pos, format string, args ...any) *Diagnostic {
	return l.add(identity{pos, Warning, fmt.Sprintf(format, args...)}, format)
}

func (l *List) add(id identity, format string) *Diagnostic {
	if d, ok := l.seen[id]; ok {
		return d
	}
	if l.seen == nil {
		l.seen = map[identity]*Diagnostic{}
	}
	d := &Diagnostic{Pos: id.pos, Severity: id.severity, Message: id.message, format: format}
	l.seen[id] = d
	l.items = append(l.items, d)
	return d
}

// HasErrors reports whether anything worse than a warning was recorded.
func (l *List) HasErrors() bool { return l.errors > 0 }

// Errors counts the errors reported, repeats included, so that a caller can tell whether a step reported one.
func (l *List) Errors() int { return l.errors }

// All returns the diagnostics in the order of their places.
func (l *List) All() []*Diagnostic {
	all := slices.Clone(l.items)
	slices.SortStableFunc(all, func(a, b *Diagnostic) int { return a.Pos.Compare(b.Pos) })
	return all
}

// Err returns the errors as one error, a line each, or nil if there are none.
func (l *List) Err() error {
	var errs []error
	for _, d := range l.All() {
		if d.Severity == Error {
			errs = append(errs, errors.New(d.String()))
		}
	}
	return errors.Join(errs...)
}
