// Package compat decides whether every value of one schema satisfies another.
//
// It makes one assumption, which is how events evolve in practice: a writer
// sends no key that its open object does not mention. So a new optional field
// breaks nothing, although in theory the old writer was free to put anything
// under that key. Likewise, a writer that has a discriminator gives each variant
// its tag.
package compat

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/evgen-dev/evgen/internal/oracle"
	"github.com/evgen-dev/evgen/runtime/codec/jsonpointer"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// Verdict answers "does the reader accept all that the writer may send".
type Verdict int

// The verdicts. Only Yes is safe to act on.
const (
	Yes Verdict = iota
	No
	CannotTell
)

func (v Verdict) String() string { return [...]string{"yes", "no", "cannot tell"}[v] }

// Reason is one way in which the reader may refuse the writer's value.
type Reason struct {
	// Pointer is the place in the value, with * for any item or any other key.
	Pointer string
	// Sent is what the writer may send, such as "null", and Rule what the reader asks for instead.
	Sent, Rule string
	// Writer and Reader are the places in the two schemas.
	Writer, Reader diag.Pos
	// Unsure marks a rule that could be neither proved nor disproved.
	Unsure bool
	// Trail leads to the values that the reason is about.
	Trail *Trail
}

// Trail describes one level of the writer's values, from which a value that shows a reason can be built.
type Trail struct {
	// Type is the values' one type, and Parts are the writer's schemas that apply to them, with each union decided.
	Type  spec.Types
	Parts []*spec.Schema
	// Inner is the next level, which is under Key. At the last level, Reader is the schema whose Keyword refuses.
	Key     string
	Inner   *Trail
	Reader  *spec.Schema
	Keyword string
}

// Last returns the level that the reason's pointer leads to.
func (t *Trail) Last() *Trail {
	for t.Inner != nil {
		t = t.Inner
	}
	return t
}

// sameAs reports whether two reasons read alike.
func (r Reason) sameAs(other Reason) bool {
	r.Trail = other.Trail
	return r == other
}

// Explain words the reason, given what to call the two sides.
func (r Reason) Explain(writer, reader string) string {
	if r.Unsure {
		return fmt.Sprintf("cannot tell whether %s allows %s; %s %s", writer, r.Sent, reader, r.Rule)
	}
	return fmt.Sprintf("%s allows %s, but %s %s", writer, r.Sent, reader, r.Rule)
}

// Result is the outcome of [Comparer.Check].
type Result struct {
	Verdict Verdict
	// Reasons is empty for Yes. It holds at most [MaxReasons].
	Reasons []Reason
}

// MaxReasons is where the list of reasons is cut.
const MaxReasons = 100

// maxSteps bounds the work, as inclusion is exponential for some schemas.
const maxSteps = 1_000_000

// Comparer remembers what it has learnt of schemas, since the messages of a document share many.
type Comparer struct {
	validators  map[*spec.Schema]*oracle.Validator
	same        map[pair]bool
	keyPatterns map[string]*spec.Schema
	outlines    map[*spec.Schema]outline
	mentioned   map[*spec.Schema]map[string]mention
	// taggings has a union by the place of its first branch.
	taggings   map[**spec.Schema]*tagging
	required   map[*spec.Schema][]string
	variants   map[*spec.Schema]*variants
	tagSchemas map[spec.Tag]*spec.Schema
	// ids numbers the schemas for the keys of questions.
	ids map[*spec.Schema]int
	// settled holds the answers that do not depend on where a check began.
	settled     map[question][]Reason
	annotations bool
	// openEnums lets a reader's open enum accept other values.
	openEnums bool
}

// question is a call of [checker.within], by its key and the kind of checker.
type question struct {
	key           string
	strict, exact bool
}

// New returns a comparer, for one goroutine and for schemas that no longer change.
func New() *Comparer {
	return &Comparer{
		validators: map[*spec.Schema]*oracle.Validator{}, same: map[pair]bool{}, keyPatterns: map[string]*spec.Schema{},
		outlines: map[*spec.Schema]outline{}, mentioned: map[*spec.Schema]map[string]mention{}, taggings: map[**spec.Schema]*tagging{},
		required: map[*spec.Schema][]string{}, variants: map[*spec.Schema]*variants{}, tagSchemas: map[spec.Tag]*spec.Schema{},
		ids: map[*spec.Schema]int{}, settled: map[question][]Reason{},
	}
}

// NewWithAnnotations returns a comparer to whose Equal and Digest defaults, formats and encodings matter too.
func NewWithAnnotations() *Comparer {
	c := New()
	c.annotations = true
	return c
}

// ForReceivers makes the comparer take each reader for the application that receives, which may have open enums.
// A reader that stands for other applications has none.
func (c *Comparer) ForReceivers() *Comparer {
	c.openEnums = true
	return c
}

// CheckStrict is [Comparer.Check] with none of the package's assumptions, so that any value can test its yes.
func (c *Comparer) CheckStrict(writer, reader *spec.Schema) Result {
	return c.check(writer, reader, true)
}

// Check reports whether reader accepts every value that writer describes. A nil
// schema describes any value.
func (c *Comparer) Check(writer, reader *spec.Schema) Result { return c.check(writer, reader, false) }

