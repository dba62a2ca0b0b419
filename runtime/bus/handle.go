package bus

import (
	"context"
	"fmt"
	"runtime/debug"
	"strings"
)

// handle runs the chain of an opened event. It returns errSkip if every filter refused it.
func (r *reader) handle(ctx context.Context, e *RawEvent) error {
	result := errSkip
	for i, chain := 0, r.targets[e.Message].chain; i < len(chain); i++ {
		p := &chain[i]
		if !p.reaches(e.Wire) || p.filter != nil && !p.filter(e) {
			continue
		}
		if result != nil {
			if err := r.bus.validate(e.Message, &e.Envelope, e.Payload); err != nil {
				return err
			}
		}
		result = nil
		for _, h := range p.handlers {
			if err := h.run(ctx, e); err != nil {
				return err
			}
		}
	}
	return result
}

// panicError is a panic in users' code, which counts as an error.
type panicError struct {
	value any
	stack []byte
}

func (e *panicError) Error() string { return fmt.Sprint("panic: ", e.value) }

// trace returns the stack. Its argument words could be payload, so for an
// encrypted event only files and lines are kept.
func (e *panicError) trace(encrypted bool) string {
	if !encrypted {
		return string(e.stack)
	}
	var places strings.Builder
	for line := range strings.Lines(string(e.stack)) {
		if strings.HasPrefix(line, "\t") {
			places.WriteString(line)
		}
	}
	return places.String()
}

// guard calls f and returns its panic as an error.
func guard(f func() error) (err error) {
	defer func() {
		if v := recover(); v != nil {
			err = &panicError{v, debug.Stack()}
		}
	}()
	if err = f(); err != nil {
		_ = err.Error() // a nil pointer that stands for an error panics here, and not where it is recorded
	}
	return err
}
