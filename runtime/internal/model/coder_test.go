package model

import (
	"encoding/json"
	"reflect"
	"runtime"
	"testing"

	"github.com/evgen-dev/evgen/runtime/codec"
)

// roundTrip takes values through a message as the catalog does. None may change while later ones are decoded.
func roundTrip[P any](t *testing.T, values ...P) {
	t.Helper()
	message := &MessageOf[P, struct{}]{Payload: codec.Codec[P]{
		Decode: func(data []byte, v *P) error { return json.Unmarshal(data, v) },
		Append: func(dst []byte, v *P) ([]byte, error) {
			text, err := json.Marshal(v)
			return append(dst, text...), err
		},
	}}
	var decoded []any
	for _, v := range values {
		text, err := message.Encode(v)
		if err != nil {
			t.Fatal(err)
		}
		back, err := message.Decode(text)
		if err != nil {
			t.Fatal(err)
		}
		decoded = append(decoded, back)
		runtime.GC()
	}
	for i, want := range values {
		if got, ok := decoded[i].(P); !ok || !reflect.DeepEqual(got, want) {
			t.Errorf("got %#v, want %#v", decoded[i], want)
		}
	}
}

// An interface holds some types in its own word, and others by their address.
func TestPayloadOfEachLayoutComesBack(t *testing.T) {
	type record struct {
		Name  string
		Lines []int
	}
	type onePointer struct{ Next *int }
	roundTrip(t, record{"a", []int{1, 2}}, record{}, record{Name: "c"})
	roundTrip(t, onePointer{new(1)}, onePointer{})
	roundTrip(t, &record{Name: "a"}, &record{Name: "b"})
	roundTrip(t, map[string]int{"a": 1}, map[string]int{"b": 2})
	roundTrip(t, []string{"a"}, []string{"b", "c"})
	roundTrip(t, "a", "", "c")
	roundTrip(t, int64(1), int64(1000))
	roundTrip(t, struct{}{})
	roundTrip[any](t, "a", 1.5)
}
