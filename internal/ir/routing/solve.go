package routing

import (
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/field"
	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/internal/trigger"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/spec"
)

// Whether a filter can match a message is decided by search. Each thing that the filter looks at is a variable with a
// few sample values, one for each way that the tests on it can come out together. Every doubt counts as a match: a
// wrong "no" would leave a channel unwatched, where a wrong "yes" costs a consumer at most.

type truth int8

const (
	no truth = iota - 1
	maybe
	yes
)

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}

// formula is all of its parts, negated or not, or else one test on a variable.
type formula struct {
	parts   []*formula
	negated bool

	variable *variable
	// results holds the test's result for each of the variable's samples.
	results []truth
}

type variable struct {
	samples int
	// chosen is the sample being tried, or -1.
	chosen int
}

func (f *formula) value() truth {
	result := yes
	if v := f.variable; v != nil && v.chosen >= 0 {
		result = f.results[v.chosen]
	} else if v != nil {
		result = slices.Min(f.results)
		if result != slices.Max(f.results) {
			result = maybe
		}
	}
	for i := 0; i < len(f.parts) && result != no; i++ {
		result = min(result, f.parts[i].value())
	}
	if f.negated {
		return -result
	}
	return result
}

func not(parts ...*formula) *formula { return &formula{parts: parts, negated: true} }

// tests gathers the tests on one variable, each with its place in the formula.
type tests[T any] struct {
	list   []T
	leaves []*formula
}

func (t *tests[T]) add(test T) *formula {
	t.list = append(t.list, test)
	t.leaves = append(t.leaves, new(formula))
	return t.leaves[len(t.leaves)-1]
}

// bind runs each test on each sample, and returns their variable.
func bind[T, S any](t *tests[T], samples []S, run func(T) func(S) truth) *variable {
	v := &variable{samples: len(samples), chosen: -1}
	for i, leaf := range t.leaves {
		leaf.variable = v
		test := run(t.list[i])
		for _, s := range samples {
			leaf.results = append(leaf.results, test(s))
		}
	}
	return v
}

// group keeps the tests on each of several variables, in the order that they were met.
type group[T any] struct {
	names  []string
	byName map[string]*tests[T]
}

func (g *group[T]) add(name string, test T) *formula {
	if g.byName[name] == nil {
		put(&g.byName, name, new(tests[T]))
		g.names = append(g.names, name)
	}
	return g.byName[name].add(test)
}

type problem struct {
	addresses           tests[func(address) truth]
	attributes, headers group[*trigger.Match]
	data                group[*trigger.Condition]
}

func (p *problem) formula(f *trigger.Filter) *formula {
	var all []*formula
	for _, m := range f.Attributes {
		all = append(all, p.attributes.add(m.Name.Value, m))
	}
	for _, m := range f.Headers {
		all = append(all, p.headers.add(strings.ToLower(m.Name.Value), m))
	}
	if f.Subject.Value != "" {
		all = append(all, p.addresses.add(pattern(f.Subject.Value)))
	}
	if f.SubjectPrefix.Value != "" {
		all = append(all, p.addresses.add(prefix(f.SubjectPrefix.Value)))
	}
	for _, c := range f.Data {
		all = append(all, p.data.add(pathText(c.Path), c))
	}
	for _, part := range f.All {
		all = append(all, p.formula(part))
	}
	if len(f.Any) > 0 {
		none := not()
		for _, part := range f.Any {
			none.parts = append(none.parts, not(p.formula(part)))
		}
		all = append(all, none)
	}
	if f.Not != nil {
		all = append(all, not(p.formula(f.Not)))
	}
	return &formula{parts: all}
}

const (
	// maxSearch bounds the samples that are tried for one message.
	maxSearch = 2000
	// maxSamples bounds the samples of one variable, and its tests. Beyond it they all count as doubts.
	maxSamples = 1024
)

// canMatch reports whether the filter of r can match an event of m at one of the addresses. Unless data is set, it
// supposes that data conditions can come out either way.
func (c *checker) canMatch(r *Route, m *wire.Message, addresses []address, data bool) bool {
	if len(addresses) == 0 || !r.matcher.Admits(&m.Info) {
		return false
	}
	if !data {
		return solve(r, m, addresses, func([]string) *payloadField { return nil })
	}
	return solve(r, m, addresses, func(path []string) *payloadField { return c.field(m, path) }) && c.fitsBranches(r, m, addresses)
}

