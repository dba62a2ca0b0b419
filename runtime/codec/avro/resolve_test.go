package avro_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/runtime/codec/avro"
	"github.com/evgen-dev/evgen/runtime/codec/confluent"
)

func record(fieldType string) string {
	return `{"type":"record","name":"R","fields":[{"name":"f","type":` + fieldType + `}]}`
}

func decimal(precision, scale int) string {
	return fmt.Sprintf(`{"type":"bytes","logicalType":"decimal","precision":%d,"scale":%d}`, precision, scale)
}

func logical(kind, name string) string {
	return fmt.Sprintf(`{"type":%q,"logicalType":%q}`, kind, name)
}

// readAs writes a value with one schema and reads it with another. It returns the reader's JSON, or the error.
func readAs(t *testing.T, writer, reader, value string) (string, error) {
	t.Helper()
	var v any
	written := avro.New[any](avro.Binary, writer)
	if err := written.FromJSON([]byte(value), &v); err != nil {
		t.Fatalf("%s is not a %s: %v", value, writer, err)
	}
	data, err := written.Codec().Append(nil, &v)
	if err != nil {
		t.Fatal(err)
	}
	read := avro.New[any](avro.Binary, reader)
	adapter, err := read.Adapt(confluent.Schema{Text: writer})
	if err != nil {
		return "", err
	}
	if data, err = adapter.Read(data); err != nil {
		return "", err
	}
	if err := read.Codec().Decode(data, &v); err != nil {
		t.Fatal(err)
	}
	view, err := read.JSON(&v)
	return string(view), err
}

func TestAValueKeepsItsMeaningOrIsRefused(t *testing.T) {
	millis := logical("long", "timestamp-millis")
	micros := logical("long", "timestamp-micros")
	const fixed = `{"type":"fixed","name":"F","size":8,"logicalType":"decimal","precision":10,"scale":%d}`
	const enum = `{"type":"enum","name":"E","symbols":%s}`
	places := map[string][2]string{
		"field": {"%s", "%s"},
		"union": {`["null",%s]`, "%s"},
		"array": {`{"type":"array","items":%s}`, "[%s]"},
		"map":   {`{"type":"map","values":%s}`, `{"k":%s}`},
	}
	for _, c := range []struct{ writer, reader, value, want, failure string }{
		{decimal(10, 4), decimal(10, 2), "19.99", "19.99", ""},
		{decimal(10, 2), decimal(10, 4), "-19.99", "-19.9900", ""},
		{decimal(10, 4), decimal(10, 2), "19.9901", "", "/f"},
		{decimal(10, 2), decimal(4, 2), "19.99", "19.99", ""},
		{decimal(10, 2), decimal(4, 2), "119.99", "", "/f"},
		{fmt.Sprintf(fixed, 4), fmt.Sprintf(fixed, 2), "19.99", "19.99", ""},
		{decimal(10, 2), logical("bytes", "big-decimal"), "19.99", "19.99", ""},
		{logical("bytes", "big-decimal"), decimal(10, 2), "19.99", "", "big-decimal cannot be read as decimal"},
		{`"string"`, decimal(12, 2), `"12.50"`, "", "string cannot be read as decimal"},
		{micros, millis, "1700000000123000", "1700000000123", ""},
		{micros, millis, "1700000000123456", "", "more precise"},
		{millis, micros, "-5", "-5000", ""},
		{millis, logical("long", "timestamp-nanos"), "99999999999999", "", "outside the range"},
		{logical("int", "time-millis"), logical("long", "time-micros"), "7", "7000", ""},
		{logical("int", "date"), millis, "20000", "", "date cannot be read as timestamp-millis"},
		{logical("long", "local-timestamp-millis"), millis, "1", "", "cannot be read as"},
		{`"long"`, millis, "5", "5", ""},
		{millis, `"long"`, "5", "5", ""},
		{`"int"`, `"double"`, "5", "5", ""},
		{`"long"`, `"float"`, "5", "5", ""},
		{`"long"`, `"double"`, "9007199254740993", "", "more digits"},
		{`"int"`, `"float"`, "16777217", "", "more digits"},
		{`"string"`, `"bytes"`, `"a"`, `"a"`, ""},
		{`"long"`, `"int"`, "5", "", "cannot be read as"},
		{fmt.Sprintf(enum, `["NEW","A"]`), fmt.Sprintf(enum, `["A"]`), `"A"`, `"A"`, ""},
		{fmt.Sprintf(enum, `["NEW","A"]`), fmt.Sprintf(enum, `["A"]`), `"NEW"`, "", "not a symbol of E"},
		{fmt.Sprintf(enum, `["NEW","A"]`), fmt.Sprintf(enum, `["A"],"default":"A"`), `"NEW"`, `"A"`, ""},
	} {
		for name, place := range places {
			writer := record(fmt.Sprintf(place[0], c.writer))
			reader := record(fmt.Sprintf(place[0], c.reader))
			got, err := readAs(t, writer, reader, `{"f":`+fmt.Sprintf(place[1], c.value)+`}`)
			if c.failure != "" {
				if err == nil || !strings.Contains(err.Error(), c.failure) || errors.Is(err, confluent.ErrOtherMessage) {
					t.Errorf("%s of %s as %s: got %s, %v", name, c.writer, c.reader, got, err)
				}
			} else if got != `{"f":`+fmt.Sprintf(place[1], c.want)+`}` {
				t.Errorf("%s of %s as %s: got %s, %v", name, c.writer, c.reader, got, err)
			}
		}
	}
}

