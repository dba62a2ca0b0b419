package codec

import (
	"encoding/binary"
	"math/bits"
)

// Keys holds the keys that an object declares, in a form that is quick to match against JSON text.
type Keys struct {
	keys     []key
	index    map[string]int
	required []int
	// mustSee has the bits of the required keys among the first 64.
	mustSee uint64
	// slots is a hash table over the first 16 bytes of a key. It holds indexes plus one.
	slots []int32
	shift uint8
}

// key is a name as it stands in compact JSON, from after its opening quote up to the value.
type key struct {
	word0, word1 uint64
	mask0, mask1 uint64
	text         string
	name         string
}

// maxProbes keeps a lookup short where many keys start alike. Those it misses are found by name.
const maxProbes = 4

var noKeys = NewKeys(nil)

// NewKeys prepares the keys of an object. Required holds indexes into names.
func NewKeys(names []string, required ...int) *Keys {
	size := bits.Len(uint(4 * len(names)))
	k := &Keys{index: make(map[string]int, len(names)), required: required, slots: make([]int32, 1<<size+maxProbes), shift: uint8(63 - size)}
	for i, name := range names {
		quoted, _ := appendText(nil, name)
		text := append(quoted[1:], ':')
		entry := key{text: string(text), name: name, mask0: lowBytes(len(text)), mask1: lowBytes(len(text) - 8)}
		entry.word0, entry.word1 = paddedWords(text)
		k.keys, k.index[name] = append(k.keys, entry), i
		for slot, probe := k.slot(entry.word0, entry.word1), 0; probe < maxProbes; probe++ {
			if k.slots[slot+probe] == 0 {
				k.slots[slot+probe] = int32(i + 1)
				break
			}
		}
	}
	for _, i := range required {
		k.mustSee |= 1 << i
	}
	return k
}

func lowBytes(n int) uint64 { return 1<<(8*max(n, 0)) - 1 }

func paddedWords(text []byte) (word0, word1 uint64) {
	var padded [16]byte
	copy(padded[:], text)
	return binary.LittleEndian.Uint64(padded[:]), binary.LittleEndian.Uint64(padded[8:])
}

// slot hashes the bytes before the first quote.
func (k *Keys) slot(word0, word1 uint64) int {
	if quotes := matches(word0, '"'); quotes != 0 {
		word0, word1 = word0&(quotes^(quotes-1)), 0
	} else {
		quotes = matches(word1, '"')
		word1 &= quotes ^ (quotes - 1)
	}
	return int((word0 + bits.RotateLeft64(word1, 29)) * 0x9e3779b97f4a7c15 >> 1 >> (k.shift & 63))
}

// starts reports whether rest, whose first words are given, starts with the key.
func (k *key) starts(rest []byte, word0, word1 uint64) bool {
	return word0&k.mask0 == k.word0 && word1&k.mask1 == k.word1 &&
		(len(k.text) <= 16 || len(rest) >= len(k.text) && string(rest[:len(k.text)]) == k.text)
}

// find returns the index of the key that rest starts with, or -1 where it takes a closer look.
func (k *Keys) find(rest []byte, word0, word1 uint64) int {
	slot := k.slot(word0, word1)
	for _, entry := range k.slots[slot : slot+maxProbes] {
		if entry == 0 || k.keys[entry-1].starts(rest, word0, word1) {
			return int(entry - 1)
		}
	}
	return -1
}
