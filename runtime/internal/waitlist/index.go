package waitlist

import (
	"cmp"
	"slices"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// Index sums up stored records by line, and keeps none of their events. The zero value is empty.
type Index struct {
	lines map[string]*Line
}

// Line is what is stored for one key.
type Line struct {
	ID, Shard, Group string
	// Blockers are the dead letters that the line waits behind, without their messages' headers and bodies.
	Blockers []*provider.DeadLetter
	bundles  map[string]*Bundle
}

// Bundle is a stored run of a line's events, with its progress.
type Bundle struct {
	ID string
	// First is the place of its first event. Address is that event's.
	First   int64
	Address string
	Size    int
	Header
	// ProgressIDs lists the records of its progress.
	ProgressIDs []string
}

// Add takes a dead letter or a record. One that has no place is passed over.
func (x *Index) Add(l *provider.DeadLetter) error {
	if l.Place.Line == "" {
		return nil
	}
	line := x.line(l)
	if l.Reason != provider.ReasonWaiting {
		summary := *l
		summary.Message = provider.Message{Address: l.Message.Address}
		line.Blockers = append(line.Blockers, &summary)
		return nil
	}
	h, err := ReadHeader(l)
	if err != nil {
		return err
	}
	b := line.bundle(cmp.Or(h.Bundle, l.ID))
	if h.Bundle == "" {
		b.First = l.Place.Number
		b.Address = l.Message.Address
		b.Size = len(l.Message.Body)
		b.Events = h.Events
		b.Replay = h.Replay
		return nil
	}
	b.ProgressIDs = append(b.ProgressIDs, l.ID)
	if h.Serial > b.Serial {
		b.Serial = h.Serial
		b.Done = h.Done
		b.Crashes = h.Crashes
	}
	return nil
}

func (x *Index) line(l *provider.DeadLetter) *Line {
	if x.lines == nil {
		x.lines = map[string]*Line{}
	}
	line := x.lines[l.Place.Line]
	if line == nil {
		line = &Line{ID: l.Place.Line, Shard: l.Place.Shard, Group: l.Group, bundles: map[string]*Bundle{}}
		x.lines[line.ID] = line
	}
	return line
}

func (l *Line) bundle(id string) *Bundle {
	b := l.bundles[id]
	if b == nil {
		b = &Bundle{ID: id}
		l.bundles[id] = b
	}
	return b
}

// Lines returns the lines by id. The caller must not change the map.
func (x *Index) Lines() map[string]*Line { return x.lines }

// Bundles returns the line's bundles in the order in which they are handled. One
// with no events stands for progress that has outlived its bundle.
func (l *Line) Bundles() []*Bundle {
	all := make([]*Bundle, 0, len(l.bundles))
	for _, b := range l.bundles {
		all = append(all, b)
	}
	slices.SortFunc(all, Compare)
	return all
}

// Compare orders bundles by the place of their next event. A replayed event goes before a copy of itself.
func Compare(a, b *Bundle) int {
	if order := cmp.Compare(a.First+int64(a.Done), b.First+int64(b.Done)); order != 0 || a.Replay == b.Replay {
		return order
	}
	if a.Replay {
		return -1
	}
	return 1
}

// Left counts the bundle's events that are still to be handled.
func (b *Bundle) Left() int { return max(b.Events-b.Done, 0) }

// Waiting counts the line's events that are still to be handled.
func (l *Line) Waiting() int {
	total := 0
	for _, b := range l.bundles {
		total += b.Left()
	}
	return total
}
