package failure

import (
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
)

// ErrExited is the result of a handler that ended its goroutine, as t.Fatal does.
var ErrExited error = &Disclosed{errors.New("the handler called runtime.Goexit")}

// Panic is a panic in users' code, which counts as an error.
type Panic struct {
	value any
	stack []byte
}

func (e *Panic) Error() string { return fmt.Sprint("panic: ", e.value) }

// Stack returns the stack. Its argument words could be payload, so for an
// encrypted event only files and lines are kept.
func (e *Panic) Stack(encrypted bool) string {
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

// Guard calls f and returns its panic as an error.
func Guard(f func() error) (err error) {
	defer func() {
		if v := recover(); v != nil {
			err = &Panic{v, debug.Stack()}
		}
	}()
	err = f()
	if err != nil {
		_ = err.Error() // a nil pointer that stands for an error panics here, and not where it is recorded
	}
	return err
}
