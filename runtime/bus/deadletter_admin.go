package bus

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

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
	_, err := d.apply(ctx, nil, func(l heldLetter) error {
		letters = append(letters, l.DeadLetter)
		return nil
	})
	return letters, err
}

// Count returns the number of letters.
func (d DeadLetters) Count(ctx context.Context) (int, error) {
	return d.apply(ctx, nil, func(heldLetter) error { return nil })
}

// Replay gives each letter back to the group that failed, and to no other, and
// removes it once it is queued. The event starts afresh with its attempts, and
// comes after those of its key that were handled meanwhile. Replay returns how
// many it gave back, and tells each progress function of each.
func (d DeadLetters) Replay(ctx context.Context, progress ...func(*DeadLetter)) (int, error) {
	return d.apply(ctx, progress, func(l heldLetter) error {
		store, ok := d.bus.provider.(provider.DeadLetterStore)
		if !ok {
			return d.bus.replayHere(l)
		}
		switch err := store.Replay(ctx, l.channel, l.DeadLetter); {
		case l.memory != nil && errors.Is(err, ErrUnsupported):
			return d.bus.replayHere(l)
		case err != nil:
			return err
		}
		return d.remove(ctx, l)
	})
}

// Purge removes the letters for good, and returns how many.
func (d DeadLetters) Purge(ctx context.Context, progress ...func(*DeadLetter)) (int, error) {
	return d.apply(ctx, progress, func(l heldLetter) error { return d.remove(ctx, l) })
}

func (d DeadLetters) apply(ctx context.Context, progress []func(*DeadLetter), do func(heldLetter) error) (n int, err error) {
	err = d.each(ctx, func(l heldLetter) (bool, error) {
		if err := do(l); err != nil {
			return false, fmt.Errorf("dead letter %s: %w", l.ID, err)
		}
		n++
		for _, report := range progress {
			report(l.DeadLetter)
		}
		return true, nil
	})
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
