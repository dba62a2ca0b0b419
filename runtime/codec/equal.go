package codec

import (
	"hash/maphash"
	"slices"
	"strings"
)

// digest stands for a JSON value: it ignores the order of keys and how numbers and
// strings are spelled. It has 128 bits under secret seeds, so equal digests mean equal values.
type digest [2]uint64

var seeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

func digestOf(text string) digest {
	return digest{maphash.String(seeds[0], text), maphash.String(seeds[1], text)}
}

func (d digest) with(o digest) digest {
	both := [2]digest{d, o}
	return digest{maphash.Comparable(seeds[0], both), maphash.Comparable(seeds[1], both)}
}

func (s *state) digestAt(i int) digest {
	kind := s.kindAt(i)
	sum := digest{uint64(kind)}
	switch kind {
	case String:
		return sum.with(digestOf(s.textAt(i)))
	case Integer, Fraction:
		n := parseDecimal(s.span(i))
		return digest{uint64(n.sign()), uint64(n.exp)}.with(digestOf(n.head + n.tail)).with(sum)
	case Null, Boolean:
		return sum.with(digestOf(s.span(i)))
	}
	if known, ok := s.digests[i]; ok {
		return known
	}
	if kind == Array {
		for _, item := range s.items(i) {
			sum = sum.with(s.digestAt(item))
		}
	} else {
		for key, value := range s.members(i) {
			member := s.digestAt(key).with(s.digestAt(value))
			sum = digest{sum[0] + member[0], sum[1] + member[1]}
		}
	}
	if s.end(i)-i >= large {
		remember(&s.digests, i, sum)
	}
	return sum
}

// among reports whether the value at i equals one of values, which are compact JSON texts.
func (s *state) among(i int, values []string) bool {
	text := s.span(i)
	for _, value := range values {
		if text == value || text != "" && s.respelled(i, text, value) {
			return true
		}
	}
	return false
}

// respelled reports whether text, which is at i, is another way to write value.
func (s *state) respelled(i int, text, value string) bool {
	switch c := value[0]; {
	case startsNumber(c):
		return startsNumber(text[0]) && parseDecimal(text).compare(parseDecimal(value)) == 0
	case c != text[0]:
		return false
	case c == '"' && strings.IndexByte(text, '\\') < 0 && strings.IndexByte(value, '\\') < 0:
		return false
	}
	other := state{data: bytesOf(value)}
	return s.digestAt(i) == other.digestAt(0)
}

// Distinct reports whether a list is short and has no item twice. Its uniqueItems then needs no check of the text.
func Distinct[S ~[]T, T comparable](list S) bool {
	if len(list) > fewKeys {
		return false
	}
	for i := range list {
		if slices.Contains(list[:i], list[i]) {
			return false
		}
	}
	return true
}

// repeat returns the offset of the first item of the array at i that equals an earlier one, or -1.
func (s *state) repeat(i int) int {
	var few [fewKeys]digest
	var many map[digest]bool
	for n, item := range s.items(i) {
		d := s.digestAt(item)
		for _, earlier := range few[:min(n, len(few))] {
			if d == earlier {
				return item
			}
		}
		if n < len(few) {
			few[n] = d
		} else if many[d] {
			return item
		} else {
			remember(&many, d, true)
		}
	}
	return -1
}
