package types

import (
	"slices"

	"github.com/evgen-dev/evgen/runtime/codec"
	"github.com/evgen-dev/evgen/runtime/codec/pattern"
	"github.com/evgen-dev/evgen/runtime/codec/pattern/backtrack"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// Pattern is a regular expression that a package compiles once.
type Pattern struct {
	Name, Source string
	// Backtracks marks one that package pattern cannot run.
	Backtracks bool

	invalid  bool
	compiled codec.Pattern
}

// Match runs the pattern in the generator, which few need, so it compiles on first use.
func (p *Pattern) Match(s string) bool {
	switch {
	case p.invalid:
		return false
	case p.compiled != nil:
	case p.Backtracks:
		p.compiled = backtrack.MustCompile(p.Source)
	default:
		p.compiled = pattern.MustCompile(p.Source)
	}
	return p.compiled.Match(s)
}

func (p *Pattern) String() string { return p.Source }

// patternUse is a pattern at one place. Each has its own variable, so that a new use renames no other.
type patternUse struct {
	source string
	in     *spec.Schema
}

func (b *Builder) pattern(source string, in *spec.Schema) *Pattern {
	use := patternUse{source, in}
	p, known := b.patterns[use]
	if known {
		return p
	}
	backtracks, err := backtrack.Needed(source)
	p = &Pattern{Source: source, Backtracks: backtracks, invalid: err != nil}
	b.patterns[use] = p
	if err != nil {
		b.diags.Errorf(patternPos(source, in), "the pattern is not an ECMA-262 regular expression: %v", err).
			WithFix("write it as JavaScript would read it")
	}
	return p
}

// patternPos returns the place at which lint reports a pattern too, so that the two reports are one.
func patternPos(source string, in *spec.Schema) diag.Pos {
	if i := slices.IndexFunc(in.PatternProperties, func(p *spec.PatternProperty) bool { return p.Pattern == source }); i >= 0 {
		return in.PatternProperties[i].Pos
	}
	return in.KeywordPos("pattern")
}
