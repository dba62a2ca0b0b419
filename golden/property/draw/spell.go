package draw

import (
	"fmt"
	"unicode/utf16"
)

// Spell writes a value on one line as any writer might: keys in any order, with
// or without spaces and escapes. Now and then it repeats a key or cuts the text short.
func (s *Source) Spell(v any) []byte {
	text := s.spell(nil, v, s.oneIn(4))
	if s.oneIn(100) {
		return text[:s.r.IntN(len(text))]
	}
	return text
}

func (s *Source) spell(text []byte, v any, odd bool) []byte {
	if odd && s.oneIn(3) {
		text = append(text, " \t"...)
	}
	switch v := v.(type) {
	case Object:
		names := sortedKeys(v)
		if len(names) > 0 && odd && s.oneIn(15) {
			names = append(names, pick(s, names...))
		}
		s.r.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
		text = append(text, '{')
		for i, key := range names {
			text = s.spell(append(s.spell(comma(text, i), key, odd), ':'), v[key], odd)
		}
		text = append(text, '}')
	case []any:
		text = append(text, '[')
		for i, item := range v {
			text = s.spell(comma(text, i), item, odd)
		}
		text = append(text, ']')
	default:
		if str, ok := v.(string); ok && odd && s.oneIn(2) {
			text = appendEscaped(text, str)
		} else {
			text = append(text, JSON(v)...)
		}
	}
	if odd && s.oneIn(3) {
		text = append(text, ' ')
	}
	return text
}

func comma(text []byte, index int) []byte {
	if index > 0 {
		return append(text, ',')
	}
	return text
}

func appendEscaped(text []byte, s string) []byte {
	text = append(text, '"')
	for _, unit := range utf16.Encode([]rune(s)) {
		text = fmt.Appendf(text, `\u%04x`, unit)
	}
	return append(text, '"')
}
