package core

import (
	"context"
	"slices"
)

// Tap sees an event that this bus has published, on the publisher's goroutine.
type Tap = func(ctx context.Context, e *RawEvent)

// Tap calls t after each successful publish, until remove is called.
func (b *Bus) Tap(t Tap) (remove func()) {
	b.editTaps(func(taps []*Tap) []*Tap { return append(taps, &t) })
	return func() {
		b.editTaps(func(taps []*Tap) []*Tap { return slices.DeleteFunc(taps, func(p *Tap) bool { return p == &t }) })
	}
}

func (b *shared) editTaps(change func([]*Tap) []*Tap) {
	b.mu.Lock()
	defer b.mu.Unlock()
	taps := change(slices.Clone(b.currentTaps()))
	b.taps.Store(&taps)
}

func (b *shared) currentTaps() []*Tap {
	if taps := b.taps.Load(); taps != nil {
		return *taps
	}
	return nil
}
