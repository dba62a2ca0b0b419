package engine

import (
	"context"
	"hash/crc32"
	"sync"

	"github.com/evgen-dev/evgen/runtime/provider"
)

const deleteLanes = 32

// deleter deletes the records of different lines side by side, and those of one line in the order given.
// If a later bundle went first, a crash could leave an earlier one to be handled again, after it.
type deleter struct {
	store *Store
	ctx   context.Context
	fail  context.CancelCauseFunc

	lanes   [deleteLanes]chan *provider.DeadLetter
	working sync.WaitGroup
}

func newDeleter(ctx context.Context, store *Store) *deleter {
	d := &deleter{store: store}
	d.ctx, d.fail = context.WithCancelCause(ctx)
	return d
}

// add waits while the record's lane is full. It returns the first failure, after which nothing more is deleted.
func (d *deleter) add(record *provider.DeadLetter) error {
	i := crc32.ChecksumIEEE([]byte(record.Place.Line)) % deleteLanes
	if d.lanes[i] == nil {
		lane := make(chan *provider.DeadLetter, 2)
		d.lanes[i] = lane
		d.working.Go(func() { d.work(lane) })
	}
	d.lanes[i] <- record
	return context.Cause(d.ctx)
}

func (d *deleter) work(lane <-chan *provider.DeadLetter) {
	for record := range lane {
		if d.ctx.Err() != nil {
			continue
		}
		if err := d.store.DeleteDeadLetter(d.ctx, d.store.Channel, record); err != nil {
			d.fail(err)
		}
	}
}

// wait returns once the deletes so far have ended, with the first failure.
func (d *deleter) wait() error {
	for i, lane := range d.lanes {
		if lane != nil {
			close(lane)
			d.lanes[i] = nil
		}
	}
	d.working.Wait()
	return context.Cause(d.ctx)
}
