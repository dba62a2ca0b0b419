package bus

import (
	"hash/maphash"
	"sync"
	"time"
)

const (
	// An id is remembered for one to two periods, or for one to two generations
	// of events if those pass sooner.
	dedupPeriod     = 2 * time.Minute
	dedupGeneration = 1 << 17
)

// window remembers the events that a consumer has handled lately, for brokers
// that store a repeated id twice. It keeps 128-bit hashes, so that its size is
// fixed and it pins no message's memory.
type window struct {
	seeds [2]maphash.Seed

	mu       sync.Mutex
	new, old map[[2]uint64]struct{}
	turned   time.Time
}

func newWindow() *window {
	return &window{
		seeds: [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}, turned: time.Now(),
		new: map[[2]uint64]struct{}{}, old: map[[2]uint64]struct{}{},
	}
}

// hash covers the source, within which an id is unique, and the address, since a
// forwarded copy keeps its id.
func (w *window) hash(e *RawEvent) [2]uint64 {
	identity := [3]string{e.ID, e.Source, e.Address}
	return [2]uint64{maphash.Comparable(w.seeds[0], identity), maphash.Comparable(w.seeds[1], identity)}
}

func (w *window) has(e *RawEvent) bool {
	if e.ID == "" {
		return false
	}
	h := w.hash(e)
	w.mu.Lock()
	defer w.mu.Unlock()
	if age := time.Since(w.turned); age > dedupPeriod || len(w.new) >= dedupGeneration {
		w.new, w.old, w.turned = w.old, w.new, time.Now()
		if clear(w.new); age > 2*dedupPeriod {
			clear(w.old)
		}
	}
	_, recent := w.new[h]
	_, earlier := w.old[h]
	return recent || earlier
}

func (w *window) add(e *RawEvent) {
	if e.ID == "" {
		return
	}
	h := w.hash(e)
	w.mu.Lock()
	defer w.mu.Unlock()
	w.new[h] = struct{}{}
}
