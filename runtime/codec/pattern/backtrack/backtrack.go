// Package backtrack matches the ECMA-262 patterns that package pattern cannot:
// those with lookaround, back-references, very large counts or rare Unicode
// properties. Generated code imports it only when its document has one.
package backtrack

import (
	"errors"
	"fmt"
	"time"

	"github.com/dlclark/regexp2/v2"
	"github.com/dlclark/regexp2/v2/syntax"

	"github.com/evgen-dev/evgen/runtime/codec/pattern"
	"github.com/evgen-dev/evgen/runtime/codec/pattern/internal/ecma"
)

// Timeout bounds one match, since backtracking can take exponential time.
const Timeout = time.Second

// maxStack bounds the memory of one match, in words. The engine's default gives
// up on ordinary patterns at some tens of kilobytes of text.
const maxStack = 16 << 20

// ErrGaveUp means that a match reached [Timeout] or the engine's memory limit.
var ErrGaveUp = errors.New("matching the pattern takes too long")

// Pattern is a compiled pattern. It is safe for concurrent use.
type Pattern struct {
	source string
	re     *regexp2.Regexp
}

// Needed reports whether source needs this package rather than package
// pattern, or returns why it is no pattern at all.
func Needed(source string) (bool, error) {
	_, err := pattern.Compile(source)
	if !errors.Is(err, pattern.ErrBacktracking) {
		return false, err
	}
	_, err = Compile(source)
	return err == nil, err
}

// Compile parses an ECMA-262 pattern.
func Compile(source string) (*Pattern, error) {
	expr, err := ecma.Translate(source, ecma.Backtracking)
	if err != nil {
		return nil, err
	}
	re, err := regexp2.Compile(expr, regexp2.ECMAScript|regexp2.Unicode, regexp2.OptionMaxBacktrackingStackSize(maxStack))
	if e, ok := errors.AsType[*syntax.Error](err); ok {
		e.Expr = source // Its author has never seen the translation.
	}
	if err != nil {
		return nil, err
	}
	re.MatchTimeout = Timeout
	return &Pattern{source: source, re: re}, nil
}

// MustCompile is [Compile] for patterns that are known to be good; it panics on others.
func MustCompile(source string) *Pattern {
	p, err := Compile(source)
	if err != nil {
		panic(fmt.Sprintf("pattern %q: %v", source, err))
	}
	return p
}

// Try reports whether the pattern matches anywhere in s, or returns [ErrGaveUp].
func (p *Pattern) Try(s string) (bool, error) {
	ok, err := p.re.MatchString(s)
	if err != nil {
		return false, ErrGaveUp // The engine's own error quotes s.
	}
	return ok, nil
}

// Match is [Pattern.Try] with giving up counted as no match. Use Try wherever
// no match would let a value through, as under "not".
func (p *Pattern) Match(s string) bool {
	ok, _ := p.Try(s)
	return ok
}

// String returns the pattern as it was written.
func (p *Pattern) String() string { return p.source }
