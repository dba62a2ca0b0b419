// Package shape checks that a document's objects have the keys and the kinds of value that AsyncAPI gives them.
//
// A fault is an error only in a field that the generated code depends on. Schemas are checked where they are read.
package shape

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec/diag"
	"github.com/evgen-dev/evgen/spec/internal/refs"
)

// form describes a value. The zero form accepts anything.
type form struct {
	kind source.Kind
	// name is what an object with fields is called: "a server".
	name   string
	fields fields
	// each describes a list's elements, or the values of an object whose keys are the author's.
	each *form
	// keys is what the author's keys must match.
	keys *regexp.Regexp
	// oneOf lists the values that a string may have.
	oneOf []string
	// referable lets a string be a $ref to its text.
	referable bool
	// also makes the checks that the rest cannot express.
	also func(c *checker, n *source.Node)
	// vital makes a fault an error, and required makes absence a fault.
	vital, required bool
}

type fields map[string]*form

type visit struct {
	node *source.Node
	name string
}

type checker struct {
	refs  *refs.Resolver
	diags *diag.List
	seen  map[visit]bool
}

// Check reports the faults of form in a 2.x or 3.x document.
func Check(root *source.Node, v2 bool, r *refs.Resolver, diags *diag.List) {
	c := &checker{refs: r, diags: diags, seen: map[visit]bool{}}
	c.check(root, "the document", root.Pos, document(v2))
	if v2 && root.Get("channels") == nil {
		diags.Warnf(root.Pos, "a 2.x document needs channels")
	}
}

func (c *checker) report(f *form, pos diag.Pos, format string, args ...any) *diag.Diagnostic {
	if f.vital {
		return c.diags.Errorf(pos, format, args...)
	}
	return c.diags.Warnf(pos, format, args...)
}

// check looks at the value called label, whose key is at keyPos.
func (c *checker) check(n *source.Node, label string, keyPos diag.Pos, f *form) {
	if f.kind == source.Null {
		if f.also != nil {
			f.also(c, n)
		}
		return
	}
	if ref := n.Get("$ref"); ref != nil && ref.Kind != source.String {
		c.diags.Errorf(ref.Pos, "$ref must be a string, not %s", ref.Kind).WithFix("put quotes around it: in YAML an unquoted # starts a comment")
		return
	}
	if refs.IsRef(n) && f.referable {
		c.refs.Prose(n) // for its warnings
		return
	}
	if refs.IsRef(n) && f.kind >= source.Array {
		c.siblings(n, f)
		n = c.refs.Follow(n)
		if n == nil {
			return
		}
		keyPos = n.Pos
	}
	if n.Kind != f.kind {
		c.wrongKind(n, label, keyPos, f)
		return
	}
	if n.Kind >= source.Array {
		if c.seen[visit{n, f.name}] {
			return
		}
		c.seen[visit{n, f.name}] = true
	}
	c.contents(n, label, keyPos, f)
}

// siblings looks at the keys beside a $ref. They are lost, but on a form that has $ref among its fields.
func (c *checker) siblings(n *source.Node, f *form) {
	const fix = "move it into what the $ref points at"
	for _, m := range n.Members {
		switch field := f.fields[m.Key]; {
		case f.fields["$ref"] != nil:
			if field != nil {
				c.check(m.Value, m.Key, m.KeyPos, field)
			}
		case m.Key == "x-evgen":
			c.diags.Errorf(m.KeyPos, "x-evgen would be ignored beside $ref").WithFix(fix)
		case field != nil && described[m.Key] == nil, f.each != nil && m.Key != "$ref":
			c.diags.Warnf(m.KeyPos, "%s is ignored beside $ref", m.Key).WithFix(fix)
		}
	}
}

