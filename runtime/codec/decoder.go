package codec

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"reflect"
	"sync"

	"github.com/evgen-dev/evgen/runtime/codec/format"
)

// Decoder reads one JSON text. Each method that reads a value expects the
// cursor on its first byte and leaves it just past its last.
type Decoder struct {
	state
	// window is a copy of data from windowAt on, which decoded strings share.
	window   []byte
	windowAt int
	// wellFormedTo is the offset up to which a union has already checked the syntax.
	wellFormedTo int
}

var decoders = sync.Pool{New: func() any { return new(Decoder) }}

func newDecoder(data []byte) *Decoder {
	d := decoders.Get().(*Decoder)
	d.data = data
	if len(data) > MaxSize {
		d.fail(fault{rule: ruleSize, count: MaxSize})
	}
	d.pos = d.space(d.pos)
	return d
}

func (d *Decoder) finish() (err error) {
	if end := d.space(d.pos); end < len(d.data) {
		d.malformed(end, "the end")
	}
	if d.failed() {
		err = d.err()
	}
	d.reset()
	d.window, d.windowAt, d.wellFormedTo = nil, 0, 0
	decoders.Put(d)
	return err
}

// windowSize bounds the memory that one short string can keep alive.
const windowSize = 4096

// keep returns data[start:end] in memory of its own. Calls come in the order of the text.
func (d *Decoder) keep(start, end int) []byte {
	if end-d.windowAt > len(d.window) {
		d.slide(start, end)
	}
	return d.window[start-d.windowAt : end-d.windowAt]
}

func (d *Decoder) slide(start, end int) {
	source := d.data[start:min(len(d.data), max(end, start+windowSize))]
	window := make([]byte, len(source))
	copy(window, source)
	d.window, d.windowAt = window, start
}

// mismatch records that the value at the cursor is not of the wanted kind.
func (d *Decoder) mismatch(want Kind) { d.fail(d.wrongKind(want)) }

// wrongKind returns the fault of the value at the cursor. Text that is no value at all is a syntax error.
func (d *Decoder) wrongKind(want Kind) fault {
	at := d.pos
	if c := d.at(at); c != '{' && c != '[' {
		d.skip()
	}
	return fault{at: at, rule: "type", detail: want.String()}
}

// Null reads null, if that comes next.
func (d *Decoder) Null() bool { return d.word("null") }

func (s *state) word(word string) bool {
	if rest := s.data[s.pos:]; len(rest) < len(word) || string(rest[:len(word)]) != word {
		return false
	}
	s.pos += len(word)
	return true
}

// Bool reads a boolean.
func (d *Decoder) Bool() bool {
	if d.word("true") {
		return true
	}
	if !d.word("false") {
		d.mismatch(Boolean)
	}
	return false
}

// Base64 reads a string of the format byte.
func (d *Decoder) Base64() []byte {
	text := d.peekText()
	out, err := base64.StdEncoding.AppendDecode([]byte{}, text)
	d.Assert(err == nil && format.Byte(view(text)), "format", "byte")
	return out
}

// Raw reads any value and returns its text.
func (d *Decoder) Raw() json.RawMessage {
	start := d.pos
	if d.skip(); d.failed() {
		return nil
	}
	raw := d.keep(start, d.pos)
	return raw[:len(raw):len(raw)]
}

// External reads a value that schema accepts into a type of the user's, through encoding/json.
func (d *Decoder) External(v any, schema *Schema) {
	start := d.pos
	raw := d.Raw()
	if d.Check(start, schema); !d.failed() && json.Unmarshal(raw, v) != nil {
		// The cause is left out because it may quote the value.
		d.Fail(ruleGoValue, "does not fit the Go type "+reflect.TypeOf(v).Elem().String())
	}
}

func (s *state) enter() {
	if s.depth++; s.depth > MaxDepth {
		s.tooDeep()
	}
}

//go:noinline
func (s *state) tooDeep() { s.fail(fault{at: s.base, rule: ruleDepth, count: MaxDepth}) }

// Array starts an array and returns a capacity for its slice. Marks is how many
// objects each item is sure to hold, itself included; with 0, commas are counted.
func (d *Decoder) Array(marks int) int {
	if d.at(d.pos) != '[' {
		d.mismatch(Array)
		return 0
	}
	if d.enter(); d.failed() || d.at(d.pos+1) == ']' {
		return 0
	}
	// No two arrays look at the same bytes, since each stops at the next bracket.
	const lookahead, fewest = 32 << 10, 4
	ahead := d.data[d.pos+1 : min(len(d.data), d.pos+lookahead)]
	if next := bytes.IndexByte(ahead, '['); next >= 0 {
		ahead = ahead[:next]
	}
	end := bytes.IndexByte(ahead, ']')
	if end < 0 {
		return fewest
	}
	if marks == 0 {
		return min(bytes.Count(ahead[:end], []byte{','}), end/2) + 1
	}
	return min(bytes.Count(ahead[:end], []byte{'{'})/marks, end/2)
}

// Item moves to item n of an array, and reports whether there is one.
func (d *Decoder) Item(n int) bool {
	if data, i := d.data, d.pos; n > 0 && uint(i+1) < uint(len(data)) && data[i] == ',' && data[i+1] > ' ' {
		d.pos++
		return true
	}
	return d.item(n)
}

func (s *state) item(n int) bool { return s.separator(n == 0, ']', "a comma or ]") }

// separator passes the opening bracket or a comma, or else the closing bracket, and reports whether more follows.
func (s *state) separator(first bool, closing byte, want string) bool {
	if s.failed() {
		return false
	}
	i := s.pos
	if first {
		i++
	}
	switch i = s.space(i); {
	case s.at(i) == closing:
		s.pos = i + 1
		s.depth--
		return false
	case first:
		s.pos = i
	case s.at(i) == ',':
		s.pos = s.space(i + 1)
	default:
		s.malformed(i, want)
		return false
	}
	return true
}
