package jsonpointer_test

import (
	"fmt"

	"github.com/evgen-dev/evgen/runtime/codec/jsonpointer"
)

func Example() {
	pointer := jsonpointer.Of("a/b", "~1", "")
	fmt.Printf("%s %q %q\n", pointer, jsonpointer.Keys(pointer), jsonpointer.Keys(""))
	// Output: /a~1b/~01/ ["a/b" "~1" ""] []
}
