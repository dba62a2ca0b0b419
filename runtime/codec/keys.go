package codec

import (
	"encoding/binary"
	"math/bits"
	"sync"
	"sync/atomic"
	"unsafe"
)

// Key is a key that an object declares.
type Key struct {
	Name     string
	Required bool
}

// Keys holds the keys that an object declares. It is prepared on first use, so
// that a package with many objects compiles and starts quickly.
type Keys struct {
	// Declared is in the order that [Members.Index] counts, from 0.
	Declared []Key

	once sync.Once
	// start is the place before the first key, and zero until the rest is prepared.
	start atomic.Uint64
	// afterUndeclared is the place after any key that is not declared.
	afterUndeclared uint64
	// An object has its required keys if its bits under mustSee equal complete. With over 64 keys they never do.
	mustSee, complete uint64
	keyTable
}

// NoKeys serves an object that declares none.
var NoKeys Keys

// places numbers the places in all objects, from 1. A place is the start of an object, or the end of one of its members.
var places atomic.Uint64

// prepared returns k, ready for use.
func (k *Keys) prepared() *Keys {
	k.once.Do(k.prepare)
	return k
}

func (k *Keys) prepare() {
	names := make([]string, len(k.Declared))
	for i, declared := range k.Declared {
		names[i] = declared.Name
	}
	k.keyTable = newKeyTable(names, ":")
	for i, declared := range k.Declared {
		k.keys[i].place = places.Add(1)
		if declared.Required {
			k.mustSee |= k.keys[i].bit
		}
	}
	k.complete = k.mustSee
	if len(names) > 64 {
		k.mustSee = 0
		k.complete = 1
	}
	k.afterUndeclared = places.Add(1)
	k.start.Store(places.Add(1))
}

// keyTable holds strings in a form that is quick to match against JSON text.
type keyTable struct {
	keys  []key
	index map[string]int
	// table holds the keys by the hash of their text. Those that find it crowded are looked up in index.
	table []*key
	shift uint8
}

// key is a name as it stands in compact JSON, from after its opening quote up to the value.
type key struct {
	// words holds the first bytes of text, and masks says which of their bits those are.
	words, masks [3]uint64
	// bit is zero beyond the 64th key.
	bit   uint64
	index int
	// place is the one after this key's value.
	place uint64
	text  string
}

const (
	maxProbes = 4
	// shortKey is the longest text that words holds in full.
	shortKey = 24
)

// newKeyTable prepares to match strings that are followed by after.
func newKeyTable(names []string, after string) keyTable {
	size := bits.Len(uint(3 * len(names)))
	k := keyTable{
		keys:  make([]key, len(names)),
		index: make(map[string]int, len(names)),
		table: make([]*key, 1<<size+maxProbes),
		shift: uint8(63 - size),
	}
	for i, name := range names {
		entry := &k.keys[i]
		*entry = key{bit: 1 << i, index: i, text: Quote(name)[1:] + after}
		var padded [shortKey]byte
		copy(padded[:], entry.text)
		for w := range entry.words {
			entry.words[w] = binary.LittleEndian.Uint64(padded[8*w:])
			entry.masks[w] = lowBytes(max(len(entry.text)-8*w, 0))
		}
		k.index[name] = i
		at := k.hash(entry.words[0], len(entry.text)-len(after)-1)
		for probe := range maxProbes {
			if k.table[at+probe] == nil {
				k.table[at+probe] = entry
				break
			}
		}
	}
	return k
}

func lowBytes(n int) uint64 { return 1<<(8*uint(n)) - 1 }

// hash goes by the length of a name and its first word.
func (k *keyTable) hash(word uint64, length int) int {
	return int((word&lowBytes(length) + uint64(length)) * 0x9e3779b97f4a7c15 >> 1 >> (k.shift & 63))
}

// differs is zero if the text at i starts with the words of k.
func (d *Decoder) differs(k *key, i int) uint64 {
	text := (*[shortKey]byte)(d.address(i))
	return (binary.LittleEndian.Uint64(text[:])&k.masks[0] ^ k.words[0]) |
		(binary.LittleEndian.Uint64(text[8:])&k.masks[1] ^ k.words[1]) |
		(binary.LittleEndian.Uint64(text[16:])&k.masks[2] ^ k.words[2])
}

// hasTail reports whether the text at i, which starts with the words of a long key, has the rest of it too.
func (d *Decoder) hasTail(k *key, i int) bool {
	text := unsafe.Pointer(unsafe.StringData(k.text))
	last := len(k.text) - 8
	for at := shortKey; at < last; at += 8 { // the padding differs from any key, so this stops there
		if d.wordAt(i+at) != loadWord(text, at) {
			return false
		}
	}
	return d.wordAt(i+last) == loadWord(text, last)
}

// find returns the key whose text is at i, or nil where it takes a closer look.
func (d *Decoder) find(keys *keyTable, i int) *key {
	at := keys.hash(d.wordAt(i), d.plainEnd(i)-i)
	for _, k := range keys.table[at : at+maxProbes] {
		if k == nil || d.differs(k, i) == 0 && (len(k.text) <= shortKey || d.hasTail(k, i)) {
			return k
		}
	}
	return nil
}
