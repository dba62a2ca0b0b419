package avro

import (
	"reflect"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/google/uuid"
)

// Find returns the string or integer that the JSON view has at a path of
// fields, without making the view. For anything else it returns "".
func (p *Payload[T]) Find(v *T, path []string) string {
	s := p.shape()
	value := reflect.ValueOf(v).Elem()
	for _, name := range path {
		i := slices.Index(s.names, name)
		if i < 0 || s.union {
			return ""
		}
		s = s.fields[i]
		value = value.Field(i)
		if value.Kind() == reflect.Pointer && !value.IsNil() {
			s = s.element
			value = value.Elem()
		}
	}
	switch {
	case value.Type() == uuidType:
		return value.Interface().(uuid.UUID).String()
	case value.Kind() == reflect.String && utf8.ValidString(value.String()):
		return value.String()
	case value.CanInt() && value.Type().PkgPath() == "": // not a time.Duration
		return strconv.FormatInt(value.Int(), 10)
	}
	return ""
}
