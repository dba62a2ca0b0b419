package kafka

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// maxPoll bounds the deliveries that share memory, and the time that a poll holds the consumer's mutex.
const maxPoll = 512

func fetchOptions() []kgo.Opt {
	return []kgo.Opt{
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		// A transaction's marker takes an offset. Seeing it is the only way to reach a partition's end.
		kgo.KeepControlRecords(),
	}
}

// fetch delivers records until ctx ends. It holds up a rebalance only while it
// enters a poll in the ledgers, never while it waits for room or for a handler.
func (n *session) fetch(ctx context.Context) {
	select {
	case <-n.ready:
	case <-ctx.Done():
	}
	var batch pollBatch
	for room := n.awaitRoom(ctx); room > 0; room = n.awaitRoom(ctx) {
		n.polls.Add(1)
		fetches := n.kafka.PollRecords(ctx, min(room, maxPoll))
		n.polls.Add(1)
		for _, f := range fetches {
			for _, topic := range f.Topics {
				n.enterTopic(ctx, &batch, topic)
			}
		}
		n.kafka.AllowRebalance()
		if batch.countFirst {
			n.countAhead(ctx)
		}
		n.handOver(batch.deliveries)
		clear(batch.deliveries)
		batch = pollBatch{deliveries: batch.deliveries[:0]}
	}
}

func (n *session) enterTopic(ctx context.Context, batch *pollBatch, topic kgo.FetchTopic) {
	n.mu.Lock()
	expected := n.topics[topic.Topic].id
	n.mu.Unlock()
	if uuidsDiffer(topic.TopicID, expected.uuid) {
		n.noteReplaced(topic.Topic)
		return
	}
	for _, p := range topic.Partitions {
		if ctx.Err() != nil {
			return
		}
		id := partitionID{topic.Topic, p.Partition}
		if len(p.Records) > 0 {
			n.health.note(id, nil)
			n.reportMissed(n.enter(batch, &kgo.FetchTopicPartition{Topic: topic.Topic, FetchPartition: p}))
		}
		if p.Err != nil {
			n.noteFetchError(id, p.Err)
		}
	}
}

// pollBatch is what one poll has to deliver.
type pollBatch struct {
	deliveries []*delivery
	// countFirst says that their delivery counts must be committed before they are handed over.
	countFirst bool
}

// countAhead commits the counts of deliveries that are about to be made. It gives
// up in time, since a count matters less than the messages that wait for it.
func (s *consumer) countAhead(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if err := s.flush(ctx); err != nil && !errors.Is(err, context.Canceled) {
		s.conn.log.Debug("kafka: counting deliveries", "error", err)
	}
}

func (s *consumer) handOver(batch []*delivery) {
	s.delivering.Lock()
	defer s.delivering.Unlock()
	var last *partition
	live := false
	for _, d := range batch {
		if d.partition != last {
			last = d.partition
			live = last.lease.Err() == nil && s.stopped.Err() == nil
		}
		if live {
			s.deliver(d)
		}
	}
}

// enter adds to batch a delivery for each record that needs one. It returns the
// offsets before these records that were deleted unread.
func (s *consumer) enter(batch *pollBatch, f *kgo.FetchTopicPartition) missed {
	deliveries := s.prepare(f)
	id := partitionID{f.Topic, f.Partition}
	first := f.Records[0].Offset

	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.partitions[id]
	if p == nil || p.leaving {
		return missed{}
	}
	if first < p.next {
		// The offsets go back where the broker has lost the end of its log.
		p = s.take(id, progress{topic: p.topic, offset: first})
	}
	// Compaction and aborted transactions leave gaps too, but only past the log's start.
	deleted := p.skipDeleted(min(first, f.LogStartOffset))
	if !p.opened {
		p.opened = true
		batch.countFirst = true
		if p.crashed {
			p.backlogEnd = f.HighWatermark
		}
	}
	// One delivery keeps its whole poll in memory. Where some stay for long, each gets its own.
	oldest := p.held.Front()
	apart := oldest != nil && s.entered-oldest.serial > 2*int64(s.maxPending)
	for i, r := range f.Records {
		left, known := p.pass(r.Offset)
		if r.Attrs.IsControl() || known && left.deliveries == 0 {
			continue
		}
		d := &deliveries[i]
		if apart {
			d = &delivery{message: d.message}
			d.message.Message = d.message.Clone()
		}
		s.entered++
		d.serial = s.entered
		d.offset = r.Offset
		d.deliveries = left.deliveries + 1
		d.crashes = left.crashes
		d.message.Deliveries = d.deliveries
		d.message.Shard = p.shard
		p.link(d)
		batch.deliveries = append(batch.deliveries, d)
		if known || r.Offset < p.backlogEnd {
			batch.countFirst = true
		}
	}
	return deleted
}

func (s *consumer) prepare(f *kgo.FetchTopicPartition) []delivery {
	headers := 0
	for _, r := range f.Records {
		headers += len(r.Headers)
	}
	deliveries := make([]delivery, len(f.Records))
	room := make(provider.Headers, headers)
	for i, r := range f.Records {
		m := &deliveries[i].message
		room = s.route.read(m, r, room)
		if f.Topic == s.replays {
			readReplay(m)
		}
	}
	return deliveries
}

// awaitRoom returns how many more deliveries may be made, or zero once ctx has
// ended. It waits briefly for a good part of the window, as small polls are costly.
func (s *consumer) awaitRoom(ctx context.Context) int {
	want := min((s.maxPending+3)/4, maxPoll)
	for ctx.Err() == nil {
		s.mu.Lock()
		room := s.maxPending - s.pending
		s.wakeAt = -1
		if s.bytes >= provider.MaxPendingBytes {
			room = 0
			s.wakeAt = s.pending - 1
		} else if room < want {
			s.wakeAt = s.maxPending - want
		}
		s.mu.Unlock()
		if room >= want {
			return room
		}
		var timeout <-chan time.Time
		if want > 1 {
			timeout = time.After(2 * time.Millisecond)
		}
		select {
		case <-s.room:
		case <-timeout:
			want = 1
		case <-ctx.Done():
		}
	}
	return 0
}

// free gives back n places and their bytes. The caller holds s.mu.
func (s *consumer) free(n, bytes int) {
	s.pending -= n
	s.bytes -= bytes
	if s.pending <= s.wakeAt {
		s.wakeAt = -1
		wake(s.room)
	}
}
