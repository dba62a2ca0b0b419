package avro

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/twmb/avro"
)

// planner makes the walkers of one schema.
type planner struct {
	named map[string]*walker
	// failed says that the Go type is not one that evgen generates for the schema.
	failed bool
}

// newWalker returns nil if t cannot be walked.
func newWalker(root *avro.SchemaNode, t reflect.Type) *walker {
	p := planner{named: map[string]*walker{}}
	if w := p.plan(root, "", t); !p.failed {
		return w
	}
	return nil
}

func (p *planner) expect(ok bool) bool {
	p.failed = p.failed || !ok
	return !p.failed
}

func (p *planner) plan(n *avro.SchemaNode, namespace string, t reflect.Type) *walker {
	if w := cmp.Or(p.named[namespace+"."+n.Type], p.named[n.Type]); w != nil && isReference(n) {
		return w
	}
	w := &walker{kind: n.Type}
	if n.Name != "" {
		name := fullName(n)
		p.named[name] = w
		namespace = name[:max(strings.LastIndexByte(name, '.'), 0)]
	}
	switch kind := t.Kind(); n.Type {
	case "record":
		for i := 0; p.expect(kind == reflect.Struct && t.NumField() == len(n.Fields)) && i < len(n.Fields); i++ {
			p.expect(t.Field(i).Tag.Get("avro") == n.Fields[i].Name)
			w.parts = append(w.parts, p.plan(&n.Fields[i].Type, namespace, t.Field(i).Type))
		}
	case "array", "map":
		if p.expect(n.Items != nil && kind == reflect.Slice || n.Values != nil && kind == reflect.Map) {
			w.parts = []*walker{p.plan(cmp.Or(n.Items, n.Values), namespace, t.Elem())}
		}
	case "union":
		p.planUnion(w, n, namespace, t)
	default:
		var err error
		w.leaf, err = n.Schema(javaNames)
		p.expect(err == nil && kind != reflect.Interface)
	}
	return w
}

// isReference tells the use of a type named like "map" from the definition of a map.
func isReference(n *avro.SchemaNode) bool {
	return n.Name == "" && cmp.Or(n.Items, n.Values) == nil && n.Branches == nil
}

func isUnion(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.NumField() > 0 && t.Field(0).Type == unionType
}

// planUnion counts on a union's struct having its fields in the order of the branches.
func (p *planner) planUnion(w *walker, n *avro.SchemaNode, namespace string, t reflect.Type) {
	w.parts = make([]*walker, len(n.Branches))
	w.slots = slices.Repeat([]int{noSlot}, len(n.Branches))
	slot := ownSlot
	for i := range n.Branches {
		branch := &n.Branches[i]
		pointer := t
		if branch.Type == "null" {
			continue
		}
		if isUnion(t) {
			slot++
			if !p.expect(slot < t.NumField()) {
				return
			}
			pointer = t.Field(slot).Type
			tag := t.Field(slot).Tag.Get("avro")
			p.expect(tag == fullName(branch) || tag == namespace+"."+branch.Type)
		}
		if !p.expect(pointer.Kind() == reflect.Pointer && (isUnion(t) || len(n.Branches) <= 2)) {
			return
		}
		if pointer != decimalType {
			pointer = pointer.Elem()
		}
		w.parts[i] = p.plan(branch, namespace, pointer)
		w.slots[i] = slot
	}
	p.expect(!isUnion(t) || slot == t.NumField()-1)
}
