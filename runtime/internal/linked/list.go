// Package linked is a doubly linked list whose items hold their own links, so
// that adding one allocates nothing.
package linked

// Links is embedded in a list's items. An item is in one list at a time.
type Links[T any] struct{ previous, next *T }

// Next returns the item after this one, or nil.
func (l *Links[T]) Next() *T { return l.next }

// Previous returns the item before this one, or nil.
func (l *Links[T]) Previous() *T { return l.previous }

func (l *Links[T]) links() *Links[T] { return l }

// Item is a pointer to a type that embeds [Links].
type Item[T any] interface {
	*T
	links() *Links[T]
}

// List is a list of items. The zero value is empty.
type List[T any, P Item[T]] struct {
	front, back P
	len         int
}

// Front returns the first item, or nil.
func (l *List[T, P]) Front() P { return l.front }

// Back returns the last item, or nil.
func (l *List[T, P]) Back() P { return l.back }

// Len returns the number of items.
func (l *List[T, P]) Len() int { return l.len }

// PushBack adds an item at the end.
func (l *List[T, P]) PushBack(item P) {
	item.links().previous = l.back
	if l.back == nil {
		l.front = item
	} else {
		l.back.links().next = item
	}
	l.back = item
	l.len++
}

// PushFront adds an item at the beginning.
func (l *List[T, P]) PushFront(item P) {
	item.links().next = l.front
	if l.front == nil {
		l.back = item
	} else {
		l.front.links().previous = item
	}
	l.front = item
	l.len++
}

// Remove takes out an item that is in the list.
func (l *List[T, P]) Remove(item P) {
	links := item.links()
	if links.previous == nil {
		l.front = links.next
	} else {
		P(links.previous).links().next = links.next
	}
	if links.next == nil {
		l.back = links.previous
	} else {
		P(links.next).links().previous = links.previous
	}
	*links = Links[T]{}
	l.len--
}

// All returns the items, so that the caller can change the list as it goes through them.
func (l *List[T, P]) All() []P {
	items := make([]P, 0, l.len)
	for item := l.front; item != nil; item = item.links().next {
		items = append(items, item)
	}
	return items
}
