package schema

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/evgen-dev/evgen/internal/compat"
	"github.com/evgen-dev/evgen/spec"
)

// Compatibility says what must keep working when a type gains a schema. It holds
// against every registered version, since a stream keeps events of them all.
type Compatibility uint8

const (
	// Backward has a newer schema accept the events of older ones, so that consumers can upgrade first.
	Backward Compatibility = iota
	// Forward has older schemas accept the events of a newer one, so that publishers can upgrade first.
	Forward
	// Full is both.
	Full
	// None checks nothing, for types whose consumers upcast.
	None
)

func (c Compatibility) String() string {
	return [...]string{"backward", "forward", "full", "none"}[min(c, None)]
}

// CompatibilityError says why a schema was refused. One that could be neither
// proved nor disproved compatible is refused too.
type CompatibilityError struct {
	Type    string
	Version int
	// Reasons has a sentence for each way in which an event could be refused.
	Reasons []string
}

func (e *CompatibilityError) Error() string {
	return fmt.Sprintf("version %d of %s is not compatible: %s", e.Version, e.Type, strings.Join(e.Reasons, "; "))
}

func (c Compatibility) check(e *entry, registered []*entry) error {
	var reasons []string
	for _, other := range registered {
		name := func(x *entry) string {
			if x == e {
				return "the new schema"
			}
			return fmt.Sprint("version ", x.version)
		}
		flow := func(writer, reader *entry) {
			if writer.form != reader.form && reader.form != spec.FormNone {
				reasons = append(reasons, fmt.Sprintf("%s has another kind of payload than %s", name(writer), name(reader)))
				return
			}
			for _, r := range compat.New().Check(writer.schema, reader.schema).Reasons {
				reasons = append(reasons, cmp.Or(r.Pointer, "payload")+": "+r.Explain(name(writer), name(reader)))
			}
		}
		older := other
		newer := e
		if e.version < other.version {
			older = e
			newer = other
		}
		if c == Backward || c == Full {
			flow(older, newer)
		}
		if c == Forward || c == Full {
			flow(newer, older)
		}
	}
	if len(reasons) == 0 {
		return nil
	}
	return &CompatibilityError{e.name, e.version, reasons}
}
