package avro_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/google/uuid"

	"github.com/evgen-dev/evgen/runtime/codec"
	"github.com/evgen-dev/evgen/runtime/codec/avro"
	"github.com/evgen-dev/evgen/runtime/event"
)

func TestPlainJSONSpellsLogicalTypesAsPeopleDo(t *testing.T) {
	amount := decimal(12, 2)
	const id = `"123e4567-e89b-12d3-a456-426614174000"`
	records := `[{"type":"record","name":"A","fields":[{"name":"a","type":"string"},{"name":"n","type":"string"}]},
		{"type":"record","name":"B","fields":[{"name":"n","type":` + amount + `}]}]`
	for _, c := range []struct{ schema, sent, want string }{
		{amount, `"12.50"`, `12.50`},
		{amount, `12.5`, `12.50`},
		{amount, `"-7"`, `-7.00`},
		{amount, `"1.25E+1"`, `12.50`},
		{amount, `"\u0004\u00e2"`, `12.50`},
		{amount, `"12.505"`, ""},
		{amount, `12.505`, ""},
		{amount, `"12,50"`, ""},
		{amount, `"£12"`, ""},
		{amount, `"12.5\n"`, ""},
		{amount, `"NaN"`, ""},
		{amount, `""`, ""},
		{`{"type":"fixed","name":"F","size":5,"logicalType":"decimal","precision":11,"scale":2}`, `"12.50"`, `12.50`},
		{logical("bytes", "big-decimal"), `"12.125"`, `12.125`},
		{`["null",` + amount + `]`, `"12.50"`, `12.50`},
		{`["null",` + amount + `]`, `{"bytes":"12.50"}`, `12.50`},
		{`["null",` + amount + `]`, `null`, `null`},
		{`["long",` + amount + `]`, `12.5`, `12.50`},
		{`[` + amount + `,"string"]`, `"free"`, `"free"`},
		{`{"type":"array","items":{"type":"map","values":` + amount + `}}`, `[{"a":"1"},{}]`, `[{"a":1.00},{}]`},
		{records, `{"n":"12.50"}`, `{"n":12.50}`},
		{records, `{"a":"x","n":"12.50"}`, `{"a":"x","n":"12.50"}`},
		{`{"type":"fixed","name":"U","size":16,"logicalType":"uuid"}`, id, id},
		{`{"type":"fixed","name":"U","size":16,"logicalType":"uuid"}`, `"0123456789abcdef"`, ""},
		{`{"type":"fixed","name":"D","size":12,"logicalType":"duration"}`, `"P1Y2M3DT4H5M"`, ""},
	} {
		codec := avro.New[any](avro.PlainJSON, record(c.schema)).Codec()
		var v any
		err := codec.Decode([]byte(`{"f":`+c.sent+`}`), &v)
		if c.want == "" {
			if err == nil || !strings.HasPrefix(err.Error(), "/f") {
				t.Errorf("%s was read as %v, error %v", c.sent, v, err)
			}
			continue
		}
		if err != nil {
			t.Errorf("%s as %s: %v", c.sent, c.schema, err)
			continue
		}
		if got, err := codec.Append(nil, &v); string(got) != `{"f":`+c.want+`}` {
			t.Errorf("%s as %s gives %s, %v", c.sent, c.schema, got, err)
		}
	}
}

// Plain JSON had Avro's form of a decimal at first. The content type application/avro+json reads all such events.
func TestAvrosOwnJSONKeepsADecimalAsBytes(t *testing.T) {
	schema := record(`["null",` + decimal(12, 2) + `]`)
	var untyped any
	own := avro.New[any](avro.JSON, schema)
	if err := own.Codec().Decode([]byte(`{"f":"1"}`), &untyped); err != nil {
		t.Fatal(err)
	}
	if view, err := own.JSON(&untyped); string(view) != `{"f":0.49}` {
		t.Errorf("got %s, %v", view, err)
	}
	if got, err := own.Codec().Append(nil, &untyped); string(got) != `{"f":{"bytes":"1"}}` {
		t.Errorf("got %s, %v", got, err)
	}
}