func (c *checker) wrongKind(n *source.Node, label string, keyPos diag.Pos, f *form) {
	switch {
	case n.Kind == source.Null && f.required:
		c.report(f, keyPos, "%s has no value", label)
	case n.Kind == source.Null:
		c.diags.Warnf(keyPos, "%s has no value", label)
	case f.kind == source.Object && n.Kind == source.Array && len(n.Items) == 0 && !f.required:
		// PHP has one type for both, and writes either as [].
		c.diags.Warnf(n.Pos, "%s is an empty list, and is read as an empty object", label).WithFix("write {}")
	case f.kind == source.String && n.Kind < source.String && (!f.vital || !f.required):
		c.diags.Warnf(n.Pos, "%s should be a string, not %s", label, n.Kind).WithFix("put quotes around it")
	default:
		d := c.report(f, n.Pos, "%s must be %s, not %s", label, f.kind, n.Kind)
		switch {
		case n.Kind == source.String && strings.HasPrefix(n.Text, "#/"):
			d.WithFix("write {$ref: '%s'}", n.Text)
		case refs.IsRef(n):
			d.WithFix("write the value in place: AsyncAPI allows no $ref here")
		case f.kind == source.String && n.Kind == source.Object:
			d.WithFix(`put quotes around text that starts with { or holds ": "`)
		case f.kind == source.String && n.Kind == source.Array:
			d.WithFix("write one value, with quotes around it if it starts with [ or -")
		}
	}
}

func (c *checker) contents(n *source.Node, label string, keyPos diag.Pos, f *form) {
	if f.oneOf != nil && !slices.Contains(f.oneOf, n.Text) {
		c.report(f, n.Pos, "%s cannot be %q", label, n.Text).Suggest(n.Text, f.oneOf)
	}
	for _, item := range n.Items {
		c.check(item, "an entry of "+label, item.Pos, f.each)
	}
	for _, m := range n.Members {
		switch {
		case f.each != nil:
			if f.keys != nil && !f.keys.MatchString(m.Key) {
				c.diags.Warnf(m.KeyPos, "AsyncAPI does not allow the key %q in %s", m.Key, label).
					WithFix("evgen reads it all the same; for other tools, make it match %s", f.keys)
			}
			c.check(m.Value, m.Key, m.KeyPos, f.each)
		case f.fields[m.Key] != nil:
			c.check(m.Value, m.Key, m.KeyPos, f.fields[m.Key])
		case f.fields != nil:
			c.unknown(m, f)
		}
	}
	var missing []string
	for key, field := range f.fields {
		if field.required && n.Get(key) == nil {
			missing = append(missing, key)
		}
	}
	slices.Sort(missing)
	for _, key := range missing {
		c.report(f.fields[key], keyPos, "%s needs %s", cmp.Or(f.name, label), key)
	}
	if f.also != nil {
		f.also(c, n)
	}
}

func (c *checker) unknown(m source.Member, f *form) {
	if m.Key == "x-evgen" {
		c.diags.Errorf(m.KeyPos, "x-evgen has no meaning on %s", f.name).WithFix("it goes on the document, a channel, a message or a receiving operation")
		return
	}
	near, ok := diag.Nearest(m.Key, slices.Sorted(maps.Keys(f.fields)))
	switch extension := strings.HasPrefix(m.Key, "x-"); {
	case ok && near == "x-evgen":
		// Ignoring it could send in the clear what was meant to be encrypted.
		if _, meant := diag.Nearest(strings.TrimPrefix(m.Key, "x-"), []string{"evgen"}); meant || !extension {
			c.diags.Errorf(m.KeyPos, "unknown key %q in %s", m.Key, f.name).WithFix("did you mean %q?", near)
		}
	case extension:
	case ok:
		c.diags.Warnf(m.KeyPos, "unknown key %q in %s is ignored", m.Key, f.name).WithFix("did you mean %q?", near)
	default:
		c.diags.Warnf(m.KeyPos, "unknown key %q in %s is ignored", m.Key, f.name).WithFix("check its indentation, or mark it as your own: x-%s", m.Key)
	}
}
