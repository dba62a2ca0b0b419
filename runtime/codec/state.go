package codec

import "unsafe"

// state is what reading and writing share: the JSON text, the first fault, and
// the memory that keeps checks of the text linear.
type state struct {
	data []byte
	// base is where the payload starts: a writer appends to what the caller has.
	base int
	// pos is the read cursor.
	pos int
	// deepest is checked only by Stopped, which keeps entering a container cheap.
	depth, deepest int
	writing        bool
	// publishing is set while a value is written for a broker, or checked as if it were.
	publishing   bool
	fault, trial fault

	names    []string           // a stack of the keys of open objects
	opens    []int              // the stack of end
	ends     map[int]int        // where large containers end, by where they start
	digests  map[int]digest     // of large containers, likewise
	verdicts map[verdict]*fault // of shared schemas
}

// maxPooled is the largest buffer that is kept between payloads.
const maxPooled = 1 << 20

// reset drops every reference to the payload.
func (s *state) reset() {
	s.data = nil
	s.pos = 0
	s.depth = 0
	s.deepest = 0
	if s.failed() {
		s.fault = fault{}
	}
	if len(s.names)+len(s.ends)+len(s.digests)+len(s.verdicts) == 0 {
		return
	}
	s.dropNames(0)
	s.ends = emptied(s.ends)
	s.digests = emptied(s.digests)
	s.verdicts = emptied(s.verdicts)
}

func (s *state) dropNames(from int) {
	clear(s.names[from:])
	s.names = s.names[:from]
}

// emptied gives up a large map, since clearing costs its capacity every time.
func emptied[K comparable, V any](m map[K]V) map[K]V {
	if len(m) > 1024 {
		return nil
	}
	clear(m)
	return m
}

func remember[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

// cursor returns the offset up to which the text has been read or written.
func (s *state) cursor() int {
	if s.writing {
		return len(s.data)
	}
	return s.pos
}

// Assert records that the value just read or written breaks rule, unless ok. Limit is the rule's value in the schema.
func (s *state) Assert(ok bool, rule, limit string) {
	if !ok {
		s.Fail(rule, limit)
	}
}

// Fail records that the value at hand breaks rule.
//
//go:noinline
func (s *state) Fail(rule, limit string) { s.fail(fault{at: s.cursor(), rule: rule, detail: limit}) }

// fail keeps the first fault, and moves the cursor to the end so that every loop stops.
func (s *state) fail(f fault) {
	if !s.failed() {
		s.fault = f
	}
	s.pos = len(s.data)
}

func (s *state) failed() bool { return s.fault.found() }

func (s *state) enter() {
	s.depth++
	s.deepest = max(s.deepest, s.depth)
}

// Stopped reports whether there is a fault, which includes passing a limit. Recursive
// types ask first, so that text nested without end, or a value that contains itself, is an error.
func (s *state) Stopped() bool {
	if s.deepest > MaxDepth || len(s.data)-s.base > MaxSize {
		s.pastLimit()
	}
	return s.failed()
}

func (s *state) pastLimit() {
	if s.deepest > MaxDepth {
		s.fail(fault{at: s.base, rule: ruleDepth, count: MaxDepth})
	} else {
		s.fail(fault{at: s.base, rule: ruleSize, count: MaxSize})
	}
}

// malformed records a syntax error at an offset.
//
//go:noinline
func (s *state) malformed(at int, want string) {
	if at >= len(s.data) {
		want = "more"
	}
	s.fail(fault{at: at, rule: ruleSyntax, detail: want})
}

// at returns the byte at i, or 0 past the end, which no JSON token starts with.
func (s *state) at(i int) byte {
	if uint(i) < uint(len(s.data)) {
		return s.data[i]
	}
	return 0
}

// space returns the first offset from i that is not white space.
func (s *state) space(i int) int {
	for data := s.data; uint(i) < uint(len(data)); i++ {
		if c := data[i]; c > ' ' || c != ' ' && c != '\n' && c != '\t' && c != '\r' {
			break
		}
	}
	return i
}

// view returns b as a string, for use while b stays unchanged.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// bytesOf returns s as bytes, only to be read.
func bytesOf(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
