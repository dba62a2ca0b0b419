package codec_test

import (
	"fmt"

	"github.com/evgen-dev/evgen/runtime/codec"
)

func ExampleFind() {
	raw, ok := codec.Find([]byte(`{"lines":[{"sku":"ABC-0001"}]}`), []string{"lines", "0", "sku"})
	fmt.Println(string(raw), ok)
	// Output: "ABC-0001" true
}

// Generated code has this form.
func ExampleNew() {
	quantities := codec.New(
		func(v *[]int64, d *codec.Decoder) {
			for i := 0; codec.Item(d, v, 0); i++ {
				(*v)[i] = d.Int(64)
				d.Assert((*v)[i] >= 1, "minimum", "1")
			}
		},
		func(v *[]int64, e *codec.Encoder) {
			e.Open("[")
			for i, n := range *v {
				e.Item(i)
				e.Int(n)
				e.Assert(n >= 1, "minimum", "1")
			}
			e.Close(']')
		},
	)
	var v []int64
	fmt.Println(quantities.Decode([]byte(`[3, 0]`), &v))
	out, _ := quantities.Append(nil, &[]int64{3, 4})
	fmt.Println(string(out))
	// Output:
	// /1: must be at least 1 (minimum)
	// [3,4]
}
