package broker_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/runtime/broker"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/provider"
)

func TestFilters(t *testing.T) {
	e := handMade("order.created", "/shop", "events.orders.eu",
		` {"total": 1e3, "big": 9007199254740993, "currency": "E\u0055R", "code": "7", "gift": false, "note": null, "a.b": 1, "lines": [{"sku": "x"}]}`)
	e.Category, e.Actor.Type = "orders", "user"
	e.Headers = provider.Headers{{Name: "Tenant", Value: "acme"}, {Name: "empty"}, {Name: "ce_zone", Value: "north"}}
	for text, want := range map[string]bool{
		`{}`: true,
		`{"type": {"exact": ["x", "order.created"]}, "category": {"exact": ["orders"]}}`: true,
		`{"type": {"exact": ["order.created"]}, "category": {"exact": ["payments"]}}`:    false,
		`{"entity": {"exact": ["order"]}, "action": {"suffix": "ed"}}`:                   true,
		`{"source": {"prefix": "/sh", "suffix": "x"}}`:                                   false,
		`{"subjectPrefix": "events.orders.e"}`:                                           true,
		`{"subject": "events.*.eu"}`:                                                     true,
		`{"subject": "events.*"}`:                                                        false,
		`{"subject": "events.>"}`:                                                        true,
		`{"subject": "events.orders.eu.>"}`:                                              false,
		`{"subject": "events.orders"}`:                                                   false,
		`{"headers": {"tenant": {"exact": ["acme"]}, "empty": {}}}`:                      true,
		`{"headers": {"missing": {}}}`:                                                   false,
		`{"attributes": {"actortype": {"exact": ["user"]}, "zone": {"prefix": "n"}}}`:    true,
		`{"attributes": {"subject": {"suffix": ".eu"}, "specversion": {}}}`:              true,
		`{"attributes": {"actorid": {}}}`:                                                false,
		`{"any": [{"subject": "x"}, {"subject": ">"}], "not": {"subject": "x"}}`:         true,
		`{"all": [{"subject": "x"}, {}]}`:                                                false,
		`{"not": {}}`:                                                                    false,
		`{"data": {"total": {"in": [1000.0], "min": 1000, "max": 1000}}}`:                true,
		`{"data": {"total": {"min": 1000.0000000000000001}}}`:                            false,
		`{"data": {"big": {"max": 9007199254740992}}}`:                                   false,
		`{"data": {"currency": {"in": ["CHF", "EUR"]}}}`:                                 true,
		`{"data": {"code": {"in": [7]}}}`:                                                false,
		`{"data": {"code": {"min": 0}}}`:                                                 false,
		`{"data": {"gift": {"in": [false]}, "note": {"in": [null]}}}`:                    true,
		`{"data": {"gift": {"in": ["false", null, 0]}}}`:                                 false,
		`{"data": {"note": {}, "other": {"absent": true}}}`:                              true,
		`{"data": {"note": {"absent": true}}}`:                                           false,
		`{"data": {"other": {"in": [null]}}}`:                                            false,
		`{"data": {"lines.0.sku": {"in": ["x"]}, "/a.b": {"in": [1]}}}`:                  true,
	} {
		var f broker.Filter
		d := json.NewDecoder(strings.NewReader(text))
		d.UseNumber()
		d.DisallowUnknownFields()
		check(t, d.Decode(&f))
		if got := must(f.Compile()).Matches(e); got != want {
			t.Errorf("%s: got %v", text, got)
		}
	}
}

func TestAWildcardEndsAtTheSeparatorBesideIt(t *testing.T) {
	p := must(broker.ParsePattern("sensors/*/temp"))
	if !p.Matches("sensors/v1.2/temp") || p.Matches("sensors/a/b/temp") || p.Matches("sensors//temp") {
		t.Error("the wildcard is not one level between slashes")
	}
}

func TestBadFilters(t *testing.T) {
	endless := &broker.Filter{}
	endless.Not = endless
	data := func(c broker.Condition) broker.Filter {
		return broker.Filter{Data: map[string]broker.Condition{"x": c}}
	}
	for want, f := range map[string]broker.Filter{
		"a whole level":         {Any: []broker.Filter{{Subject: "orders*"}}},
		"the last level":        {Subject: "a.>.b"},
		"deeper than the limit": *endless,
		`"ten" is not a number`: data(broker.Condition{Min: "ten"}),
		"a []int is not":        data(broker.In([]int{1})),
		"a float64 is not":      data(broker.In(math.NaN())),
		"no value to compare":   data(broker.Condition{Absent: true, Max: "1"}),
	} {
		_, err := f.Compile()
		wantError(t, err, want)
	}
}