func TestRecordsAndUnionsAreResolved(t *testing.T) {
	const list = `{"type":"record","name":"L","fields":[{"name":"n","type":%s},{"name":"next","type":["null","L"]}]}`
	const either = `[{"type":"record","name":"Other","fields":[{"name":"g","type":"int"}]},%s]`
	everyLogical := `{"type":"record","name":"R","fields":[%s
		{"name":"a","type":{"type":"string","logicalType":"uuid"}},
		{"name":"b","type":{"type":"fixed","name":"U","size":16,"logicalType":"uuid"}},
		{"name":"c","type":{"type":"fixed","name":"D","size":12,"logicalType":"duration"}},
		{"name":"d","type":{"type":"bytes","logicalType":"big-decimal"}},
		{"name":"e","type":{"type":"int","logicalType":"date"}},{"name":"f","type":` + decimal(6, 2) + `}]}`
	const values = `"a":"123e4567-e89b-12d3-a456-426614174000","b":"123e4567-e89b-12d3-a456-426614174000",` +
		`"c":"\u0001\u0000\u0000\u0000\u0002\u0000\u0000\u0000\u0003\u0000\u0000\u0000","d":1.125,"e":3,"f":0.49}`
	for _, c := range []struct{ writer, reader, value, want string }{
		{fmt.Sprintf(list, decimal(5, 1)), fmt.Sprintf(list, decimal(5, 2)), `{"n":1,"next":{"n":2.5,"next":null}}`, `{"n":1.00,"next":{"n":2.50,"next":null}}`},
		{fmt.Sprintf(everyLogical, `{"name":"gone","type":"int"},`), fmt.Sprintf(everyLogical, ""), `{"gone":1,` + values, `{` + values},
		{record(`"int"`), `{"type":"record","name":"S","aliases":["R"],"fields":[{"name":"d","type":"string","default":"x"},
			{"name":"g","aliases":["f"],"type":["null","long"]}]}`, `{"f":1}`, `{"d":"x","g":1}`},
		{record(`["int","string"]`), record(`"int"`), `{"f":1}`, `{"f":1}`},
		{record(`["int","string"]`), record(`"int"`), `{"f":"a"}`, `/f: "string" cannot be read as int (type)`},
		{record(`"int"`), `{"type":"record","name":"R","fields":[{"name":"g","type":"int"}]}`, `{"f":1}`, "field g: the writer does not have it, and it has no default"},
		// Confluent advises a union of records for a topic with several.
		{fmt.Sprintf(either, record(`"int"`)), record(`"int"`), `{"R":{"f":1}}`, `{"f":1}`},
		{fmt.Sprintf(either, record(`"int"`)), record(`"int"`), `{"Other":{"g":1}}`, `it was written as another type, "Other"`},
	} {
		got, err := readAs(t, c.writer, c.reader, c.value)
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%s:\ngot  %s\nwant %s", c.value, got, c.want)
		}
	}
}
