package providerkit

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// Sequence returns an iterator over what list yields. If list then returns an error, that comes last.
func Sequence[T any](list func(yield func(T) bool) error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		more := true
		err := list(func(item T) bool {
			more = yield(item, nil)
			return more
		})
		if err != nil && more {
			var none T
			yield(none, err)
		}
	}
}

// maxDamageReports bounds the unreadable letters that a listing's error names.
const maxDamageReports = 10

// StoredLetter is a dead letter as [provider.DeadLetter.MarshalBinary] wrote it.
type StoredLetter struct {
	Data []byte
	// Time orders the letters of different lists.
	Time int64
	// Where names its place in the broker, for the error if it cannot be read.
	Where string
}

// Letters yields the letters that q matches, oldest first, from the lists that open returns, each of which
// rises by time. Those that cannot be read are reported last, so that they hide no other.
func Letters(q provider.DeadLetterQuery, open func() ([]iter.Seq2[StoredLetter, error], error)) iter.Seq2[*provider.DeadLetter, error] {
	return Sequence(func(yield func(*provider.DeadLetter) bool) error {
		lists, err := open()
		if err != nil {
			return err
		}
		var damaged []error
		for stored, err := range merge(lists) {
			if err != nil {
				return err
			}
			l := new(provider.DeadLetter)
			if err := l.UnmarshalBinary(stored.Data); err != nil {
				damaged = append(damaged[:min(len(damaged), maxDamageReports-1)], fmt.Errorf("%s: %w", stored.Where, err))
			} else if q.Matches(l) && !yield(l) {
				break
			}
		}
		return errors.Join(damaged...)
	})
}

// merge reads the first letter of every list before it yields one, holds only one of each, and ends at the first error.
func merge(lists []iter.Seq2[StoredLetter, error]) iter.Seq2[StoredLetter, error] {
	return Sequence(func(yield func(StoredLetter) bool) error {
		var cursors []*cursor
		for _, list := range lists {
			next, stop := iter.Pull2(list)
			defer stop()
			c := &cursor{next: next}
			if err := c.advance(); err != nil {
				return err
			}
			cursors = append(cursors, c)
		}
		for {
			cursors = slices.DeleteFunc(cursors, func(c *cursor) bool { return !c.hasItem })
			if len(cursors) == 0 {
				return nil
			}
			oldest := slices.MinFunc(cursors, func(a, b *cursor) int { return cmp.Compare(a.item.Time, b.item.Time) })
			if !yield(oldest.item) {
				return nil
			}
			if err := oldest.advance(); err != nil {
				return err
			}
		}
	})
}

// cursor is the next item of a list, and the way to those after it.
type cursor struct {
	item    StoredLetter
	hasItem bool
	next    func() (StoredLetter, error, bool)
}

func (c *cursor) advance() (err error) {
	c.item, err, c.hasItem = c.next()
	return err
}
