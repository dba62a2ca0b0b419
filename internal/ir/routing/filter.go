package routing

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/internal/trigger"
	"github.com/evgen-dev/evgen/runtime/broker"
	"github.com/evgen-dev/evgen/runtime/codec/jsonpointer"
)

// runtimeFilter returns a filter as the evaluator takes it.
func runtimeFilter(f *trigger.Filter) broker.Filter {
	out := broker.Filter{Subject: f.Subject.Value, SubjectPrefix: f.SubjectPrefix.Value}
	own := map[string]*broker.Match{"category": &out.Category, "type": &out.Type, "source": &out.Source, "entitytype": &out.Entity, "action": &out.Action}
	for _, m := range f.Attributes {
		if field, match := own[m.Name.Value], runtimeMatch(m); field != nil && !match.IsZero() {
			*field = match
		} else {
			put(&out.Attributes, m.Name.Value, match)
		}
	}
	for _, m := range f.Headers {
		put(&out.Headers, m.Name.Value, runtimeMatch(m))
	}
	for _, c := range f.Data {
		put(&out.Data, pathText(c.Path), runtimeCondition(c))
	}
	for _, part := range f.All {
		out.All = append(out.All, runtimeFilter(part))
	}
	for _, part := range f.Any {
		out.Any = append(out.Any, runtimeFilter(part))
	}
	if f.Not != nil {
		out.Not = new(runtimeFilter(f.Not))
	}
	if len(f.All) == 1 && len(f.Attributes)+len(f.Headers)+len(f.Data)+len(f.Any) == 0 && f.Not == nil && out.Subject+out.SubjectPrefix == "" {
		return out.All[0]
	}
	return out
}

func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}

func runtimeMatch(m *trigger.Match) broker.Match {
	out := broker.Match{Prefix: m.Prefix.Value, Suffix: m.Suffix.Value}
	for _, value := range m.Exact {
		out.Exact = append(out.Exact, value.Value)
	}
	return out
}

func runtimeCondition(c *trigger.Condition) broker.Condition {
	out := broker.Condition{Min: json.Number(c.Min.Str()), Max: json.Number(c.Max.Str()), Absent: c.Absent}
	for _, n := range c.In {
		out.In = append(out.In, map[source.Kind]any{source.String: n.Text, source.Number: json.Number(n.Text), source.Bool: n.True()}[n.Kind])
	}
	return out
}

// pathText spells a path with dots, or as a JSON pointer where dots would be misread.
func pathText(path []string) string {
	text := strings.Join(path, ".")
	if slices.Equal(broker.Path(text), path) {
		return text
	}
	return jsonpointer.Of(path...)
}

// walk calls visit for f and each filter within it.
func walk(f *trigger.Filter, visit func(*trigger.Filter)) {
	if f == nil {
		return
	}
	visit(f)
	for _, part := range slices.Concat(f.All, f.Any, []*trigger.Filter{f.Not}) {
		walk(part, visit)
	}
}
