package avro

import (
	"fmt"
	"math/big"
	"reflect"
	"slices"

	"github.com/google/uuid"
	"github.com/twmb/avro"

	"github.com/evgen-dev/evgen/runtime/codec/format"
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
	uuidType    = reflect.TypeFor[uuid.UUID]()
)

// shape is what reflection tells of a Go type, worked out once.
type shape struct {
	// loose says that the type holds a union or an untyped value. Unless a [walker]
	// takes it, it passes through the library's untyped form, which has room for any union.
	loose, union bool
	// element is that of a pointer, slice or map.
	element *shape
	// fields and their Avro names are those of a record or union, by index.
	fields []*shape
	names  []string
}

func shapeOf(t reflect.Type, known map[reflect.Type]*shape) *shape {
	if s := known[t]; s != nil {
		return s
	}
	s := &shape{loose: holdsUnion(t, map[reflect.Type]bool{})}
	known[t] = s
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		s.element = shapeOf(t.Elem(), known)
	case reflect.Struct:
		for field := range t.Fields() {
			s.union = s.union || field.Type == unionType
			if !s.union && !field.IsExported() {
				return s // a time or a decimal
			}
			s.fields = append(s.fields, shapeOf(field.Type, known))
			s.names = append(s.names, field.Tag.Get("avro"))
		}
	}
	return s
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
func (s *shape) unbind(v reflect.Value, depth int) (_ any, err error) {
	switch kind := v.Kind(); {
	case depth > maxDepth:
		return nil, &event.ValidationError{Rule: "depth", Message: "nests too deeply"}
	case !s.loose && v.CanAddr() && (kind == reflect.String || kind == reflect.Struct):
		return v.Addr().Interface(), nil // which needs no copy
	case !s.loose || kind == reflect.Interface:
		return v.Interface(), nil
	case s.union:
		return s.unbindUnion(v, depth)
	case kind == reflect.Pointer && v.IsNil():
		return nil, nil
	case kind == reflect.Pointer:
		inner, err := s.element.unbind(v.Elem(), depth+1)
		if v.Elem().Kind() == reflect.Map {
			return map[string]any{"map": inner}, err // or a map with one key could pass for a branch's name
		}
		return inner, err
	case kind == reflect.Map:
		values := make(map[string]any, v.Len())
		for entry := v.MapRange(); err == nil && entry.Next(); {
			values[entry.Key().String()], err = s.element.unbind(entry.Value(), depth+1)
		}
		return values, err
	case kind == reflect.Slice:
		values := make([]any, v.Len())
		for i := 0; i < len(values) && err == nil; i++ {
			values[i], err = s.element.unbind(v.Index(i), depth+1)
		}
		return values, err
	}
	values := make(avro.ArrayRecord, len(s.fields))
	for i := 0; i < len(values) && err == nil; i++ {
		values[i], err = s.fields[i].unbind(v.Field(i), depth+1)
	}
	return values, err
}

func (s *shape) unbindUnion(v reflect.Value, depth int) (branch any, _ error) {
	for i := 1; i < len(s.fields); i++ {
		field := v.Field(i)
		inner := s.fields[i]
		if field.IsNil() {
			continue
		}
		if branch != nil {
			return nil, &event.ValidationError{Rule: "type", Message: "sets more than one branch of the union " + v.Type().Name()}
		}
		if field.Type() != decimalType {
			field = field.Elem()
			inner = inner.element
		}
		value, err := inner.unbind(field, depth+1)
		if err != nil {
			return nil, err
		}
		branch = map[string]any{s.names[i]: value}
	}
	return branch, nil
}

// bind stores in the zero value dst what the library decoded with tagged unions.
func (s *shape) bind(dst reflect.Value, src any) (err error) {
	t := dst.Type()
	kind := dst.Kind()
	value := reflect.ValueOf(src)
	object, isObject := src.(map[string]any)
	items, isList := src.([]any)
	switch {
	case src == nil:
	case kind == reflect.Interface || value.Type() == t:
		dst.Set(value)
	case isObject && (s.union || kind == reflect.Pointer):
		for name, branch := range object {
			return s.bindBranch(dst, name, branch)
		}
	case isObject && kind == reflect.Struct:
		for i := 0; i < len(s.fields) && err == nil; i++ {
			err = s.fields[i].bind(dst.Field(i), object[s.names[i]])
		}
	case isObject && kind == reflect.Map:
		dst.Set(reflect.MakeMapWithSize(t, len(object)))
		for key, item := range object {
			target := reflect.New(t.Elem()).Elem()
			if err := s.element.bind(target, item); err != nil {
				return err
			}
			dst.SetMapIndex(reflect.ValueOf(key), target)
		}
	case isList && kind == reflect.Slice:
		dst.Set(reflect.MakeSlice(t, len(items), len(items)))
		for i := 0; i < len(items) && err == nil; i++ {
			err = s.element.bind(dst.Index(i), items[i])
		}
	case t == uuidType && value.Kind() == reflect.String:
		return bindUUID(dst, value.String())
	case value.CanConvert(t):
		dst.Set(value.Convert(t))
	default:
		return fmt.Errorf("avro: the Go type %s cannot hold the schema's %T", t, src)
	}
	return err
}

// bindBranch fills a union, or a pointer that stands for one of null and one other type.
func (s *shape) bindBranch(dst reflect.Value, name string, src any) error {
	if s.union {
		i := slices.Index(s.names, name)
		if i < 0 {
			return fmt.Errorf("avro: the Go type %s has no branch %s", dst.Type(), name)
		}
		s = s.fields[i]
		dst = dst.Field(i)
	}
	if dst.Type() == decimalType {
		return s.bind(dst, src)
	}
	dst.Set(reflect.New(dst.Type().Elem()))
	return s.element.bind(dst.Elem(), src)
}

func bindUUID(dst reflect.Value, text string) error {
	id, err := uuid.Parse(text)
	if err != nil || !format.UUID(text) {
		return &event.ValidationError{Rule: "format", Message: "must be a valid uuid"}
	}
	dst.Set(reflect.ValueOf(id))
	return nil
}
