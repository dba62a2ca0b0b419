package avro

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/twmb/avro"

	"github.com/evgen-dev/evgen/runtime/codec/confluent"
	"github.com/evgen-dev/evgen/runtime/codec/jsonpointer"
	"github.com/evgen-dev/evgen/runtime/event"
)

// conversion turns a writer's value into the reader's. Both are in the library's untyped
// form with tagged unions, and the writer's logical types come as the types under them.
type conversion func(any) (any, error)

func keep(v any) (any, error) { return v, nil }

// resolver applies Avro's rules of schema resolution. The library's own is not used for two
// reasons: it reads a timestamp in the reader's unit, whatever the writer's, and it refuses a
// whole schema for one new symbol or branch, where Avro refuses only the values that use it.
type resolver struct {
	records map[[2]*node]*resolvedRecord
	// converts says that a logical type changes some value.
	converts bool
}

type resolvedRecord struct {
	fields []resolvedField
	err    error
}

type resolvedField struct {
	written, read string
	convert       conversion
}

var promotions = map[string][]string{
	"int": {"long", "float", "double"}, "long": {"float", "double"}, "float": {"double"}, "string": {"bytes"}, "bytes": {"string"},
}

func promotes(writer, reader *node) bool {
	return slices.Contains(promotions[writer.kind], reader.kind)
}

// matches reports whether two types are of one kind and, where they have names, of one name.
func matches(writer, reader *node) bool {
	if writer.kind != reader.kind || writer.Size != reader.Size {
		return false
	}
	names := append([]string{reader.name}, reader.Aliases...)
	return slices.ContainsFunc(names, func(name string) bool { return shortName(name) == shortName(writer.name) })
}

// mismatch says that the reader has no type for the writer's.
type mismatch struct{ writer, reader *node }

func (m mismatch) Error() string {
	return fmt.Sprintf("%.200q cannot be read as %s", m.writer.name, m.reader.name)
}

// asRoot tells the payload of another message from a faulty one.
func asRoot(err error) error {
	if m, ok := err.(mismatch); ok { //nolint:errorlint // a wrapped one is about a field
		return fmt.Errorf("%w, %.200q", confluent.ErrOtherMessage, m.writer.name)
	}
	return err
}

func (r *resolver) resolve(writer, reader *node) (conversion, error) {
	switch {
	case writer.kind == "union":
		return r.fromUnion(writer, reader)
	case reader.kind == "union":
		return r.intoUnion(writer, reader)
	case !matches(writer, reader) && !promotes(writer, reader):
		return nil, mismatch{writer, reader}
	case writer.kind == "record":
		return r.record(writer, reader)
	case writer.kind == "enum":
		return resolveEnum(reader), nil
	case writer.kind == "array", writer.kind == "map":
		return r.collection(writer, reader)
	case isFloating(reader) && !isFloating(writer):
		r.converts = true
		return resolveWhole(reader), nil
	}
	convert, err := resolveLogical(writer, reader)
	if convert == nil {
		return keep, err
	}
	r.converts = true
	return convert, nil
}

func (r *resolver) fromUnion(writer, reader *node) (conversion, error) {
	branches := map[string]conversion{}
	var failures []error
	for _, branch := range writer.parts {
		convert, err := r.resolve(branch, reader)
		if err != nil {
			r.converts = true
			failures = append(failures, err)
			convert = func(any) (any, error) { return nil, err }
		}
		branches[branch.name] = convert
	}
	if len(failures) > 0 && len(failures) == len(writer.parts) {
		return nil, failures[0]
	}
	return func(v any) (any, error) {
		name, value := untag(v)
		return branches[name](value)
	}, nil
}

// untag returns the name of a union's branch, and its value.
func untag(v any) (string, any) {
	tagged, _ := v.(map[string]any)
	for name, value := range tagged {
		return name, value
	}
	return "null", nil
}

