// Package dedup remembers the events that a consumer has handled lately, for
// brokers that store a repeated id twice.
package dedup

import (
	"encoding/binary"
	"hash/maphash"
	"sync"
	"time"
)

const (
	// An id is remembered for one to two periods, or for one to two generations
	// of events if those pass sooner.
	period     = 2 * time.Minute
	generation = 1 << 17
)

// Window is the events of the last minutes. It keeps 128-bit hashes, so that its
// size is fixed and it pins no message's memory. It is safe for concurrent use.
type Window struct {
	seeds [2]maphash.Seed

	mu sync.Mutex
	// recent and older hold a fingerprint's second half, by its first.
	recent, older map[uint64]uint64
	turned        time.Time
}

// New returns an empty window.
func New() *Window {
	return &Window{
		seeds:  [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()},
		recent: map[uint64]uint64{},
		older:  map[uint64]uint64{},
		turned: time.Now(),
	}
}

// Fingerprint is the hash of an event, or zero for one with no id.
type Fingerprint [2]uint64

// Fingerprint covers the source, within which an id is unique, and the address,
// since a forwarded copy keeps its id.
func (w *Window) Fingerprint(id, source, address string) Fingerprint {
	if id == "" {
		return Fingerprint{}
	}
	text := make([]byte, 0, 256)
	for _, part := range [...]string{id, source, address} {
		text = binary.AppendUvarint(text, uint64(len(part)))
		text = append(text, part...)
	}
	return Fingerprint{maphash.Bytes(w.seeds[0], text), maphash.Bytes(w.seeds[1], text) | 1}
}

// Has reports whether f was added lately.
func (w *Window) Has(f Fingerprint) bool {
	if f == (Fingerprint{}) {
		return false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if age := time.Since(w.turned); age > period || len(w.recent) >= generation {
		w.turn(age)
	}
	return w.recent[f[0]] == f[1] || w.older[f[0]] == f[1]
}

func (w *Window) turn(age time.Duration) {
	w.recent, w.older = w.older, w.recent
	w.turned = time.Now()
	clear(w.recent)
	if age > 2*period {
		clear(w.older)
	}
}

// Add remembers f.
func (w *Window) Add(f Fingerprint) {
	if f == (Fingerprint{}) {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.recent[f[0]] = f[1]
}
