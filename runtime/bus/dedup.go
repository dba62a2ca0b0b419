package bus

import (
	"encoding/binary"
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
	new, old map[uint64]uint64 // a fingerprint's second half, by its first
	turned   time.Time
}

func newWindow() *window {
	return &window{
		seeds: [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}, turned: time.Now(),
		new: map[uint64]uint64{}, old: map[uint64]uint64{},
	}
}

// fingerprint is the hash of an event, or zero for one with no id.
type fingerprint [2]uint64

// hash covers the source, within which an id is unique, and the address, since a
// forwarded copy keeps its id.
func (w *window) hash(e *RawEvent) fingerprint {
	if e.ID == "" {
		return fingerprint{}
	}
	text := make([]byte, 0, 256)
	for _, part := range [...]string{e.ID, e.Source, e.Address} {
		text = append(binary.AppendUvarint(text, uint64(len(part))), part...)
	}
	return fingerprint{maphash.Bytes(w.seeds[0], text), maphash.Bytes(w.seeds[1], text) | 1}
}

func (w *window) has(h fingerprint) bool {
	if h == (fingerprint{}) {
		return false
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if age := time.Since(w.turned); age > dedupPeriod || len(w.new) >= dedupGeneration {
		w.new, w.old, w.turned = w.old, w.new, time.Now()
		if clear(w.new); age > 2*dedupPeriod {
			clear(w.old)
		}
	}
	return w.new[h[0]] == h[1] || w.old[h[0]] == h[1]
}

func (w *window) add(h fingerprint) {
	if h == (fingerprint{}) {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.new[h[0]] = h[1]
}
