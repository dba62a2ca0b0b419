package source_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec/diag"
)

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("a: é\r\n")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ name, text, want string }{
		{"bom.yaml", "\ufeffa: 1", `{"a":1}`},
		{"bom.json", "\ufeff{\"a\": 1}", `{"a":1}`},
		{"utf16.yaml", utf16, `{"a":"é"}`},
		{"crlf.yaml", "a: |\r\n  x\r\n  y\r\n", `{"a":"x\ny\n"}`},
		{"cr.yaml", "a: 1\rb: 2\r", `{"a":1,"b":2}`},
		{"markers.yaml", "# note\n%YAML 1.2\n---\na: 1\n...\n---\n", `{"a":1}`},
		{"tabs.json", "{\n\t\"a\":\t\"\\/\\ud83d\\ude00\\\\\",\n\t\"b\": [1.50, -0, 1E3, true, null, {}]\n}", `{"a":"/😀\\","b":[1.50,-0,1E3,true,null,{}]}`},
		{"json.yaml", "{\n\t\"a\": \"\\ud83d\\ude00\"}", `{"a":"😀"}`},
		{"flow.yaml", "{a: b, c: [d,],}", `{"a":"b","c":["d"]}`},
		{"slash.yaml", `["x\/y", "\\/", 'x\/y', x\/y\a]`, `["x/y","\\/","x\\/y","x\\/y\\a"]`},
		{"tabs.yaml", "a: b\n\t\nc:\n  \t\n\t# note\n  d: |\n    e\n    \tf\n\t", `{"a":"b","c":{"d":"e\n\tf\n"}}`},
		{"question.yaml", "a: {b: on?, c: /x?y=1, d: [?, ^e?$, oui ?]}\n? f\n: g?", `{"a":{"b":"on?","c":"/x?y=1","d":["?","^e?$","oui ?"]},"f":"g?"}`},
		{"pairs.yaml", `a: ["\ud83d\uDE00\/", "\\ud83d\\ude00", '\ud83d\ude00']`, `{"a":["😀/","\\ud83d\\ude00","\\ud83d\\ude00"]}`},
		{"separators.yaml", "a: x\u0085y\u0092z\nb: |\n  p\u2028q\n", "{\"a\":\"x\u0085y\u0092z\",\"b\":\"p\u2028q\\n\"}"},
		{"anchors.yaml", "a: &ferry.id {b: &é 1, c: &x:y/z 2}\nd: [*ferry.id, *é, *x:y/z]", `{"a":{"b":1,"c":2},"d":[{"b":1,"c":2},1,2]}`},
		{"ampersands.yaml", "a: &_1 x &a. *a. &nbsp;\nb: &a. [\"p &a.\\u00e9\", 'q *a.', *_1]", `{"a":"x &a. *a. &nbsp;","b":["p &a.é","q *a.","x &a. *a. &nbsp;"]}`},
		{"colons.yaml", "a: [::1, :b,\n  ::ffff:1.2.3.4, {c: ::1, \"d\" :2, \"e\":3}, 'x, :y']", `{"a":["::1",":b","::ffff:1.2.3.4",{"c":"::1","d":2,"e":3},"x, :y"]}`},
		{"literal-tab.yaml", "a: |\n  \tb\n  c\nd:\n  - &e |- # note\n\n    \tf\n", `{"a":"\tb\nc\n","d":["\n\tf"]}`},
		{"folded-tab.yaml", "a: >\n  \tb\n  c\n  d\ne: >\n  \tf\n\n  g\nh: >\n  \ti\n  \tj\n", `{"a":"\tb\nc d\n","e":"\tf\n\ng\n","h":"\ti\n\tj\n"}`},
		{"private.yaml", "a: \U0010003F?", "{\"a\":\"\U0010003F?\"}"},
		{"strings.yaml", "[on, no, y, 2031-06-21, 12:30, 1_000, 0b1, .inf, 1.2.3, '1', !!str 2, +, =]",
			`["on","no","y","2031-06-21","12:30","1_000","0b1",".inf","1.2.3","1","2","+","="]`},
		{"numbers.yaml", "[010, 0o10, 0x1F, +1, -.5, 1., 0, 1.10, 1e3, 9223372036854775809, !!int '3']", `[10,8,31,1,-0.5,1,0,1.10,1e3,9223372036854775809,3]`},
		{"words.yaml", "[~, Null, TRUE, false, '']", `[null,null,true,false,""]`},
		{"keys.yaml", "{200: a, true: b, null: c, '<<': d}", `{"200":"a","true":"b","null":"c","<<":"d"}`},
		{"merge.yaml", "a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc: {<<: [*a, *b], x: 3}\nd: *a", `{"a":{"x":1,"y":1},"b":{"y":2,"z":2},"c":{"y":1,"z":2,"x":3},"d":{"x":1,"y":1}}`},
	} {
		var diags diag.List
		if got := string(source.Parse(c.name, []byte(c.text), &diags).JSON()); got != c.want || len(diags.All()) > 0 {
			t.Errorf("%s: got %s %v, want %s", c.name, got, diags.All(), c.want)
		}
	}
}

