package kafka

import (
	"cmp"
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
		kgo.FetchMaxBytes(16 << 20),
		kgo.FetchMaxWait(500 * time.Millisecond),
	}
}

// fetch delivers records until ctx ends. It holds up a rebalance only while it
// enters a poll in the ledgers, never while it waits for room or for a handler.
func (s *consumer) fetch(ctx context.Context, client *kgo.Client) {
	select {
	case <-s.ready:
	case <-ctx.Done():
	}
	var batch []*delivery
	for room := s.awaitRoom(ctx); room > 0; room = s.awaitRoom(ctx) {
		fetches := client.PollRecords(ctx, min(room, maxPoll))
		countFirst := false
		fetches.EachPartition(func(f kgo.FetchTopicPartition) {
			if f.Err != nil && ctx.Err() == nil {
				s.conn.warn("fetching from "+cmp.Or(f.Topic, s.route.address.String()), f.Err)
			}
			if len(f.Records) > 0 && ctx.Err() == nil {
				var careful bool
				batch, careful = s.enter(batch, &f)
				countFirst = countFirst || careful
			}
		})
		client.AllowRebalance()
		if countFirst {
			s.countAhead(ctx)
		}
		s.handOver(batch)
		clear(batch)
		batch = batch[:0]
	}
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
			last, live = d.partition, d.partition.lease.Err() == nil && s.stopped.Err() == nil
		}
		if live {
			s.deliver(d)
		}
	}
}

// enter appends a delivery for each record that needs one. It reports whether
// their counts must be durable before they are handed over.
func (s *consumer) enter(batch []*delivery, f *kgo.FetchTopicPartition) (_ []*delivery, countFirst bool) {
	deliveries := s.prepare(f)
	id, first := partitionID{f.Topic, f.Partition}, f.Records[0].Offset

	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.partitions[id]
	if p == nil && s.group != "" || p != nil && p.leaving {
		return batch, false
	}
	if p == nil || first < p.next {
		// The offsets go back where the broker has lost the end of its log.
		p = s.take(id, progress{offset: first})
	}
	if !p.opened {
		p.opened, countFirst = true, true
		if p.crashed {
			p.backlogEnd = f.HighWatermark
		}
	}
	// One delivery keeps its whole poll in memory. Where some stay for long, each gets its own.
	apart := p.oldest != nil && s.entered-p.oldest.serial > 2*int64(s.maxPending)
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
		d.serial, d.offset, d.deliveries, d.trials = s.entered, r.Offset, left.deliveries+1, left.trials
		d.message.Deliveries = d.deliveries
		p.link(d)
		batch = append(batch, d)
		countFirst = countFirst || known || r.Offset < p.backlogEnd
	}
	return batch, countFirst
}

func (s *consumer) prepare(f *kgo.FetchTopicPartition) []delivery {
	headers := 0
	for _, r := range f.Records {
		headers += len(r.Headers)
	}
	deliveries, room := make([]delivery, len(f.Records)), make(provider.Headers, headers)
	for i, r := range f.Records {
		m := &deliveries[i].message
		if room = s.route.read(m, r, room); f.Topic == s.replays {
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
		if s.wakeAt = -1; s.bytes >= provider.MaxPendingBytes {
			room, s.wakeAt = 0, s.pending-1
		} else if room < want {
			s.wakeAt = s.maxPending - want
		}
		s.mu.Unlock()
		if room >= want {
			return room
		}
		var impatient <-chan time.Time
		if want > 1 {
			impatient = time.After(2 * time.Millisecond)
		}
		select {
		case <-s.room:
		case <-impatient:
			want = 1
		case <-ctx.Done():
		}
	}
	return 0
}

// free gives back n places and their bytes. The caller holds s.mu.
func (s *consumer) free(n, bytes int) {
	if s.pending, s.bytes = s.pending-n, s.bytes-bytes; s.pending <= s.wakeAt {
		s.wakeAt = -1
		signal(s.room)
	}
}
