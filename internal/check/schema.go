package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/compat"
	"github.com/evgen-dev/evgen/internal/oracle"
	"github.com/evgen-dev/evgen/internal/sample"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

type schemaPair struct{ sender, receiver *spec.Schema }

// mismatch is one way in which a receiver's schema may refuse a sender's value.
type mismatch struct {
	severity Severity
	// undeclared says that it takes a sender that goes beyond what it declares.
	undeclared             bool
	pointer, text, example string
	senderAt, receiverAt   diag.Pos
}

// list reports the mismatches of a part of a message, which is called subject.
func (s scope) list(kind, subject string, mismatches []mismatch) {
	for _, m := range mismatches {
		s := s.at(m.senderAt, m.receiverAt)
		s.Pointer = m.pointer
		s.Example = m.example
		findingKind := kind
		if m.undeclared {
			findingKind = "undeclared"
		}
		s.add(m.severity, findingKind, "%s: %s", strings.TrimSpace(subject+" "+m.pointer), m.text)
	}
}

// use is a schema in the hands of a sender or of a receiver.
type use struct {
	schema *spec.Schema
	action spec.Action
}

// validate judges a value as the validator of a sender or of a receiver does. With an invalid pattern, neither can.
func (c *checker) validate(s *spec.Schema, action spec.Action, value []byte) (accepted, refused bool) {
	validator, known := c.validators[use{s, action}]
	if !known {
		compile := oracle.Compile
		if action == spec.Send {
			compile = oracle.CompileForSender
		}
		validator, _ = compile(s)
		c.validators[use{s, action}] = validator
	}
	if validator == nil {
		return false, false
	}
	accepted = validator.Validate(value) == nil
	return accepted, !accepted
}

func (c *checker) sends(s *spec.Schema, value []byte) bool {
	accepted, _ := c.validate(s, spec.Send, value)
	return accepted
}

func (c *checker) refuses(s *spec.Schema, value []byte) bool {
	_, refused := c.validate(s, spec.Receive, value)
	return refused
}

// mismatches compares the schemas of two JSON values.
func (c *checker) mismatches(sender, receiver *spec.Schema) []mismatch {
	pair := schemaPair{sender, receiver}
	found, known := c.compared[pair]
	if !known {
		found = c.compareSchemas(pair, func(value []byte) bool { return c.sends(sender, value) && c.refuses(receiver, value) })
		c.compared[pair] = found
	}
	return found
}

// compareSchemas lists what the receiver may refuse. A mismatch is an error once confirm has passed an example of it.
// What can happen only if the sender goes beyond what it declares is a warning.
func (c *checker) compareSchemas(pair schemaPair, confirm func(value []byte) bool) []mismatch {
	if c.meanings.Equal(pair.sender, pair.receiver) {
		return nil
	}
	reasons := c.schemas.Check(pair.sender, pair.receiver).Reasons
	finder := &search{confirm: confirm, levels: map[levelKey]*level{}}
	found := finder.explain(pair, reasons)
	if len(reasons) == compat.MaxReasons {
		text := fmt.Sprintf("only the first %d mismatches are listed", compat.MaxReasons)
		return append(found, mismatch{severity: Unknown, text: text, senderAt: pair.sender.Pos, receiverAt: pair.receiver.Pos})
	}
	comparer := c.schemas
	if c.hasLenientTime(pair.sender) && !c.hasLenientTime(pair.receiver) {
		comparer = c.meanings
	}
	further := where(comparer.CheckStrict(pair.sender, pair.receiver).Reasons, func(r compat.Reason) bool {
		return !slices.ContainsFunc(reasons, func(known compat.Reason) bool { return strings.HasPrefix(r.Pointer+"/", known.Pointer+"/") })
	})
	return append(found, finder.warnings(pair, further)...)
}

