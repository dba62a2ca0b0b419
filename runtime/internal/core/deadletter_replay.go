package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/evgen-dev/evgen/runtime/internal/waitlist"
	"github.com/evgen-dev/evgen/runtime/provider"
)

const (
	// Letters are replayed and purged in batches of at most this many, and about this size.
	letterBatch      = 256
	letterBatchBytes = 8 << 20
	// removalGrace is how long a batch goes on once its context has ended. A letter that stays would be replayed twice.
	removalGrace = 5 * time.Second
)

// Replay gives each letter back to the group that failed, and removes it once it is queued.
func (s Selection) Replay(ctx context.Context, progress []func(*provider.DeadLetter)) (int, error) {
	if s.Reason == provider.ReasonWaiting {
		return 0, errors.New("waiting events cannot be replayed: replay or purge the dead letter that they wait behind")
	}
	d := &drainer{bus: s.Bus, replay: true, progress: progress}
	return d.drain(ctx, s)
}

// Purge removes the letters for good.
func (s Selection) Purge(ctx context.Context, progress []func(*provider.DeadLetter)) (int, error) {
	d := &drainer{bus: s.Bus, progress: progress}
	return d.drain(ctx, s)
}

// drainer replays or purges letters. Replays are queued in the order of the listing.
// The letters of one batch are then removed side by side, while the next is listed and queued.
type drainer struct {
	bus      *Bus
	replay   bool
	progress []func(*provider.DeadLetter)
	// store is nil where the broker keeps no letters.
	store provider.DeadLetterStore

	// batch holds letters of one channel, and one at most of each key. If the replay of a
	// key's letter fails, a later one must not have been queued.
	batch      []foundLetter
	batchBytes int
	batchKeys  map[string]bool

	results chan letterResult
	pending int
	done    int
	// err is the first failure. No batch starts after it.
	err error
}

type letterResult struct {
	letter *provider.DeadLetter
	err    error
}

func (d *drainer) drain(ctx context.Context, s Selection) (int, error) {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	stopGrace := context.AfterFunc(ctx, func() { time.AfterFunc(removalGrace, cancel) })
	defer stopGrace()

	d.store, _ = d.bus.provider.(provider.DeadLetterStore)
	d.batchKeys = map[string]bool{}
	d.results = make(chan letterResult, letterBatch)
	listErr := s.each(ctx, func(l foundLetter) (bool, error) {
		key := d.orderKey(l)
		if !d.fits(l) || d.batchKeys[key] {
			d.flush(ctx, lasting)
		}
		d.batchKeys[key] = key != ""
		d.batch = append(d.batch, l)
		d.batchBytes += len(l.Message.Body)
		return d.err == nil, nil
	})
	d.flush(ctx, lasting)
	d.awaitRemovals()
	return d.done, cmp.Or(d.err, listErr)
}

// orderKey returns "" for a letter that may be in a batch with any other.
func (d *drainer) orderKey(l foundLetter) string {
	key := d.bus.sentKey(&l.Message)
	if !d.replay || key == "" || l.Place.Line != "" {
		return ""
	}
	return l.Group + " " + key
}

func (d *drainer) fits(l foundLetter) bool {
	if len(d.batch) == 0 {
		return true
	}
	return len(d.batch) < letterBatch && d.batchBytes < letterBatchBytes && l.channel == d.batch[0].channel
}

// flush finishes the letters of the batch, unless ctx has ended. Once begun, it goes on within lasting.
func (d *drainer) flush(ctx, lasting context.Context) {
	batch := d.batch
	d.batch = nil
	d.batchBytes = 0
	clear(d.batchKeys)
	if len(batch) == 0 {
		return
	}
	d.err = cmp.Or(d.err, ctx.Err())
	if d.err != nil {
		return
	}

	// A letter with a line needs no turn: the line keeps the order.
	var placed, plain []foundLetter
	for _, l := range batch {
		if l.Place.Line != "" && l.Reason != provider.ReasonWaiting {
			placed = append(placed, l)
		} else {
			plain = append(plain, l)
		}
	}
	if d.replay && len(plain) > 0 {
		plain = d.queue(ctx, lasting, plain)
	}
	d.awaitRemovals()
	d.pending = len(placed) + len(plain)
	for _, l := range placed {
		go func() { d.results <- letterResult{l.DeadLetter, d.release(lasting, l)} }()
	}
	for _, l := range plain {
		go func() { d.results <- letterResult{l.DeadLetter, d.remove(lasting, l)} }()
	}
}

