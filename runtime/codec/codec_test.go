package codec

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/evgen-dev/evgen/runtime/event"
)

func ruleOf(err error) string {
	if refusal, ok := errors.AsType[*event.ValidationError](err); ok {
		return refusal.Rule
	}
	return ""
}

func optionalKeys(names ...string) *Keys {
	var declared []Key
	for _, name := range names {
		declared = append(declared, Key{Name: name})
	}
	return &Keys{Declared: declared}
}

// FuzzSyntax holds the reader to encoding/json, and runs the code that looks ahead on text that may be malformed.
func FuzzSyntax(f *testing.F) {
	for _, seed := range []string{
		`{"a":[1,-0.5e+3,true,false,null,"\u00e9\n"],"b":{}}`, ` [ ] `, `{"a" : 1 , "b":[ 1 , 2 ]}`, `[1,]`, `{"a":1,}`, `{,}`, `[,1]`, `01`, `1.`, `-`, `1e`,
		`"\x"`, `"\u12"`, "\"\t\"", `"\`, `nul`, `[1}`, `{"a"}`, `{"a":1,"a":2}`, "\"\xed\xa0\x80\"", `{"t":{"t":[`, `{"t":"\"}`, `{"t":}`, "\x00",
	} {
		f.Add([]byte(seed))
	}
	anything := &Schema{UniqueItems: true, Not: &Schema{Enum: []string{`{"a":[1]}`, `1`, `"a"`}}}
	union := &Union{Tag: "t", Branches: []Branch{
		{Kinds: Any, Tags: []string{`"a"`, `1`}, Required: []string{"a"}, Schema: anything}, {Kinds: Any, Schema: anything},
	}}
	tagged := &Union{Tag: "t", Apart: true, Branches: []Branch{{Kinds: Object, Tags: []string{`"a"`}}, {Kinds: Object, Tags: []string{`1`}}}}
	discriminated := &Union{Discriminator: "t", Excluded: []string{"b"}, Branches: []Branch{{Kinds: Object}, {Names: []string{"a"}, NameOnly: true}}}
	f.Fuzz(func(t *testing.T, data []byte) {
		var raw json.RawMessage
		err := Raw.Decode(data, &raw)
		if rule := ruleOf(err); rule != ruleDuplicate && rule != ruleDepth && (err == nil) != (json.Valid(data) && utf8.Valid(data)) {
			t.Fatalf("%q: got %v", data, err)
		}
		if out, _ := Raw.Append(nil, &raw); err == nil && !bytes.Equal(out, bytes.TrimSpace(data)) {
			t.Fatalf("%q comes back as %q", data, out)
		}
		_ = Unmarshal(data, func(d *Decoder) { d.Choose(union) })
		_ = Unmarshal(data, func(d *Decoder) { d.Choose(tagged) })
		_ = Unmarshal(data, func(d *Decoder) { d.Choose(discriminated) })
	})
}

func TestLimits(t *testing.T) {
	nested := func(depth int) json.RawMessage {
		return []byte(strings.Repeat("[", depth) + strings.Repeat("]", depth))
	}
	for want, data := range map[string]json.RawMessage{"": nested(MaxDepth), ruleDepth: nested(MaxDepth + 1), ruleSize: bytes.Repeat([]byte{'1'}, MaxSize+1)} {
		if err := Raw.Decode(data, new(json.RawMessage)); ruleOf(err) != want {
			t.Errorf("Decode: got %v, want %q", err, want)
		}
		if out, err := Raw.Append([]byte("x"), &data); ruleOf(err) != want || err != nil && string(out) != "x" {
			t.Errorf("Append: got %v, want %q", err, want)
		}
	}
}

func TestKeysInAnyOrder(t *testing.T) {
	names := []string{"", "a", "A", `q"q`, "é", "fourteen-bytes", "fifteen---bytes", "sixteen----bytes"}
	for i := range 100 {
		names = append(names, fmt.Sprint("k", i), fmt.Sprint("a prefix that is long and shared ", i))
	}
	last := len(names) - 1
	var declared []Key
	for i, name := range names {
		declared = append(declared, Key{Name: name, Required: i == 1 || i == last})
	}
	keys := &Keys{Declared: declared}
	read := func(order ...int) error {
		var members []string
		for _, i := range order {
			members = append(members, Quote(names[i])+":"+fmt.Sprint(i))
		}
		return Unmarshal([]byte("{"+strings.Join(members, ",")+"}"), func(d *Decoder) {
			m := d.Object(keys)
			for d.Next(&m) {
				if want := d.Int(64); int64(m.Index) != want {
					t.Errorf("key %q has index %d", names[want], m.Index)
				}
			}
		})
	}
	for _, step := range []int{1, 7, last} {
		var order []int
		for i := range names {
			order = append(order, i*step%len(names))
		}
		if err := read(order...); err != nil {
			t.Error(err)
		}
	}
	if err := read(1, last-64); ruleOf(err) != "required" {
		t.Errorf("got %v", err)
	}
	if err := read(1, last, last); ruleOf(err) != ruleDuplicate {
		t.Errorf("got %v", err)
	}
}

// The decoder expects the keys of the last payload, and must not take a near miss for one.
func TestExpectedKeyIsComparedInFull(t *testing.T) {
	for length := 1; length < 60; length++ {
		name := strings.Repeat("k", length)
		keys := optionalKeys(name)
		index := func(key string) int {
			var m Members
			if err := Unmarshal([]byte(`{"`+key+`":1}`), func(d *Decoder) {
				m = d.Object(keys)
				for d.Next(&m) {
					d.Int(64)
				}
			}); err != nil {
				t.Fatal(err)
			}
			return m.Index
		}
		for at := range length {
			if index(name) != 0 || index(name[:at]+"x"+name[at+1:]) != -1 || index(name[:at]) != -1 {
				t.Fatalf("a key of %d bytes is mistaken at byte %d", length, at)
			}
		}
	}
}

// A guess holds white space too, and belongs to one place of one object.
func TestLayoutsMayAlternate(t *testing.T) {
	texts := []string{
		`{"a":1,"b":2}`, `{"a": 1, "b": 2}`, `{"a":  1, "b":  2}`, "{\n\t\"a\" : 1 ,\n\t\"b\" : 2\n}", `{"b":2,"a":1}`, `{"\u0061":1,"x":0,"b":2}`,
		`{"x":0,"a":1,"b":2}`, `{"a":` + strings.Repeat(" ", longestGuess-5) + `1,"b":` + strings.Repeat(" ", longestGuess-4) + `2}`,
		`,"a":1,"b":2}`, `{"a":1{"b":2}`, `{"x":0{"a":1,"b":2}`, `{"b":2,"a":1,"b":2}`, `{"a": 1}`, `}`, `{"a": `,
	}
	const valid = 8
	read := func(keys *Keys, text string) error {
		return Unmarshal([]byte(text), func(d *Decoder) {
			m := d.Object(keys)
			for d.Next(&m) {
				d.Assert(d.Int(64) == int64(m.Index+1), "const", "its index")
			}
		})
	}
	newKeys := func() *Keys { return &Keys{Declared: []Key{{"a", true}, {"b", true}}} }
	for i, text := range texts {
		want := read(newKeys(), text)
		if (want == nil) != (i < valid) {
			t.Errorf("%s: got %v", text, want)
		}
		for _, earlier := range texts {
			keys := newKeys()
			_ = read(keys, earlier)
			if got := read(keys, text); fmt.Sprint(got) != fmt.Sprint(want) {
				t.Errorf("%s after %s: got %v, want %v", text, earlier, got, want)
			}
		}
	}
}

func TestEqualityIsByValue(t *testing.T) {
	for text, unique := range map[string]bool{
		`[1,1.0]`: false, `[0,-0e5]`: false, `[150,1.5e2]`: false, `["a","\u0061"]`: false, `[{"a":1,"b":[2]},{"b":[2.0],"a":1}]`: false,
		`[1,"1",true,-1,10,0.1,null,[],{},[[]],"",0,false]`: true, `[[1,2],[2,1]]`: true, `[{"a":1,"b":2},{"a":2,"b":1},{"a":"b"},{"b":"a"}]`: true,
	} {
		if err := (&Schema{UniqueItems: true}).Validate([]byte(text)); (err == nil) != unique {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

type givesUp struct{ Pattern }

func (givesUp) Try(string) (bool, error) { return false, errors.New("gave up") }
func (givesUp) String() string           { return "x" }

func TestPatternThatGivesUpRefusesUnderNot(t *testing.T) {
	if err := (&Schema{Not: &Schema{Pattern: givesUp{}}}).Validate([]byte(`"a"`)); ruleOf(err) != "pattern" {
		t.Errorf("got %v", err)
	}
}

func TestFind(t *testing.T) {
	data := []byte(` {"a": {"b": [0, {"c/d": "x"} ], "0": 1}, "\u0065": null}`)
	for path, want := range map[string]string{"a b 1 c/d": `"x"`, "a b 0": "0", "a 0": "1", "e": "null", "a b 2": "", "a b 01": "", "z": "", "e f": ""} {
		if got, ok := Find(data, strings.Fields(path)); string(got) != want || ok != (want != "") {
			t.Errorf("%s: got %q, %v", path, got, ok)
		}
	}
}

func TestPlain(t *testing.T) {
	short := Plain(New(
		func(v *string, d *Decoder) { *v = d.Text(); d.Assert(MaxLength(*v, 3), "maxLength", "3") },
		func(v *string, e *Encoder) { e.Text(*v) },
	))
	var s string
	if err := short.Decode([]byte("\"é\n"), &s); err != nil {
		t.Fatal(err)
	}
	if out, err := short.Append(nil, &s); string(out) != "\"é\n" {
		t.Errorf("got %q, %v", out, err)
	}
	if err := short.Decode([]byte("four"), &s); ruleOf(err) != "maxLength" {
		t.Errorf("got %v", err)
	}
}

func TestRawScalarsAreCheckedOnEncoding(t *testing.T) {
	for text, valid := range map[string]bool{
		`""`: true, `"é and more than a word"`: true, `"a\"b"`: true, `null`: true, ` true`: true,
		`"`: false, `"a`: false, `"a\"`: false, `"a"b"`: false, "\"a\n\"": false, "\"\xff\"": false, `nul`: false, `truer`: false,
	} {
		raw := json.RawMessage(text)
		if out, err := Raw.Append(nil, &raw); (err == nil) != valid || valid && string(out) != strings.TrimSpace(text) {
			t.Errorf("%q gives %q, %v", text, out, err)
		}
	}
}

func TestRefusedTimeNamesItsCauseAndTheSetting(t *testing.T) {
	for _, c := range []struct{ format, text, cause string }{
		{"date-time", "2031-03-20T05:41:23", "has no zone"},
		{"date-time", "2031-03-20 05:41:23+00:00", "has a space in place of the T"},
		{"date-time", `2031-03-20T05:41:23.000\u002B0000`, "has no colon in its offset"},
		{"date-time", "2031-03-20T05:41Z", "has no seconds"},
		{"time", "08:30:00", "has no zone"},
		{"duration", "00:20:00", "is written as hours:minutes:seconds"},
		{"duration", "-PT1H", "is negative"},
		{"date-time", "yesterday", ""},
	} {
		want := "must be a valid " + c.format
		if c.cause != "" {
			want += ", but " + c.cause + "; to accept it, give the document x-evgen: {times: lenient}"
		}
		payload := []byte(`"` + c.text + `"`)
		afterReading := Unmarshal(payload, func(d *Decoder) {
			d.Text()
			d.Fail("format", c.format)
		})
		for _, err := range []error{afterReading, (&Schema{Format: c.format}).Validate(payload)} {
			if refusal, _ := errors.AsType[*event.ValidationError](err); refusal == nil || refusal.Message != want {
				t.Errorf("%s: got %v, want %q", c.text, err, want)
			}
		}
	}
}

func TestOpenEnumIsClosedOnlyForPublishing(t *testing.T) {
	write := func(e *Encoder) {
		e.Text("new")
		e.Check(0, &Schema{Enum: []string{`"a"`, `"b"`}, OpenEnum: true})
	}
	if err := Validate(write); ruleOf(err) != "enum" {
		t.Errorf("Validate: got %v", err)
	}
	if out, err := Marshal(write); string(out) != `"new"` {
		t.Errorf("Marshal: got %s, %v", out, err)
	}
}