// fitsBranches reports whether each oneOf in which the filter tests several fields has a branch that can match.
func (c *checker) fitsBranches(r *Route, m *wire.Message, addresses []address) bool {
	tested := map[string]int{}
	var shared [][]string
	walk(r.Source.Filter, func(f *trigger.Filter) {
		for _, condition := range f.Data {
			for depth := range condition.Path {
				at := condition.Path[:depth]
				tested[pathText(at)]++
				if tested[pathText(at)] == 2 {
					shared = append(shared, at)
				}
			}
		}
	})
	for _, at := range shared {
		for _, union := range c.field(m, at).Schemas {
			fits := func(branch *spec.Schema) bool {
				return solve(r, m, addresses, func(path []string) *payloadField {
					if len(path) <= len(at) || !slices.Equal(path[:len(at)], at) {
						return c.field(m, path)
					}
					return c.fieldOf(c.payload(m), path, field.Choice{Depth: len(at), Union: union, Branch: branch})
				})
			}
			if len(union.OneOf) > 1 && !slices.ContainsFunc(union.OneOf, fits) {
				return false
			}
		}
	}
	return true
}

// solve searches for a match. fieldAt returns nil for a field whose conditions may come out either way.
func solve(r *Route, m *wire.Message, addresses []address, fieldAt func(path []string) *payloadField) bool {
	var p problem
	root := p.formula(r.Source.Filter)
	var variables []*variable
	if len(p.addresses.list) > 0 {
		variables = append(variables, bind(&p.addresses, addresses, func(test func(address) truth) func(address) truth { return test }))
	}
	for _, name := range p.attributes.names {
		t := p.attributes.byName[name]
		if value, key := fixed(name, m); key != "" {
			bindText(t, []text{{value, value != ""}})
		} else {
			variables = append(variables, bindText(t, textSamples(t.list)))
		}
	}
	for _, name := range p.headers.names {
		t := p.headers.byName[name]
		if m.Info.ClosedHeaders && !slices.ContainsFunc(m.Headers.Fields, func(f generated.Field) bool { return strings.EqualFold(f.Name, name) }) {
			bindText(t, []text{{}})
		} else {
			variables = append(variables, bindText(t, textSamples(t.list)))
		}
	}
	for _, name := range p.data.names {
		t := p.data.byName[name]
		var samples [][]byte
		if f := fieldAt(t.list[0].Path); f != nil {
			samples = f.samples(t.list)
		}
		variables = append(variables, bindData(t, samples))
	}
	budget := maxSearch
	return satisfiable(root, variables, &budget)
}

func satisfiable(f *formula, open []*variable, budget *int) bool {
	*budget--
	if value := f.value(); value != maybe || len(open) == 0 || *budget < 0 {
		return value != no
	}
	v := open[0]
	defer func() { v.chosen = -1 }()
	for v.chosen = range v.samples {
		if satisfiable(f, open[1:], budget) {
			return true
		}
	}
	return false
}

// doubt binds tests of which nothing is known.
func doubt[T any](t *tests[T]) *variable {
	return bind(t, []truth{maybe}, func(T) func(truth) truth { return func(truth) truth { return maybe } })
}

// text is the value of an attribute or a header.
type text struct {
	value   string
	present bool
}

func bindText(t *tests[*trigger.Match], samples []text) *variable {
	if samples == nil {
		return doubt(t)
	}
	return bind(t, samples, func(m *trigger.Match) func(text) truth {
		match := runtimeMatch(m)
		return func(s text) truth { return truthOf(s.present && match.Matches(s.value)) }
	})
}

// textSamples returns nil where there are too many. Any text that is not named passes the same tests as the sample
// with its longest prefix and suffix.
func textSamples(matches []*trigger.Match) []text {
	samples := []text{{}}
	prefixes := []string{""}
	suffixes := []string{""}
	for _, m := range matches {
		for _, value := range m.Exact {
			samples = append(samples, text{value.Value, true})
		}
		prefixes = append(prefixes, m.Prefix.Value)
		suffixes = append(suffixes, m.Suffix.Value)
	}
	prefixes = distinct(prefixes)
	suffixes = distinct(suffixes)
	if len(matches) > maxSamples || len(samples)+len(prefixes)*len(suffixes) > maxSamples {
		return nil
	}
	for _, p := range prefixes {
		for _, s := range suffixes {
			samples = append(samples, text{p + otherText + s, true})
		}
	}
	return samples
}

func distinct(texts []string) []string {
	slices.Sort(texts)
	return slices.Compact(texts)
}

// bindData asks the runtime's evaluator, to which each sample is a whole payload. An empty one is an absent field.
func bindData(t *tests[*trigger.Condition], samples [][]byte) *variable {
	if samples == nil {
		return doubt(t)
	}
	return bind(t, samples, func(c *trigger.Condition) func([]byte) truth {
		whole := *c
		whole.Path = nil
		matcher, _ := runtimeFilter(&trigger.Filter{Data: []*trigger.Condition{&whole}}).Compile() // it is part of one that compiled
		return func(sample []byte) truth { return truthOf(matcher.Matches(&bus.RawEvent{Payload: sample})) }
	})
}
