package providerkit

import (
	"cmp"
	"iter"
	"slices"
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

// Merge joins lists that each rise by time, such as the dead letters of several groups. It reads the first
// item of every list before it yields one, holds only one of each, and ends at the first error.
func Merge[T any](lists []iter.Seq2[T, error], timeOf func(T) int64) iter.Seq2[T, error] {
	return Sequence(func(yield func(T) bool) error {
		var cursors []*cursor[T]
		for _, list := range lists {
			next, stop := iter.Pull2(list)
			defer stop()
			c := &cursor[T]{next: next}
			if err := c.advance(); err != nil {
				return err
			}
			cursors = append(cursors, c)
		}
		for {
			cursors = slices.DeleteFunc(cursors, func(c *cursor[T]) bool { return !c.hasItem })
			if len(cursors) == 0 {
				return nil
			}
			oldest := slices.MinFunc(cursors, func(a, b *cursor[T]) int { return cmp.Compare(timeOf(a.item), timeOf(b.item)) })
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
type cursor[T any] struct {
	item    T
	hasItem bool
	next    func() (T, error, bool)
}

func (c *cursor[T]) advance() (err error) {
	c.item, err, c.hasItem = c.next()
	return err
}
