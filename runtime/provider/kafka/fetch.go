package kafka

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/evgen-dev/evgen/runtime/provider"
)

const (
	// maxBatch bounds the deliveries that share memory, and the time that entering them holds the consumer's mutex.
	maxBatch = 512
	// fetchBytes bounds one broker's answer. A consumer holds two: one that it delivers, and the next.
	fetchBytes = 8 << 20
	// fetchWait is how long a broker keeps a fetch open for a record to arrive.
	fetchWait = 10 * time.Second
)

func fetchOptions() []kgo.Opt {
	return []kgo.Opt{
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		// A transaction's marker takes an offset. Seeing it is the only way to reach a partition's end.
		kgo.KeepControlRecords(),
	}
}

// fetch delivers records until ctx ends. It takes all that the client has, since
// only then does the client fetch more, which it can do while these are handled.
func (n *session) fetch(ctx context.Context) {
	select {
	case <-n.ready:
	case <-ctx.Done():
	}
	var queue []fetched
	var batch deliveryBatch
	for room := n.awaitRoom(ctx); room > 0; room = n.awaitRoom(ctx) {
		if len(queue) == 0 {
			queue = n.poll(ctx)
		}
		for room = min(room, maxBatch); room > 0 && len(queue) > 0 && ctx.Err() == nil; {
			f := &queue[0]
			records := f.records[:min(room, len(f.records))]
			n.reportMissed(n.enter(&batch, f, records))
			clear(records)
			room -= len(records)
			f.records = f.records[len(records):]
			if len(f.records) == 0 {
				queue = slices.Delete(queue, 0, 1)
			}
		}
		if batch.countFirst {
			n.countAhead(ctx)
		}
		n.handOver(batch.deliveries)
		clear(batch.deliveries)
		batch = deliveryBatch{deliveries: batch.deliveries[:0]}
	}
}

// fetched is records of one partition that are not yet in its ledger.
type fetched struct {
	// partition is the ledger at the time of the poll. Once it has ended, the records are its successor's to fetch.
	partition *partition
	records   []*kgo.Record
	// logStart and logEnd bound what the broker held.
	logStart, logEnd int64
}

// poll waits for records. It holds up a rebalance only while it finds their ledgers.
func (n *session) poll(ctx context.Context) []fetched {
	defer n.kafka.AllowRebalance()
	n.polls.Add(1)
	fetches := n.kafka.PollFetches(ctx)
	n.polls.Add(1)
	if ctx.Err() != nil {
		return nil
	}
	var queue []fetched
	for _, f := range fetches {
		for _, topic := range f.Topics {
			queue = n.appendFetched(queue, topic)
		}
	}
	return queue
}

func (n *session) appendFetched(queue []fetched, topic kgo.FetchTopic) []fetched {
	for _, p := range topic.Partitions {
		id := partitionID{topic.Topic, p.Partition}
		n.mu.Lock()
		ledger := n.partitions[id]
		n.mu.Unlock()
		switch {
		case ledger == nil || len(p.Records) == 0:
		case uuidsDiffer(topic.TopicID, ledger.topic.uuid):
			n.noteReplaced(topic.Topic)
		default:
			n.health.noteRecords(id)
			queue = append(queue, fetched{partition: ledger, records: p.Records, logStart: p.LogStartOffset, logEnd: p.HighWatermark})
		}
		if p.Err != nil {
			n.noteFetchError(id, p.Err)
		}
	}
	return queue
}

// deliveryBatch is deliveries that are handed over together.
type deliveryBatch struct {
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
func (s *consumer) enter(batch *deliveryBatch, f *fetched, records []*kgo.Record) missed {
	deliveries := s.prepare(records)
	first := records[0].Offset

	s.mu.Lock()
	defer s.mu.Unlock()
	p := f.partition
	if p.leaving {
		return missed{}
	}
	if first < p.next {
		// The offsets go back where the broker has lost the end of its log.
		p = s.take(p.id, progress{topic: p.topic, offset: first})
		f.partition = p
	}
	// Compaction and aborted transactions leave gaps too, but only past the log's start.
	deleted := p.skipDeleted(min(first, f.logStart))
	if !p.opened {
		p.opened = true
		batch.countFirst = true
		if p.crashed {
			p.backlogEnd = f.logEnd
		}
	}
	// One delivery keeps its whole batch in memory. Where some stay for long, each gets its own.
	oldest := p.held.Front()
	apart := oldest != nil && s.entered-oldest.serial > 2*int64(s.maxPending)
	for i, r := range records {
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

func (s *consumer) prepare(records []*kgo.Record) []delivery {
	headers := 0
	for _, r := range records {
		headers += len(r.Headers)
	}
	deliveries := make([]delivery, len(records))
	room := make(provider.Headers, headers)
	for i, r := range records {
		m := &deliveries[i].message
		room = s.route.read(m, r, room)
		if r.Topic == s.replays {
			readReplay(m)
		}
	}
	return deliveries
}

// awaitRoom returns how many more deliveries may be made, or zero once ctx has
// ended. It waits briefly for a good part of the window, as small batches are costly.
func (s *consumer) awaitRoom(ctx context.Context) int {
	want := min((s.maxPending+3)/4, maxBatch)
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
