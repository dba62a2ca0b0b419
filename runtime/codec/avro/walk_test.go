package avro

import (
	"math/big"
	"reflect"
	"testing"

	"pgregory.net/rapid"
)

type tree struct {
	Value  choice            `avro:"value"`
	Amount *big.Rat          `avro:"amount"`
	Items  []choice          `avro:"items"`
	Names  map[string]*int32 `avro:"names"`
}

type choice struct {
	_    Union
	Int  *int32  `avro:"int"`
	Kind *string `avro:"a.Kind"`
	Node *tree   `avro:"a.Node"`
}

const nodeSchema = `{"type":"record","name":"Node","namespace":"a","fields":[
	{"name":"value","type":["int","null",{"type":"enum","name":"Kind","symbols":["X","Y"]},"Node"]},
	{"name":"amount","type":["null",{"type":"bytes","logicalType":"decimal","precision":4}]},
	{"name":"items","type":{"type":"array","items":["null","int","Kind","a.Node"]}},
	{"name":"names","type":{"type":"map","values":["int","null"]}}]}`

func TestWalkingAndTheUntypedWayAgreeOnAnyBytes(t *testing.T) {
	walked, untyped := New[tree](Binary, nodeSchema), New[tree](Binary, nodeSchema)
	untyped.walker = func() *walker { return nil }
	walks := 0
	rapid.Check(t, func(t *rapid.T) {
		for _, data := range rapid.SliceOfN(rapid.SliceOf(rapid.SampledFrom([]byte{0, 0, 0, 2, 2, 4, 6, 1, 0x80})), 20, 20).Draw(t, "payloads") {
			for end := range len(data) + 1 {
				var got, want tree
				gotErr, wantErr := walked.Codec().Decode(data[:end], &got), untyped.Codec().Decode(data[:end], &want)
				if !reflect.DeepEqual(gotErr, wantErr) || wantErr == nil && !reflect.DeepEqual(got, want) {
					t.Fatalf("%q: got %+v, %v, want %+v, %v", data[:end], got, gotErr, want, wantErr)
				}
				if wantErr != nil {
					continue
				}
				var again tree
				if out, ok := walked.walker().write(nil, reflect.ValueOf(&got).Elem(), 0); ok {
					if walks++; untyped.Codec().Decode(out, &again) != nil || !reflect.DeepEqual(again, want) {
						t.Fatalf("%q was written as %q", data[:end], out)
					}
				}
			}
		}
	})
	if walks == 0 {
		t.Error("no value was walked")
	}
}
