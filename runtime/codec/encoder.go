package codec

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"reflect"
	"slices"
	"sync"
	"unsafe"
)

// Encoder appends one compact JSON text to a buffer.
//
// A method such as [Encoder.IntField] writes a member of a struct. Its key is JSON text, with the comma before it and the
// colon after it. One call for both is much less to compile, for each field, than an inlined append of the key.
type Encoder struct {
	state
	// high has some of highBits set if anything but ASCII may have been written.
	high uint64
	// reader checks the syntax of raw values. It is made on first use.
	reader *Decoder
	// comparing is set while values are written for Equal.
	comparing bool
}

var (
	encoders = sync.Pool{New: func() any { return &Encoder{state: state{writing: true}} }}
	buffers  = sync.Pool{New: func() any { return new([]byte) }}
)

func newEncoder(dst []byte) *Encoder {
	e := encoders.Get().(*Encoder)
	e.data = dst
	e.base = len(dst)
	e.high = 0
	return e
}

func (e *Encoder) finish() (out []byte, err error) {
	if e.high&highBits != 0 && !validUTF8(e.data[e.base:]) {
		e.escapeSurrogates()
	}
	out = e.data
	if e.Stopped() {
		out = out[:e.base]
		err = e.err()
	}
	e.reset()
	e.comparing = false
	e.publishing = false
	encoders.Put(e)
	return out, err
}

// encodeAside encodes into a pooled buffer, which it shows to use if all went well.
func encodeAside(encode func(*Encoder), use func([]byte)) error {
	buffer := buffers.Get().(*[]byte)
	e := newEncoder((*buffer)[:0])
	encode(e)
	out, err := e.finish()
	if err == nil {
		use(out)
	}
	if cap(out) <= maxPooled {
		*buffer = out
	}
	buffers.Put(buffer)
	return err
}

// spare returns the address of the buffer's spare capacity, of which there must be some.
func (e *Encoder) spare() unsafe.Pointer {
	return unsafe.Add(unsafe.Pointer(unsafe.SliceData(e.data)), len(e.data))
}

// wrote takes n bytes of the spare capacity into the text.
func (e *Encoder) wrote(n int) { e.data = e.data[:len(e.data)+n] }

// reserve makes sure of n bytes of spare capacity.
func (e *Encoder) reserve(n int) {
	if cap(e.data)-len(e.data) < n {
		e.grow(n)
	}
}

//go:noinline
func (e *Encoder) grow(n int) { e.data = slices.Grow(e.data, n) }

// putKey copies the text before a value, which is empty or has at least four bytes. A call of memmove would take longer.
func putKey(to unsafe.Pointer, key string) {
	from := unsafe.Pointer(unsafe.StringData(key))
	n := len(key)
	if n >= 8 {
		*(*[8]byte)(to) = *(*[8]byte)(from)
		*(*[8]byte)(unsafe.Add(to, n-8)) = *(*[8]byte)(unsafe.Add(from, n-8))
		for i := 8; i < n-8; i += 8 {
			*(*[8]byte)(unsafe.Add(to, i)) = *(*[8]byte)(unsafe.Add(from, i))
		}
	} else if n >= 4 {
		*(*[4]byte)(to) = *(*[4]byte)(from)
		*(*[4]byte)(unsafe.Add(to, n-4)) = *(*[4]byte)(unsafe.Add(from, n-4))
	}
}

// Mark returns the offset of the value that comes next, for Check.
func (e *Encoder) Mark() int { return len(e.data) }

// Literal writes text as it is.
func (e *Encoder) Literal(text string) { e.data = append(e.data, text...) }

// Open writes text that ends with an opening bracket.
func (e *Encoder) Open(text string) {
	e.enter()
	e.data = append(e.data, text...)
}

// Close writes a closing bracket.
func (e *Encoder) Close(bracket byte) {
	e.depth--
	e.data = append(e.data, bracket)
}

// Item writes the comma before item n.
func (e *Encoder) Item(n int) {
	if n > 0 {
		e.data = append(e.data, ',')
	}
}

// StartStruct starts an object that declares keys, and returns its offset for EndStruct. Each member is then written
// with a comma before it, so that the code for one does not depend on the others.
func (e *Encoder) StartStruct() int {
	e.enter()
	return len(e.data)
}

// EndStruct turns the first comma into the opening brace, and closes the object.
func (e *Encoder) EndStruct(start int) {
	e.depth--
	if data := e.data; uint(start) < uint(len(data)) {
		data[start] = '{'
		e.data = append(e.data, '}')
	} else {
		e.data = append(e.data, "{}"...)
	}
}

