package trigger

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/runtime/broker"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// maxDepth is how deep all, any and not may nest.
const maxDepth = 32

// attributeKeys gives the CloudEvents name of each attribute that has a key of its own.
var attributeKeys = map[string]string{"category": "category", "type": "type", "source": "source", "entity": "entitytype", "action": "action"}

// filter reads n, which if absent has the place of its trigger.
func (r *reader) filter(n *source.Node, pos diag.Pos, depth int) *Filter {
	if n == nil {
		return &Filter{Pos: pos}
	}
	r.settings(n, "a filter", "category", "type", "source", "entity", "action", "subjectPrefix", "subject", "headers", "data",
		"exact", "prefix", "suffix", "all", "any", "not")
	f := r.logic(n, depth, func(part *source.Node) *Filter { return r.filter(part, pos, depth+1) })
	for _, m := range n.Entries() {
		if name, ok := attributeKeys[m.Key]; ok {
			f.Attributes = append(f.Attributes, r.match(Text{m.KeyPos, name}, m, false))
		}
	}
	for _, m := range r.entries(n.Get("headers"), "headers") {
		f.Headers = append(f.Headers, r.match(Text{m.KeyPos, m.Key}, m, true))
	}
	f.SubjectPrefix = r.text(n.Get("subjectPrefix"), "subjectPrefix")
	f.Subject = r.text(n.Get("subject"), "subject")
	if _, err := broker.ParsePattern(f.Subject.Value); err != nil {
		r.diags.Errorf(f.Subject.Pos, "subject %q: %v", f.Subject.Value, err).WithFix("write it as orders.*.created or orders.>, or use subjectPrefix")
	}
	r.checkWildcards(f)
	var conditions []*Condition
	for _, m := range r.entries(n.Get("data"), "data") {
		conditions = r.conditions(conditions, broker.Path(m.Key), m)
	}
	// A filter has one condition a path, and "a.b" may stand beside "a: {b: ...}".
	seen := map[string]bool{}
	for _, c := range conditions {
		if path := fmt.Sprintf("%q", c.Path); seen[path] {
			f.All = append(f.All, &Filter{Pos: c.Pos, Data: []*Condition{c}})
		} else {
			f.Data = append(f.Data, c)
			seen[path] = true
		}
	}
	return f
}

var (
	parameter    = regexp.MustCompile(`\{[^{}]+\}`)
	mqttWildcard = regexp.MustCompile(`(^|[./])[+#]([./]|$)`)
	ownWildcard  = regexp.MustCompile(`\*|(^|[./])>$`)
)

// checkWildcards reports text that is meant to stand for many values, and would be compared as it is.
func (r *reader) checkWildcards(f *Filter) {
	for wildcard, t := range map[*regexp.Regexp]Text{mqttWildcard: f.Subject, ownWildcard: f.SubjectPrefix} {
		if parameter.MatchString(t.Value) || wildcard.MatchString(t.Value) {
			r.diags.Errorf(t.Pos, "%q would be compared as it is written, and no event has such an address", t.Value).
				WithFix("wildcards go in subject: * for one level, and a final > for the rest")
		}
	}
	for _, m := range f.Attributes {
		for _, t := range append(slices.Clip(m.Exact), m.Prefix, m.Suffix) {
			if m.Name.Value == "source" && strings.Contains(t.Value, "*") {
				r.diags.Warnf(t.Pos, "* is no wildcard in a source").WithFix("write {prefix: TEXT} or {suffix: TEXT}")
			}
		}
	}
}

