package bus

import (
	"context"
	"iter"

	"github.com/evgen-dev/evgen/runtime/internal/core"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// DeadLetter is an event that a group gave up on, with its original bytes.
type DeadLetter = provider.DeadLetter

// DeadLetterHandler takes dead letters in place of the broker. No later event waits behind a letter that it takes.
type DeadLetterHandler interface {
	// HandleDeadLetter is given a context in which [Received] is the event, as far
	// as it could be opened: its Message may be nil. It returns nil once the
	// letter is safe; only then is the event acked.
	//
	// After an error it is called again. After a [Permanent] one, or as
	// many failures as the event had attempts, the broker keeps the letter.
	HandleDeadLetter(ctx context.Context, l *DeadLetter) error
}

// DeadLetterFunc is a function as a [DeadLetterHandler].
type DeadLetterFunc func(ctx context.Context, l *DeadLetter) error

// HandleDeadLetter calls f.
func (f DeadLetterFunc) HandleDeadLetter(ctx context.Context, l *DeadLetter) error { return f(ctx, l) }

// MemoryDeadLetters is a [DeadLetterHandler] that keeps up to 64 MiB of letters in memory,
// where its method All and [Bus.DeadLetters] find them. They end with the process. The zero value is ready.
type MemoryDeadLetters = core.MemoryDeadLetters

// DeadLetters is a selection of the dead letters of the bus's documents: those
// in the broker, and those that the bus keeps in memory.
type DeadLetters struct {
	selection core.Selection
}

// DeadLetterFilter selects dead letters. Empty fields match all.
type DeadLetterFilter struct {
	// Channel is a channel's name, and Type a message's.
	Channel, Type, Group, ID string
	// Reason may be [provider.ReasonWaiting], to purge the waiting events of a group that is gone for good.
	Reason provider.Reason
}

// DeadLetters returns the dead letters that f selects.
func (b *Bus) DeadLetters(f DeadLetterFilter) DeadLetters {
	return DeadLetters{core.Selection{Bus: b.core(), Channel: f.Channel, Type: f.Type, Group: f.Group, ID: f.ID, Reason: f.Reason}}
}

// Where narrows the selection to the letters that keep accepts.
func (d DeadLetters) Where(keep func(*DeadLetter) bool) DeadLetters {
	before := d.selection.Keep
	d.selection.Keep = func(l *DeadLetter) bool { return (before == nil || before(l)) && keep(l) }
	return d
}

// All yields the letters, oldest first within a channel. It ends after an error.
func (d DeadLetters) All(ctx context.Context) iter.Seq2[*DeadLetter, error] {
	return func(yield func(*DeadLetter, error) bool) {
		if err := d.selection.Each(ctx, func(l *DeadLetter) bool { return yield(l, nil) }); err != nil {
			yield(nil, err)
		}
	}
}

// List returns the letters.
func (d DeadLetters) List(ctx context.Context) ([]*DeadLetter, error) {
	var letters []*DeadLetter
	err := d.selection.Each(ctx, func(l *DeadLetter) bool {
		letters = append(letters, l)
		return true
	})
	return letters, err
}

// Count returns the number of letters.
func (d DeadLetters) Count(ctx context.Context) (int, error) {
	n := 0
	err := d.selection.Each(ctx, func(*DeadLetter) bool {
		n++
		return true
	})
	return n, err
}

// WaitingKey is the events of one key that wait in the broker.
type WaitingKey struct {
	Group string
	// Behind is the id of the dead letter that they wait behind. It is empty if
	// they wait behind a long retry, or are being released.
	Behind string
	Events int
}

// Waiting returns the keys that wait behind the selected letters, the longest line first. If the
// selection is only by channel and group, it also has those that wait behind no letter.
func (d DeadLetters) Waiting(ctx context.Context) ([]WaitingKey, error) {
	lines, err := d.selection.Lines(ctx)
	keys := make([]WaitingKey, len(lines))
	for i, line := range lines {
		keys[i] = WaitingKey{Group: line.Group, Events: line.Waiting()}
		if len(line.Blockers) > 0 {
			keys[i].Behind = line.Blockers[0].ID
		}
	}
	return keys, err
}

// Replay gives each letter back to the group that failed, and to no other, and
// removes it once it is queued. The event starts afresh with its attempts, and those
// that waited behind it follow in order. Replay returns how many letters it gave
// back, and tells each progress function of each.
func (d DeadLetters) Replay(ctx context.Context, progress ...func(*DeadLetter)) (int, error) {
	return d.selection.Replay(ctx, progress)
}

// Purge removes the letters for good, and returns how many. The events that waited behind them are then handled.
func (d DeadLetters) Purge(ctx context.Context, progress ...func(*DeadLetter)) (int, error) {
	return d.selection.Purge(ctx, progress)
}
