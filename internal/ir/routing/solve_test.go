package routing

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/internal/trigger"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

const document = `
asyncapi: 3.0.0
info: {title: T, version: '1'}
channels:
  listed:
    address: 'a.{p}'
    parameters: {p: {enum: [x, y]}}
    messages:
      m.one:
        payload:
          type: object
          required: [n]
          properties:
            n: {type: integer, minimum: 0, exclusiveMaximum: 4}
            s: {enum: [on, off]}
  open:
    address: 'b.{p}.c'
    messages:
      m.two:
        payload:
          properties:
            n: {type: number, nullable: true}
            s: {type: string, pattern: '^o'}
`

// The events of each channel are enough to show every way that the filters below can match.
var events = []struct{ addresses, n, s []string }{
	{[]string{"a.x", "a.y"}, []string{"0", "1", "2", "3"}, []string{"", `"on"`, `"off"`}},
	{[]string{"b.x.c", "b.xx.c", "b.z.c"}, []string{"", "null", "-1", "0", "1", "1.2", "1.5", "2", "5", "6"}, []string{"", `"on"`, `"off"`, `"oz"`}},
}

func randomFilter(r *rand.Rand, depth int) string {
	pick := func(of ...string) string { return of[r.IntN(len(of))] }
	if n := r.IntN(4); depth > 0 && n > 0 {
		a, b := randomFilter(r, depth-1), randomFilter(r, depth-1)
		return []string{"", "{all: [" + a + "," + b + "]}", "{any: [" + a + "," + b + "]}", "{all: [" + a + "], not: " + b + "}"}[n]
	}
	number := func() string { return pick("0", "1", "1.5", "5") }
	return pick(
		"{type: "+pick("m.one", "m.two", "{prefix: m.}")+"}",
		"{source: "+pick("a", "[a, b]", "{prefix: a}", "{suffix: b}")+"}",
		"{subject: '"+pick("a.*", "*.x", "*.x.>", "b.*.c", ">", "*.*", "b.x.d")+"'}",
		"{subjectPrefix: "+pick("a.y", "b.", "b.x", "b.x.d")+"}",
		"{data: {n: {"+pick("min", "max", "equals")+": "+number()+"}}}",
		"{data: {n: {min: "+number()+", max: "+number()+"}}}",
		"{data: {"+pick("n", "s")+": "+pick("null", "{exists: true}", "{exists: false}")+"}}",
		"{data: {s: {in: ["+pick("on", "off", "on, off", "bad")+"]}}}",
	)
}

// The search must find every message that the evaluator can match, and no other where it can list the addresses.
func TestSearchAgreesWithTheEvaluator(t *testing.T) {
	var diags diag.List
	doc := wire.Describe(spec.LoadBytes("api.yaml", []byte(document), spec.Options{}, &diags), &diags)
	c, r, verdicts := newChecker(doc, &diags), rand.New(rand.NewPCG(3, 4)), map[bool]int{}
	for range 1500 {
		text := randomFilter(r, 3)
		triggers := trigger.Read("t.yaml", []byte("triggers: [{name: t, sink: {log: info}, filter: "+text+"}]"), &diags)
		if err := diags.Err(); err != nil {
			t.Fatal(err)
		}
		route := &Route{Source: triggers[0]}
		route.matcher, _ = runtimeFilter(route.Source.Filter).Compile()
		for i, channel := range doc.Channels {
			got, want := c.canMatch(route, channel.Messages[0], c.addresses[channel], true), matchesSome(route, channel.Messages[0], i)
			exact := i == 0 || !strings.Contains(text, "subject")
			if verdicts[got]++; got != want && (want || exact) {
				t.Fatalf("%s on %s: the search says %v", text, channel.Spec.Name, got)
			}
		}
	}
	if min(verdicts[true], verdicts[false]) < 500 {
		t.Error("the filters are one-sided:", verdicts)
	}
}

func matchesSome(r *Route, m *wire.Message, channel int) bool {
	member := func(key, value string) string {
		if value == "" {
			return ""
		}
		return fmt.Sprintf("%q:%s,", key, value)
	}
	e := &bus.RawEvent{}
	e.Type = m.Info.Name
	for _, n := range events[channel].n {
		for _, s := range events[channel].s {
			e.Payload = []byte("{" + member("n", n) + member("s", s) + `"z":0}`)
			for _, e.Address = range events[channel].addresses {
				for _, e.Source = range []string{"", "a", "b", "ab", "az", "zb"} {
					if r.matcher.Matches(e) {
						return true
					}
				}
			}
		}
	}
	return false
}
