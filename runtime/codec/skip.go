package codec

import (
	"slices"
	"strings"
)

// skip passes the value at the cursor and checks that it is well formed.
func (s *state) skip() {
	switch c := s.at(s.pos); {
	case c == '"':
		s.readString()
	case c == '{':
		s.skipObject()
	case c == '[':
		s.enter()
		for n := 0; s.item(n); n++ {
			s.skip()
		}
	case startsNumber(c):
		s.readNumber()
	case !s.word("true") && !s.word("false") && !s.word("null"):
		s.malformed(s.pos, "a value")
	}
}

// fewKeys is how many keys are quicker to compare one by one than to hash.
const fewKeys = 24

func (s *state) skipObject() {
	s.enter()
	from := len(s.names)
	var many map[string]bool
	for n := 0; s.separator(n == 0, '}', "a comma or }"); n++ {
		if s.at(s.pos) != '"' {
			s.malformed(s.pos, "a key")
			break
		}
		name := s.readStable()
		if !s.colon() {
			break
		}
		if slices.Contains(s.names[from:], name) || many[name] {
			s.fail(fault{at: s.pos, rule: ruleDuplicate})
		}
		if n < fewKeys {
			s.names = append(s.names, name)
		} else {
			remember(&many, name, true)
		}
		s.skip()
	}
	s.dropNames(from)
}

// readStable reads a string that stays good for as long as the data does.
func (s *state) readStable() string {
	text, escaped := s.readString()
	if escaped {
		return strings.Clone(view(text))
	}
	return view(text)
}