type ticket struct {
	ID    uuid.UUID  `avro:"id"`
	Fixed *uuid.UUID `avro:"fixed"`
	Owner owner      `avro:"owner"`
}

type owner struct {
	_    avro.Union
	Int  *int32     `avro:"int"`
	UUID *uuid.UUID `avro:"string"`
}

func TestAUUIDIsAUUID(t *testing.T) {
	const schema = `{"type":"record","name":"Ticket","fields":[{"name":"id","type":{"type":"string","logicalType":"uuid"}},
		{"name":"fixed","type":["null",{"type":"fixed","name":"F","size":16,"logicalType":"uuid"}]},
		{"name":"owner","type":["int",{"type":"string","logicalType":"uuid"}]}]}`
	id := uuid.New()
	sent := ticket{ID: id, Fixed: &id, Owner: owner{UUID: &id}}
	for _, encoding := range []avro.Encoding{avro.Binary, avro.JSON, avro.PlainJSON} {
		payload := avro.New[ticket](encoding, schema)
		data, err := payload.Codec().Append(nil, &sent)
		if err != nil || !strings.Contains(string(data), id.String()) {
			t.Fatalf("wrote %q, %v", data, err)
		}
		var got ticket
		if err := payload.Codec().Decode(data, &got); err != nil || got.ID != id || *got.Fixed != id || *got.Owner.UUID != id {
			t.Errorf("%q: got %v, %v", data, got, err)
		}
		broken := strings.Replace(string(data), "-", "+", 1)
		if err := payload.Codec().Decode([]byte(broken), &got); err == nil {
			t.Errorf("%q was accepted", broken)
		}
		if key := payload.Find(&sent, []string{"id"}); key != id.String() {
			t.Errorf("the key is %q", key)
		}
	}
}

func TestAWholeNumberIsNeverRounded(t *testing.T) {
	const refused = "precision"
	for _, c := range []struct{ schema, sent, want string }{
		{`"double"`, `9007199254740993`, refused},
		{`"double"`, `-9007199254740993.0`, refused},
		{`"double"`, `9.007199254740993e15`, refused},
		{`"double"`, `9007199254740992`, `9007199254740992`},
		{`"double"`, `1.9999999999999998E23`, `2e23`},
		{`"double"`, `0.12345678901234567890123`, `0.12345678901234568`},
		{`"float"`, `16777217`, refused},
		{`"float"`, `2147483648`, `2147483600`},
		{`"float"`, `1e39`, refused},
		{`"double"`, `-1e400`, refused},
		{`"float"`, `1e30`, `1e30`},
		{`["null","double"]`, `9007199254740993`, refused},
		{`["null","double"]`, `{"double":9007199254740993}`, refused},
		{`["double","long"]`, `9007199254740993`, `9007199254740993`},
		{`["float","double"]`, `16777217`, `16777217`},
		{`{"type":"array","items":["string","float"]}`, `["a\"",16777217]`, refused},
		{`{"type":"map","values":[` + decimal(4, 2) + `,"float"]}`, `{"a":{"float":16777217}}`, refused},
	} {
		for _, encoding := range []avro.Encoding{avro.PlainJSON, avro.JSON} {
			payload := avro.New[any](encoding, record(c.schema))
			var v any
			err := payload.Codec().Decode([]byte(`{"f":`+c.sent+`}`), &v)
			if c.want == refused {
				invalid, _ := errors.AsType[*event.ValidationError](err)
				if invalid == nil || invalid.Rule != refused || !strings.HasPrefix(invalid.Pointer, "/f") {
					t.Errorf("%s as %s was read as %v, error %v", c.sent, c.schema, v, err)
				}
				continue
			}
			view, _ := payload.JSON(&v)
			got := strings.TrimSuffix(strings.TrimPrefix(string(view), `{"f":`), "}")
			if err != nil || codec.CompareNumbers([]byte(got), c.want) != 0 {
				t.Errorf("%s as %s gives %s, %v", c.sent, c.schema, got, err)
			}
		}
	}
}
