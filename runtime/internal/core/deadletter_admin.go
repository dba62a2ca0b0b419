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

// Selection is some of the dead letters of a bus's documents: those in the broker, and those that the bus keeps in memory.
type Selection struct {
	Bus *Bus
	// Empty fields match all.
	Channel, Type, Group, ID string
	Reason                   provider.Reason
	// Keep may be nil.
	Keep func(*provider.DeadLetter) bool
}

// foundLetter is a letter with the channel that it came from, and with the
// memory store that has it, if it is not the broker's.
type foundLetter struct {
	*provider.DeadLetter
	channel *provider.Channel
	memory  *MemoryDeadLetters
}

func (s Selection) query() (provider.DeadLetterQuery, error) {
	channels := slices.DeleteFunc(s.Bus.channels(), func(c *provider.Channel) bool { return s.Channel != "" && c.Name != s.Channel })
	q := provider.DeadLetterQuery{Channels: channels, Group: s.Group, ID: s.ID, Reason: s.Reason}
	switch {
	case len(channels) > 0:
		return q, nil
	case s.Channel != "":
		return q, fmt.Errorf("dead letters: the bus knows no channel %s", s.Channel)
	}
	return q, errors.New("dead letters: the bus knows no channel yet: use Connect or Prepare")
}

// selects is false for the records of waiting events, unless they are asked for.
func (s Selection) selects(q provider.DeadLetterQuery, l *provider.DeadLetter) bool {
	return q.Matches(l) &&
		(l.Reason != provider.ReasonWaiting || s.Reason == provider.ReasonWaiting) &&
		(s.Type == "" || s.Type == l.Type) &&
		(s.Keep == nil || s.Keep(l))
}

func (s Selection) each(ctx context.Context, visit func(foundLetter) (more bool, err error)) error {
	q, err := s.query()
	if err != nil {
		return err
	}
	offer := func(l *provider.DeadLetter, memory *MemoryDeadLetters) (bool, error) {
		if !s.selects(q, l) {
			return true, nil
		}
		return visit(foundLetter{l, q.Channel(l), memory})
	}
	for _, memory := range s.Bus.memoryStores() {
		for _, l := range memory.All() {
			if more, err := offer(l, memory); !more || err != nil {
				return err
			}
		}
	}
	store, ok := s.Bus.provider.(provider.DeadLetterStore)
	if !ok {
		return nil
	}
	for l, err := range store.DeadLetters(ctx, q) {
		if err != nil {
			return fmt.Errorf("dead letters: %w", err)
		}
		if more, err := offer(l, nil); !more || err != nil {
			return err
		}
	}
	return nil
}

// Each calls visit for each letter, oldest first within a channel, until it returns false.
func (s Selection) Each(ctx context.Context, visit func(*provider.DeadLetter) bool) error {
	return s.each(ctx, func(l foundLetter) (bool, error) { return visit(l.DeadLetter), nil })
}

// Lines returns the stored lines that wait behind a selected letter. If the
// selection is only of channels and groups, those behind no letter count too.
func (s Selection) Lines(ctx context.Context) ([]*waitlist.Line, error) {
	q, err := s.query()
	store, ok := s.Bus.provider.(provider.DeadLetterStore)
	if err != nil || !ok {
		return nil, err
	}
	var index waitlist.Index
	selected := map[string]bool{}
	for l, err := range store.DeadLetters(ctx, provider.DeadLetterQuery{Channels: q.Channels, Group: q.Group}) {
		if err == nil {
			err = index.Add(l)
		}
		if err != nil {
			return nil, fmt.Errorf("waiting events: %w", err)
		}
		asRecord := s
		asRecord.Reason = cmp.Or(s.Reason, l.Reason)
		if asRecord.selects(q, l) {
			selected[l.Place.Line] = true
		}
	}
	var lines []*waitlist.Line
	for id, line := range index.Lines() {
		if selected[id] && line.Waiting() > 0 {
			lines = append(lines, line)
		}
	}
	slices.SortFunc(lines, func(a, b *waitlist.Line) int {
		return cmp.Or(cmp.Compare(b.Waiting(), a.Waiting()), cmp.Compare(a.ID, b.ID))
	})
	return lines, nil
}

