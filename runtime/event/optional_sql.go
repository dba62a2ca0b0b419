package event

import (
	"database/sql"
	"database/sql/driver"
	"encoding"
	"encoding/json"
	"reflect"
)

// Value makes an Optional an argument of database/sql. An absent one is NULL.
func (o Optional[T]) Value() (driver.Value, error) {
	if !o.Set {
		return nil, nil
	}
	return sqlValue(o.V)
}

// Scan reads a column into an Optional. NULL makes it absent, or present and null if it holds a [Nullable].
func (o *Optional[T]) Scan(column any) error {
	*o = Optional[T]{}
	if column == nil {
		_, o.Set = any(o.V).(interface{ nullable() })
		return nil
	}
	err := scan(column, &o.V)
	o.Set = err == nil
	return err
}

// Value makes a Nullable an argument of database/sql.
func (n Nullable[T]) Value() (driver.Value, error) { return n.optional().Value() }

// Scan reads a column into a Nullable.
func (n *Nullable[T]) Scan(column any) error {
	var o Optional[T]
	err := o.Scan(column)
	*n = Nullable[T]{V: o.V, Valid: o.Set}
	return err
}

func (Nullable[T]) nullable() {}

// sqlValue converts v as database/sql would. A type that it does not know goes as its text, such as an address, or as JSON.
func sqlValue(v any) (driver.Value, error) {
	value, err := driver.DefaultParameterConverter.ConvertValue(v)
	if _, isValuer := v.(driver.Valuer); err == nil || isValuer {
		return value, err
	}
	var text []byte
	if marshaler, ok := v.(encoding.TextMarshaler); ok {
		text, err = marshaler.MarshalText()
	} else if isComposite(reflect.TypeOf(v)) {
		text, err = json.Marshal(v)
	}
	return string(text), err
}

// isComposite reports whether t is a struct, a list or a map, or points to one.
func isComposite(t reflect.Type) bool {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t.Kind() == reflect.Struct || t.Kind() == reflect.Slice || t.Kind() == reflect.Map
}

// scan is the reverse of sqlValue.
func scan[T any](column any, into *T) error {
	var value sql.Null[T]
	err := value.Scan(column)
	if err == nil {
		*into = value.V
		return nil
	}
	var text sql.Null[[]byte]
	if _, isScanner := any(into).(sql.Scanner); isScanner || text.Scan(column) != nil {
		return err
	}
	if unmarshaler, ok := any(into).(encoding.TextUnmarshaler); ok {
		return unmarshaler.UnmarshalText(text.V)
	}
	if _, isDecimal := any(into).(*json.Number); isDecimal || isComposite(reflect.TypeFor[T]()) {
		return json.Unmarshal(text.V, into)
	}
	return err
}