// Digest returns a text that equal schemas share, and that others seldom do.
func (c *Comparer) Digest(s *spec.Schema) string {
	const depth = 3 // far enough for a tag under an allOf
	sum := sha256.New()
	level := []*spec.Schema{s}
	for range depth {
		var next []*spec.Schema
		for _, s := range level {
			// An absent subschema is the empty one.
			if o := c.outline(s); o.rules != c.outline(nil).rules {
				sum.Write([]byte(o.rules.Value()))
				next = append(next, o.children...)
			}
		}
		level = next
	}
	return string(sum.Sum(nil))
}

func (c *Comparer) check(writer, reader *spec.Schema, strict bool) Result {
	checker := c.newChecker()
	checker.strict = strict
	reasons := slices.Clone(checker.within([]*spec.Schema{writer}, reader))
	switch {
	case len(reasons) == 0:
		return Result{Verdict: Yes}
	case slices.ContainsFunc(reasons, func(r Reason) bool { return !r.Unsure }):
		return Result{No, reasons}
	}
	return Result{CannotTell, reasons}
}

// checker answers one question.
type checker struct {
	*Comparer
	// strict drops the assumption about keys that the writer does not mention.
	strict bool
	// exact is a strict checker, perhaps this one.
	exact *checker
	steps int
	// provisional counts the uses of an answer that holds only for this check, as one about a recursive schema does.
	provisional int

	// answers holds finished questions, and as yes those still being asked,
	// which is what lets recursive schemas end. trail lists the yeses in order.
	answers map[string][]Reason
	trail   []string
	// separating holds the pairs whose disjointness is being asked.
	separating map[string]bool
}

func (c *Comparer) newChecker() *checker {
	blank := func() *checker {
		return &checker{Comparer: c, answers: map[string][]Reason{}, separating: map[string]bool{}}
	}
	exact := blank()
	exact.strict = true
	exact.exact = exact
	one := blank()
	one.exact = exact
	return one
}

var anything = &spec.Schema{}

// within checks the values that satisfy all of writers against reader.
func (c *checker) within(writers []*spec.Schema, reader *spec.Schema) []Reason {
	if reader == nil {
		return nil
	}
	key := c.key(writers, reader)
	asked := question{key, c.strict, c == c.exact}
	if reasons, ok := c.settled[asked]; ok {
		return reasons
	}
	if reasons, ok := c.answers[key]; ok {
		c.provisional++
		return reasons
	}
	provisional := c.provisional + c.exact.provisional
	mark := len(c.trail)
	c.answers[key] = nil
	c.trail = append(c.trail, key)

	var reasons []Reason
	if !c.includes(writers, reader) {
		for _, s := range c.shapes(shape{kinds: allKinds}, writers...) {
			if c.enough(reasons) {
				break
			}
			reasons = merge(reasons, c.fits(s, reader))
		}
	}
	if reasons != nil {
		// Each yes found meanwhile may have rested on this one.
		for _, assumed := range c.trail[mark:] {
			delete(c.answers, assumed)
		}
		c.answers[key] = reasons
		c.trail = c.trail[:mark]
	}
	if provisional == c.provisional+c.exact.provisional {
		c.settled[asked] = reasons
	}
	return reasons
}

// enough reports whether to stop looking for further reasons. The exact checker is only asked whether there is one.
func (c *checker) enough(reasons []Reason) bool {
	return len(reasons) == MaxReasons || c == c.exact && len(reasons) > 0
}

func (c *checker) includes(list []*spec.Schema, s *spec.Schema) bool {
	return slices.ContainsFunc(list, func(other *spec.Schema) bool { return c.Equal(other, s) })
}

func (c *checker) key(writers []*spec.Schema, reader *spec.Schema) string {
	id := func(s *spec.Schema) int {
		c.ids[s] = cmp.Or(c.ids[s], len(c.ids)+1)
		return c.ids[s]
	}
	var ids []int
	for _, s := range writers {
		ids = append(ids, id(s))
	}
	slices.Sort(ids)
	var key []byte
	for _, n := range append(slices.Compact(ids), id(reader)) {
		key = binary.AppendUvarint(key, uint64(n))
	}
	return string(key)
}

func (c *checker) exhausted() bool {
	c.steps++
	if c.steps > maxSteps {
		c.provisional++
	}
	return c.steps > maxSteps
}

// accepts reports whether s is sure to accept a JSON text, and whether it is sure to refuse it.
func (c *checker) accepts(s *spec.Schema, value string) (yes, no bool) {
	v, ok := c.validators[s]
	if !ok {
		v, _ = oracle.Compile(s) // With a bad pattern nothing is sure.
		c.validators[s] = v
	}
	if v == nil {
		return false, false
	}
	err := v.Validate([]byte(value))
	return err == nil, err != nil
}

func merge(reasons, more []Reason) []Reason {
	for _, r := range more {
		if len(reasons) < MaxReasons && !slices.ContainsFunc(reasons, r.sameAs) {
			reasons = append(reasons, r)
		}
	}
	return reasons
}

func (t *trial) under(step string, reasons []Reason) (moved []Reason) {
	for _, r := range reasons {
		r.Pointer = jsonpointer.Of(step) + r.Pointer
		r.Trail = &Trail{Type: t.kinds, Parts: t.parts, Key: step, Inner: r.Trail}
		moved = append(moved, r)
	}
	return moved
}