func (r *resolver) intoUnion(writer, reader *node) (conversion, error) {
	branch := cmp.Or(
		reader.branch(writer.name),
		reader.firstPart(func(b *node) bool { return matches(writer, b) }),
		reader.firstPart(func(b *node) bool { return promotes(writer, b) }),
	)
	if branch == nil {
		return nil, mismatch{writer, reader}
	}
	convert, err := r.resolve(writer, branch)
	if err != nil || branch.kind == "null" {
		return convert, err
	}
	return func(v any) (any, error) {
		value, err := convert(v)
		return map[string]any{branch.name: value}, err
	}, nil
}

func (r *resolver) record(writer, reader *node) (conversion, error) {
	pair := [2]*node{writer, reader}
	record := r.records[pair]
	if record == nil {
		record = new(resolvedRecord)
		r.records[pair] = record
		record.fields, record.err = r.fields(writer, reader)
	}
	return record.convert, record.err
}

// fields leaves out those that the writer lacks: the library's encoder gives them their defaults.
func (r *resolver) fields(writer, reader *node) ([]resolvedField, error) {
	var fields []resolvedField
	for i, field := range reader.Fields {
		source := writtenField(writer, field)
		if source < 0 && field.HasDefault {
			continue
		}
		if source < 0 {
			return nil, fmt.Errorf("field %s: the writer does not have it, and it has no default", field.Name)
		}
		convert, err := r.resolve(writer.parts[source], reader.parts[i])
		if err != nil {
			return nil, fmt.Errorf("field %s: %w", field.Name, err)
		}
		fields = append(fields, resolvedField{writer.Fields[source].Name, field.Name, convert})
	}
	return fields, nil
}

// writtenField returns the index of the writer's field that has the name or an alias of the reader's, or -1.
func writtenField(writer *node, read avro.SchemaField) int {
	for _, name := range append([]string{read.Name}, read.Aliases...) {
		if i := slices.IndexFunc(writer.Fields, func(f avro.SchemaField) bool { return f.Name == name }); i >= 0 {
			return i
		}
	}
	return -1
}

func (r *resolvedRecord) convert(v any) (any, error) {
	if r.err != nil { // a recursive use was resolved before the failure was known
		return nil, r.err
	}
	written, _ := v.(map[string]any)
	read := make(map[string]any, len(r.fields))
	for _, field := range r.fields {
		value, err := field.convert(written[field.written])
		if err != nil {
			return nil, inside(field.read, err)
		}
		read[field.read] = value
	}
	return read, nil
}

// inside puts a key before the place of a failure.
func inside(key string, err error) error {
	e, ok := errors.AsType[*event.ValidationError](err)
	if !ok {
		e = &event.ValidationError{Rule: "type", Message: err.Error()}
	}
	e.Pointer = "/" + jsonpointer.Escape(key) + e.Pointer
	return e
}

func resolveEnum(reader *node) conversion {
	return func(v any) (any, error) {
		symbol, _ := v.(string)
		switch {
		case slices.Contains(reader.Symbols, symbol):
			return symbol, nil
		case reader.HasEnumDefault:
			return reader.EnumDefault, nil
		}
		return nil, &event.ValidationError{Rule: "enum", Message: "is not a symbol of " + reader.name}
	}
}

func (r *resolver) collection(writer, reader *node) (conversion, error) {
	convert, err := r.resolve(writer.parts[0], reader.parts[0])
	if err != nil {
		return nil, fmt.Errorf("items: %w", err)
	}
	return func(v any) (any, error) { return v, convertItems(v, convert) }, nil
}

// convertItems changes the items of an array or the values of a map in place.
func convertItems(collection any, convert conversion) (err error) {
	switch items := collection.(type) {
	case []any:
		for i, item := range items {
			items[i], err = convert(item)
			if err != nil {
				return inside(strconv.Itoa(i), err)
			}
		}
	case map[string]any:
		for key, item := range items {
			items[key], err = convert(item)
			if err != nil {
				return err // the key is part of the payload, so it stays out of the error
			}
		}
	}
	return nil
}
