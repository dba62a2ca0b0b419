package bus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// DeadLetters is a selection of the dead letters of the bus's documents: those
// in the broker, and those that the bus keeps in memory.
type DeadLetters struct {
	bus    *Bus
	filter DeadLetterFilter
	keep   func(*DeadLetter) bool
}

// DeadLetterFilter selects dead letters. Empty fields match all.
type DeadLetterFilter struct {
	// Channel is a channel's name, and Type a message's.
	Channel, Type, Group, ID string
	Reason                   provider.Reason
}

// DeadLetters returns the dead letters that f selects.
func (b *Bus) DeadLetters(f DeadLetterFilter) DeadLetters { return DeadLetters{bus: b, filter: f} }

// Where narrows the selection to the letters that keep accepts.
func (d DeadLetters) Where(keep func(*DeadLetter) bool) DeadLetters {
	before := d.keep
	d.keep = func(l *DeadLetter) bool { return (before == nil || before(l)) && keep(l) }
	return d
}

// heldLetter is a letter with the channel that it came from, and with the
// memory store that has it, if it is not the broker's.
type heldLetter struct {
	*DeadLetter
	channel *provider.Channel
	memory  *MemoryDeadLetters
}

func (d DeadLetters) each(ctx context.Context, visit func(heldLetter) (more bool, err error)) error {
	b, f := d.bus, d.filter
	channels := slices.DeleteFunc(b.channels(), func(c *provider.Channel) bool { return f.Channel != "" && c.Name != f.Channel })
	if len(channels) == 0 {
		if f.Channel != "" {
			return fmt.Errorf("dead letters: the bus knows no channel %s", f.Channel)
		}
		return fmt.Errorf("dead letters: the bus knows no channel yet: use Connect or Prepare")
	}
	q := provider.DeadLetterQuery{Channels: channels, Group: f.Group, ID: f.ID, Reason: f.Reason}
	offer := func(l *DeadLetter, memory *MemoryDeadLetters) (bool, error) {
		if !q.Matches(l) || f.Type != "" && f.Type != l.Type || d.keep != nil && !d.keep(l) {
			return true, nil
		}
		return visit(heldLetter{l, q.Channel(l), memory})
	}
	for _, memory := range b.memoryStores() {
		for _, l := range memory.All() {
			if more, err := offer(l, memory); !more || err != nil {
				return err
			}
		}
	}
	if store, ok := b.provider.(provider.DeadLetterStore); ok {
		for l, err := range store.DeadLetters(ctx, q) {
			if err != nil {
				return fmt.Errorf("dead letters: %w", err)
			}
			if more, err := offer(l, nil); !more || err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *core) memoryStores() []*MemoryDeadLetters {
	var stores []*MemoryDeadLetters
	add := func(h DeadLetterHandler) {
		if m, _ := h.(*MemoryDeadLetters); m != nil && !slices.Contains(stores, m) {
			stores = append(stores, m)
		}
	}
	add(c.deadLetters)
	add(c.fallback)
	for _, one := range c.running() {
		for i := range one.plans {
			add(one.plans[i].deadLetters)
		}
	}
	return stores
}

// All yields the letters, oldest first within a channel. It ends after an error.
func (d DeadLetters) All(ctx context.Context) iter.Seq2[*DeadLetter, error] {
	return func(yield func(*DeadLetter, error) bool) {
		if err := d.each(ctx, func(l heldLetter) (bool, error) { return yield(l.DeadLetter, nil), nil }); err != nil {
			yield(nil, err)
		}
	}
}

// List returns the letters.
func (d DeadLetters) List(ctx context.Context) ([]*DeadLetter, error) {
	var letters []*DeadLetter
	err := d.each(ctx, func(l heldLetter) (bool, error) {
		letters = append(letters, l.DeadLetter)
		return true, nil
	})
	return letters, err
}

// Count returns the number of letters.
func (d DeadLetters) Count(ctx context.Context) (int, error) {
	n := 0
	err := d.each(ctx, func(heldLetter) (bool, error) {
		n++
		return true, nil
	})
	return n, err
}

// Replay gives each letter back to the group that failed, and to no other, and
// removes it once it is queued. The event starts afresh with its attempts, and
// comes after those of its key that were handled meanwhile. Replay returns how
// many it gave back, and tells each progress function of each.
func (d DeadLetters) Replay(ctx context.Context, progress ...func(*DeadLetter)) (int, error) {
	return d.drain(ctx, 1, progress, func(l heldLetter) (bool, error) {
		store, ok := d.bus.provider.(provider.DeadLetterStore)
		if !ok {
			return true, d.bus.replayHere(l)
		}
		err := store.Replay(ctx, l.channel, l.DeadLetter)
		if l.memory != nil && errors.Is(err, ErrUnsupported) {
			return true, d.bus.replayHere(l)
		}
		return false, err
	})
}

// Purge removes the letters for good, and returns how many.
func (d DeadLetters) Purge(ctx context.Context, progress ...func(*DeadLetter)) (int, error) {
	const atOnce = 16
	return d.drain(ctx, atOnce, progress, func(heldLetter) (bool, error) { return false, nil })
}

// removalGrace is how long removals go on once their context has ended. A letter that stays would be replayed twice.
const removalGrace = 5 * time.Second

// drain gives each letter in turn to first, and then removes it while the next have their turn.
func (d DeadLetters) drain(ctx context.Context, atOnce int, progress []func(*DeadLetter), first func(heldLetter) (removed bool, err error)) (n int, err error) {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(removalGrace, cancel) })()
	type removal struct {
		*DeadLetter
		err error
	}
	removals, pending := make(chan removal, atOnce), 0
	await := func(left int) (err error) {
		for ; pending > left; pending-- {
			r := <-removals
			if r.err != nil {
				err = cmp.Or(err, fmt.Errorf("dead letter %s: %w", r.ID, r.err))
				continue
			}
			n++
			for _, report := range progress {
				report(r.DeadLetter)
			}
		}
		return err
	}
	err = d.each(ctx, func(l heldLetter) (bool, error) {
		if err := ctx.Err(); err != nil {
			return false, err
		}
		removed, err := first(l)
		if err != nil {
			return false, fmt.Errorf("dead letter %s: %w", l.ID, err)
		}
		err = await(atOnce - 1)
		if pending++; removed {
			removals <- removal{l.DeadLetter, nil}
		} else {
			go func() { removals <- removal{l.DeadLetter, d.remove(lasting, l)} }()
		}
		return true, err
	})
	err = cmp.Or(err, await(0))
	return n, err
}

func (d DeadLetters) remove(ctx context.Context, l heldLetter) error {
	if l.memory != nil {
		l.memory.remove(l.ID)
		return nil
	}
	return d.bus.provider.(provider.DeadLetterStore).DeleteDeadLetter(ctx, l.channel, l.DeadLetter)
}

// replayHere gives a letter to this process's consumer, where the broker cannot queue it.
func (c *core) replayHere(l heldLetter) error {
	for _, one := range c.running() {
		if one.sub.Group == l.Group && one.sub.Address.String() == l.Subscription {
			l.memory.remove(l.ID)
			one.deliver(&localReplay{provider.Incoming{Message: l.Message, Deliveries: 1, Replay: true}, one.life})
			return nil
		}
	}
	return fmt.Errorf("its group %q is not running here, and %s cannot queue it", l.Group, c.caps.System)
}

type localReplay struct {
	incoming provider.Incoming
	lease    context.Context
}

func (r *localReplay) Message() *provider.Incoming { return &r.incoming }
func (r *localReplay) Lease() context.Context      { return r.lease }
func (r *localReplay) Ack()                        {}
