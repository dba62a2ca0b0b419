package model

import (
	"reflect"
	"strings"

	"github.com/go-faster/jx"

	"github.com/evgen-dev/evgen/runtime/codec"
	"github.com/evgen-dev/evgen/runtime/internal/jsontext"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// FieldCoder converts headers or parameters, which travel as named strings, to and from a pointer to
// a Type. It goes by way of a JSON object, so that the code that validates payloads validates them too.
type FieldCoder struct {
	Type      reflect.Type
	Codec     codec.Funcs[any]
	Fields    []Field
	OtherJSON bool
}

// Field is a declared header or parameter.
type Field struct {
	Name string
	// JSON is set where the value is not a string: a number, boolean, array or
	// object travels as its JSON.
	JSON bool
}

// FindField looks a name up as [provider.Headers.Get] does.
func FindField(fields []Field, name string) (found Field, ok bool) {
	for _, f := range fields {
		if f.Name == name {
			return f, true
		}
		if !ok && strings.EqualFold(f.Name, name) {
			found = f
			ok = true
		}
	}
	return found, ok
}

// Encode validates v and appends its fields to dst. A null is left out.
func (f *FieldCoder) Encode(dst provider.Headers, v any) (provider.Headers, error) {
	if f.Codec.Append == nil {
		return dst, nil
	}
	scratch := buffers.Get().(*buffer)
	defer scratch.release()
	object, err := f.Codec.Append(scratch.bytes[:0], v)
	if err != nil {
		return dst, err
	}
	scratch.bytes = object
	return split(dst, scratch, f.Fields)
}

// split appends the members of the object in scratch.
func split(dst provider.Headers, scratch *buffer, fields []Field) (provider.Headers, error) {
	scratch.decoder.ResetBytes(scratch.bytes)
	err := scratch.decoder.ObjBytes(func(d *jx.Decoder, key []byte) error {
		raw, err := d.Raw()
		if value, ok := jsontext.Of(raw); ok {
			dst = append(dst, provider.Header{Name: fieldName(fields, key), Value: value})
		}
		return err
	})
	return dst, err
}

// fieldName returns key as a string, with no allocation for a declared one.
func fieldName(fields []Field, key []byte) string {
	for _, field := range fields {
		if field.Name == string(key) {
			return field.Name
		}
	}
	return string(key)
}

// Decode validates values and stores them in v. Of a repeated name the first counts.
func (f *FieldCoder) Decode(values provider.Headers, v any) error {
	if f.Codec.Decode == nil {
		return nil
	}
	scratch := buffers.Get().(*buffer)
	defer scratch.release()
	scratch.bytes = join(scratch.bytes[:0], values, f.Fields, f.OtherJSON)
	return f.Codec.Decode(scratch.bytes, v)
}

// Check validates named values as a consumer would.
func (f *FieldCoder) Check(values provider.Headers) error {
	return f.Decode(values, reflect.New(f.Type).Interface())
}

// join is the reverse of split.
func join(dst []byte, values provider.Headers, fields []Field, otherJSON bool) []byte {
	w := jx.Writer{Buf: append(dst, '{')}
	member := func(name, value string, isJSON bool) {
		if len(w.Buf) > 1 {
			w.Comma()
		}
		w.FieldStart(name)
		if isJSON && jx.Valid([]byte(value)) {
			w.RawStr(value)
		} else {
			w.Str(strings.ToValidUTF8(value, "\uFFFD"))
		}
	}
	for _, field := range fields {
		if value, ok := lookupField(fields, values, field.Name); ok {
			member(field.Name, value, field.JSON)
		}
	}
	seen := map[string]bool{}
	for _, h := range values {
		name := strings.ToValidUTF8(h.Name, "\uFFFD")
		if _, declared := FindField(fields, name); !declared && !seen[name] {
			seen[name] = true
			member(name, h.Value, otherJSON)
		}
	}
	return append(w.Buf, '}')
}

// lookupField returns the value of a declared name. A value in another case counts,
// unless that spelling is a field of its own.
func lookupField(fields []Field, values provider.Headers, name string) (value string, ok bool) {
	for _, h := range values {
		if h.Name == name {
			return h.Value, true
		}
		if field, _ := FindField(fields, h.Name); !ok && field.Name == name {
			value = h.Value
			ok = true
		}
	}
	return value, ok
}
