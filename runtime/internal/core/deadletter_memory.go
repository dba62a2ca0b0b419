package core

import (
	"container/list"
	"context"
	"errors"
	"log/slog"
	"sync"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// memoryLetterBytes bounds a [MemoryDeadLetters]; letterOverhead is what each
// letter counts for beyond its body.
const (
	memoryLetterBytes = 64 << 20
	letterOverhead    = 2 << 10
)

// MemoryDeadLetters is a [DeadLetterHandler] that keeps up to 64 MiB of letters
// in memory, where [Bus.DeadLetters] finds them. They end with the process. The
// zero value is ready.
type MemoryDeadLetters struct {
	// evicted is told of the oldest letter when it has to make room. Without it, a full store refuses.
	evicted func(*provider.DeadLetter)

	mu      sync.Mutex
	letters list.List
	byID    map[string]*list.Element
	size    int
}

// newFallbackDeadLetters returns the store for a provider that has none. It
// must make room, or a peer that sends rubbish could stop the consumer for good.
func newFallbackDeadLetters(log *slog.Logger) *MemoryDeadLetters {
	return &MemoryDeadLetters{evicted: func(l *provider.DeadLetter) {
		log.Error("the oldest dead letter is dropped from memory; pass bus.WithDeadLetterHandler to keep them all", "letter", l.ID, "event", l.EventID)
	}}
}

// HandleDeadLetter implements [DeadLetterHandler].
func (m *MemoryDeadLetters) HandleDeadLetter(_ context.Context, l *provider.DeadLetter) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byID[l.ID] != nil {
		return nil
	}
	for m.size > 0 && m.size+letterSize(l) > memoryLetterBytes {
		if m.evicted == nil {
			return errors.New("the memory for dead letters is full")
		}
		m.evicted(m.drop(m.letters.Front()))
	}
	if m.byID == nil {
		m.byID = map[string]*list.Element{}
	}
	m.byID[l.ID] = m.letters.PushBack(l)
	m.size += letterSize(l)
	return nil
}

// All returns the letters, oldest first.
func (m *MemoryDeadLetters) All() []*provider.DeadLetter {
	m.mu.Lock()
	defer m.mu.Unlock()
	var all []*provider.DeadLetter
	for e := m.letters.Front(); e != nil; e = e.Next() {
		all = append(all, e.Value.(*provider.DeadLetter))
	}
	return all
}

func (m *MemoryDeadLetters) remove(id string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if e := m.byID[id]; e != nil {
		m.drop(e)
	}
}

func (m *MemoryDeadLetters) drop(e *list.Element) *provider.DeadLetter {
	l := m.letters.Remove(e).(*provider.DeadLetter)
	delete(m.byID, l.ID)
	m.size -= letterSize(l)
	return l
}

func letterSize(l *provider.DeadLetter) int { return len(l.Message.Body) + letterOverhead }
