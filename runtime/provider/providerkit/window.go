package providerkit

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// Window bounds the deliveries that are not acked: their number by a limit, and
// the size of their bodies by [provider.MaxPendingBytes].
type Window struct {
	limit        int64
	count, bytes atomic.Int64
	// largest is the size of the largest recent body.
	largest atomic.Int64
	// turn is held by the one caller that may wait for freed.
	turn sync.Mutex
	// freed has an element when there may be room again.
	freed chan struct{}
}

// NewWindow returns a window for limit deliveries.
func NewWindow(limit int) *Window {
	w := &Window{limit: int64(limit), freed: make(chan struct{}, 1)}
	w.largest.Store(provider.MaxPendingBytes / 8) // until sizes are known, a fetch is short
	return w
}

// Reserve takes the room for one message, and reports whether there was any. It is for a caller that cannot wait.
func (w *Window) Reserve(size int) bool {
	count := w.count.Add(1)
	bytesBefore := w.bytes.Add(int64(size)) - int64(size)
	if count <= w.limit && bytesBefore < provider.MaxPendingBytes {
		return true
	}
	w.count.Add(-1)
	w.bytes.Add(-int64(size))
	return false
}

// Release gives back what Reserve took.
func (w *Window) Release(size int) {
	w.count.Add(-1)
	w.bytes.Add(-int64(size))
	wake(w.freed)
}

// Room waits until a message fits, and returns how many do if they are no larger than those that
// were last held. That is how many to fetch. Its error is ctx's cause.
func (w *Window) Room(ctx context.Context) (int, error) {
	w.turn.Lock()
	defer w.turn.Unlock()
	for ctx.Err() == nil {
		free := w.limit - w.count.Load()
		freeBytes := provider.MaxPendingBytes - w.bytes.Load()
		if free > 0 && freeBytes > 0 {
			return int(min(free, freeBytes/(w.largest.Load()+1)+1)), nil
		}
		select {
		case <-w.freed:
		case <-ctx.Done():
		}
	}
	return 0, context.Cause(ctx)
}

// Hold waits under ctx for room, and returns the message as a delivery under lease.
func (w *Window) Hold(ctx, lease context.Context, in provider.Incoming) (Held, error) {
	if err := w.admit(ctx, len(in.Body)); err != nil {
		return Held{}, err
	}
	return Held{message: in, lease: lease, window: w, size: len(in.Body)}, nil
}

// admit waits for the room for one message, and takes it.
func (w *Window) admit(ctx context.Context, size int) error {
	for !w.Reserve(size) {
		if _, err := w.Room(ctx); err != nil {
			return err
		}
	}
	largest := w.largest.Load()
	w.largest.Store(max(int64(size), largest-largest/16))
	return nil
}

// Held is a delivery whose Ack frees its room in a [Window]. Embed it to tell a broker too.
type Held struct {
	message provider.Incoming
	lease   context.Context
	window  *Window
	size    int
}

// Message implements [provider.Delivery].
func (h *Held) Message() *provider.Incoming { return &h.message }

// Lease implements [provider.Delivery].
func (h *Held) Lease() context.Context { return h.lease }

// Ack implements [provider.Delivery].
func (h *Held) Ack() { h.window.Release(h.size) }