// hasLenientTime reports whether a schema or one within it has lenient times. It settles that for all of those at
// once, since messages share them.
func (c *checker) hasLenientTime(root *spec.Schema) bool {
	parents := map[*spec.Schema][]*spec.Schema{}
	var lenient []*spec.Schema
	for queue := []*spec.Schema{root}; len(queue) > 0; queue = queue[1:] {
		s := queue[0]
		has, known := c.lenient[s]
		if has || s.LenientTime {
			lenient = append(lenient, s)
		}
		if known {
			continue
		}
		c.lenient[s] = false
		for _, child := range s.Subschemas() {
			parents[child] = append(parents[child], s)
			queue = append(queue, child)
		}
	}
	for ; len(lenient) > 0; lenient = lenient[1:] {
		s := lenient[0]
		c.lenient[s] = true
		lenient = append(lenient, parents[s]...)
		delete(parents, s)
	}
	return c.lenient[root]
}

// grouped puts the reasons that have one key together.
func grouped(reasons []compat.Reason, key func(compat.Reason) string) [][]compat.Reason {
	var groups [][]compat.Reason
	indexes := map[string]int{}
	for _, r := range reasons {
		i, known := indexes[key(r)]
		if !known {
			i = len(groups)
			indexes[key(r)] = i
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], r)
	}
	return groups
}

// firstConfirmed returns the first of the reasons that has a counterexample, or else the first with no example.
func (s *search) firstConfirmed(reasons []compat.Reason) (compat.Reason, string) {
	const tried = 6 // one for each type of value
	for _, r := range reasons[:min(len(reasons), tried)] {
		if example := s.counterexample(r.Trail); example != nil {
			return r, string(example)
		}
	}
	return reasons[0], ""
}

func newMismatch(pair schemaPair, severity Severity, r compat.Reason, example string) mismatch {
	r.Unsure = r.Unsure && example == ""
	return mismatch{
		severity: severity, pointer: r.Pointer, text: r.Explain("the sender", "the receiver"), example: example,
		senderAt: cmp.Or(r.Writer, declaringPos(r.Trail), pair.sender.Pos), receiverAt: cmp.Or(r.Reader, pair.receiver.Pos),
	}
}

// declaringPos returns the place of the innermost schema that the sender has on the way to a value.
func declaringPos(t *compat.Trail) (pos diag.Pos) {
	for ; t != nil; t = t.Inner {
		for _, part := range t.Parts {
			pos = cmp.Or(part.Pos, pos)
		}
	}
	return pos
}

func (s *search) explain(pair schemaPair, reasons []compat.Reason) []mismatch {
	var found []mismatch
	for _, group := range grouped(reasons, func(r compat.Reason) string { return r.Pointer + " " + r.Rule }) {
		r, example := s.firstConfirmed(group)
		m := newMismatch(pair, Error, r, example)
		if example == "" {
			m.severity = Unknown
		}
		if example == "" && !r.Unsure {
			m.text += "; cannot tell whether it happens, since no example was found"
		}
		found = append(found, m)
	}
	if len(found) == 0 || slices.ContainsFunc(found, func(m mismatch) bool { return m.severity == Error }) {
		return found
	}
	// A drawn value may show what no reason has led to.
	values := s.valuesOfLevel(sample.OfSchema(pair.sender), draws)
	if i := slices.IndexFunc(values, s.confirm); i >= 0 {
		found = append(found, mismatch{
			severity: Error, text: "the sender allows a value that the receiver refuses", example: string(values[i]),
			senderAt: pair.sender.Pos, receiverAt: pair.receiver.Pos,
		})
	}
	return found
}

func (s *search) warnings(pair schemaPair, reasons []compat.Reason) []mismatch {
	var found []mismatch
	for _, group := range grouped(reasons, func(r compat.Reason) string { return r.Pointer }) {
		r, example := s.firstConfirmed(group)
		m := newMismatch(pair, Warning, r, example)
		m.undeclared = true
		switch last := r.Trail.Last(); {
		case declaringPos(last) == diag.Pos{} && r.Pointer != "" && last.Keyword != "required":
			m.text = "the receiver reads the field, but the sender does not declare it, and so may send anything there"
		case last.Keyword == compat.Precision:
			m.undeclared = false
		default:
			m.text += ", if the sender goes beyond what it declares"
		}
		found = append(found, m)
	}
	return found
}