// queue replays letters in order, and returns those that are queued.
func (d *drainer) queue(ctx, lasting context.Context, letters []foundLetter) (queued []foundLetter) {
	batcher, ok := d.store.(provider.BatchReplayer)
	if !ok || slices.ContainsFunc(letters, func(l foundLetter) bool { return l.memory != nil }) {
		return d.queueEach(ctx, lasting, letters)
	}
	stored := make([]*provider.DeadLetter, len(letters))
	for i, l := range letters {
		stored[i] = l.DeadLetter
	}
	for i, err := range batcher.ReplayBatch(lasting, letters[0].channel, stored) {
		if err != nil {
			d.fail(stored[i], err)
			continue
		}
		queued = append(queued, letters[i])
	}
	return queued
}

func (d *drainer) queueEach(ctx, lasting context.Context, letters []foundLetter) []foundLetter {
	for i, l := range letters {
		if ctx.Err() != nil {
			d.err = cmp.Or(d.err, ctx.Err())
			return letters[:i]
		}
		if err := d.queueOne(lasting, l); err != nil {
			d.fail(l.DeadLetter, err)
			return letters[:i]
		}
	}
	return letters
}

func (d *drainer) queueOne(ctx context.Context, l foundLetter) error {
	if d.store == nil {
		return d.bus.replayHere(l)
	}
	err := d.store.Replay(ctx, l.channel, l.DeadLetter)
	if l.memory != nil && errors.Is(err, provider.ErrUnsupported) {
		return d.bus.replayHere(l)
	}
	return err
}

// release lets the events behind a letter move, and then removes it.
func (d *drainer) release(ctx context.Context, l foundLetter) error {
	if err := waitlist.Release(ctx, d.store, l.channel, l.DeadLetter, d.replay); err != nil {
		return err
	}
	return d.remove(ctx, l)
}

func (d *drainer) remove(ctx context.Context, l foundLetter) error {
	if l.memory != nil {
		l.memory.remove(l.ID)
		return nil
	}
	return d.store.DeleteDeadLetter(ctx, l.channel, l.DeadLetter)
}

func (d *drainer) awaitRemovals() {
	for ; d.pending > 0; d.pending-- {
		result := <-d.results
		if result.err != nil {
			d.fail(result.letter, result.err)
			continue
		}
		d.done++
		for _, report := range d.progress {
			report(result.letter)
		}
	}
}

func (d *drainer) fail(l *provider.DeadLetter, err error) {
	if d.err == nil {
		d.err = fmt.Errorf("dead letter %s: %w", l.ID, err)
	}
}

// replayHere gives a letter to this process's consumer, where the broker cannot queue it.
func (b *shared) replayHere(l foundLetter) error {
	for _, c := range b.running() {
		if c.sub.Group == l.Group && c.sub.Address.String() == l.Subscription {
			l.memory.remove(l.ID)
			c.engine.Deliver(&localReplay{provider.Incoming{Message: l.Message, Deliveries: 1, Replay: true}, c.life})
			return nil
		}
	}
	return fmt.Errorf("its group %q is not running here, and %s cannot queue it", l.Group, b.caps.System)
}

type localReplay struct {
	incoming provider.Incoming
	lease    context.Context
}

func (r *localReplay) Message() *provider.Incoming { return &r.incoming }
func (r *localReplay) Lease() context.Context      { return r.lease }
func (r *localReplay) Ack()                        {}
