package codec

import (
	"encoding/json"
	"unsafe"
)

// Members is the progress through one object.
type Members struct {
	// Index is that of the key at hand among the declared ones, or -1.
	Index int
	// Key is the key at hand, where Index is -1.
	Key string

	keys *Keys
	// place is zero at the start of an object whose keys are not prepared yet.
	place   uint64
	seen    uint64
	seenFar *[]bool // by index, in an object that declares more than 64 keys
}

// guess is the text that last led from a place to the next value: a brace or a comma, a declared key,
// a colon and any white space. A sender keeps to one order and one layout, whichever those are.
type guess struct {
	// masks says which bits of words count.
	words, masks [longestGuess / 8]uint64
	from, to     uint64
	bit          uint64
	length       uint32
	index        uint32
}

const (
	longestGuess = 32
	// guessSlots is how many guesses a decoder keeps. Places that share a slot only cost each other time.
	guessSlots = 512
)

// Object starts an object.
func (d *Decoder) Object(keys *Keys) Members {
	d.enter()
	return Members{keys: keys, place: keys.start.Load()}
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
	text := d.address(d.pos)
	g := &d.guesses[m.place%guessSlots]
	differences := (loadWord(text, 0)^g.words[0])&g.masks[0] | (loadWord(text, 8)^g.words[1])&g.masks[1] |
		(loadWord(text, 16)^g.words[2])&g.masks[2] | (loadWord(text, 24)^g.words[3])&g.masks[3]
	if differences == 0 && g.from == m.place && m.seen&g.bit == 0 && *(*byte)(unsafe.Add(text, g.length)) > ' ' {
		d.pos += int(g.length)
		m.Index = int(g.index)
		m.seen |= g.bit
		m.place = g.to
		return true
	}
	if *(*byte)(text) == '}' && m.seen != 0 && m.seen&m.keys.mustSee == m.keys.complete {
		d.pos++
		d.depth--
		return false
	}
	return d.lookUp(m)
}

// lookUp is Next for a key that was not guessed.
func (d *Decoder) lookUp(m *Members) bool {
	keys := m.keys
	if m.place == 0 {
		m.place = keys.prepared().start.Load()
	}
	start := d.pos
	if !d.toKey(m.place == keys.start.Load()) {
		d.requireAll(m)
		return false
	}
	k := d.find(&keys.keyTable, d.pos+1)
	if k != nil {
		d.pos = d.space(d.pos + 1 + len(k.text))
	} else {
		name := d.Text()
		index, declared := keys.index[name]
		if !d.colon() || !declared {
			m.Index = -1
			m.Key = name
			m.place = keys.afterUndeclared
			return !d.failed()
		}
		k = &keys.keys[index]
	}
	if m.saw(k) {
		d.Fail(ruleDuplicate, "")
		return false
	}
	if k.bit == 0 {
		m.seeFar(k)
	} else if d.pos-start <= longestGuess {
		d.learn(m.place, k, start)
	}
	m.Index = k.index
	m.seen |= k.bit
	m.place = k.place
	return true
}

// learn notes that the text from start up to the cursor has led from a place to the value of k.
func (d *Decoder) learn(place uint64, k *key, start int) {
	length := d.pos - start
	g := &d.guesses[place%guessSlots]
	for w := range g.words {
		g.words[w] = d.wordAt(start + 8*w)
	}
	g.masks = prefixMasks[length]
	g.from = place
	g.to = k.place
	g.bit = k.bit
	g.length = uint32(length)
	g.index = uint32(k.index)
}

// prefixMasks has the masks of a guess of each length.
var prefixMasks = func() (masks [longestGuess + 1][longestGuess / 8]uint64) {
	for length := range masks {
		for w := range masks[length] {
			masks[length][w] = lowBytes(max(length-8*w, 0))
		}
	}
	return masks
}()

// toKey moves to the opening quote of the next key, and reports whether there is one.
func (d *Decoder) toKey(first bool) bool {
	lead := uint16(',' | '"'<<8)
	if first {
		lead = '{' | '"'<<8
	}
	if uint16(d.wordAt(d.pos)) == lead {
		d.pos++
		return true
	}
	return d.separator(first, &curly) && d.atKey()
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
	if d.failed() || m.seen&m.keys.mustSee == m.keys.complete {
		return
	}
	for i, declared := range m.keys.Declared {
		if declared.Required && !m.saw(&m.keys.keys[i]) {
			d.fail(fault{at: d.pos, rule: "required", detail: declared.Name, missing: true})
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
