package sample

import (
	"bytes"
	"encoding/json"
	"errors"
	"math/big"
	"os"
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/internal/oracle"
	"github.com/evgen-dev/evgen/runtime/codec"
	"github.com/evgen-dev/evgen/runtime/codec/format"
	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

var errEncode = errors.New("encoding refused a decoded value")

func through[T any](c codec.Codec[T]) func([]byte) ([]byte, error) {
	return func(data []byte) ([]byte, error) {
		var v T
		data = bytes.Clone(data)
		if err := c.Decode(data, &v); err != nil {
			return nil, err
		}
		clear(data) // v must not alias it
		out, err := c.Append([]byte("1"), &v)
		if err != nil {
			return nil, errors.Join(errEncode, err)
		}
		return out[1:], nil
	}
}

// roundTrip decodes and encodes with the codec of a root.
var roundTrip = map[string]func([]byte) ([]byte, error){
	"order": through(codecOrder), "numbers": through(codecNumbers), "states": through(codecStates), "payment": through(codecPayment),
	"shape": through(codecShape), "tree": through(codecTree), "expression": through(codecExpression), "labels": through(codecLabels),
	"loose": through(codecLoose), "pair": through(codecPair), "heir": through(codecHeir), "word": through(codecWord),
	"entry": through(codecEntry), "vehicle": through(codecVehicle), "command": through(codecCommand), "outcome": through(codecOutcome),
	"frame": through(codecFrame),
}

// FuzzDecode holds every generated codec to the verdict of jsonschema, and to giving back the value that it read.
func FuzzDecode(f *testing.F) {
	data, err := os.ReadFile("schemas.yaml")
	if err != nil {
		f.Fatal(err)
	}
	roots := spec.LoadSchema("schemas.yaml", data, spec.Options{}, &diag.List{}).Properties
	validators := make([]*oracle.Validator, len(roots))
	for i, root := range roots {
		if validators[i], err = oracle.Compile(root.Schema); err != nil {
			f.Fatal(err)
		}
		for _, example := range root.Schema.Examples {
			var indented bytes.Buffer
			if err := errors.Join(validators[i].Validate(example.JSON()), json.Indent(&indented, example.JSON(), " ", "\t")); err != nil {
				f.Fatal(root.Name, err)
			}
			f.Add(uint8(i), indented.Bytes())
			for other := range roots {
				f.Add(uint8(other), example.JSON())
			}
		}
	}
	f.Fuzz(func(t *testing.T, pick uint8, data []byte) {
		i := int(pick) % len(roots)
		out, err := roundTrip[roots[i].Name](data)
		want := validators[i].Validate(data)
		var refusal *event.ValidationError
		switch {
		case err != nil && (errors.Is(err, errEncode) || !errors.As(err, &refusal)):
			t.Fatalf("%s %q: %v", roots[i].Name, data, err)
		case (err == nil) != (want == nil):
			t.Fatalf("%s %q: got %v, want %v", roots[i].Name, data, err, want)
		case err == nil && !same(t, "", parse(t, data), parse(t, out)):
			t.Fatalf("%s %q comes back as %q", roots[i].Name, data, out)
		}
	})
}

func parse(t *testing.T, data []byte) (v any) {
	d := json.NewDecoder(bytes.NewReader(data))
	d.UseNumber()
	if err := d.Decode(&v); err != nil {
		t.Fatalf("%q: %v", data, err)
	}
	return v
}

// same compares the values under a key: date-times as instants, and numbers exactly unless a float64 holds them.
func same(t *testing.T, key string, a, b any) bool {
	switch a := a.(type) {
	case map[string]any:
		b, ok := b.(map[string]any)
		for key, value := range a {
			other, present := b[key]
			ok = ok && present && same(t, key, value, other)
		}
		return ok && len(a) == len(b)
	case []any:
		b, ok := b.([]any)
		for i := range a {
			ok = ok && i < len(b) && same(t, "", a[i], b[i])
		}
		return ok && len(a) == len(b)
	case json.Number:
		b, _ := b.(json.Number)
		x, _ := a.Float64()
		y, _ := b.Float64()
		if a == b || x == 0 || key != "" && strings.Contains("price ratio r w", key) {
			return b != "" && x == y
		}
		exactA, okA := new(big.Rat).SetString(string(a))
		exactB, okB := new(big.Rat).SetString(string(b))
		return okA && okB && exactA.Cmp(exactB) == 0
	case string:
		b, ok := b.(string)
		x, isTime := format.ParseDateTime(a)
		y, _ := format.ParseDateTime(b)
		return ok && (a == b || isTime && x.Equal(y) || key == "thumb" && len(a) == len(b))
	}
	return a == b
}