func (b *shared) memoryStores() []*MemoryDeadLetters {
	var stores []*MemoryDeadLetters
	add := func(h DeadLetterHandler) {
		if m, _ := h.(*MemoryDeadLetters); m != nil && !slices.Contains(stores, m) {
			stores = append(stores, m)
		}
	}
	add(b.settings.DeadLetters)
	add(b.fallback)
	for _, c := range b.running() {
		for i := range c.plans {
			add(c.plans[i].DeadLetters)
		}
	}
	return stores
}

// Replay gives each letter back to the group that failed, and removes it once it is queued.
func (s Selection) Replay(ctx context.Context, progress []func(*provider.DeadLetter)) (int, error) {
	if s.Reason == provider.ReasonWaiting {
		return 0, errors.New("waiting events cannot be replayed: replay or purge the dead letter that they wait behind")
	}
	return s.drain(ctx, progress, func(l foundLetter) (removal, error) {
		if l.Place.Line != "" {
			return s.release(l, true), nil // its line keeps the order, so these go side by side
		}
		store, ok := s.Bus.provider.(provider.DeadLetterStore)
		if !ok {
			return nil, s.Bus.replayHere(l)
		}
		err := store.Replay(ctx, l.channel, l.DeadLetter)
		if l.memory != nil && errors.Is(err, provider.ErrUnsupported) {
			return nil, s.Bus.replayHere(l)
		}
		return s.remove(l), err
	})
}

// Purge removes the letters for good.
func (s Selection) Purge(ctx context.Context, progress []func(*provider.DeadLetter)) (int, error) {
	return s.drain(ctx, progress, func(l foundLetter) (removal, error) {
		if l.Place.Line != "" && l.Reason != provider.ReasonWaiting {
			return s.release(l, false), nil
		}
		return s.remove(l), nil
	})
}

// removal is the part of a replay or purge that can run beside those of other letters. It is nil where nothing is left to do.
type removal func(context.Context) error

func (s Selection) remove(l foundLetter) removal {
	return func(ctx context.Context) error {
		if l.memory != nil {
			l.memory.remove(l.ID)
			return nil
		}
		return s.Bus.provider.(provider.DeadLetterStore).DeleteDeadLetter(ctx, l.channel, l.DeadLetter)
	}
}

// release lets the events behind a letter move, and then removes it.
func (s Selection) release(l foundLetter, replay bool) removal {
	return func(ctx context.Context) error {
		if err := waitlist.Release(ctx, s.Bus.provider.(provider.DeadLetterStore), l.channel, l.DeadLetter, replay); err != nil {
			return err
		}
		return s.remove(l)(ctx)
	}
}

const (
	// removalGrace is how long removals go on once their context has ended. A letter that stays would be replayed twice.
	removalGrace   = 5 * time.Second
	removalsAtOnce = 16
)

// removals are those that are under way.
type removals struct {
	results  chan removalResult
	pending  int
	done     int
	progress []func(*provider.DeadLetter)
}

type removalResult struct {
	letter *provider.DeadLetter
	err    error
}

// await takes results until at most left are pending.
func (r *removals) await(left int) (err error) {
	for ; r.pending > left; r.pending-- {
		result := <-r.results
		if result.err != nil {
			err = cmp.Or(err, fmt.Errorf("dead letter %s: %w", result.letter.ID, result.err))
			continue
		}
		r.done++
		for _, report := range r.progress {
			report(result.letter)
		}
	}
	return err
}

// drain gives each letter in turn to begin, and runs its removal while the next have their turn.
func (s Selection) drain(ctx context.Context, progress []func(*provider.DeadLetter), begin func(foundLetter) (removal, error)) (int, error) {
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	stopGrace := context.AfterFunc(ctx, func() { time.AfterFunc(removalGrace, cancel) })
	defer stopGrace()

	r := &removals{results: make(chan removalResult, removalsAtOnce), progress: progress}
	err := s.each(ctx, func(l foundLetter) (bool, error) {
		if err := ctx.Err(); err != nil {
			return false, err
		}
		finish, err := begin(l)
		if err != nil {
			return false, fmt.Errorf("dead letter %s: %w", l.ID, err)
		}
		err = r.await(removalsAtOnce - 1)
		r.pending++
		if finish == nil {
			r.results <- removalResult{l.DeadLetter, nil}
		} else {
			go func() { r.results <- removalResult{l.DeadLetter, finish(lasting)} }()
		}
		return true, err
	})
	err = cmp.Or(err, r.await(0))
	return r.done, err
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
