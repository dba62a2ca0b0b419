package kafka

import (
	"context"
	"fmt"
	"time"
)

// retentionLookTimeout keeps a partition with no leader from holding up the watch on the topics.
const retentionLookTimeout = 2 * time.Second

// skipDeleted moves a partition past the records that the broker deleted before
// they were fetched. The caller holds the consumer's mutex, and reports the result.
func (p *partition) skipDeleted(logStart int64) missed {
	if p.next < 0 || logStart <= p.next || p.id.topic == p.consumer.replays {
		return missed{}
	}
	m := missed{id: p.id, from: p.next, end: logStart, count: logStart - p.next}
	at := p.next
	for _, s := range p.ahead {
		end := min(s.end, logStart)
		if end <= at {
			continue
		}
		if s.deliveries == 0 {
			m.count -= end - at // acked under the previous holder
		}
		at = end
	}
	p.pass(logStart - 1)
	return m
}

// missed is a range of offsets that was deleted unread.
type missed struct {
	id               partitionID
	from, end, count int64
}

func (s *consumer) reportMissed(m missed) {
	if m.count > 0 {
		s.monitor.Missed(uint64(m.count), fmt.Errorf("kafka: %v: offsets %d to %d were deleted, as by the topic's retention, before they were read",
			m.id, m.from, m.end-1))
	}
}

// findDeleted covers the partitions in which nothing is left: a fetch shows a gap
// only with a record after it. It looks only while the client has no records
// buffered, since those would pass for deleted.
func (n *session) findDeleted(ctx context.Context, topics topicSet) {
	polls := n.polls.Load()
	idle := polls == n.pollsAtLastLook && polls%2 == 1
	n.pollsAtLastLook = polls
	if !idle || !n.offsetsMoved.Swap(false) {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, retentionLookTimeout)
	defer cancel()
	starts, err := n.conn.listOffsets(ctx, topics, earliest)

	var found []missed
	n.mu.Lock()
	if err != nil || n.polls.Load() != polls {
		n.offsetsMoved.Store(true) // the next look tries again
		starts = nil
	}
	for id, start := range starts {
		if p := n.partitions[id]; p != nil && !p.leaving {
			found = append(found, p.skipDeleted(start))
		}
	}
	n.mu.Unlock()
	for _, m := range found {
		n.reportMissed(m)
	}
}