func TestPositionsCountCharacters(t *testing.T) {
	for _, name := range []string{"a.json", "a.yaml"} {
		text := "\ufeff{\"a\": 1,\r\n \"é\": [true, \"x\"]}"
		if name == "a.yaml" {
			text += " # not JSON"
		}
		m, _ := source.Parse(name, []byte(text), new(diag.List)).Member("é")
		if got, want := fmt.Sprint(m.KeyPos, m.Value.Items[1].Pos), name+":2:2 "+name+":2:14"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestPastedTextIsNamed(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"a.yaml", "a:\u00a01\nb: 2\n", "a.yaml:1:3: replace this no-break space"},
		{"a.yaml", "a:\n  - b:\u00a01\n    c: 2\n", "a.yaml:2:7: replace this no-break space"},
		{"a.yaml", "```yaml\na: 1\n```\n", "a.yaml:1:1: remove the Markdown code fence"},
		{"a.json", "// note\n{\"a\": 1}", "a.json:1:1: JSON has no comments"},
		{"a.json", "{\"a\": 1,\n}", "a.json:2:1: remove the comma"},
	} {
		var diags diag.List
		source.Parse(c.name, []byte(c.text), &diags)
		if all := diags.All(); len(all) != 1 || !strings.HasPrefix(fmt.Sprint(all[0].Pos, ": ", all[0].Fix), c.want) {
			t.Errorf("%q: got %v, want %s", c.text, all, c.want)
		}
	}
}

func TestFaults(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 30; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 10))
	}
	for _, c := range []struct{ name, text, want string }{
		{"a.yaml", "# nothing\n", "1:1: error: the file is empty"},
		{"a.yaml", "a: 1\nb: 2\na: 3", `3:1: error: duplicate key "a"`},
		{"a.json", `{"a": 1, "\u0061": 2}`, `1:10: error: duplicate key "a"`},
		{"a.json", "{\n  \"a\": 1,\n}", "3:1: error: invalid JSON"},
		{"a.json", `{"a": [`, "1:7: error: invalid JSON"},
		{"a.yaml", "a: 1\nb:\n  c: d: e\n", "3:3: error: invalid YAML: mapping values"},
		{"a.yaml", "a: 1\nb:\n\tc: d\n", "3:1: error: invalid YAML"},
		{"a.yaml", "a: 1\nb:\n  c: [d\ne: 1\n", "3:3: error: invalid YAML"},
		{"a.yaml", "a: 1\nb:\n  c:\n     d: 1\n    e: 2\n", "5:5: error: invalid YAML"},
		{"a.yaml", "a:\n  b: 1\nc:\n  d: 1\n e: 2\n", "5:2: error: invalid YAML"},
		{"a.yaml", "a: 1\nb: *gone", "2:4: error: invalid YAML: unknown anchor"},
		{"a.yaml", "a: 1\nb: x\x07", "2:5: error: invalid YAML: control characters"},
		{"a.yaml", "a: 1\nb: caf\xe9", "2:7: error: byte 0xE9 is not UTF-8"},
		{"a.yaml", "a: 1\n---\nb: 2", "3:1: error: the file holds a second YAML document"},
		{"a.yaml", "a: &a [*a]", "1:8: error: the alias *a is inside its own anchor"},
		{"a.yaml", "a: &a.b [*a.b]", "1:10: error: the alias *a.b is inside its own anchor"},
		{"a.yaml", "a: 1\nb: *gone.id", "2:1: error: invalid YAML: * or & is followed by no anchor"},
		{"a.yaml", "a:\n  b:\n    [c,, d]\n", "3:5: error: invalid YAML"},
		{"a.yaml", "x: 1\na:\n  b: |\n  \tc\n", "4:3: error: invalid YAML: found a tab"},
		{"a.yaml", "a: {<<: 1}", "1:9: error: << merges objects"},
		{"a.yaml", "[a]: 1", "1:1: error: a key must be a string"},
		{"a.yaml", bomb, "6:25: error: aliases expand to more than the limit"},
		{"a.yaml", "a: " + strings.Repeat("[", 300) + strings.Repeat("]", 300), "1:260: error: values nest deeper than the limit"},
		{"a.json", strings.Repeat("[", 300) + strings.Repeat("]", 300), "1:258: error: values nest deeper than the limit"},
		{"a.yaml", "a: [" + strings.Repeat("1,", source.MaxValues) + "]", "1:4000004: error: the file holds more than the limit"},
		{"a.json", strings.Repeat("[", 20_000), "1:258: error: values nest deeper than the limit"},
		{"a.yaml", "a: " + strings.Repeat("[", 20_000), "1:1: error: values nest deeper than the limit"},
		{"a.json", "[" + strings.Repeat("1,", source.MaxValues) + "1]", "1:4000000: error: the file holds more than the limit"},
		{"a.yaml", strings.Repeat(" ", source.MaxBytes+1), "1:1: error: the file is larger than the limit"},
	} {
		var diags diag.List
		source.Parse(c.name, []byte(c.text), &diags)
		if all := diags.All(); len(all) != 1 || !strings.HasPrefix(all[0].String(), c.name+":"+c.want) {
			t.Errorf("%.40q: got %v, want %s", c.text, all, c.want)
		}
	}
}