// logic reads the keys that Knative's filters have too.
func (r *reader) logic(n *source.Node, depth int, part func(*source.Node) *Filter) *Filter {
	f := &Filter{Pos: n.Pos}
	if depth > maxDepth {
		r.diags.Errorf(n.Pos, "filters nest deeper than the limit of %d levels", maxDepth)
		return f
	}
	for _, item := range r.list(n.Get("all"), "all", false) {
		f.All = append(f.All, part(item))
	}
	for _, item := range r.list(n.Get("any"), "any", false) {
		f.Any = append(f.Any, part(item))
	}
	if not := n.Get("not"); not != nil {
		f.Not = part(not)
	}
	for _, how := range []string{"exact", "prefix", "suffix"} {
		for _, m := range r.entries(n.Get(how), how) {
			match := &Match{Name: r.attributeName(m)}
			switch value := r.text(m.Value, m.Key); how {
			case "exact":
				match.Exact = []Text{value}
			case "prefix":
				match.Prefix = value
			default:
				match.Suffix = value
			}
			f.All = append(f.All, &Filter{Pos: m.KeyPos, Attributes: []*Match{match}})
		}
	}
	return f
}

var attributeName = regexp.MustCompile(`^[a-z0-9]+$`)

func (r *reader) attributeName(m source.Member) Text {
	if !attributeName.MatchString(m.Key) {
		r.diags.Errorf(m.KeyPos, "%q cannot name a CloudEvents attribute", m.Key).WithFix("use lower-case letters and digits only")
	}
	return Text{m.KeyPos, m.Key}
}

func (r *reader) match(name Text, m source.Member, header bool) *Match {
	n := m.Value
	if n.Kind != source.Object {
		return &Match{Name: name, Exact: r.texts(n, m.Key)}
	}
	r.settings(n, "the match of "+m.Key, "exact", "prefix", "suffix")
	if len(n.Members) == 0 && !header {
		r.diags.Errorf(n.Pos, "the match of %s needs exact, prefix or suffix", m.Key)
	}
	return &Match{name, r.texts(n.Get("exact"), "exact"), r.text(n.Get("prefix"), "prefix"), r.text(n.Get("suffix"), "suffix")}
}

// Operators are the keys of a condition.
var Operators = []string{"equals", "in", "min", "max", "exists"}

// conditions appends what m asks of the field at path. An object with no operator goes on to the fields within.
func (r *reader) conditions(all []*Condition, path []string, m source.Member) []*Condition {
	n := m.Value
	c := &Condition{Pos: m.KeyPos, Path: path}
	switch {
	case n.Kind == source.Array:
		r.diags.Errorf(n.Pos, "a field is compared with a string, a number, a boolean or null, not with a list").WithFix("for one of several values, write {in: [...]}")
	case n.Kind != source.Object:
		c.In = []*source.Node{n}
	case len(n.Members) == 0:
		r.diags.Errorf(n.Pos, "the condition on %s needs equals, in, min, max or exists", m.Key)
	case !slices.ContainsFunc(n.Keys(), func(key string) bool { return slices.Contains(Operators, key) }):
		for _, inner := range n.Members {
			all = r.conditions(all, slices.Concat(path, broker.Path(inner.Key)), inner)
		}
		return all
	default:
		r.operators(c, n)
	}
	return append(all, c)
}

func (r *reader) operators(c *Condition, n *source.Node) {
	s := r.settings(n, "a condition", Operators...)
	c.In = r.list(n.Get("in"), "in", false)
	c.Min = n.Get("min")
	c.Max = n.Get("max")
	if equals := n.Get("equals"); equals != nil {
		if c.In != nil {
			r.diags.Errorf(equals.Pos, "a condition takes equals or in, not both")
		}
		c.In = []*source.Node{equals}
	}
	for _, value := range c.In {
		if value.Kind >= source.Array {
			r.diags.Errorf(value.Pos, "a field is compared with a string, a number, a boolean or null, not with %s", value.Kind).
				WithFix("test a field within it, as in lines.0.sku")
		}
	}
	for _, key := range []string{"min", "max"} {
		if bound := n.Get(key); bound != nil && bound.Kind != source.Number {
			r.diags.Errorf(bound.Pos, "%s must be a number, not %s", key, spec.Describe(bound))
		}
	}
	c.Absent = !s.Flag("exists") && n.Get("exists").Is(source.Bool)
	if c.Absent && len(n.Members) > 1 {
		r.diags.Errorf(n.Get("exists").Pos, "a field that does not exist has no value to compare").WithFix("to accept either, put each under any")
	}
}
