package codec

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"sync"
)

// What a tag can stand for, besides the index of a branch.
const (
	namesNothing  = -1
	namesExcluded = -2
)

// nameIndex gives the branch for each value of a union's discriminator.
type nameIndex struct {
	once     sync.Once
	branches map[string]int
}

func (u *Union) indexNames() {
	u.names.branches = map[string]int{}
	for _, name := range u.Excluded {
		u.names.branches[name] = namesExcluded
	}
	for n, branch := range u.Branches {
		for _, name := range branch.Names {
			u.names.branches[name] = n
		}
	}
}

// tagAt returns the offset of the string, number or boolean that the value at i has under the union's discriminator, or -1.
func (s *state) tagAt(u *Union, i int) int {
	if u.Discriminator == "" || s.at(i) != '{' {
		return -1
	}
	tag := s.member(i, u.Discriminator)
	if first := s.at(tag); first != '"' && first != 't' && first != 'f' && !startsNumber(first) {
		return -1
	}
	return tag
}

// tagText returns the tag at i as a mapping spells it, where a number is its digits.
func (s *state) tagText(i int) string {
	if s.at(i) == '"' {
		return s.textAt(i)
	}
	return s.span(i)
}

// named returns the branch that the tag of the value at i names, or namesNothing. An excluded tag is a fault.
func (s *state) named(u *Union, i int) (int, *fault) {
	tag := s.tagAt(u, i)
	if tag < 0 {
		return namesNothing, nil
	}
	u.names.once.Do(u.indexNames)
	branch, known := u.names.branches[s.tagText(tag)]
	switch {
	case !known:
		return namesNothing, nil
	case branch == namesExcluded:
		return namesNothing, s.broke(fault{at: tag, rule: ruleDiscriminator, detail: "names a schema that is not allowed here"})
	}
	return branch, nil
}

// checkUnion checks the value at i against the branch that its tag names, or else against all that need no tag.
func (s *state) checkUnion(u *Union, i int) *fault {
	branch, f := s.named(u, i)
	switch {
	case f != nil:
		return f
	case branch != namesNothing:
		return s.check(u.Branches[branch].Schema, i)
	}
	candidates := make([]int, 0, fewBranches)
	for n := range u.Branches {
		if !u.Branches[n].NameOnly {
			candidates = append(candidates, n)
		}
	}
	_, f = s.settle(u, candidates, i)
	return f
}

// Untagged reports whether the next value has no tag under the union's discriminator, or one that is like none in Go:
// an empty string, or a zero or false that names nothing.
func (d *Decoder) Untagged(u *Union) bool {
	tag := d.tagAt(u, d.pos)
	if tag < 0 {
		return true
	}
	if d.at(tag) == '"' {
		return d.at(tag+1) == '"'
	}
	text := d.span(tag)
	if number, err := strconv.ParseFloat(text, 64); text != "false" && (err != nil || number != 0) {
		return false
	}
	u.names.once.Do(u.indexNames)
	_, known := u.names.branches[text]
	return !known
}

// Selects checks that the value just written, which starts at mark, is one that a decoder takes for the variant.
func (e *Encoder) Selects(mark int, u *Union, variant string) {
	if e.Stopped() {
		return
	}
	branch, f := e.named(u, mark)
	needsNoTag := func(b Branch) bool { return b.Variant == variant && !b.NameOnly }
	switch {
	case f != nil:
		e.fail(*f)
	case branch != namesNothing && u.Branches[branch].Variant == variant:
	case branch == namesNothing && slices.ContainsFunc(u.Branches, needsNoTag):
		e.Unambiguous(mark, u)
	default:
		e.fail(fault{at: max(mark, e.tagAt(u, mark)), rule: ruleDiscriminator, detail: "must name the variant " + variant})
	}
}

// WithTag returns a copy of an object's undeclared keys that has a tag among them.
func WithTag(extra map[string]json.RawMessage, key, tag string) map[string]json.RawMessage {
	tagged := map[string]json.RawMessage{}
	maps.Copy(tagged, extra)
	tagged[key] = json.RawMessage(Quote(tag))
	return tagged
}