// ExtraKey writes a key of a struct, which must not be among declared, or with nil that of a map.
func (e *Encoder) ExtraKey(name string, declared *Keys) {
	if declared != nil || e.data[len(e.data)-1] != '{' {
		e.Literal(",")
	}
	e.Text(name)
	e.Literal(":")
	if declared != nil {
		_, taken := declared.prepared().index[name]
		e.Assert(!taken, ruleGoValue, "is a declared key, so it cannot be an additional one")
	}
}

// SortedKeys returns the keys of m in order, so that equal values give equal bytes. They are good until the encoder ends.
func SortedKeys[M ~map[string]V, V any](e *Encoder, m M) []string {
	if len(m) == 0 {
		return nil
	}
	from := len(e.names)
	for key := range m {
		e.names = append(e.names, key)
	}
	slices.Sort(e.names[from:])
	return e.names[from:]
}

// Extra writes undeclared keys that hold any value.
func (e *Encoder) Extra(m map[string]json.RawMessage, declared *Keys) {
	if len(m) > 0 {
		e.extra(m, declared)
	}
}

func (e *Encoder) extra(m map[string]json.RawMessage, declared *Keys) {
	for _, key := range SortedKeys(e, m) {
		e.ExtraKey(key, declared)
		e.Raw(m[key])
	}
}

// NotObject writes raw, if it holds anything, in place of an object.
func (e *Encoder) NotObject(raw json.RawMessage) bool {
	if len(raw) == 0 {
		return false
	}
	e.Assert(KindOf(raw) != Object, ruleGoValue, "has an object in NotObject")
	e.Raw(raw)
	return true
}

// Publishing reports whether the value is for a broker, where an open enum allows only the values that it lists.
func (e *Encoder) Publishing() bool { return e.publishing }

// NoVariant records that a union holds none of its variants.
func (e *Encoder) NoVariant() { e.Fail(ruleGoValue, "holds none of its variants") }

// Present reports ok, and records a nil pointer where a value is needed.
func (e *Encoder) Present(ok bool) bool {
	e.Assert(ok, ruleGoValue, "is a nil pointer")
	return ok
}

// Bool writes a boolean.
func (e *Encoder) Bool(b bool) { e.BoolField("", b) }

// BoolField writes a key and a boolean.
func (e *Encoder) BoolField(key string, b bool) {
	word := uint64(wordFalse)
	length := len("false")
	if b {
		word = wordTrue
		length = len("true")
	}
	e.reserve(len(key) + 8)
	putKey(e.spare(), key)
	storeWord(e.spare(), len(key), word)
	e.wrote(len(key) + length)
}

// Base64 writes a string of the format byte.
func (e *Encoder) Base64(b []byte) {
	e.data = append(base64.StdEncoding.AppendEncode(append(e.data, '"'), b), '"')
}

// Raw writes a JSON text after checking its syntax. An empty one is null, as in encoding/json.
func (e *Encoder) Raw(raw json.RawMessage) {
	last := len(raw) - 1
	switch {
	case last < 0:
		e.Literal("null")
	case last > 0 && raw[0] == '"' && raw[last] == '"':
		// A string is well formed if its content is written as it stands.
		start := len(e.data)
		e.Text(view(raw[1:last]))
		if len(e.data)-start != len(raw) {
			e.data = e.data[:start]
			e.checkedRaw(raw)
		}
	case string(raw) == "true" || string(raw) == "false" || string(raw) == "null":
		e.Literal(view(raw))
	default:
		e.checkedRaw(raw)
	}
}

// checkedRaw is Raw for a text that takes a decoder to check.
func (e *Encoder) checkedRaw(raw []byte) {
	if raw[0] <= ' ' || raw[len(raw)-1] <= ' ' {
		raw = bytes.Trim(raw, " \t\r\n")
	}
	if e.reader == nil {
		e.reader = emptyDecoder()
	}
	d := e.reader
	start := len(e.data)
	d.load(raw)
	d.depth = e.depth
	d.skip()
	d.atEnd()
	e.data = append(e.data, raw...)
	e.high = highBits
	e.deepest = max(e.deepest, d.deepest)
	if d.failed() && !e.Stopped() {
		d.fault.at += start
		e.fail(d.fault)
	}
	d.deepest = 0
	if d.failed() || len(d.buffer) > maxPooled {
		e.reader = nil
	}
}

// External writes a value of a type of the user's through encoding/json, and checks it against schema.
func (e *Encoder) External(v any, schema *Schema) {
	mark := e.Mark()
	raw, err := json.Marshal(v)
	if err != nil { // the cause is left out because it may quote the value
		e.Fail(ruleGoValue, "cannot be written by the Go type "+reflect.TypeOf(v).Elem().String())
	}
	e.Raw(raw)
	e.Check(mark, schema)
}
