package amqp

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

const (
	// maxWaitingBytes bounds the bodies that wait in memory. The others wait in the spool.
	maxWaitingBytes = 8 << 20
	// copyBatchSize and copyBatchBytes bound the messages that are copied at once.
	copyBatchSize  = 512
	copyBatchBytes = 8 << 20
)

// backlog holds the deliveries that have arrived and cannot go to the bus yet. RabbitMQ limits
// a prefetch by count alone, so this is where the bytes that the bus holds are limited.
// Usually there is room, and a delivery passes straight through.
type backlog struct {
	session    *session
	maxPending int64
	// pending and pendingBytes measure what the bus holds. An ack changes them without the lock.
	pending, pendingBytes atomic.Int64
	// waiting counts the deliveries that have arrived, and are neither with the bus nor acked.
	waiting atomic.Int64
	// wake tells [session.tendBacklog] that there may be work.
	wake chan struct{}

	mu    sync.Mutex
	spool spool
	// waitingBytes measures the waiting bodies that are in memory.
	waitingBytes int
	// nearLimit holds the deliveries that are to be replaced by copies. See resetCounts.
	nearLimit []*delivery
	// ranked holds those of the front queue, sorted by rank. They go before the ones in rest.
	ranked, rest []*delivery
	// handedRanks holds the ranks that have gone to the bus, to drop second copies.
	handedRanks map[int64]bool
	lastRank    int64
	// expected counts the front queue's messages that have yet to arrive. Nothing may overtake them.
	expected int
	// copying is set while copies are being made, and copyFailed once that has failed.
	copying, copyFailed bool
	closed              bool
}

func newBacklog(s *session) *backlog {
	_, maxPending := providerkit.Limits(s.consumer.sub)
	return &backlog{session: s, maxPending: int64(maxPending), wake: make(chan struct{}, 1), handedRanks: map[int64]bool{}}
}

// held counts the deliveries that have arrived and are not settled.
func (b *backlog) held() int64 { return b.pending.Load() + b.waiting.Load() }

func (b *backlog) signal() {
	select {
	case b.wake <- struct{}{}:
	default:
	}
}

// add takes a delivery that has just arrived.
func (b *backlog) add(d *delivery) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.waiting.Add(1)
	if b.closed || b.session.consumer.stopped.Load() {
		return // the broker takes it back when the channel closes
	}
	if d.rank != 0 {
		b.expected--
		b.lastRank = max(b.lastRank, d.rank)
	}
	if d.nearLimit && !b.copyFailed {
		b.nearLimit = append(b.nearLimit, d)
		b.signal()
	} else {
		b.insert(d)
	}
	b.waitingBytes += d.size
	d.inBacklog = true
	b.handOver()
	if d.inBacklog && b.waitingBytes > maxWaitingBytes {
		b.moveToSpool(d)
	}
}

func (b *backlog) insert(d *delivery) {
	if d.rank == 0 {
		b.rest = append(b.rest, d)
		return
	}
	i, _ := slices.BinarySearchFunc(b.ranked, d.rank, func(other *delivery, rank int64) int { return cmp.Compare(other.rank, rank) })
	b.ranked = slices.Insert(b.ranked, i, d)
}

func (b *backlog) moveToSpool(d *delivery) {
	if b.spool.failed {
		return
	}
	// The socket must not be read faster than the disk is written.
	b.session.conn.pause.Lock()
	place, err := b.spool.put(d.in.Body)
	b.session.conn.pause.Unlock()
	if err != nil {
		b.session.consumer.log.Warn("prefetched events stay in memory, since no temporary file can be written: set TMPDIR or lower maxAckPending", "cause", err)
		return
	}
	d.spooled = place
	d.in.Body = nil
	b.waitingBytes -= d.size
}

// takeFirst removes the head of list, with its body in memory. It returns nil after ending the session.
func (b *backlog) takeFirst(list *[]*delivery) *delivery {
	d := (*list)[0]
	(*list)[0] = nil
	if len(*list) == 1 {
		*list = (*list)[:0] // keep the array, for the usual case of one at a time
	} else {
		*list = (*list)[1:]
	}
	d.inBacklog = false
	if d.spooled == nil {
		b.waitingBytes -= d.size
		return d
	}
	body, err := b.spool.take(d.spooled)
	if err != nil {
		b.closed = true
		b.session.lease.end(err)
		return nil
	}
	d.spooled = nil
	d.in.Body = body
	return d
}

// handOver gives the bus what it has room for, oldest first. The caller holds the lock.
func (b *backlog) handOver() {
	if b.closed || b.copying || len(b.nearLimit) > 0 || b.expected > 0 {
		return
	}
	for b.pending.Load() < b.maxPending && b.pendingBytes.Load() < provider.MaxPendingBytes {
		list := &b.ranked
		if len(b.ranked) == 0 {
			list = &b.rest
		}
		if len(*list) == 0 {
			return
		}
		d := b.takeFirst(list)
		if d == nil {
			return
		}
		if d.rank != 0 {
			if b.handedRanks[d.rank] {
				b.discard(d)
				continue
			}
			b.handedRanks[d.rank] = true
		}
		b.pending.Add(1)
		b.pendingBytes.Add(int64(d.size))
		b.waiting.Add(-1)
		b.session.consumer.outlet.Deliver(d.forBus())
	}
}

// discard acks a delivery that never went to the bus, since a copy stands for it.
func (b *backlog) discard(d *delivery) {
	b.session.ack(d.tag)
	b.waiting.Add(-1)
}

// settle frees the room of a delivery that the bus has finished with.
func (b *backlog) settle(d *delivery) {
	b.pending.Add(-1)
	b.pendingBytes.Add(-int64(d.size))
	if b.waiting.Load() > 0 {
		b.signal()
	}
}

// expect holds everything back until n more messages have come from the front queue.
func (b *backlog) expect(n int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.expected += n
}

// awaited counts the messages of the front queue that have yet to arrive.
func (b *backlog) awaited() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.expected
}

// takeNearLimit removes the next deliveries that are to be copied. It ranks those of an ordered
// consumer. If there are any, nothing is handed over until resume is called.
func (b *backlog) takeNearLimit() []*delivery {
	b.mu.Lock()
	defer b.mu.Unlock()
	var batch []*delivery
	for size := 0; len(b.nearLimit) > 0 && !b.closed && len(batch) < copyBatchSize && size < copyBatchBytes; {
		d := b.takeFirst(&b.nearLimit)
		if d == nil {
			return nil
		}
		b.rank(d)
		batch = append(batch, d)
		size += d.size
		b.copying = true
	}
	return batch
}

// rank places d after all in the front queue, unless it has a place. Ranks follow the clock, so
// that a copy which an earlier owner left on its way does not share one with another message.
func (b *backlog) rank(d *delivery) {
	if d.rank == 0 && b.session.consumer.ordered() {
		b.lastRank = max(b.lastRank+1, time.Now().UnixNano())
		d.rank = b.lastRank
	}
}

// keepOriginals gives up copying until the channel closes, and puts back the batch whose copies failed.
func (b *backlog) keepOriginals(batch []*delivery) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.copyFailed = true
	for _, d := range batch {
		b.waitingBytes += d.size
	}
	for _, d := range slices.Concat(batch, b.nearLimit) {
		b.rank(d)
		b.insert(d) // ahead of a copy with the same rank, which is then dropped
	}
	b.nearLimit = nil
}

// resume hands over what there is room for.
func (b *backlog) resume() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.copying = false
	b.handOver()
}

func (b *backlog) close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
	b.nearLimit = nil
	b.ranked = nil
	b.rest = nil
	b.spool.close()
}
