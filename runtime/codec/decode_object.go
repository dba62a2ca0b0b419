package codec

import (
	"encoding/binary"
	"encoding/json"
)

// Members is the progress through one object.
type Members struct {
	// Index is that of the key at hand among the declared ones, or -1.
	Index int
	// Key is the key at hand, where Index is -1.
	Key string

	keys    *Keys
	seen    uint64
	seenFar []bool // by index, in an object that declares more than 64 keys
	// lead is the byte that comes before the next key: the brace, then a comma.
	lead byte
}

// Object starts an object that declares keys, which may be nil.
func (d *Decoder) Object(m *Members, keys *Keys) {
	if keys == nil {
		keys = noKeys
	}
	m.Index, m.keys, m.lead = -1, keys, '{'
	if d.at(d.pos) != '{' {
		d.mismatch(Object)
	}
	d.enter()
}

// NotObject reads the next value, unless it is an object. It serves schemas that describe an object without asking for one.
func (d *Decoder) NotObject(v *json.RawMessage) bool {
	if d.at(d.pos) == '{' {
		return false
	}
	*v = d.Raw()
	return true
}

// Next moves to the value of the next member, and reports whether there is one.
// At the end of the object it checks that the required keys were there.
func (d *Decoder) Next(m *Members) bool {
	data, i, keys := d.data, d.pos, m.keys
	if uint(i+1) < uint(len(data)) && data[i] == m.lead && data[i+1] == '"' {
		i += 2
	} else if i = d.toKey(m); i < 0 {
		return false
	}
	m.lead = ','

	var word0, word1 uint64
	rest := data[i:]
	if len(rest) >= 16 {
		word0, word1 = binary.LittleEndian.Uint64(rest), binary.LittleEndian.Uint64(rest[8:])
	} else {
		word0, word1 = paddedWords(rest)
	}
	index := m.Index + 1
	if uint(index) >= uint(len(keys.keys)) || !keys.keys[index].starts(rest, word0, word1) {
		if index = keys.find(rest, word0, word1); index < 0 {
			return d.unusualKey(m, i-1)
		}
	}
	if i += len(keys.keys[index].text); uint(i) < uint(len(data)) && data[i] <= ' ' {
		i = d.space(i)
	}
	d.pos, m.Index = i, index
	if bit := uint64(1) << (index & 63); index < 64 && m.seen&bit == 0 {
		m.seen |= bit
		return true
	}
	return d.see(m)
}

// toKey returns the offset after the next key's opening quote, or -1 at the end of the object.
func (d *Decoder) toKey(m *Members) int {
	if d.at(d.pos) == '}' { // at the start the cursor is on the opening brace
		d.pos++
		d.depth--
	} else if d.separator(m.lead == '{', '}', "a comma or }") {
		if d.at(d.pos) == '"' {
			return d.pos + 1
		}
		d.malformed(d.pos, "a key")
	}
	if keys := m.keys; m.seen&keys.mustSee != keys.mustSee || len(keys.keys) > 64 {
		d.requireAll(m)
	}
	return -1
}

func (d *Decoder) requireAll(m *Members) {
	for _, i := range m.keys.required {
		if !m.saw(i) {
			d.fail(fault{at: d.pos, rule: "required", detail: m.keys.keys[i].name, missing: true})
		}
	}
}

// unusualKey reads a key that is undeclared, or written with escapes or with space before its colon.
func (d *Decoder) unusualKey(m *Members, at int) bool {
	d.pos = at
	name := d.Text()
	if !d.colon() {
		return false
	}
	if index, declared := m.keys.index[name]; declared {
		m.Index = index
		return d.see(m)
	}
	m.Index, m.Key = -1, name
	return true
}

func (s *state) colon() bool {
	if i := s.space(s.pos); s.at(i) == ':' {
		s.pos = s.space(i + 1)
	} else {
		s.malformed(i, "a colon")
	}
	return !s.failed()
}

func (m *Members) saw(index int) bool {
	return m.seen&(1<<index) != 0 || index < len(m.seenFar) && m.seenFar[index]
}

func (d *Decoder) see(m *Members) bool {
	if m.saw(m.Index) {
		d.Fail(ruleDuplicate, "")
		return false
	}
	if m.seen |= 1 << m.Index; m.Index >= 64 {
		if m.seenFar == nil {
			m.seenFar = make([]bool, len(m.keys.keys))
		}
		m.seenFar[m.Index] = true
	}
	return true
}

// Put stores the value just read under an undeclared key.
func Put[M ~map[string]V, V any](d *Decoder, m *M, key string, value V) {
	if *m == nil {
		*m = M{}
	}
	before := len(*m)
	(*m)[key] = value
	d.Assert(len(*m) > before, ruleDuplicate, "")
}

// Extra reads any value into a map of undeclared keys.
func (d *Decoder) Extra(m *map[string]json.RawMessage, key string) { Put(d, m, key, d.Raw()) }
