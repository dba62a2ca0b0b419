package mqtt

import (
	"context"
	"slices"
)

const (
	// maxLookup bounds the topics that are read at once. It is well below [pageLimit].
	maxLookup = 256
	// maxLookupByName takes its place on brokers such as AWS IoT, which allows 50 subscriptions.
	maxLookupByName = 40
)

// lookup is one reading of retained messages by topic. It takes several
// round trips, so the callers that come while one runs share the next.
type lookup struct {
	topics []string
	// done is closed once found and err are set.
	done  chan struct{}
	found map[string][]byte
	err   error
}

// retainedAt returns the retained message of one topic, or nil.
func (s *serviceConn) retainedAt(ctx context.Context, topic string) ([]byte, error) {
	found, err := s.retainedAtEach(ctx, []string{topic})
	return found[topic], err
}

// retainedAtEach returns the retained messages of those topics that have one.
func (s *serviceConn) retainedAtEach(ctx context.Context, topics []string) (map[string][]byte, error) {
	found := map[string][]byte{}
	for some := range slices.Chunk(topics, s.lookupLimit()) {
		l := s.joinLookup(some)
		select {
		case <-l.done:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		if l.err != nil {
			return nil, l.err
		}
		for _, topic := range some {
			if body, ok := l.found[topic]; ok {
				found[topic] = body
			}
		}
	}
	return found, nil
}

func (s *serviceConn) lookupLimit() int {
	if s.retention == retainsFully {
		return maxLookup
	}
	return maxLookupByName
}

// joinLookup adds the topics to a lookup that has not begun.
func (s *serviceConn) joinLookup(topics []string) *lookup {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.nextLookup == nil || len(s.nextLookup.topics)+len(topics) > s.lookupLimit() {
		s.nextLookup = &lookup{done: make(chan struct{})}
		go s.runLookup(s.nextLookup)
	}
	s.nextLookup.topics = append(s.nextLookup.topics, topics...)
	return s.nextLookup
}

func (s *serviceConn) runLookup(l *lookup) {
	defer close(l.done)
	s.lookingUp.Lock()
	defer s.lookingUp.Unlock()
	s.mu.Lock()
	if s.nextLookup == l {
		s.nextLookup = nil
	}
	s.mu.Unlock()
	slices.Sort(l.topics)
	// The connection's end and the time limit of a watch bound this, whichever callers are left.
	l.found, l.err = s.retained(context.Background(), slices.Compact(l.topics)...)
}
