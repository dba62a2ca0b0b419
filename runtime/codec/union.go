package codec

import "slices"

// Union describes a oneOf or an anyOf, so that a branch can be chosen before it is decoded.
type Union struct {
	AnyOf bool
	// Discriminator is the key whose value selects a branch by its Names, or is refused if it is among Excluded.
	// It may be empty. All that follows is about values that name nothing.
	Discriminator string
	Excluded      []string
	// Tag is the key whose value rules out the most branches. It may be empty.
	Tag string
	// Apart is set where each branch that takes objects requires Tag, and no two allow the same value of it.
	Apart    bool
	Branches []Branch

	index tagIndex
	names nameIndex
}

// Branch is one alternative of a [Union]. Kinds, Tags and Required follow from its
// schema, so a branch that they rule out would have refused the value.
type Branch struct {
	// Variant is the name of the branch's Go type.
	Variant string
	Kinds   Kind
	// Tags lists the values that the branch allows for the union's Tag, as compact JSON. Nil allows all.
	Tags     []string
	Required []string
	// Keys lists the keys that the branch declares. Of several branches of an anyOf, the one that declares most wins.
	Keys []string
	// Names lists the values of the Discriminator that stand for the branch. With NameOnly, nothing else selects it.
	Names    []string
	NameOnly bool
	// Schema is nil where kinds and tags alone set the branch apart.
	Schema *Schema
}

// fewBranches is how many candidates fit on the stack.
const fewBranches = 32

func (s *state) noMatch(u *Union, i int) *fault {
	if u.AnyOf {
		return s.broke(fault{at: i, rule: "anyOf"})
	}
	return s.broke(fault{at: i, rule: "oneOf", detail: "none"})
}

// Choose returns the index of the only branch that can accept the next value, or -1 after a fault.
// The branch's decoder gives the final verdict.
func (d *Decoder) Choose(u *Union) int {
	if u.Apart && u.Discriminator == "" && d.byteAt(d.pos) == '{' {
		if branch := d.chooseByTag(u); branch >= 0 {
			return branch
		}
	}
	return d.choose(u)
}

func (d *Decoder) choose(u *Union) int {
	at := d.pos
	switch branch, f := d.named(u, at); {
	case f != nil:
		d.fail(*f)
		return -1
	case branch != namesNothing:
		return branch
	}
	candidates, f := d.narrow(u, make([]int, 0, fewBranches), at)
	if len(candidates) == 1 {
		return candidates[0]
	}
	// Schemas are checked on well-formed text only, and a syntax error is the better thing to report.
	if at >= d.wellFormedTo {
		d.skip()
		d.wellFormedTo = d.pos
	}
	if !d.failed() && f == nil {
		var branch int
		branch, f = d.settle(u, candidates, at)
		if f == nil {
			d.pos = at
			return branch
		}
	}
	if f != nil {
		d.fail(*f)
	}
	return -1
}

// Unambiguous checks that no other branch of a oneOf accepts the value just written, which starts at mark.
func (e *Encoder) Unambiguous(mark int, u *Union) {
	if e.Stopped() {
		return
	}
	candidates, f := e.narrow(u, make([]int, 0, fewBranches), mark)
	if len(candidates) > 1 {
		_, f = e.settle(u, candidates, mark)
	}
	if f != nil {
		e.fail(*f)
	}
}

// narrow rules out branches by the kind of the value at i, then by its tag, then
// by its keys. It stops at one candidate, and returns a fault with none.
func (s *state) narrow(u *Union, candidates []int, i int) ([]int, *fault) {
	kind := s.kindAt(i)
	kinds := Kind(0)
	for n := range u.Branches {
		if u.Branches[n].NameOnly {
			continue
		}
		kinds |= u.Branches[n].Kinds
		if u.Branches[n].Kinds&kind != 0 {
			candidates = append(candidates, n)
		}
	}
	if len(candidates) == 0 {
		return nil, s.broke(fault{at: i, rule: "type", detail: kinds.String()})
	}
	if len(candidates) == 1 || kind != Object {
		return candidates, nil
	}
	if u.Tag != "" {
		tag := s.member(i, u.Tag)
		if tag < 0 && u.Apart {
			return nil, s.broke(fault{at: i, rule: "required", detail: u.Tag, missing: true})
		}
		if tag >= 0 {
			candidates = s.byTag(u, candidates, tag)
			if len(candidates) == 0 {
				return nil, s.notAmong(tag, u.tags())
			}
		}
	}
	if len(candidates) > 1 {
		candidates = s.byKeys(u, candidates, i)
		if len(candidates) == 0 {
			return nil, s.noMatch(u, i)
		}
	}
	return candidates, nil
}

func (u *Union) tags() (all []string) {
	for _, branch := range u.Branches {
		all = append(all, branch.Tags...)
	}
	slices.Sort(all)
	return slices.Compact(all)
}

func (s *state) byTag(u *Union, candidates []int, tag int) []int {
	container := s.kindAt(tag)&(Array|Object) != 0 // never a tag, and not yet known to be well formed
	return slices.DeleteFunc(candidates, func(n int) bool {
		tags := u.Branches[n].Tags
		return tags != nil && (container || !s.among(tag, tags))
	})
}

func (s *state) byKeys(u *Union, candidates []int, i int) []int {
	from := len(s.names)
	for key := range s.members(i) {
		s.names = append(s.names, s.textAt(key))
	}
	candidates = slices.DeleteFunc(candidates, func(n int) bool {
		_, lacks := s.lacks(from, u.Branches[n].Required...)
		return lacks
	})
	s.dropNames(from)
	return candidates
}

// settle picks among candidates by their schemas.
func (s *state) settle(u *Union, candidates []int, i int) (int, *fault) {
	candidates = slices.DeleteFunc(candidates, func(n int) bool { return !s.accepts(u.Branches[n].Schema, i) })
	if len(candidates) == 0 {
		return -1, s.noMatch(u, i)
	}
	if len(candidates) == 1 {
		return candidates[0], nil
	}
	isObject := s.at(i) == '{'
	if !u.AnyOf {
		return -1, s.broke(fault{at: i, rule: "oneOf", detail: "more than one"})
	}
	best := candidates[0]
	most := 0
	for _, n := range candidates {
		if isObject {
			if count := s.declared(u.Branches[n].Keys, i); count > most {
				best = n
				most = count
			}
		}
	}
	return best, nil
}

// declared counts the keys of the object at i that are among keys.
func (s *state) declared(keys []string, i int) (count int) {
	for key := range s.members(i) {
		if slices.Contains(keys, s.textAt(key)) {
			count++
		}
	}
	return count
}
