package source

import (
	"errors"
	"io"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/evgen-dev/evgen/spec/diag"
)

// yamlReader turns yaml.v3's nodes into ours. An alias becomes a copy, so that a file with anchors gives the same
// tree as one that spells everything out.
type yamlReader struct {
	*builder
	// alias is the outermost alias being copied, which is where a limit is reported.
	alias                   *yaml.Node
	aliasValues, aliasBytes int
	open                    map[*yaml.Node]bool
	shifted                 bool
	anchors                 renamedAnchors
}

func (b *builder) yaml() *Node {
	// yaml.v3 cannot be stopped partway, so its work is bounded first: each value needs one of these marks.
	marks := 0
	for i := range len(b.text) {
		switch b.text[i] {
		case '\n', ',', '[', '{':
			marks++
		case '-', '?':
			if strings.HasPrefix(b.text[i+1:], " ") {
				marks++
			}
		}
		if marks > MaxValues {
			b.fail(newCursor(b.name, b.text).at(i), "the file holds more than the limit of %d lines and values", MaxValues)
			return nil
		}
	}
	r := &yamlReader{builder: b, open: map[*yaml.Node]bool{}}
	var text string
	text, r.anchors = renameAnchors(b.text)
	text, r.shifted = asVersion11(text)
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var root *Node
	for !b.failed {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			b.yamlFault(text, err)
			return nil
		}
		switch n := r.value(document.Content[0], 0); {
		case n.Kind == Null:
		case root != nil && b.several:
			b.later = append(b.later, n)
		case root != nil:
			b.fail(n.Pos, "the file holds a second YAML document").WithFix("give each document a file of its own")
		default:
			root = n
		}
	}
	if root == nil && !b.failed {
		b.fail(diag.Pos{File: b.name, Line: 1, Column: 1}, "the file is empty")
	}
	return root
}

func (r *yamlReader) pos(y *yaml.Node) diag.Pos {
	return diag.Pos{File: r.name, Line: y.Line, Column: y.Column}
}

func (r *yamlReader) scalarText(y *yaml.Node) string {
	if r.shifted {
		return r.anchors.restore(unshift(y))
	}
	return r.anchors.restore(y.Value)
}

func (r *yamlReader) value(y *yaml.Node, depth int) *Node {
	if y.Kind == yaml.AliasNode {
		return r.expand(y, depth)
	}
	n := &Node{Pos: r.pos(y)}
	r.charge(y)
	if !r.admit(n.Pos, depth) {
		return n
	}
	if y.Anchor != "" {
		r.open[y] = true
		defer delete(r.open, y)
	}
	switch y.Kind {
	case yaml.MappingNode:
		n.Kind = Object
		r.mapping(n, y, depth)
	case yaml.SequenceNode:
		n.Kind = Array
		n.Items = slices.Grow(n.Items, len(y.Content))
		for i, item := range y.Content {
			n.Items = append(n.Items, r.value(item, depth+1))
			r.release(y.Content[i : i+1])
		}
	default:
		n.Kind, n.Text = scalar(r.scalarText(y), y)
	}
	if y.Style&yaml.TaggedStyle != 0 && !jsonTags[y.Tag] {
		r.diags.Warnf(n.Pos, "the YAML tag %s has no meaning in JSON and is ignored", y.Tag)
	}
	return n
}

// release frees nodes that have been read, unless an alias may lead to them, so that both trees are never held whole.
func (r *yamlReader) release(nodes []*yaml.Node) {
	if len(r.open) == 0 {
		clear(nodes)
	}
}

var jsonTags = map[string]bool{"!!str": true, "!!int": true, "!!float": true, "!!bool": true, "!!null": true, "!!map": true, "!!seq": true}

func (r *yamlReader) expand(alias *yaml.Node, depth int) *Node {
	if r.open[alias.Alias] && !r.failed {
		r.fail(r.pos(alias), "the alias %s is inside its own anchor", r.anchors.restore("*"+alias.Value)).WithFix("write recursion with $ref")
	}
	if r.alias == nil {
		r.alias = alias
		defer func() { r.alias = nil }()
	}
	return r.value(alias.Alias, depth)
}

// charge counts a node that an alias copies.
func (r *yamlReader) charge(y *yaml.Node) {
	if r.alias == nil || r.failed {
		return
	}
	r.aliasValues++
	r.aliasBytes += len(y.Value)
	if r.aliasValues > MaxAliasValues || r.aliasBytes > MaxBytes {
		r.fail(r.pos(r.alias), "aliases expand to more than the limit of %d values or %d MiB", MaxAliasValues, MaxBytes>>20).
			WithFix("share large parts with $ref")
	}
}

func (r *yamlReader) mapping(n *Node, y *yaml.Node, depth int) {
	var own map[string]bool
	n.Members = slices.Grow(n.Members, len(y.Content)/2)
	for i := 0; i+1 < len(y.Content) && !r.failed; i += 2 {
		key := y.Content[i]
		value := y.Content[i+1]
		keyPos := r.pos(key)
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		r.charge(key)
		switch {
		case key.Kind != yaml.ScalarNode:
			r.diags.Errorf(keyPos, "a key must be a string").WithFix("put quotes around text that starts with { or [")
		case key.Tag == "!!merge":
			if own == nil {
				own = r.ownKeys(y.Content[i:])
			}
			r.merge(n, r.value(value, depth+1), own)
		default:
			r.member(n, Member{Key: r.scalarText(key), KeyPos: keyPos, Value: r.value(value, depth+1)})
		}
		r.release(y.Content[i : i+2])
	}
}

func (r *yamlReader) ownKeys(content []*yaml.Node) map[string]bool {
	own := map[string]bool{}
	for i := 0; i < len(content); i += 2 {
		own[r.scalarText(content[i])] = true
	}
	return own
}

// merge applies a << key. The object's own keys win, and then the earlier of the merged objects.
func (r *yamlReader) merge(n, from *Node, own map[string]bool) {
	objects := from.Items
	if from.Kind != Array {
		objects = []*Node{from}
	}
	for _, object := range objects {
		if object.Kind != Object && !r.failed {
			r.diags.Errorf(object.Pos, "<< merges objects, and this is %s", object.Kind)
		}
		for _, m := range object.Members {
			if _, taken := n.Member(m.Key); !taken && !own[m.Key] {
				n.add(m)
			}
		}
	}
}
