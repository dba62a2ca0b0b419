package mqtt

import (
	"errors"
	"math"
	"net"
	"sync"
	"sync/atomic"

	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// socket is what a Paho client reads and writes.
type socket struct {
	*providerkit.Conn
	// budget may be nil.
	budget *byteBudget
	// active is set by each read, and cleared by whoever checks that the broker is there.
	active atomic.Bool
}

// Read waits while the budget is used up. MQTT bounds only the number of unacked
// messages, so not reading them is the one way to bound their bytes.
func (s *socket) Read(p []byte) (int, error) {
	for s.paused() {
		select {
		case <-s.budget.freed:
		case <-s.Context().Done():
			return 0, providerkit.ErrLost
		}
	}
	n, err := s.Conn.Read(p)
	if !s.active.Load() {
		s.active.Store(true)
	}
	// The client of MQTT 3.1.1 takes a closed socket for its own doing, and would leave its goroutines running.
	if errors.Is(err, net.ErrClosed) {
		err = providerkit.ErrLost
	}
	return n, err
}

func (s *socket) paused() bool { return s.budget != nil && s.budget.left.Load() <= 0 }

// byteBudget counts the bytes of the messages that are received and not yet settled.
type byteBudget struct {
	left atomic.Int64
	// freed has an element when there may be room again.
	freed chan struct{}
	// filled is closed the first time that the budget is used up.
	filled     chan struct{}
	markFilled func()
}

func newByteBudget(limit int) *byteBudget {
	b := &byteBudget{freed: make(chan struct{}, 1), filled: make(chan struct{})}
	b.markFilled = sync.OnceFunc(func() { close(b.filled) })
	b.left.Store(int64(limit))
	return b
}

func (b *byteBudget) take(size int64) {
	if b.left.Add(-size) <= 0 {
		b.markFilled()
	}
}

func (b *byteBudget) release(size int64) {
	before := b.left.Add(size) - size
	if before > 0 {
		return
	}
	select {
	case b.freed <- struct{}{}:
	default:
	}
}

// lift lets the socket be read to its end. It is called once.
func (b *byteBudget) lift() { b.release(math.MaxInt64 / 2) }
