package spec

import (
	"time"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec/diag"
)

// Settings reads an object of another of evgen's files by the rules of x-evgen. Each method reports a wrong value,
// and returns the zero value for one that is wrong or absent.
type Settings struct{ settings }

// ReadSettings reports n, which is called what, unless it is absent or an object with none but the known keys.
func ReadSettings(n *source.Node, what string, diags *diag.List, known ...string) Settings {
	s := settings{n, diags}
	s.allow(what, known)
	return Settings{s}
}

// Flag reads true or false.
func (s Settings) Flag(key string) bool {
	value := s.flag(key)
	return value != nil && *value
}

// Choice reads one of the values.
func (s Settings) Choice(key string, values ...string) string {
	return choice(s.settings, key, values...)
}

// Count reads a whole number from 1 to most.
func (s Settings) Count(key string, most int) int { return int(s.count(key, int64(most))) }

// Duration reads a duration above zero.
func (s Settings) Duration(key string) time.Duration { return s.duration(key, s.Get(key)) }

// ReadExpression reads a runtime expression, or reports n and returns nil.
func ReadExpression(n *source.Node, diags *diag.List) *Expression {
	return (&loader{diags: diags}).expression(n)
}

// Describe quotes a scalar and names the kind of anything else, for a diagnostic.
func Describe(n *source.Node) string { return describe(n) }