// The index may pass over no trigger whose filter matches.
func TestIndexAgreesWithFilters(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	pick := func(of ...string) string { return of[r.IntN(len(of))] }
	text := func() string { return pick("", "a", "b", "ab", "a.b", "a.b.a", "b.a", "a/b", "a/b.a", "a..b") }
	match := func() (m broker.Match) {
		for range r.IntN(3) * r.IntN(6) {
			m.Exact = append(m.Exact, text())
		}
		m.Prefix, m.Suffix = pick("", "", text()), pick("", "", text())
		return m
	}
	var filter func(depth int) broker.Filter
	filter = func(depth int) (f broker.Filter) {
		for range r.IntN(4) {
			switch r.IntN(7 + 3*min(depth, 1)) {
			case 0:
				f.Type = match()
			case 1:
				f.Source = match()
			case 2:
				f.Action = match()
			case 3:
				f.SubjectPrefix = text()
			case 4:
				f.Subject = pick("*", ">", "a.*", "*.a", "a.>", "*.*.a", "a/*", "*/b.*", "a.b", "a.*.b", "*.>")
			case 5:
				f.Headers = map[string]broker.Match{pick("h", "H", "g"): match()}
			case 6:
				f.Data = map[string]broker.Condition{"n": broker.In(r.IntN(2))}
			case 7:
				f.All = append(f.All, filter(depth-1), filter(depth-1))
			case 8:
				f.Any = append(f.Any, filter(depth-1), filter(depth-1))
			default:
				f.Not = new(filter(depth - 1))
			}
		}
		return f
	}
	var triggers []broker.Trigger
	var matchers []*broker.Matcher
	for i := range 600 {
		f := filter(3)
		triggers, matchers = append(triggers, broker.Trigger{Name: fmt.Sprint(i), Filter: f, Sink: discard}), append(matchers, must(f.Compile()))
	}
	b := must(broker.New(t.Context(), broker.Config{Triggers: triggers}))
	for range 1000 {
		e := handMade(text(), text(), text(), fmt.Sprintf(`{"n":%d}`, r.IntN(2)))
		e.Headers.Set(pick("h", "g"), text())
		var want []string
		for i, m := range matchers {
			if m.Matches(e) {
				want = append(want, triggers[i].Name)
			}
		}
		if got := b.Match(nil, e); !slices.Equal(got, want) || len(want) == 0 || len(want) == len(triggers) {
			t.Fatalf("%+v matched\n%v, want\n%v", e, got, want)
		}
	}
}

// shapes are ways to write many triggers. Of each, numbers 0 and 1 alone match [benchEvent].
var shapes = map[string]func(n int) broker.Filter{
	"type": func(n int) broker.Filter { return broker.Filter{Type: broker.Exact(fmt.Sprint("order.created.", n/2))} },
	"type and source": func(n int) broker.Filter {
		return broker.Filter{Type: broker.Exact(fmt.Sprint("order.created.", n/2%22)), Source: broker.Exact(fmt.Sprint("/shop/", n/44, "/web"))}
	},
	"header": func(n int) broker.Filter {
		return broker.Filter{Category: broker.Exact("orders"), Headers: map[string]broker.Match{"tenant": broker.Exact(fmt.Sprint("tenant-", n/2))}}
	},
	"prefix":  func(n int) broker.Filter { return broker.Filter{Source: broker.Prefix(fmt.Sprint("/shop/", n/2, "/"))} },
	"suffix":  func(n int) broker.Filter { return broker.Filter{Type: broker.Suffix(fmt.Sprint(".created.", n/2))} },
	"subject": func(n int) broker.Filter { return broker.Filter{Subject: fmt.Sprint("events.*.r", n/2, ".>")} },
	"any and not": func(n int) broker.Filter {
		return broker.Filter{
			Any: []broker.Filter{{Type: broker.Exact(fmt.Sprint("order.created.", n/2))}, {Type: broker.Exact(fmt.Sprint("order.paid.", n/2))}},
			Not: &broker.Filter{Source: broker.Exact("/replay")},
		}
	},
}

func benchEvent() *bus.RawEvent {
	e := handMade("order.created.0", "/shop/0/web", "events.orders.r0.new", `{"currency":"EUR","total":1200}`)
	e.Category, e.Headers = "orders", provider.Headers{{Name: "tenant", Value: "tenant-0"}}
	return e
}

func brokerOf(tb testing.TB, n int, shape func(int) broker.Filter) *broker.Broker {
	triggers := make([]broker.Trigger, n)
	for i := range triggers {
		// The two that match come last, where a scan would find them latest.
		triggers[n-1-i] = broker.Trigger{Name: fmt.Sprint(i), Filter: shape(i), Sink: discard}
	}
	b := must(broker.New(tb.Context(), broker.Config{Triggers: triggers}))
	if got := b.Match(nil, benchEvent()); len(got) != 2 {
		tb.Fatal("matched", got)
	}
	return b
}

func TestMatchingAllocatesNothing(t *testing.T) {
	for name, shape := range shapes {
		b, e, names := brokerOf(t, 1000, shape), benchEvent(), make([]string, 0, 2)
		// The race detector has pools drop a quarter of what they get, which rounds down to none.
		if n := testing.AllocsPerRun(200, func() { b.Match(names, e) }); n != 0 {
			t.Errorf("%s: %v allocations", name, n)
		}
	}
}

func eachShape(b *testing.B, run func(*testing.B, *broker.Broker, *bus.RawEvent)) {
	for _, name := range []string{"type", "type and source", "header", "prefix", "suffix", "subject", "any and not"} {
		for _, n := range []int{10, 1000} {
			b.Run(fmt.Sprint(name, "/triggers=", n), func(b *testing.B) {
				b.ReportAllocs()
				run(b, brokerOf(b, n, shapes[name]), benchEvent())
			})
		}
	}
}

func BenchmarkMatch(b *testing.B) {
	eachShape(b, func(b *testing.B, br *broker.Broker, e *bus.RawEvent) {
		names := make([]string, 0, 2)
		for b.Loop() {
			br.Match(names, e)
		}
	})
}

func BenchmarkRoute(b *testing.B) {
	eachShape(b, func(b *testing.B, br *broker.Broker, e *bus.RawEvent) {
		for b.Loop() {
			if result, err := br.Route(b.Context(), e); result.Delivered != 2 {
				b.Fatal(result, err)
			}
		}
	})
}
