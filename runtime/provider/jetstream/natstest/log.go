package natstest

import (
	"fmt"
	"sync/atomic"
)

// fatalLog keeps the server's first fatal message, which is the only way that it
// reports a port in use or a store that it cannot open.
type fatalLog struct{ err atomic.Pointer[error] }

func (l *fatalLog) Fatalf(format string, v ...any) {
	err := fmt.Errorf(format, v...)
	l.err.CompareAndSwap(nil, &err)
}

func (l *fatalLog) first() error {
	if err := l.err.Load(); err != nil {
		return *err
	}
	return nil
}

func (*fatalLog) Noticef(string, ...any) {}
func (*fatalLog) Warnf(string, ...any)   {}
func (*fatalLog) Errorf(string, ...any)  {}
func (*fatalLog) Debugf(string, ...any)  {}
func (*fatalLog) Tracef(string, ...any)  {}
