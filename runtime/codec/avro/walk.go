package avro

import (
	"encoding/binary"
	"reflect"
	"slices"

	"github.com/twmb/avro"
)

// walker writes and reads a type with unions in the binary encoding, with no
// untyped form between. It frames records, unions, arrays and maps, and leaves
// the values in them to the library. Where it gives up, the untyped way is taken,
// which has the last word and names the fault.
type walker struct {
	kind string
	// leaf is the schema of a value that holds no other.
	leaf *avro.Schema
	// parts are a record's fields, a union's branches, or the one element of an array or map.
	parts []*walker
	// slots has, for each branch of a union, its field in the Go struct, or noSlot or ownSlot.
	slots []int
}

const (
	noSlot  = -1 // null
	ownSlot = 0  // the Go value is itself the pointer
)

var mapKey = avro.MustParse(`"string"`)

func (w *walker) pointer(union reflect.Value, branch int) reflect.Value {
	if w.slots[branch] == ownSlot {
		return union
	}
	return union.Field(w.slots[branch])
}

// write takes a value that has an address.
func (w *walker) write(dst []byte, v reflect.Value, depth int) (_ []byte, ok bool) {
	if w.leaf != nil {
		dst, err := w.leaf.AppendEncode(dst, v.Addr().Interface())
		return dst, err == nil
	}
	ok = depth < walkDepth
	switch {
	case !ok:
	case w.kind == "record":
		for i := 0; ok && i < len(w.parts); i++ {
			dst, ok = w.parts[i].write(dst, v.Field(i), depth+1)
		}
	case w.kind == "union":
		return w.writeUnion(dst, v, depth)
	default:
		if v.Len() > 0 {
			dst, ok = w.writeItems(binary.AppendVarint(dst, int64(v.Len())), v, depth)
		}
		dst = append(dst, 0)
	}
	return dst, ok
}

// walkDepth is below the library's own limit, which so decides for anything deeper.
const walkDepth = 64

func (w *walker) writeItems(dst []byte, v reflect.Value, depth int) (_ []byte, ok bool) {
	ok = true
	if w.kind == "array" {
		for i := 0; ok && i < v.Len(); i++ {
			dst, ok = w.parts[0].write(dst, v.Index(i), depth+1)
		}
		return dst, ok
	}
	item := reflect.New(v.Type().Elem()).Elem()
	for entry := v.MapRange(); ok && entry.Next(); {
		item.SetIterValue(entry)
		keyed, err := mapKey.AppendEncode(dst, entry.Key().String())
		ok = err == nil
		if ok {
			dst, ok = w.parts[0].write(keyed, item, depth+1)
		}
	}
	return dst, ok
}

func (w *walker) writeUnion(dst []byte, v reflect.Value, depth int) ([]byte, bool) {
	chosen := slices.Index(w.slots, noSlot)
	set := 0
	for i, slot := range w.slots {
		if slot != noSlot && !w.pointer(v, i).IsNil() {
			chosen = i
			set += 1
		}
	}
	dst = binary.AppendVarint(dst, int64(chosen))
	if set != 1 {
		return dst, set == 0 && chosen >= 0
	}
	v = w.pointer(v, chosen)
	if v.Type() != decimalType {
		v = v.Elem()
	}
	return w.parts[chosen].write(dst, v, depth+1)
}

// read fills the zero value v, and returns the rest of data.
func (w *walker) read(data []byte, v reflect.Value, depth int) (_ []byte, ok bool) {
	if w.leaf != nil {
		data, err := w.leaf.Decode(data, v.Addr().Interface())
		return data, err == nil
	}
	ok = depth < walkDepth
	switch {
	case !ok:
	case w.kind == "record":
		for i := 0; ok && i < len(w.parts); i++ {
			data, ok = w.parts[i].read(data, v.Field(i), depth+1)
		}
	case w.kind == "union":
		var branch int
		branch, data, ok = count(data, len(w.parts)-1)
		if !ok || w.slots[branch] == noSlot {
			break
		}
		v = w.pointer(v, branch)
		if v.Type() != decimalType {
			v.Set(reflect.New(v.Type().Elem()))
			v = v.Elem()
		}
		return w.parts[branch].read(data, v, depth+1)
	default:
		return w.readItems(data, v, depth)
	}
	return data, ok
}

// count reads a number from 0 to limit.
func count(data []byte, limit int) (n int, rest []byte, ok bool) {
	value, size := binary.Varint(data)
	return int(value), data[max(size, 0):], size > 0 && value >= 0 && value <= int64(limit)
}

// readItems gives up on an item of no bytes, so that memory grows only with the input.
func (w *walker) readItems(data []byte, v reflect.Value, depth int) (_ []byte, ok bool) {
	if w.kind == "map" {
		v.Set(reflect.MakeMap(v.Type()))
	} else {
		v.Set(reflect.MakeSlice(v.Type(), 0, 0))
	}
	for {
		var n int
		n, data, ok = count(data, len(data))
		if !ok || n == 0 {
			return data, ok
		}
		for range n {
			before := len(data)
			data, ok = w.readItem(data, v, depth)
			if !ok || len(data) == before {
				return nil, false
			}
		}
	}
}

func (w *walker) readItem(data []byte, v reflect.Value, depth int) (_ []byte, ok bool) {
	if w.kind == "array" {
		v.Grow(1)
		v.SetLen(v.Len() + 1)
		return w.parts[0].read(data, v.Index(v.Len()-1), depth+1)
	}
	key := new(string)
	item := reflect.New(v.Type().Elem()).Elem()
	data, err := mapKey.Decode(data, key)
	if err != nil {
		return nil, false
	}
	data, ok = w.parts[0].read(data, item, depth+1)
	v.SetMapIndex(reflect.ValueOf(key).Elem(), item)
	return data, ok
}
