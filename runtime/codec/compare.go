package codec

import "reflect"

// CompareNumbers returns -1, 0 or 1 as the JSON number a is below, at or above b, by their exact values.
func CompareNumbers(a []byte, b string) int { return parseDecimal(view(a)).compare(parseDecimal(b)) }

// encodable is a pointer to a generated type.
type encodable interface{ EncodeJSON(*Encoder) }

// Equal reports whether two values of a generated type are written as the same JSON value, with times taken
// as instants. Values that cannot be written are equal only if they are so field by field.
//
//go:noinline
func Equal(a, b any) bool {
	var digests [2]digest
	for i, v := range [...]any{a, b} {
		pointer := reflect.New(reflect.TypeOf(v))
		pointer.Elem().Set(reflect.ValueOf(v))
		write := func(e *Encoder) {
			e.comparing = true
			pointer.Interface().(encodable).EncodeJSON(e)
		}
		err := encodeAside(write, func(text []byte) { digests[i] = (&state{data: text}).digestAt(0) })
		if err != nil {
			return reflect.DeepEqual(a, b)
		}
	}
	return digests[0] == digests[1]
}
