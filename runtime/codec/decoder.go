package codec

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"math"
	"reflect"
	"sync"
	"unsafe"

	"github.com/evgen-dev/evgen/runtime/codec/format"
)

// Decoder reads one JSON text. Each method that reads a value expects the
// cursor on its first byte and leaves it just past its last.
//
// It works on its own copy of the text, which zero bytes follow. No token holds a zero
// byte, so the cursor never passes the end, and up to padding bytes beyond it are read unchecked.
type Decoder struct {
	state
	buffer []byte
	// scratch holds the last string that had escapes.
	scratch []byte
	memory
	// wellFormedTo is the offset up to which a union has already checked the syntax.
	wellFormedTo int
	// guesses is indexed by place. It comes last, since the garbage collector stops at the last pointer.
	guesses [guessSlots]guess
}

const padding = 64

var decoders = sync.Pool{New: func() any { return emptyDecoder() }}

func emptyDecoder() *Decoder {
	d := &Decoder{memory: memory{used: chunkSize}}
	d.guesses[0].from = math.MaxUint64 // or it would fit place zero, that of keys which are not prepared yet
	return d
}

// load puts the decoder at the start of a copy of data.
func (d *Decoder) load(data []byte) {
	if len(d.buffer) < len(data)+padding {
		d.buffer = make([]byte, len(data)+len(data)/4+padding)
	}
	d.data = d.buffer[:copy(d.buffer, data)]
	*(*[padding]byte)(d.buffer[len(data):]) = [padding]byte{}
	d.pos = d.space(0)
}

func newDecoder(data []byte) *Decoder {
	d := decoders.Get().(*Decoder)
	if len(data) > MaxSize {
		d.load(nil)
		d.fail(fault{rule: ruleSize, count: MaxSize})
		return d
	}
	d.load(data)
	if !validUTF8(d.data) {
		d.malformed(invalidUTF8(d.data), "UTF-8")
	}
	return d
}

// Mark returns the offset of the value that comes next, for Check.
func (d *Decoder) Mark() int { return d.pos }

// atEnd checks that nothing follows the value.
func (d *Decoder) atEnd() {
	if end := d.space(d.pos); end < len(d.data) {
		d.malformed(end, "the end")
	}
}

func (d *Decoder) finish() (err error) {
	d.atEnd()
	if d.Stopped() {
		err = d.err()
	}
	d.release()
	return err
}

func (d *Decoder) release() {
	d.reset()
	d.dropSlabs()
	d.wellFormedTo = 0
	if len(d.buffer) > maxPooled {
		d.buffer = nil
		d.scratch = nil
	}
	decoders.Put(d)
}

// address returns that of byte i, which is within the text or its padding.
func (d *Decoder) address(i int) unsafe.Pointer {
	return unsafe.Add(unsafe.Pointer(unsafe.SliceData(d.data)), i)
}

func (d *Decoder) byteAt(i int) byte { return *(*byte)(d.address(i)) }

func (d *Decoder) wordAt(i int) uint64 {
	return binary.LittleEndian.Uint64((*[8]byte)(d.address(i))[:])
}

// plainEnd is nextSpecial for short runs. The padding stops it.
func (d *Decoder) plainEnd(i int) int {
	for ; ; i += 8 {
		if found := specials(d.wordAt(i)); found != 0 {
			return i + firstByte(found)
		}
	}
}

// mismatch records that the value at the cursor is not of the wanted kind. Text that is no value at all is a syntax error.
func (d *Decoder) mismatch(want Kind) {
	at := d.pos
	if c := d.byteAt(at); c != '{' && c != '[' {
		d.skip()
	}
	d.fail(fault{at: at, rule: "type", detail: want.String()})
}

// The literals of JSON, as wordAt sees them.
const (
	wordNull  = 'n' | 'u'<<8 | 'l'<<16 | 'l'<<24
	wordTrue  = 't' | 'r'<<8 | 'u'<<16 | 'e'<<24
	wordFalse = 'f' | 'a'<<8 | 'l'<<16 | 's'<<24 | 'e'<<32
)

// Null reads null, if that comes next.
func (d *Decoder) Null() bool {
	if uint32(d.wordAt(d.pos)) != wordNull {
		return false
	}
	d.pos += len("null")
	return true
}

// Bool reads a boolean.
func (d *Decoder) Bool() bool {
	switch word := d.wordAt(d.pos); {
	case uint32(word) == wordTrue:
		d.pos += len("true")
		return true
	case word&(1<<40-1) == wordFalse:
		d.pos += len("false")
	case byte(word) == 't' || byte(word) == 'f':
		d.malformed(d.pos, "a value")
	default:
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
	d.skip()
	if d.failed() {
		return nil
	}
	return d.keep(d.data[start:d.pos])
}

// External reads a value that schema accepts into a type of the user's, through encoding/json.
func (d *Decoder) External(v any, schema *Schema) {
	start := d.pos
	raw := d.Raw()
	d.Check(start, schema)
	if !d.failed() && json.Unmarshal(raw, v) != nil {
		// The cause is left out because it may quote the value.
		d.Fail(ruleGoValue, "does not fit the Go type "+reflect.TypeOf(v).Elem().String())
	}
}

// brackets describes an array or an object.
type brackets struct {
	kind        Kind
	open, close byte
	after       string
}

var (
	square = brackets{Array, '[', ']', "a comma or ]"}
	curly  = brackets{Object, '{', '}', "a comma or }"}
)

// separator passes the opening bracket or a comma, or else the closing bracket, and reports whether more follows.
func (d *Decoder) separator(first bool, b *brackets) bool {
	if d.failed() {
		return false
	}
	i := d.pos
	if first {
		if d.byteAt(i) != b.open {
			d.mismatch(b.kind)
			return false
		}
		i++
	}
	i = d.space(i)
	switch {
	case d.byteAt(i) == b.close:
		d.pos = i + 1
		d.depth--
		return false
	case first:
		d.pos = i
	case d.byteAt(i) == ',':
		d.pos = d.space(i + 1)
	default:
		d.malformed(i, b.after)
		return false
	}
	return true
}
