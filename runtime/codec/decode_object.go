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
	seenFar *[]bool // by index, in an object that declares more than 64 keys
	// lead is the two bytes before the next key in compact JSON.
	lead uint16
	// slot is that of the guess at the next key.
	slot uint16
}

const (
	firstLead = '{' | '"'<<8
	laterLead = ',' | '"'<<8
)

// Object starts an object that declares keys, which may be nil.
func (d *Decoder) Object(m *Members, keys *Keys) {
	if keys == nil {
		keys = noKeys
	}
	m.keys, m.lead, m.slot = keys, firstLead, keys.slot
	d.enter()
}

// NotObject reads the next value, unless it is an object. It serves schemas that describe an object without asking for one.
func (d *Decoder) NotObject(v *json.RawMessage) bool {
	if d.byteAt(d.pos) == '{' {
		return false
	}
	*v = d.Raw()
	return true
}

// Next moves to the value of the next member, and reports whether there is one.
// At the end of the object it checks that the required keys were there.
func (d *Decoder) Next(m *Members) bool {
	i := d.pos
	lead := binary.LittleEndian.Uint16((*[2]byte)(d.address(i))[:])
	if lead == m.lead {
		k := d.guesses[m.slot%guessSlots]
		if end := i + 2 + len(k.text); d.differs(k, i+2) == 0 && k.owner == m.keys && m.seen&k.bit == 0 &&
			(len(k.text) <= shortKey || d.hasTail(k, i+2)) && d.byteAt(end) > ' ' {
			d.pos, m.Index, m.seen, m.lead, m.slot = end, k.index, m.seen|k.bit, laterLead, k.slot
			return true
		}
	} else if byte(lead) == '}' && m.lead == laterLead && m.seen&m.keys.mustSee == m.keys.complete {
		d.pos++
		d.depth--
		return false
	}
	return d.lookUp(m, lead)
}

// lookUp is Next for a key that was not guessed, or has white space about it.
func (d *Decoder) lookUp(m *Members, lead uint16) bool {
	if lead == m.lead {
		d.pos++
	} else if !d.separator(m.lead == firstLead, &curly) {
		d.requireAll(m)
		return false
	} else if !d.atKey() {
		return false
	}
	m.lead = laterLead
	k := d.find(m.keys, d.pos+1)
	if k != nil {
		d.pos = d.space(d.pos + 1 + len(k.text))
	} else {
		name := d.Text()
		index, declared := m.keys.index[name]
		if !d.colon() || !declared {
			m.Index, m.Key = -1, name
			return !d.failed()
		}
		k = &m.keys.keys[index]
	}
	if m.saw(k) {
		d.Fail(ruleDuplicate, "")
		return false
	}
	if k.bit == 0 {
		m.seeFar(k)
	} else {
		d.guesses[m.slot%guessSlots] = k
	}
	m.Index, m.seen, m.slot = k.index, m.seen|k.bit, k.slot
	return true
}

func (d *Decoder) atKey() bool {
	if d.byteAt(d.pos) != '"' {
		d.malformed(d.pos, "a key")
		return false
	}
	return true
}

func (d *Decoder) colon() bool {
	if i := d.space(d.pos); d.byteAt(i) == ':' {
		d.pos = d.space(i + 1)
	} else {
		d.malformed(i, "a colon")
	}
	return !d.failed()
}

func (d *Decoder) requireAll(m *Members) {
	for _, i := range m.keys.required {
		if k := &m.keys.keys[i]; !m.saw(k) {
			d.fail(fault{at: d.pos, rule: "required", detail: k.name, missing: true})
		}
	}
}

func (m *Members) saw(k *key) bool {
	return m.seen&k.bit != 0 || m.seenFar != nil && (*m.seenFar)[k.index]
}

func (m *Members) seeFar(k *key) {
	if m.seenFar == nil {
		m.seenFar = new(make([]bool, len(m.keys.keys)))
	}
	(*m.seenFar)[k.index] = true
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
