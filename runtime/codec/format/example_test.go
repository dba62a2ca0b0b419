package format_test

import (
	"fmt"

	"github.com/evgen-dev/evgen/runtime/codec/format"
)

func Example() {
	fmt.Println(format.Date("2032-02-29"), format.Date("2031-02-29"))
	t, ok := format.ParseDateTime("2032-02-29t10:15:00.5+05:30")
	fmt.Println(t.UTC(), ok)
	// Output:
	// true false
	// 2032-02-29 04:45:00.5 +0000 UTC true
}
