package kafka

import (
	"context"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/semaphore"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// letterIndex knows which records of a dead-letter topic count, since compaction
// runs late. A connection keeps it, so that each look reads only what is new.
type letterIndex struct {
	// lock is held while the topic is read, so a caller must be able to give up on it.
	lock    *semaphore.Weighted
	topicID topicID
	// next has each partition's first offset that was not read.
	next offsets
	letterState
}

// letterState is what a dead-letter topic holds.
type letterState struct {
	// letters has the offset of each letter that is not deleted, by its id.
	letters map[string]int64
	// signals has those that are not acked, by their record's key.
	signals map[string]*provider.DeadLetter
}

func (c *conn) indexOf(topic string) *letterIndex {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.indexes[topic] == nil {
		c.indexes[topic] = &letterIndex{lock: semaphore.NewWeighted(1)}
	}
	return c.indexes[topic]
}

// readLetterState brings a topic's index up to date, and calls use while nothing changes it.
func (c *conn) readLetterState(ctx context.Context, topic string, info topicInfo, use func(letterState)) error {
	index := c.indexOf(topic)
	if err := index.lock.Acquire(ctx, 1); err != nil {
		return err
	}
	defer index.lock.Release(1)
	ends, err := c.endsOf(ctx, topic, info)
	if err != nil {
		return err
	}
	if index.next == nil || index.topicID != info.id || isBehind(ends, index.next) {
		index.topicID = info.id
		index.next = offsets{}
		index.letterState = letterState{letters: map[string]int64{}, signals: map[string]*provider.DeadLetter{}}
	}
	unread := extent{first: offsets{}, end: ends}
	for id := range ends {
		unread.first[id] = index.next[id]
	}
	for r, err := range c.scan(ctx, unread) {
		if err != nil {
			return err
		}
		index.add(r)
		index.next[partitionID{r.Topic, r.Partition}] = r.Offset + 1
	}
	index.next = ends
	use(index.letterState)
	return nil
}

// endsOf returns the ends of a topic's partitions. Every ordered group keeps asking
// for those of its dead letters, so the groups share one request to each leader.
func (c *conn) endsOf(ctx context.Context, topic string, info topicInfo) (offsets, error) {
	ends := offsets{}
	for index, leader := range info.leaders {
		id := partitionID{topic, int32(index)}
		answers, _ := c.endsAt(leader).get(ctx, id)
		end, answered := answers[id]
		if !answered {
			// This finds a leader that has moved, or says what is wrong.
			return c.listOffsets(ctx, topicSet{topic: info}, latest)
		}
		ends[id] = end
	}
	return ends, nil
}

func (c *conn) endsAt(leader int32) *sharedRequest[partitionID, int64] {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ends[leader] == nil {
		request := func(partitions []partitionID) (map[partitionID]int64, error) {
			return c.requestEnds(leader, partitions)
		}
		c.ends[leader] = &sharedRequest[partitionID, int64]{request: request}
	}
	return c.ends[leader]
}

// requestEnds leaves out the partitions for which the broker has an error.
func (c *conn) requestEnds(leader int32, partitions []partitionID) (offsets, error) {
	if leader == noLeader {
		return nil, kerr.LeaderNotAvailable
	}
	ctx, cancel := context.WithTimeout(c.life, requestTimeout)
	defer cancel()
	response, err := newOffsetsRequest(partitions, latest).RequestWith(ctx, c.client.Broker(int(leader)))
	if err != nil {
		return nil, err
	}
	ends := offsets{}
	for _, t := range response.Topics {
		for _, p := range t.Partitions {
			if p.ErrorCode == 0 {
				ends[partitionID{t.Topic, p.Partition}] = p.Offset
			}
		}
	}
	return ends, nil
}

// isBehind reports whether a partition ends before what was read of it, as when the broker has lost records.
func isBehind(ends, read offsets) bool {
	for id, offset := range read {
		if ends[id] < offset {
			return true
		}
	}
	return false
}

func (state letterState) add(r *kgo.Record) {
	key := string(r.Key)
	switch {
	case r.Value == nil:
		delete(state.letters, key)
		delete(state.signals, key)
	case strings.HasPrefix(key, signalPrefix):
		// One that cannot be read is of a newer release, whose instances will take it.
		if l := new(provider.DeadLetter); l.UnmarshalBinary(r.Value) == nil {
			state.signals[key] = l
		}
	default:
		state.letters[key] = r.Offset
	}
}
