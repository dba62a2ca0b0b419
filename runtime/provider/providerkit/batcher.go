package providerkit

import (
	"context"
	"sync"
	"time"
)

// Batcher gathers items, such as acks, from callers that must not wait, and sends many at a time, in order.
type Batcher[T any] struct {
	send  func([]T) error
	added chan struct{}

	// sending makes a send wait for the one before it, and guards spare.
	sending sync.Mutex
	spare   []T

	mu     sync.Mutex
	queued []T
}

// NewBatcher returns a batcher that calls send, never with an empty batch. send must not keep the slice.
func NewBatcher[T any](send func([]T) error) *Batcher[T] {
	return &Batcher[T]{send: send, added: make(chan struct{}, 1)}
}

// Add queues items, which are sent in one batch.
func (b *Batcher[T]) Add(items ...T) {
	b.mu.Lock()
	isFirst := len(b.queued) == 0
	b.queued = append(b.queued, items...)
	b.mu.Unlock()
	if isFirst {
		wake(b.added)
	}
}

// Flush returns nil once every item that was added before the call is sent. A batch that fails stays queued.
func (b *Batcher[T]) Flush() error {
	b.sending.Lock()
	defer b.sending.Unlock()
	b.mu.Lock()
	batch := b.queued
	b.queued = b.spare
	b.mu.Unlock()
	b.spare = nil
	if len(batch) == 0 {
		b.spare = batch
		return nil
	}
	if err := b.send(batch); err != nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.queued = append(batch, b.queued...)
		wake(b.added)
		return err
	}
	clear(batch)
	b.spare = batch[:0]
	return nil
}

// Run sends until ctx ends or a send fails. It lets items gather for pause after the first of a batch.
func (b *Batcher[T]) Run(ctx context.Context, pause time.Duration) error {
	for {
		select {
		case <-b.added:
		case <-ctx.Done():
			return nil
		}
		if pause > 0 && !Sleep(ctx, pause) {
			return nil
		}
		if err := b.Flush(); err != nil {
			return err
		}
	}
}

// wake wakes the reader of a channel with room for one, and never blocks.
func wake(reader chan<- struct{}) {
	select {
	case reader <- struct{}{}:
	default:
	}
}
