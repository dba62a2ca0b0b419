package sample

import (
	"encoding/json"
	"slices"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/spec/diag"
)

// set puts a value at a path below root, or with nil removes what is there. It does so only if from accepts the result.
func set(from *Source, root **source.Node, path []string, value *source.Node) bool {
	changed, ok := replaced(*root, path, value)
	if !ok || changed == nil || from.validate(changed.JSON()) != nil {
		return false
	}
	*root = changed
	return true
}

// setText is [set] for a text, which it tries as a string, and then as the number or boolean that it spells.
func setText(from *Source, root **source.Node, path []string, value string) bool {
	switch {
	case set(from, root, path, text(value)):
		return true
	case value == "true" || value == "false":
		return set(from, root, path, &source.Node{Kind: source.Bool, Text: value})
	case isNumber(value):
		return set(from, root, path, number(value))
	}
	return false
}

func isNumber(value string) bool {
	var n json.Number
	return json.Unmarshal([]byte(value), &n) == nil && n.String() == value
}

// replaced returns a copy of n with another value at a path. It reports false if the path leads through anything but objects.
func replaced(n *source.Node, path []string, value *source.Node) (*source.Node, bool) {
	if len(path) == 0 {
		return value, true
	}
	if n != nil && !n.Is(source.Object) {
		return nil, false
	}
	child, ok := replaced(n.Get(path[0]), path[1:], value)
	members := slices.Clone(n.Entries())
	i := slices.IndexFunc(members, func(m source.Member) bool { return m.Key == path[0] })
	switch {
	case i >= 0 && child == nil:
		members = slices.Delete(members, i, i+1)
	case i >= 0:
		members[i].Value = child
	case child != nil:
		members = append(members, source.Member{Key: path[0], Value: child})
	}
	return source.NewObject(diag.Pos{}, members), ok
}

func nodeAt(n *source.Node, path []string) *source.Node {
	for _, token := range path {
		n = n.Child(token)
	}
	return n
}

// textOf returns a string's content, and the JSON of anything else.
func textOf(n *source.Node) string {
	if n.Is(source.String) {
		return n.Text
	}
	return string(n.JSON())
}

func objectJSON(object *source.Node) []byte {
	if object == nil {
		return nil
	}
	return object.JSON()
}

func namedTexts(object *source.Node) (all provider.Headers) {
	for _, m := range object.Entries() {
		all.Set(m.Key, textOf(m.Value))
	}
	return all
}
