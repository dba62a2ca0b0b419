package event_test

import (
	"encoding/json"
	"fmt"

	"github.com/evgen-dev/evgen/runtime/event"
)

// Absent, null and zero stay distinct.
func ExampleOptional() {
	type patch struct {
		Discount event.Optional[event.Nullable[int]] `json:"discount,omitzero"`
	}
	for _, p := range []patch{{}, {event.Some(event.Null[int]())}, {event.Some(event.NotNull(0))}} {
		text, err := json.Marshal(p)
		fmt.Println(string(text), err)
	}
	// Output:
	// {} <nil>
	// {"discount":null} <nil>
	// {"discount":0} <nil>
}
