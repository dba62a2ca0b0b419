package failure

import (
	"errors"
	"fmt"

	"github.com/evgen-dev/evgen/runtime/event"
)

// Disclosed is an error whose text holds no payload value.
type Disclosed struct{ Err error }

func (e *Disclosed) Error() string { return e.Err.Error() }
func (e *Disclosed) Unwrap() error { return e.Err }

// Redact returns what may be recorded of an error about an encrypted event.
// Even a JSON pointer can hold payload, as the key of a map.
func Redact(err error) error {
	if err == nil {
		return nil
	}
	if r := RejectionOf(err); r != nil && !IsInvalid(r) {
		return err // the pipeline's own words
	}
	if d, ok := errors.AsType[*Disclosed](err); ok {
		return d.Err
	}
	if v, ok := errors.AsType[*event.ValidationError](err); ok {
		return fmt.Errorf("a value breaks the rule %q; its place is withheld, as the event is encrypted", v.Rule)
	}
	for inner := err; inner != nil; inner = errors.Unwrap(inner) {
		err = inner
	}
	return fmt.Errorf("%T; its text is withheld, as the event is encrypted", err)
}
