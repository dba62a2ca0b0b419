package kafka

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

// maxRoundWait keeps a request that hangs, as to a frozen broker, from holding up the next.
const maxRoundWait = 50 * time.Millisecond

// sharedRequest lets callers share a request. Those that come while one is under way
// gather for the next, so an answer is never older than the call that gets it.
type sharedRequest[K comparable, V any] struct {
	request func(keys []K) (map[K]V, error)

	mu              sync.Mutex
	gathering, sent *requestRound[K, V]
}

type requestRound[K comparable, V any] struct {
	keys    map[K]struct{}
	done    chan struct{}
	answers map[K]V
	err     error
}

// get returns the answers of a request that included keys. Other callers read the same map.
func (b *sharedRequest[K, V]) get(ctx context.Context, keys ...K) (map[K]V, error) {
	b.mu.Lock()
	if b.gathering == nil {
		b.gathering = &requestRound[K, V]{keys: map[K]struct{}{}, done: make(chan struct{})}
		go b.send(b.gathering, b.sent)
	}
	joined := b.gathering
	for _, key := range keys {
		joined.keys[key] = struct{}{}
	}
	b.mu.Unlock()

	select {
	case <-joined.done:
		return joined.answers, joined.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (b *sharedRequest[K, V]) send(next, previous *requestRound[K, V]) {
	if previous != nil {
		select {
		case <-previous.done:
		case <-time.After(maxRoundWait):
		}
	}
	b.mu.Lock()
	b.gathering = nil
	b.sent = next
	b.mu.Unlock()

	next.answers, next.err = b.request(slices.Collect(maps.Keys(next.keys)))
	close(next.done)
}
