package codec

import (
	"encoding/binary"
	"math/bits"
	"sync/atomic"
	"unsafe"
)

// Keys holds the keys that an object declares, in a form that is quick to match against JSON text.
type Keys struct {
	// An object has its required keys if its bits under mustSee equal complete. With over 64 keys they never do.
	mustSee, complete uint64
	// slot is where a decoder keeps its guess at the first key.
	slot     uint16
	keys     []key
	index    map[string]int
	required []int
	// table holds the keys by the hash of their text. Those that find it crowded are looked up in index.
	table []*key
	shift uint8
}

// key is a name as it stands in compact JSON, from after its opening quote up to the value.
type key struct {
	// words holds the first bytes of text, and masks says which of their bits those are.
	words, masks [3]uint64
	owner        *Keys
	// bit is zero beyond the 64th key.
	bit   uint64
	index int
	// slot is where a decoder keeps its guess at the key after this one.
	slot uint16
	text string
	name string
}

const (
	guessSlots = 512
	maxProbes  = 4
	// shortKey is the longest text that words holds in full.
	shortKey = 24
)

var (
	// noKey belongs to no object, so it is the guess that is always wrong.
	noKey  key
	noKeys = DeclareKeys(nil)
	// slots deals out the places of guesses. Keys that share one only cost each other time.
	slots atomic.Uint32
)

// Key is a key that an object declares.
type Key struct {
	Name     string
	Required bool
}

// DeclareKeys prepares the keys of an object. [Members.Index] counts them in this order, from 0.
func DeclareKeys(declared []Key) *Keys {
	names := make([]string, len(declared))
	for i, key := range declared {
		names[i] = key.Name
	}
	k := newKeys(names, ":")
	for i, key := range declared {
		if key.Required {
			k.required = append(k.required, i)
			k.mustSee |= k.keys[i].bit
		}
	}
	k.complete = k.mustSee
	if len(names) > 64 {
		k.mustSee = 0
		k.complete = 1
	}
	return k
}

// newKeys prepares to match strings that are followed by after.
func newKeys(names []string, after string) *Keys {
	size := bits.Len(uint(3 * len(names)))
	k := &Keys{
		slot: uint16(slots.Add(1)), keys: make([]key, len(names)), index: make(map[string]int, len(names)),
		table: make([]*key, 1<<size+maxProbes), shift: uint8(63 - size),
	}
	for i, name := range names {
		entry := &k.keys[i]
		*entry = key{owner: k, bit: 1 << i, index: i, slot: uint16(slots.Add(1)), text: Quote(name)[1:] + after, name: name}
		var padded [shortKey]byte
		copy(padded[:], entry.text)
		for w := range entry.words {
			entry.words[w], entry.masks[w] = binary.LittleEndian.Uint64(padded[8*w:]), lowBytes(max(len(entry.text)-8*w, 0))
		}
		k.index[name] = i
		for at, probe := k.hash(entry.words[0], len(entry.text)-len(after)-1), 0; probe < maxProbes; probe++ {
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
func (k *Keys) hash(word uint64, length int) int {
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
	text, last := unsafe.Pointer(unsafe.StringData(k.text)), len(k.text)-8
	for at := shortKey; at < last; at += 8 { // the padding differs from any key, so this stops there
		if d.wordAt(i+at) != loadWord(text, at) {
			return false
		}
	}
	return d.wordAt(i+last) == loadWord(text, last)
}

// find returns the key whose text is at i, or nil where it takes a closer look.
func (d *Decoder) find(keys *Keys, i int) *key {
	at := keys.hash(d.wordAt(i), d.plainEnd(i)-i)
	for _, k := range keys.table[at : at+maxProbes] {
		if k == nil || d.differs(k, i) == 0 && (len(k.text) <= shortKey || d.hasTail(k, i)) {
			return k
		}
	}
	return nil
}
