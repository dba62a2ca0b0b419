package core

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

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
