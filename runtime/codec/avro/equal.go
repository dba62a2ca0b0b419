package avro

import (
	"math"
	"math/big"
	"reflect"
	"time"
)

// Equal reports whether two pointers to a generated type point at the same value. Times are compared as
// instants and decimals as numbers. NaN equals NaN, and a nil slice or map an empty one.
func Equal(a, b any) bool { return equal(reflect.ValueOf(a), reflect.ValueOf(b), 0) }

var timeType = reflect.TypeFor[time.Time]()

func equal(a, b reflect.Value, depth int) bool {
	switch kind := a.Kind(); {
	case depth > maxDepth:
		return reflect.DeepEqual(a.Interface(), b.Interface()) // which ends for a value that contains itself
	case kind == reflect.Pointer && (a.IsNil() || b.IsNil() || a.Equal(b)):
		return a.Equal(b)
	case a.Type() == decimalType:
		return a.Interface().(*big.Rat).Cmp(b.Interface().(*big.Rat)) == 0
	case a.Type() == timeType:
		return a.Interface().(time.Time).Equal(b.Interface().(time.Time))
	case kind == reflect.Pointer:
		return equal(a.Elem(), b.Elem(), depth+1)
	case kind == reflect.Struct:
		return equalFields(a, b, depth)
	case kind == reflect.Slice:
		return a.Len() == b.Len() && equalItems(a, b, depth)
	case kind == reflect.Map:
		return a.Len() == b.Len() && equalEntries(a, b, depth)
	case a.CanFloat():
		return a.Float() == b.Float() || math.IsNaN(a.Float()) && math.IsNaN(b.Float())
	}
	return a.Equal(b)
}

func equalFields(a, b reflect.Value, depth int) bool {
	for i := range a.NumField() {
		if a.Field(i).CanInterface() && !equal(a.Field(i), b.Field(i), depth+1) {
			return false
		}
	}
	return true
}

func equalItems(a, b reflect.Value, depth int) bool {
	for i := range a.Len() {
		if !equal(a.Index(i), b.Index(i), depth+1) {
			return false
		}
	}
	return true
}

func equalEntries(a, b reflect.Value, depth int) bool {
	for key, value := range a.Seq2() {
		other := b.MapIndex(key)
		if !other.IsValid() || !equal(value, other, depth+1) {
			return false
		}
	}
	return true
}
