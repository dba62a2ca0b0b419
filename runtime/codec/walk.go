package codec

import (
	"iter"
)

// The functions here move about in text by offset and leave the cursor alone. They
// do not check syntax: on malformed text they end safely with results of no meaning.

// large is the size from which a container's end or digest is worth remembering.
// Without that, checks at every level of a deep value would each read all below them.
const large = 128

// stringEnd returns the offset past the string at i, which is beyond the data if the string is not closed.
func (s *state) stringEnd(i int) int {
	for i++; i < len(s.data); i += 2 {
		i = nextSpecial(s.data, i)
		if s.at(i) == '"' {
			return i + 1
		}
	}
	return len(s.data) + 1
}

// end returns the offset past the value at i.
func (s *state) end(i int) int {
	switch s.at(i) {
	case '"':
		return min(s.stringEnd(i), len(s.data))
	case '{', '[':
		return s.containerEnd(i)
	}
	for c := s.at(i); c > ' ' && c != ',' && c != '}' && c != ']'; c = s.at(i) {
		i++
	}
	return i
}

func (s *state) containerEnd(i int) int {
	s.opens = s.opens[:0]
	for data := s.data; i < len(data) && len(s.opens) <= MaxDepth; {
		switch data[i] {
		case '"':
			i = s.stringEnd(i)
			continue
		case '{', '[':
			if end, known := s.ends[i]; known {
				i = end
			} else {
				s.opens = append(s.opens, i)
				i = i + 1
			}
		case '}', ']':
			top := len(s.opens) - 1
			i++
			if i-s.opens[top] >= large {
				remember(&s.ends, s.opens[top], i)
			}
			s.opens = s.opens[:top]
		default:
			i++
			continue
		}
		if len(s.opens) == 0 {
			return i
		}
	}
	return len(s.data)
}

// span returns the text of the value at i.
func (s *state) span(i int) string { return view(s.data[i:s.end(i)]) }

// textAt returns the string at i, unescaped.
func (s *state) textAt(i int) string {
	if end := nextSpecial(s.data, i+1); s.at(end) == '"' {
		return view(s.data[i+1 : end])
	}
	aside := decoders.Get().(*Decoder)
	defer aside.release()
	aside.load(s.data[i:s.end(i)])
	return aside.Text()
}

// following returns the offset of what comes after the value at i and a separator, or -1 if no separator follows.
func (s *state) following(i int, separator byte) int {
	i = s.space(s.end(i))
	if s.at(i) != separator {
		return -1
	}
	return s.space(i + 1)
}

// items yields the index and offset of each item of the array at i.
func (s *state) items(i int) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for n, at := 0, s.space(i+1); at >= 0 && s.at(at) != ']' && yield(n, at); n++ {
			at = s.following(at, ',')
		}
	}
}

// members yields the offsets of the key and the value of each member of the object at i.
func (s *state) members(i int) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for key := s.space(i + 1); s.at(key) == '"'; {
			value := s.following(key, ':')
			if value < 0 || !yield(key, value) {
				return
			}
			key = s.following(value, ',')
		}
	}
}

// member returns the offset of the value of a key in the object at i, or -1.
func (s *state) member(i int, name string) int {
	for key, value := range s.members(i) {
		if s.textAt(key) == name {
			return value
		}
	}
	return -1
}
