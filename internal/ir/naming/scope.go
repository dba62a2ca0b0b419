package naming

import "strconv"

// Scope hands out the names of one Go block: a package, or the fields and methods of a type.
// The zero Scope is empty and ready.
type Scope struct {
	// taken maps a name to the last number put after it, so that n clashes cost n steps.
	taken map[string]int
}

// NewScope returns a scope in which the given names are taken.
func NewScope(reserved ...string) *Scope {
	s := &Scope{}
	s.Reserve(reserved...)
	return s
}

// Reserve takes names, whether or not they are free.
func (s *Scope) Reserve(names ...string) {
	if s.taken == nil {
		s.taken = map[string]int{}
	}
	for _, name := range names {
		s.taken[name] = max(s.taken[name], 1)
	}
}

// Has reports whether name is taken.
func (s *Scope) Has(name string) bool { return s.taken[name] > 0 }

// Claim takes the first free one of name and its alternatives, or else name with a number from 2 up.
func (s *Scope) Claim(name string, alternatives ...string) string {
	for _, candidate := range append([]string{name}, alternatives...) {
		if !s.Has(candidate) {
			s.Reserve(candidate)
			return candidate
		}
	}
	stem := name
	if last := name[len(name)-1]; '0' <= last && last <= '9' {
		stem += "_"
	}
	for {
		s.taken[name]++
		if candidate := stem + strconv.Itoa(s.taken[name]); !s.Has(candidate) {
			s.Reserve(candidate)
			return candidate
		}
	}
}
