package avro

import (
	"fmt"
	"math/big"
	"reflect"
	"sync"

	"github.com/twmb/avro"

	"github.com/evgen-dev/evgen/runtime/event"
)

// Union marks a struct as a union, by being the type of its first field. Each
// other field is a pointer, tagged with the name of its branch. At most one is
// set, and none stands for null.
type Union struct{}

// maxDepth stops at a value that contains itself.
const maxDepth = 1000

var (
	unionType   = reflect.TypeFor[Union]()
	decimalType = reflect.TypeFor[*big.Rat]()
	looseTypes  sync.Map
)

func isUnion(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && t.NumField() > 0 && t.Field(0).Type == unionType
}

// isLoose reports whether t holds a union or an untyped value.
func isLoose(t reflect.Type) bool {
	loose, known := looseTypes.Load(t)
	if !known {
		loose = holdsUnion(t, map[reflect.Type]bool{})
		looseTypes.Store(t, loose)
	}
	return loose.(bool)
}

func holdsUnion(t reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[t] {
		return false
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		return holdsUnion(t.Elem(), seen)
	case reflect.Struct:
		for field := range t.Fields() {
			if field.Type == unionType || field.IsExported() && holdsUnion(field.Type, seen) {
				return true
			}
		}
	}
	return t.Kind() == reflect.Interface
}

// unbind returns v in a form that the library encodes.
func unbind(v reflect.Value, depth int) (_ any, err error) {
	t := v.Type()
	switch {
	case depth > maxDepth:
		return nil, &event.ValidationError{Rule: "depth", Message: "nests too deeply"}
	case t.Kind() == reflect.Interface || !isLoose(t):
		return v.Interface(), nil
	case isUnion(t):
		return unbindUnion(v, depth)
	case t.Kind() == reflect.Pointer && v.IsNil():
		return nil, nil
	case t.Kind() == reflect.Pointer:
		inner, err := unbind(v.Elem(), depth+1)
		if t.Elem().Kind() == reflect.Map {
			return map[string]any{"map": inner}, err // or a map with one key could pass for a branch's name
		}
		return inner, err
	case t.Kind() == reflect.Map:
		values := make(map[string]any, v.Len())
		for key, value := range v.Seq2() {
			if values[key.String()], err = unbind(value, depth+1); err != nil {
				return nil, err
			}
		}
		return values, nil
	case t.Kind() == reflect.Slice:
		return unbindEach(v.Len(), v.Index, depth)
	}
	fields, err := unbindEach(v.NumField(), v.Field, depth)
	return avro.ArrayRecord(fields), err
}

func unbindEach(n int, element func(int) reflect.Value, depth int) (values []any, err error) {
	values = make([]any, n)
	for i := 0; i < n && err == nil; i++ {
		values[i], err = unbind(element(i), depth+1)
	}
	return values, err
}

func unbindUnion(v reflect.Value, depth int) (branch any, _ error) {
	for i := 1; i < v.NumField(); i++ {
		field := v.Field(i)
		if field.IsNil() {
			continue
		}
		if branch != nil {
			return nil, &event.ValidationError{Rule: "type", Message: "sets more than one branch of the union " + v.Type().Name()}
		}
		if field.Type() != decimalType {
			field = field.Elem()
		}
		value, err := unbind(field, depth+1)
		if err != nil {
			return nil, err
		}
		branch = map[string]any{v.Type().Field(i).Tag.Get("avro"): value}
	}
	return branch, nil
}

// bind stores in the zero value dst what the library decoded with tagged unions.
func bind(dst reflect.Value, src any) error {
	t, value := dst.Type(), reflect.ValueOf(src)
	object, isObject := src.(map[string]any)
	items, isList := src.([]any)
	switch {
	case src == nil:
	case t.Kind() == reflect.Interface:
		dst.Set(value)
	case isObject && (isUnion(t) || t.Kind() == reflect.Pointer):
		for name, branch := range object {
			return bindBranch(dst, name, branch)
		}
	case isObject && t.Kind() == reflect.Struct:
		for field, target := range dst.Fields() {
			if err := bind(target, object[field.Tag.Get("avro")]); err != nil {
				return err
			}
		}
	case isObject && t.Kind() == reflect.Map:
		dst.Set(reflect.MakeMapWithSize(t, len(object)))
		for key, item := range object {
			target := reflect.New(t.Elem()).Elem()
			if err := bind(target, item); err != nil {
				return err
			}
			dst.SetMapIndex(reflect.ValueOf(key), target)
		}
	case isList && t.Kind() == reflect.Slice:
		dst.Set(reflect.MakeSlice(t, len(items), len(items)))
		for i, item := range items {
			if err := bind(dst.Index(i), item); err != nil {
				return err
			}
		}
	case value.CanConvert(t):
		dst.Set(value.Convert(t))
	default:
		return fmt.Errorf("avro: the Go type %s cannot hold the schema's %T", t, src)
	}
	return nil
}

// bindBranch fills a union, or a pointer that stands for one of null and one other type.
func bindBranch(dst reflect.Value, name string, src any) error {
	if isUnion(dst.Type()) {
		for field, target := range dst.Fields() {
			if field.Tag.Get("avro") == name {
				return bindBranch(target, name, src)
			}
		}
		return fmt.Errorf("avro: the Go type %s has no branch %s", dst.Type(), name)
	}
	if dst.Type() == decimalType {
		return bind(dst, src)
	}
	dst.Set(reflect.New(dst.Type().Elem()))
	return bind(dst.Elem(), src)
}
