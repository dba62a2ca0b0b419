package refs

import (
	"cmp"
	"maps"
	"net/url"
	"slices"
	"strconv"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/runtime/codec/jsonpointer"
	"github.com/evgen-dev/evgen/spec/diag"
)

// A bundle keeps file number N at #/x-bundled/N/definitions/STEM, where a schema gets the name that it had as a file.
const (
	bundleKey       = "x-bundled"
	bundleContainer = "definitions"
)

type bundler struct {
	*Resolver
	// whole holds the nodes that the bundle needs, and above those that only lead to one.
	whole, above map[*source.Node]bool
	numbers      map[*source.Node]int
	// added are the roots of the other files, and the texts, in the order that they were first needed.
	added     []*source.Node
	textNodes map[string]*source.Node
	first     int
}

// Bundle returns the document with the parts of other files that it uses taken in. Call it once all is loaded.
func (r *Resolver) Bundle() *source.Node {
	// References that loading had no need of are followed too, but their faults are nobody's concern.
	quiet := *r
	quiet.diags = new(diag.List)
	quiet.config.Fetch = nil
	root := r.main.root
	b := &bundler{
		Resolver: &quiet, whole: map[*source.Node]bool{}, above: map[*source.Node]bool{},
		numbers: map[*source.Node]int{}, textNodes: map[string]*source.Node{}, first: len(root.Get(bundleKey).Elements()),
	}
	b.need(root)
	for _, n := range r.kept {
		b.need(n)
	}
	result := b.copy(root)
	if len(b.added) == 0 {
		return result
	}
	files := &source.Node{Kind: source.Array, Items: result.Get(bundleKey).Elements()}
	for _, n := range b.added {
		files.Items = append(files.Items, object(bundleContainer, object(b.stem(n), b.copy(n))))
	}
	members := slices.DeleteFunc(result.Members, func(m source.Member) bool { return m.Key == bundleKey })
	return source.NewObject(root.Pos, append(members, source.Member{Key: bundleKey, Value: files}))
}

// Keep has a bundle take n in, although nothing refers to it.
func (r *Resolver) Keep(n *source.Node) { r.kept = append(r.kept, n) }

func object(key string, value *source.Node) *source.Node {
	return source.NewObject(diag.Pos{}, []source.Member{{Key: key, Value: value}})
}

func str(text string) *source.Node { return &source.Node{Kind: source.String, Text: text} }

func (b *bundler) stem(root *source.Node) string {
	if f, ok := b.roots[root]; ok {
		return f.stem()
	}
	return "text"
}

// need marks n, all within it and all that those refer to.
func (b *bundler) need(n *source.Node) {
	if n == nil || b.whole[n] {
		return
	}
	b.whole[n] = true
	top := n
	for parent := b.Parent(top); parent != nil; parent = b.Parent(top) {
		b.above[parent] = true
		top = parent
		if draft := parent.Get("$schema"); draft.Is(source.String) {
			b.whole[draft] = true
		}
	}
	if _, isRoot := b.roots[top]; isRoot && top != b.main.root {
		b.number(top)
	}
	if ref := n.Get("$ref"); IsRef(n) && b.texts[ref] == nil && !b.inData[ref] {
		b.need(b.Target(ref))
	} else if t := cmp.Or(b.texts[ref], b.texts[n]); t != nil && b.textNodes[t.Content] == nil {
		b.textNodes[t.Content] = str(t.Content)
		b.number(b.textNodes[t.Content])
	}
	b.need(b.targets[n]) // any string that loading followed, such as a discriminator's mapping
	for _, item := range n.Items {
		b.need(item)
	}
	for _, m := range n.Members {
		b.need(m.Value)
	}
}

func (b *bundler) number(root *source.Node) {
	if _, ok := b.numbers[root]; !ok {
		b.numbers[root] = b.first + len(b.added)
		b.added = append(b.added, root)
	}
}

func (b *bundler) copy(n *source.Node) *source.Node {
	if target := b.targets[n]; target != nil {
		return str(b.address(target))
	}
	if t := cmp.Or(b.texts[n.Get("$ref")], b.texts[n]); t != nil {
		return b.textRef(t)
	}
	if n.Kind < source.Array {
		return n
	}
	return rebuild(n, func(key string, value *source.Node) *source.Node {
		// Every reference is now relative to the bundle, and an $id would say otherwise.
		if key == "$id" && b.identified[n] || !b.whole[value] && !b.above[value] {
			return nil
		}
		return b.copy(value)
	})
}

func (b *bundler) textRef(t *Text) *source.Node {
	var imports []source.Member
	for _, name := range slices.Sorted(maps.Keys(t.Imports)) {
		imports = append(imports, source.Member{Key: name, Value: str(t.Imports[name])})
	}
	return source.NewObject(diag.Pos{}, []source.Member{
		{Key: "$ref", Value: str(b.address(b.textNodes[t.Content]))},
		{Key: fragmentKey, Value: str(t.Fragment)},
		{Key: importsKey, Value: source.NewObject(diag.Pos{}, imports)},
	})
}

// address returns the reference to n within the bundle.
func (b *bundler) address(n *source.Node) string {
	if n == b.main.root {
		return "#"
	}
	at, ok := b.places[n]
	prefix := "#/" + bundleKey + "/" + strconv.Itoa(b.numbers[n]) + "/" + bundleContainer
	if !ok {
		at.key = b.stem(n)
	} else if prefix = b.address(at.parent); at.parent.Kind == source.Array {
		at.key = strconv.Itoa(slices.Index(at.parent.Items, n))
	}
	return prefix + "/" + url.PathEscape(jsonpointer.Escape(at.key))
}
