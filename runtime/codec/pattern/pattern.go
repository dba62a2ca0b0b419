// Package pattern matches ECMA-262 regular expressions, as JSON Schema's
// pattern keyword does, in time linear in the text.
//
// Lookaround, back-references and counts above 1000 need package backtrack.
package pattern

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"sync"
	"sync/atomic"

	"github.com/evgen-dev/evgen/runtime/codec/pattern/internal/ecma"
)

// ErrBacktracking is what [Compile] returns for a pattern that only package
// backtrack can run.
var ErrBacktracking = ecma.ErrBacktracking

// Pattern is a compiled pattern. It is safe for concurrent use.
type Pattern struct {
	source  string
	general *regexp.Regexp

	// The table is built on first use, so that a package with many patterns starts quickly.
	once  sync.Once
	table atomic.Pointer[table]
}

// Compile parses an ECMA-262 pattern.
func Compile(source string) (*Pattern, error) {
	expr, err := ecma.Translate(source, ecma.Linear)
	if err != nil {
		return nil, err
	}
	general, err := regexp.Compile(expr)
	if e, ok := errors.AsType[*syntax.Error](err); ok && (e.Code == syntax.ErrInvalidRepeatSize || e.Code == syntax.ErrLarge) {
		return nil, ErrBacktracking
	}
	if err != nil {
		return nil, err
	}
	return &Pattern{source: source, general: general}, nil
}

// compiled holds the results of MustCompile by their source.
var compiled sync.Map

// MustCompile is [Compile] for a program's own patterns; it panics on bad ones. Equal patterns are compiled once and kept.
func MustCompile(source string) *Pattern {
	if p, ok := compiled.Load(source); ok {
		return p.(*Pattern)
	}
	p, err := Compile(source)
	if err != nil {
		panic(fmt.Sprintf("pattern %q: %v", source, err))
	}
	compiled.Store(source, p)
	return p
}

// Match reports whether the pattern matches anywhere in s. It does not keep s.
func (p *Pattern) Match(s string) bool {
	if t := p.table.Load(); t != nil && len(s) < 64 && t.onPath(s) {
		return true
	}
	return p.match(s)
}

func (p *Pattern) match(s string) bool {
	p.once.Do(func() { p.table.Store(newTable(p.general.String())) })
	if t := p.table.Load(); t != nil {
		if state := t.run(s); state != undecided {
			return state == accepted
		}
	}
	return p.general.MatchString(s)
}

// String returns the pattern as it was written.
func (p *Pattern) String() string { return p.source }
