package kafka

import (
	"context"
	"fmt"

	"github.com/evgen-dev/evgen/runtime/internal/linked"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// partition is the ledger of a partition that a consumer holds. It links only
// the deliveries that are not acked, so one that is stuck costs no memory for
// those that pass it. The consumer's mutex guards it.
type partition struct {
	consumer *consumer
	id       partitionID
	// topic is the one that the offsets belong to.
	topic topicID
	// shard is empty with no group.
	shard string
	// signalled has the signals that were delivered under this lease.
	signalled map[signalID]bool
	lease     context.Context
	end       context.CancelFunc

	// held has the deliveries that are not acked, oldest first, and bytes is the size of their bodies.
	held  linked.List[delivery, *delivery]
	bytes int
	// next is the offset after the last record that was fetched, or negative before a start is known.
	next int64
	// ahead is what the previous holder left about the records from next on.
	ahead []span

	// crashed says that the previous holder never let go. Until the backlog that
	// it left is passed, each delivery is counted durably before it is made.
	crashed    bool
	backlogEnd int64
	// opened says that the commit is, or is about to be, marked as open.
	opened bool
	// leaving stops new deliveries; ended also stops acks.
	leaving, ended bool
	// dirty says that the ledger differs from the commit.
	dirty bool
}

// take starts the ledger of a partition from p, in place of any that it had.
func (s *consumer) take(id partitionID, p progress) *partition {
	if old := s.partitions[id]; old != nil {
		old.release()
	}
	taken := &partition{consumer: s, id: id, topic: p.topic, next: p.offset, ahead: p.spans, crashed: p.open}
	if s.group != "" {
		taken.shard = id.shard()
		taken.signalled = map[signalID]bool{}
	}
	taken.lease, taken.end = s.newLease()
	s.partitions[id] = taken
	return taken
}

func (p *partition) markDirty() {
	p.dirty = true
	if !p.consumer.commitPlanned {
		p.consumer.planCommit(commitInterval)
	}
}

// release ends the lease and frees the places of the deliveries.
func (p *partition) release() {
	if !p.ended {
		p.ended = true
		p.leaving = true
		if p.opened {
			p.markDirty()
		}
		p.end()
		p.consumer.free(p.held.Len(), p.bytes)
	}
}

// pass moves on to the record at offset, and returns its state if the previous holder left one.
func (p *partition) pass(offset int64) (left span, known bool) {
	p.next = offset + 1
	p.markDirty()
	for len(p.ahead) > 0 && p.ahead[0].end <= offset {
		p.ahead = p.ahead[1:]
	}
	if len(p.ahead) == 0 {
		return span{}, false
	}
	return p.ahead[0], true
}

func (p *partition) link(d *delivery) {
	d.partition = p
	p.held.PushBack(d)
	size := len(d.message.Body)
	p.bytes += size
	p.consumer.pending++
	p.consumer.bytes += size
}

func (p *partition) unlink(d *delivery) {
	p.held.Remove(d)
	d.acked = true
	size := len(d.message.Body)
	p.bytes -= size
	p.markDirty()
	p.consumer.free(1, size)
}

func (p *partition) progress() progress {
	out := progress{topic: p.topic, open: !p.ended}
	for d := p.held.Front(); d != nil; d = d.Next() {
		out.extend(span{end: d.offset})
		crashes := d.crashes
		// A raise is stored only while its attempt can still start, since nobody would lower it otherwise.
		if d.raising && !p.ended {
			crashes++
		}
		out.extend(span{end: d.offset + 1, deliveries: d.deliveries, crashes: crashes})
	}
	out.extend(span{end: p.next})
	for _, s := range p.ahead {
		out.extend(s)
	}
	return out
}

type delivery struct {
	linked.Links[delivery]
	message             provider.Incoming
	partition           *partition
	serial, offset      int64
	deliveries, crashes int
	acked               bool
	// raising says that a raise of crashes is being committed.
	raising bool
}

var _ provider.CrashCounter = (*delivery)(nil)

func (d *delivery) Message() *provider.Incoming { return &d.message }

func (d *delivery) Lease() context.Context { return d.partition.lease }

func (d *delivery) Ack() {
	p := d.partition
	s := p.consumer
	s.mu.Lock()
	defer s.mu.Unlock()
	if p.ended || d.acked {
		return
	}
	p.unlink(d)
	s.uncommittedAcks++
	if s.uncommittedAcks == commitAcks {
		s.planCommit(0)
	}
}

func (d *delivery) RaiseCrashCount(ctx context.Context) (int, error) {
	p := d.partition
	s := p.consumer
	s.mu.Lock()
	d.raising = true
	if !p.ended {
		p.markDirty()
	}
	s.mu.Unlock()

	err := p.commitCrashCounts(ctx)

	s.mu.Lock()
	defer s.mu.Unlock()
	d.raising = false
	if err != nil {
		// It may have been stored all the same, which the next commit undoes.
		if !p.ended {
			p.markDirty()
		}
		return 0, err
	}
	d.crashes++
	return d.crashes, nil
}

func (d *delivery) LowerCrashCount(ctx context.Context) error {
	p := d.partition
	s := p.consumer
	s.mu.Lock()
	if !p.ended {
		d.crashes--
		p.markDirty()
	}
	s.mu.Unlock()
	return p.commitCrashCounts(ctx)
}

// commitCrashCounts returns once the counts are stored. Calls at the same time share a commit.
func (p *partition) commitCrashCounts(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.lease, cancel)()
	err := p.consumer.flush(ctx)
	if err == nil {
		err = p.lease.Err()
	}
	if err != nil {
		return fmt.Errorf("kafka: store the crash count: %w", err)
	}
	return nil
}
