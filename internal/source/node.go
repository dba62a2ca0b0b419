// Package source reads YAML and JSON into one tree of JSON values, each of which knows its place in its file.
package source

import (
	"slices"
	"strconv"
	"strings"

	"github.com/go-faster/jx"

	"github.com/evgen-dev/evgen/spec/diag"
)

// Kind is the JSON type of a node.
type Kind uint8

// The kinds of node.
const (
	Null Kind = iota
	Bool
	Number
	String
	Array
	Object
)

// String names the kind as a diagnostic would: "a list".
func (k Kind) String() string {
	return [...]string{"null", "a boolean", "a number", "a string", "a list", "an object"}[k]
}

// Node is a JSON value. It is never changed once built.
// The methods accept a nil node, which stands for an absent value.
type Node struct {
	Kind Kind
	Pos  diag.Pos
	// Text is a string's value, a number's exact JSON digits, or "true" or "false".
	Text string
	// Items are an array's elements.
	Items []*Node
	// Members are an object's entries in the order written. Their keys are distinct.
	Members []Member

	index map[string]int
}

// Member is one entry of an object.
type Member struct {
	Key    string
	KeyPos diag.Pos
	Value  *Node
}

// NewObject makes an object of members, whose keys must be distinct.
func NewObject(pos diag.Pos, members []Member) *Node {
	n := &Node{Kind: Object, Pos: pos}
	for _, m := range members {
		n.add(m)
	}
	return n
}

func (n *Node) add(m Member) {
	const scanLimit = 16 // up to here a scan beats a map
	n.Members = append(n.Members, m)
	switch {
	case n.index != nil:
		n.index[m.Key] = len(n.Members) - 1
	case len(n.Members) > scanLimit:
		n.index = make(map[string]int, 2*scanLimit)
		for i, m := range n.Members {
			n.index[m.Key] = i
		}
	}
}

// Member returns an object's entry for key.
func (n *Node) Member(key string) (Member, bool) {
	if n == nil {
		return Member{}, false
	}
	if n.index != nil {
		if i, ok := n.index[key]; ok {
			return n.Members[i], true
		}
		return Member{}, false
	}
	for i := range n.Members {
		if n.Members[i].Key == key {
			return n.Members[i], true
		}
	}
	return Member{}, false
}

// Get follows keys down through objects. It returns nil if one is missing.
func (n *Node) Get(keys ...string) *Node {
	for _, key := range keys {
		m, _ := n.Member(key)
		n = m.Value
	}
	return n
}

// Child returns the member or the element that a JSON pointer's unescaped token names, or nil.
func (n *Node) Child(token string) *Node {
	if i, err := strconv.Atoi(token); n.Is(Array) && err == nil && i >= 0 && i < len(n.Items) {
		return n.Items[i]
	}
	return n.Get(token)
}

// Is reports whether the node is present and of the given kind.
func (n *Node) Is(kind Kind) bool { return n != nil && n.Kind == kind }

// Str returns the text of a string, number or boolean, and "" for anything else.
func (n *Node) Str() string {
	if n == nil {
		return ""
	}
	return n.Text
}

// True reports whether the node is the boolean true.
func (n *Node) True() bool { return n.Is(Bool) && n.Text == "true" }

// Elements returns an array's elements, and nil for anything else.
func (n *Node) Elements() []*Node {
	if n == nil {
		return nil
	}
	return n.Items
}

// Entries returns an object's members, and nil for anything else.
func (n *Node) Entries() []Member {
	if n == nil {
		return nil
	}
	return n.Members
}

// Keys returns an object's keys in the order written.
func (n *Node) Keys() []string {
	var keys []string
	for _, m := range n.Entries() {
		keys = append(keys, m.Key)
	}
	return keys
}

// JSON returns the value as compact JSON, with keys in the order written.
func (n *Node) JSON() []byte {
	var e jx.Encoder
	n.encode(&e)
	return e.Bytes()
}

// Canonical is JSON with the keys of objects sorted and no zeros at the end of fractions, for comparing values.
func (n *Node) Canonical() []byte { return n.canonical().JSON() }

func (n *Node) canonical() *Node {
	if n == nil {
		return nil
	}
	c := &Node{Kind: n.Kind, Text: n.Text}
	if n.Kind == Number && strings.Contains(n.Text, ".") && !strings.ContainsAny(n.Text, "eE") {
		c.Text = strings.TrimSuffix(strings.TrimRight(n.Text, "0"), ".")
	}
	for _, item := range n.Items {
		c.Items = append(c.Items, item.canonical())
	}
	for _, key := range slices.Sorted(slices.Values(n.Keys())) {
		c.Members = append(c.Members, Member{Key: key, Value: n.Get(key).canonical()})
	}
	return c
}

func (n *Node) encode(e *jx.Encoder) {
	if n == nil {
		e.Null()
		return
	}
	switch n.Kind {
	case Null:
		e.Null()
	case Bool, Number:
		e.RawStr(n.Text)
	case String:
		e.Str(n.Text)
	case Array:
		e.ArrStart()
		for _, item := range n.Items {
			item.encode(e)
		}
		e.ArrEnd()
	case Object:
		e.ObjStart()
		for _, m := range n.Members {
			e.FieldStart(m.Key)
			m.Value.encode(e)
		}
		e.ObjEnd()
	}
}
