package codec

import (
	"bytes"
	"reflect"
	"unsafe"
)

// memory hands out what decoded values are made of, many pieces to an allocation.
type memory struct {
	// chunk holds short strings and lists of numbers, of which used bytes are given out. It has no pointers and so
	// may serve several payloads: whoever keeps a string keeps chunkSize bytes alive and no more.
	chunk *[chunkSize]byte
	used  int
	// slabs serve one payload only, since what they hold may lead to any amount of memory.
	slabs     [8]slab
	slabCount int
	// scalars is where a list of numbers or booleans starts out. One that ends there moves to the chunk.
	scalars [shortText / 8]uint64
}

const (
	chunkSize = 2048
	// shortText is the longest text for which a new chunk is begun.
	shortText = chunkSize / 8
	// maxSlab is the most bytes allocated on a guess.
	maxSlab = 32 << 10
)

// keep returns a copy of text that nothing else will write to.
func (m *memory) keep(text []byte) []byte {
	if len(text) > chunkSize-m.used {
		if len(text) > shortText {
			kept := make([]byte, len(text))
			copy(kept, text)
			return kept
		}
		m.chunk = new([chunkSize]byte)
		m.used = 0
	}
	if len(text) == 0 {
		return nil
	}
	start := m.used
	m.used += copy(m.chunk[start:], text)
	return m.chunk[start:m.used:m.used]
}

// slab is a run of zero values of one type that are not yet given out.
type slab struct {
	// kind is a nil pointer to the type.
	kind any
	free unsafe.Pointer
	room int
	// made counts the values allocated since the cursor was at since.
	made, since int
	// open counts the unfinished lists of the type. What the outermost gives back replaces
	// anything left by values inside it, so those are not allocated ahead.
	open int
}

func (m *memory) dropSlabs() {
	for ; m.slabCount > 0; m.slabCount-- {
		m.slabs[m.slabCount-1] = slab{}
	}
}

func slabOf[T any](d *Decoder) *slab {
	for i := range d.slabs[:d.slabCount] {
		if _, ok := d.slabs[i].kind.(*T); ok {
			return &d.slabs[i]
		}
	}
	d.slabCount = min(d.slabCount+1, len(d.slabs)) // further types take turns at the last
	s := &d.slabs[d.slabCount-1]
	s.kind = (*T)(nil)
	s.room = 0
	s.made = 0
	s.since = d.pos
	s.open = 0
	return s
}

// expected returns how many more values of a size to allocate, supposing that the rest
// of the text is like what came so far. Being wrong wastes a fixed multiple at most.
func (d *Decoder) expected(s *slab, size uintptr) int {
	ahead := int64(s.made) * int64(len(d.data)-d.pos) / int64(d.pos-s.since+1)
	return int(min(ahead, 8*int64(s.made), int64(maxSlab/max(size, 1)))) + 1
}

// Alloc returns a new zero T.
func Alloc[T any](d *Decoder) *T {
	s := slabOf[T](d)
	var zero T
	if s.room == 0 {
		if s.open > 0 {
			return new(T)
		}
		values := make([]T, d.expected(s, unsafe.Sizeof(zero)))
		s.free = unsafe.Pointer(&values[0])
		s.room = len(values)
		s.made = s.made + len(values)
	}
	v := (*T)(s.free)
	s.room--
	if s.room > 0 {
		s.free = unsafe.Add(s.free, unsafe.Sizeof(zero))
	}
	return v
}

// Item moves to the next item of an array and adds a zero value for it to list, which
// starts empty. It reports whether there was one. Objects is how many objects each item is sure to hold.
func Item[S ~[]T, T any](d *Decoder, list *S, objects int) bool {
	n := len(*list)
	i := d.pos
	switch c := d.byteAt(i); {
	case n > 0 && c == ',' && d.byteAt(i+1) > ' ':
		d.pos++
	case n == 0 && c == '[' && d.byteAt(i+1) > ' ' && d.byteAt(i+1) != ']':
		d.pos++
		d.enter()
	case n > 0 && c == ']':
		d.pos++
		d.depth--
		endList((*[]T)(unsafe.Pointer(list)), d)
		return false
	case !d.item(n):
		endList((*[]T)(unsafe.Pointer(list)), d)
		return false
	}
	if n == cap(*list) {
		growList((*[]T)(unsafe.Pointer(list)), d, objects)
	}
	*list = (*list)[:n+1]
	return true
}

// item moves to item n of an array, and reports whether there is one.
func (d *Decoder) item(n int) bool {
	if n == 0 {
		d.enter()
	}
	return d.separator(n == 0, &square)
}

// growList lends list all that its slab has free, so that a list inside it cannot get the same.
func growList[T any](list *[]T, d *Decoder, objects int) {
	var zero T
	if len(*list) == 0 && objects == 0 && reflect.TypeFor[T]().Kind() <= reflect.Float64 {
		clear(d.scalars[:])
		*list = unsafe.Slice((*T)(unsafe.Pointer(&d.scalars)), unsafe.Sizeof(d.scalars)/unsafe.Sizeof(zero))[:0]
		return
	}
	s := slabOf[T](d)
	n := len(*list)
	if n == 0 || s.open == 0 { // or it began in scalars, or before the slab served another type
		s.open++
	}
	if n == 0 && s.room > 0 {
		*list = unsafe.Slice((*T)(s.free), s.room)[:0]
		s.room = 0
		return
	}
	var more int
	if s.made == 0 || s.open > 1 {
		more = max(min(d.countItems(objects), int(4*maxSlab/max(unsafe.Sizeof(zero), 1))+1), min(n, 8))
	} else {
		more = d.expected(s, unsafe.Sizeof(zero))
	}
	more = max(more, n/4) // however poor the guesses, copying stays linear
	grown := make([]T, n, n+more)
	copy(grown, *list)
	*list = grown
	s.made = s.made + more
}

// endList gives back what list did not use.
func endList[T any](list *[]T, d *Decoder) {
	if n, room := len(*list), cap(*list)-len(*list); unsafe.Pointer(unsafe.SliceData(*list)) == unsafe.Pointer(&d.scalars) {
		d.used = (d.used + 7) &^ 7
		kept := d.keep(unsafe.Slice((*byte)(unsafe.Pointer(&d.scalars)), uintptr(n)*unsafe.Sizeof((*list)[0])))
		*list = unsafe.Slice((*T)(unsafe.Pointer(&kept[0])), n)
	} else if n == 0 {
		*list = []T{}
	} else {
		s := slabOf[T](d)
		s.open = max(s.open-1, 0)
		if room > 0 {
			s.free = unsafe.Pointer(&(*list)[:n+1][n])
			s.room = room
			*list = (*list)[:n:n]
		}
	}
}

// countItems guesses the length of the array whose first item is at the cursor, from
// its braces or else its commas. It is exact for an array with no other inside it.
func (d *Decoder) countItems(objects int) int {
	ahead := d.data[d.pos:min(len(d.data), d.pos+maxSlab)]
	if end := bytes.IndexByte(ahead, '['); end >= 0 { // which also keeps two arrays from looking at the same bytes
		ahead = ahead[:end]
	}
	if end := bytes.IndexByte(ahead, ']'); end >= 0 {
		ahead = ahead[:end]
	}
	if objects == 0 {
		return min(bytes.Count(ahead, []byte{','}), len(ahead)/2) + 1
	}
	return max(min(bytes.Count(ahead, []byte{'{'})/objects, len(ahead)/2), 1)
}
