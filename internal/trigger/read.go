package trigger

import (
	"errors"
	"io"
	"math"
	"os"
	"strings"
	"unicode"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// Load reads the file at path as [Read] does.
func Load(path string, diags *diag.List) []*Trigger {
	var data []byte
	f, err := os.Open(path)
	if err == nil {
		defer f.Close()
		data, err = io.ReadAll(io.LimitReader(f, source.MaxBytes+1))
	}
	if err != nil {
		diags.Errorf(diag.Pos{File: path, Line: 1, Column: 1}, "cannot read the trigger file: %v", errors.Unwrap(err))
		return nil
	}
	return Read(path, data, diags)
}

// Read reads YAML or JSON that holds a list of triggers, Kubernetes manifests or both, and reports all its problems.
// It leaves out a trigger that has an error, so that the others can be checked further in the same run.
func Read(name string, data []byte, diags *diag.List) []*Trigger {
	r := &reader{diags: diags, names: map[string]diag.Pos{}}
	documents := source.ParseAll(name, data, diags)
	for _, n := range documents {
		r.readBrokers(n)
	}
	for _, n := range documents {
		if n.Get("kind") != nil && n.Get("triggers") == nil {
			r.manifest(n)
		} else {
			r.file(n)
		}
	}
	if len(documents) > 0 && !r.found {
		diags.Errorf(documents[0].Pos, "the file holds no triggers").
			WithFix("list them under the key triggers, or give manifests of kind Trigger")
	}
	return r.triggers
}

type reader struct {
	diags    *diag.List
	triggers []*Trigger
	names    map[string]diag.Pos
	// found says that the file has a place for triggers, even an empty one.
	found bool
	// broker is that of the first Knative trigger.
	broker  string
	brokers []knativeBroker
}

func (r *reader) file(n *source.Node) {
	list := r.settings(n, "a trigger file", "triggers", "$schema").Get("triggers")
	r.found = r.found || list != nil
	if !list.Is(source.Null) {
		for _, item := range r.list(list, "triggers", true) {
			r.add(item, r.trigger)
		}
	}
}

// add reads one trigger, and keeps it if nothing is wrong with it.
func (r *reader) add(n *source.Node, read func(*source.Node) *Trigger) {
	before := r.diags.Errors()
	t := read(n)
	first, repeated := r.names[t.Name.Value]
	switch name := t.Name.Value; {
	case name == "":
	case strings.ContainsFunc(name, unicode.IsControl):
		r.diags.Errorf(t.Name.Pos, "a trigger's name cannot hold a line break or another control character")
	case repeated:
		r.diags.Errorf(t.Name.Pos, "duplicate trigger name %q", name).WithFix("rename this one or the one on line %d", first.Line)
	default:
		r.names[name] = t.Name.Pos
	}
	if r.diags.Errors() == before && t.Sink != nil && t.Name.Value != "" {
		r.triggers = append(r.triggers, t)
	}
}

func (r *reader) trigger(n *source.Node) *Trigger {
	s := r.settings(n, "a trigger", "name", "description", "from", "filter", "sink", "decrypt", "delivery")
	t := &Trigger{Decrypt: s.Flag("decrypt"), Filter: r.filter(n.Get("filter"), n.Pos, 0), From: r.texts(n.Get("from"), "from")}
	if n.Kind != source.Object && n.Kind != source.Null {
		return t
	}
	t.Name = r.text(r.need(n, "a trigger", "name"), "name")
	t.Description = r.text(n.Get("description"), "description").Value
	t.Sink = r.sink(r.need(n, "a trigger", "sink"))
	delivery := n.Get("delivery")
	t.Delivery = spec.ReadDelivery(delivery, r.diags, "maxHops")
	if m, ok := delivery.Member("maxHops"); ok {
		t.MaxHops = r.settings(source.NewObject(m.KeyPos, []source.Member{m}), "delivery", m.Key).Count(m.Key, math.MaxUint8)
	}
	if d := delivery.Get("deadLetter"); d.Is(source.Bool) {
		t.Delivery.DiscardDeadLetters = !d.True()
	} else {
		t.DeadLetter = r.sink(d)
	}
	return t
}

func (r *reader) settings(n *source.Node, what string, known ...string) spec.Settings {
	return spec.ReadSettings(n, what, r.diags, known...)
}

// need returns the value of a key that the object n must have.
func (r *reader) need(n *source.Node, what, key string) *source.Node {
	value := n.Get(key)
	if value == nil && n != nil {
		r.diags.Errorf(n.Pos, "%s needs %s", what, key)
	}
	return value
}

// text reads a string that is not empty. A number or a boolean counts as what it spells.
func (r *reader) text(n *source.Node, what string) Text {
	if n == nil {
		return Text{}
	}
	if n.Kind == source.String && n.Text == "" {
		r.diags.Errorf(n.Pos, "%s cannot be empty", what)
	} else if n.Str() == "" {
		r.diags.Errorf(n.Pos, "%s must be text, not %s", what, spec.Describe(n))
	}
	return Text{n.Pos, n.Str()}
}

// texts reads one text or a list of them.
func (r *reader) texts(n *source.Node, what string) (all []Text) {
	if n != nil && n.Kind != source.Array {
		return []Text{r.text(n, what)}
	}
	for _, item := range r.list(n, what, false) {
		all = append(all, r.text(item, what))
	}
	return all
}

func (r *reader) list(n *source.Node, what string, mayBeEmpty bool) []*source.Node {
	switch {
	case n == nil:
	case n.Kind != source.Array:
		r.diags.Errorf(n.Pos, "%s must be a list, not %s", what, spec.Describe(n))
	case len(n.Items) == 0 && !mayBeEmpty:
		r.diags.Errorf(n.Pos, "%s cannot be an empty list", what)
	}
	return n.Elements()
}

// entries returns the members of an object whose keys are the author's.
func (r *reader) entries(n *source.Node, what string) []source.Member {
	if !n.Is(source.Object) {
		r.settings(n, what)
	}
	return n.Entries()
}
