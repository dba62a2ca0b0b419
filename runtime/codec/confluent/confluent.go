// Package confluent ties Avro and Protobuf payloads to a schema registry: it
// writes and reads Confluent's wire format, and registers and looks up schemas
// through the registry's REST interface.
package confluent

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"

	"github.com/google/uuid"

	"github.com/evgen-dev/evgen/runtime/internal/failure"
	"github.com/evgen-dev/evgen/runtime/internal/model"
)

// The record headers that hold the schema id where the payload, or the key, does not.
const (
	Header    = "__value_schema_id"
	KeyHeader = "__key_schema_id"
)

var (
	// ErrUnavailable is wrapped where the registry gave no answer about a schema. A later try may succeed.
	ErrUnavailable = failure.ErrRegistryUnavailable
	// ErrOtherMessage is wrapped where a payload was written as a type that the format does not read.
	ErrOtherMessage = model.ErrOtherMessage
)

// Schema is a schema as a registry holds it.
type Schema struct {
	// Name is a Protobuf file's import path. For a whole message it is its type's full name.
	Name, Text string
	// References are the schemas that Text imports.
	References []Schema
}

// Format is a message's schema and encoding. Packages avro and protobuf implement it, as [JSON] does.
type Format interface {
	// Describe returns the registry's word for the language, the schema, and the
	// bytes that follow the schema id.
	Describe() (language string, schema Schema, selector []byte)
	// Adapt returns the reader of what was written with a registry's schema.
	Adapt(writer Schema) (Adapter, error)
}

// trimmer is a [Format] of which some payloads lose a part when they get a schema id.
type trimmer interface {
	Trim(payload []byte) []byte
}

// Adapter reads payloads that were written with one schema.
type Adapter struct {
	// Exact says that the writer's schema is the format's own.
	Exact bool
	// Read returns the payload in the format's own schema. It is given what
	// follows the schema id, and the body too if the id was in a header.
	Read func(data []byte) ([]byte, error)
}

// Strategy names the subject under which a schema is registered.
type Strategy uint8

// The strategies give TOPIC-value or TOPIC-key, the type's full name, and TOPIC-NAME.
const (
	TopicName Strategy = iota
	RecordName
	TopicRecordName
)

// Framing says how a message refers to its schema.
type Framing struct {
	Format   Format
	Strategy Strategy
	// OfKey says that this is about the record's key, and not its value.
	OfKey bool
	// InHeader puts the schema id in a header and leaves the body bare.
	InHeader bool
	// Required refuses a message with no schema id.
	Required bool
	// ReadOnly accepts a schema id, and writes none.
	ReadOnly bool
}

// Subject returns the subject under which the schema of that name is registered for a topic.
func (f *Framing) Subject(topic, name string) string {
	switch f.Strategy {
	case RecordName:
		return name
	case TopicRecordName:
		return topic + "-" + name
	}
	if f.OfKey {
		return topic + "-key"
	}
	return topic + "-value"
}

func (f *Framing) header() string {
	if f.OfKey {
		return KeyHeader
	}
	return Header
}

// The first byte says whether an id of 4 bytes or a GUID of 16 follows.
const (
	idMagic   = 0
	guidMagic = 1
)

// Applies reports whether a message is to be read with [Registry.Unframe], and not as a bare payload.
func (f *Framing) Applies(header string, body []byte) bool {
	return f.Required || header != "" || len(body) >= 5 && body[0] == idMagic
}

// ExplainID adds the likely cause to the error of decoding data as a bare payload, if data starts
// as a schema id does and isPayload accepts the rest.
func ExplainID(err error, data []byte, isPayload func(rest []byte) bool) error {
	if len(data) < 5 || data[0] != idMagic || !isPayload(data[5:]) {
		return err
	}
	return fmt.Errorf("%w; its first five bytes look like a schema id, which only a bus with a schema registry takes off", err)
}

// Prefix returns what stands before a payload on topic, or in its [Header].
// The caller must not change it.
func (r *Registry) Prefix(ctx context.Context, f *Framing, topic string) ([]byte, error) {
	return r.prefixes.get(prefixKey{f, topic}, func() ([]byte, error) {
		language, schema, selector := f.Format.Describe()
		stored, err := r.register(ctx, f.Subject(topic, schema.Name), language, schema)
		if errors.Is(err, errIncompatible) && f.Strategy == TopicName {
			err = fmt.Errorf("%w; under TopicNameStrategy a topic has one type, so if this one has several, "+
				"set schemaLookupStrategy to TopicRecordNameStrategy in each message's Kafka binding", err)
		}
		return append(binary.BigEndian.AppendUint32([]byte{idMagic}, stored.ID), selector...), err
	})
}

// Unframe returns the payload of a message on topic in the schema of f, whichever compatible
// schema it was written with, and whether that was the same one. header is the
// value of [Header], if there was one.
func (r *Registry) Unframe(ctx context.Context, f *Framing, topic, header string, body []byte) (payload []byte, exact bool, err error) {
	data := body
	if header != "" {
		data = append([]byte(header), body...)
	}
	var path string
	switch {
	case len(data) >= 5 && data[0] == idMagic:
		path = "/schemas/ids/" + strconv.FormatUint(uint64(binary.BigEndian.Uint32(data[1:])), 10)
		data = data[5:]
	case len(header) >= 17 && header[0] == guidMagic:
		path = "/schemas/guids/" + uuid.UUID(data[1:17]).String()
		data = data[17:]
	default:
		return nil, false, errors.New("it does not start with a schema id")
	}
	known, err := r.adapters.get(adapterKey{f, topic, path}, func() (adapted, error) {
		language, own, _ := f.Format.Describe()
		writer, err := r.lookUp(ctx, path, f.Subject(topic, own.Name), language)
		if errors.Is(err, ErrOtherMessage) {
			return adapted{refusal: err}, nil
		} else if err != nil {
			return adapted{}, err
		}
		adapter, refusal := f.Format.Adapt(writer)
		return adapted{adapter, refusal}, nil
	})
	if err = errors.Join(err, known.refusal); err == nil {
		payload, err = known.Read(data)
	}
	if err != nil {
		return nil, false, fmt.Errorf("schema %s: %w", path, err)
	}
	return payload, known.Exact, nil
}
