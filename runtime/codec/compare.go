package codec

import "reflect"

// CompareNumbers returns -1, 0 or 1 as the JSON number a is below, at or above b, by their exact values.
func CompareNumbers(a []byte, b string) int { return parseDecimal(view(a)).compare(parseDecimal(b)) }

// Equal reports whether a generated encoder writes the same JSON value for a and b, with times taken as instants.
// Values that it refuses are equal only if they are so field by field.
//
//go:noinline
func Equal[Pointer any](a, b Pointer, encode func(Pointer, *Encoder)) bool {
	var digests [2]digest
	for i, v := range [...]Pointer{a, b} {
		write := func(e *Encoder) {
			e.comparing = true
			encode(v, e)
		}
		err := encodeAside(write, func(text []byte) { digests[i] = (&state{data: text}).digestAt(0) })
		if err != nil {
			return reflect.DeepEqual(a, b)
		}
	}
	return digests[0] == digests[1]
}
