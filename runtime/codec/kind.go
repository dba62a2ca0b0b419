package codec

import "strings"

// Kind is a set of kinds of JSON value.
type Kind uint8

// The kinds. A number is an Integer by its value, so 1.0 is one.
const (
	Null Kind = 1 << iota
	Boolean
	Integer
	Fraction
	String
	Array
	Object

	Number = Integer | Fraction
	Any    = Null | Boolean | Number | String | Array | Object
)

// kindNames has the text of every set, so that a fault needs no allocation.
var kindNames = func() (names [Any + 1]string) {
	words := []string{"null", "a boolean", "an integer", "a number", "a string", "an array", "an object"}
	for set := range Any + 1 {
		var found []string
		for i, word := range words {
			if kind := Kind(1) << i; set&kind != 0 && (kind != Integer || set&Fraction == 0) {
				found = append(found, word)
			}
		}
		names[set] = strings.Join(found, " or ")
	}
	return names
}()

// String returns the set as in "null or a string".
func (k Kind) String() string { return kindNames[k&Any] }

// KindOf returns the kind of a JSON text, or 0 if it does not start like one.
func KindOf(text []byte) Kind {
	s := state{data: text}
	return s.kindAt(s.space(0))
}

// possibleKinds gives the kinds of value that can start with a byte.
var possibleKinds = [256]Kind{
	'{': Object, '"': String, '[': Array, 't': Boolean, 'f': Boolean, 'n': Null, '-': Number,
	'0': Number, '1': Number, '2': Number, '3': Number, '4': Number, '5': Number, '6': Number, '7': Number, '8': Number, '9': Number,
}

func (s *state) kindAt(i int) Kind {
	if kind := possibleKinds[s.at(i)]; kind != Number {
		return kind
	}
	end := i + 1
	for isDigit(s.at(end)) {
		end++
	}
	if c := s.at(end); c != '.' && c|0x20 != 'e' || parseDecimal(s.span(i)).isInteger() {
		return Integer
	}
	return Fraction
}

func isDigit(c byte) bool { return c-'0' < 10 }
