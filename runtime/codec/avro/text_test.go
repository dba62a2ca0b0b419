package avro

import (
	"errors"
	"testing"

	"pgregory.net/rapid"

	"github.com/evgen-dev/evgen/runtime/event"
)

type label struct {
	Raw   []byte            `avro:"raw"`
	ID    string            `avro:"id"`
	Notes map[string]string `avro:"notes"`
	Next  *label            `avro:"next"`
}

const labelSchema = `{"type":"record","name":"Label","namespace":"a","fields":[
	{"name":"raw","type":"bytes"},
	{"name":"id","type":{"type":"string","logicalType":"uuid"}},
	{"name":"notes","type":{"type":"map","values":"string"}},
	{"name":"next","type":["null","Label"]}]}`

func TestStringsAreCheckedBothWays(t *testing.T) {
	const id = "123e4567-e89b-12d3-a456-426614174000"
	for _, c := range []struct {
		value label
		want  string
	}{
		{label{Raw: []byte{0xff}, ID: id, Notes: map[string]string{"é": "世"}}, ""},
		{label{ID: "42"}, "/id format"},
		{label{ID: id, Notes: map[string]string{"\xff": ""}}, "/notes type"},
		{label{ID: id, Next: &label{ID: id, Notes: map[string]string{"": "\xc3"}}}, "/next/notes type"},
	} {
		for _, encoding := range []Encoding{Binary, JSON, PlainJSON} {
			p := New[label](encoding, labelSchema)
			out, err := p.Codec().Append([]byte("kept"), &c.value)
			if got := verdict(err); got != c.want || err != nil && string(out) != "kept" {
				t.Errorf("encoding %d of %+v gives %q, %q", encoding, c.value, out, got)
			}
			if encoding != Binary && c.value.ID == id && err != nil {
				continue // unchecked, the library writes U+FFFD
			}
			data, _ := p.append(encoding, nil, &c.value)
			typed, untyped := p.Codec().Decode(data, new(label)), New[any](encoding, labelSchema).Codec().Decode(data, new(any))
			if verdict(typed) != c.want || verdict(untyped) != c.want {
				t.Errorf("decoding %q gives %v, and untyped %v", data, typed, untyped)
			}
		}
	}
}

func verdict(err error) string {
	if invalid, ok := errors.AsType[*event.ValidationError](err); ok {
		return invalid.Pointer + " " + invalid.Rule
	} else if err != nil {
		return err.Error()
	}
	return ""
}

func TestTheCheckEndsWhereTheLibraryDoes(t *testing.T) {
	var payloads []*Payload[any]
	for _, schema := range []string{
		nodeSchema,
		`{"type":"record","name":"a.R","fields":[{"name":"early","type":"K"},{"name":"b","type":{"type":"enum","name":"K","symbols":["A"]}},
			{"name":"c","type":{"type":"fixed","name":"F","namespace":"","size":1}},{"name":"d","type":".F"}]}`,
		`{"type":"array","items":"null"}`,
		`{"type":"array","items":{"type":"map","values":["boolean","float","long","bytes"]}}`,
		`{"type":"record","name":"map","fields":[{"name":"a","type":{"type":"fixed","name":"b.F","size":2}},
			{"name":"b","type":{"type":"map","values":["null","map","b.F"]}}]}`,
	} {
		payloads = append(payloads, New[any](Binary, schema))
	}
	accepted := map[*Payload[any]]bool{}
	rapid.Check(t, func(t *rapid.T) {
		for _, data := range rapid.SliceOfN(rapid.SliceOf(rapid.SampledFrom([]byte{0, 0, 0, 2, 2, 4, 6, 1, 3, 0x80})), 20, 20).Draw(t, "payloads") {
			for end := range len(data) + 1 {
				for _, p := range payloads {
					if p.fill(Binary, data[:end], new(any)) != nil {
						continue
					}
					accepted[p] = true
					if rest, bad := p.layout().check(data[:end]); len(rest) > 0 || bad != nil && bad.Rule == "syntax" {
						t.Fatalf("%s: %q is left of %q: %v", p.text, rest, data[:end], bad)
					}
				}
			}
		}
	})
	if len(accepted) != len(payloads) {
		t.Errorf("only %d schemas accepted anything", len(accepted))
	}
}
