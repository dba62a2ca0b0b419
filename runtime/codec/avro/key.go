package avro

import (
	"fmt"

	"github.com/evgen-dev/evgen/runtime/codec"
)

// Key is the schema of a Kafka record's key, with the Go type T that was generated for it.
//
// An event's entity id is the key as text, in Avro's JSON. The record has it in the binary encoding.
type Key[T any] struct {
	*Payload[T]
	text codec.Codec[T]
}

// NewKey returns the key of a schema, which is parsed on first use.
func NewKey[T any](schema string) *Key[T] {
	return &Key[T]{New[T](Binary, schema), New[T](JSON, schema).Codec()}
}

// Text returns the entity id that stands for a key.
func (k *Key[T]) Text(key T) (string, error) {
	text, err := k.text.Append(nil, &key)
	return string(text), err
}

// Parse returns the key that an entity id stands for.
func (k *Key[T]) Parse(text string) (T, error) {
	var key T
	if err := k.text.Decode([]byte(text), &key); err != nil {
		return key, fmt.Errorf("key: %w", err)
	}
	return key, nil
}

// EncodeKey returns the bytes of a record's key for an entity id.
func (k *Key[T]) EncodeKey(text string) ([]byte, error) {
	var key T
	if err := k.text.Decode([]byte(text), &key); err != nil {
		return nil, err
	}
	return k.appendChecked(nil, &key)
}

// DecodeKey returns the entity id for the bytes of a record's key.
func (k *Key[T]) DecodeKey(data []byte) (string, error) {
	var key T
	if err := k.decode(Binary, data, &key); err != nil {
		return "", err
	}
	return k.Text(key)
}
