package event

import "encoding/json"

// Optional holds a value whose key may be absent. The zero Optional is absent.
// It works as an argument of database/sql and in Scan, and prints as its value.
type Optional[T any] struct {
	V   T
	Set bool
}

// Some returns an Optional that is present.
func Some[T any](v T) Optional[T] { return Optional[T]{V: v, Set: true} }

// Get returns the value and whether it is present.
func (o Optional[T]) Get() (T, bool) { return o.V, o.Set }

// Or returns the value, or fallback when it is absent.
func (o Optional[T]) Or(fallback T) T {
	if o.Set {
		return o.V
	}
	return fallback
}

// IsZero reports whether the value is absent, so that the omitzero tag leaves its key out.
func (o Optional[T]) IsZero() bool { return !o.Set }

// MarshalJSON writes the value. JSON has no word for absent, so without omitzero that is null.
func (o Optional[T]) MarshalJSON() ([]byte, error) {
	if !o.Set {
		return []byte("null"), nil
	}
	return json.Marshal(o.V)
}

// UnmarshalJSON reads the value and marks it present.
func (o *Optional[T]) UnmarshalJSON(data []byte) error {
	*o = Optional[T]{Set: true}
	return json.Unmarshal(data, &o.V)
}

// Nullable holds a value that may be null. The zero Nullable is null.
// A key that may be absent as well is an Optional[Nullable[T]].
type Nullable[T any] struct {
	V     T
	Valid bool
}

// NotNull returns a Nullable that holds v.
func NotNull[T any](v T) Nullable[T] { return Nullable[T]{V: v, Valid: true} }

// Null returns a Nullable that is null.
func Null[T any]() Nullable[T] { return Nullable[T]{} }

// Get returns the value and whether there is one.
func (n Nullable[T]) Get() (T, bool) { return n.V, n.Valid }

// Or returns the value, or fallback when it is null.
func (n Nullable[T]) Or(fallback T) T {
	if n.Valid {
		return n.V
	}
	return fallback
}

// MarshalJSON writes the value or null.
func (n Nullable[T]) MarshalJSON() ([]byte, error) {
	return n.optional().MarshalJSON()
}

func (n Nullable[T]) optional() Optional[T] { return Optional[T]{V: n.V, Set: n.Valid} }

// UnmarshalJSON reads a value or null.
func (n *Nullable[T]) UnmarshalJSON(data []byte) error {
	*n = Nullable[T]{Valid: string(data) != "null"}
	if !n.Valid {
		return nil
	}
	return json.Unmarshal(data, &n.V)
}
