package avro

import (
	"bytes"
	"encoding/binary"
	"errors"

	"github.com/twmb/avro"

	"github.com/evgen-dev/evgen/runtime/codec/confluent"
)

// Describe implements [confluent.Format].
func (p *Payload[T]) Describe() (language string, schema confluent.Schema, selector []byte) {
	schema.Text = p.text
	if _, err := p.schema(); err == nil {
		schema.Name = p.root().name
	}
	return "AVRO", schema, nil
}

// Trim returns a payload as it follows a schema id: Confluent's serializers write the type bytes with no length.
func (p *Payload[T]) Trim(payload []byte) []byte {
	if _, err := p.schema(); err != nil || p.root().kind != "bytes" {
		return payload
	}
	_, size := binary.Varint(payload)
	return payload[max(size, 0):]
}

// Adapt implements [confluent.Format] by Avro's rules of schema resolution.
func (p *Payload[T]) Adapt(written confluent.Schema) (confluent.Adapter, error) {
	reader, err := p.schema()
	if err != nil {
		return confluent.Adapter{}, err
	}
	writer, err := parseWithReferences(new(avro.SchemaCache), written)
	if err != nil {
		return confluent.Adapter{}, err
	}
	root := newNode(writer)
	r := resolver{records: map[[2]*node]*resolvedRecord{}}
	convert, err := r.resolve(root, p.root())
	if err != nil {
		return confluent.Adapter{}, asRoot(err)
	}
	exact := !r.converts && bytes.Equal(writer.Canonical(), reader.Canonical())
	return confluent.Adapter{Exact: exact, Read: func(data []byte) ([]byte, error) {
		if root.kind == "bytes" { // see Trim
			data = append(binary.AppendVarint(nil, int64(len(data))), data...)
		}
		if exact {
			return data, nil
		}
		return transcode(data, writer, reader, convert)
	}}, nil
}

func transcode(data []byte, writer, reader *avro.Schema, convert conversion) ([]byte, error) {
	var value any
	if err := read(writer, Binary, data, &value, avro.TaggedUnions()); err != nil {
		return nil, err
	}
	value, err := convert(value)
	if err != nil {
		return nil, asRoot(err)
	}
	payload, err := reader.Encode(value)
	return payload, invalid(err)
}

// underlyingTypes makes a schema decode each logical type as the type under it.
var underlyingTypes = []avro.SchemaOpt{
	javaNames,
	avro.CustomType{AvroType: "int"}, avro.CustomType{AvroType: "long"},
	avro.CustomType{AvroType: "bytes"}, avro.CustomType{AvroType: "fixed"}, avro.CustomType{AvroType: "string"},
}

func parseWithReferences(known *avro.SchemaCache, s confluent.Schema) (*avro.Schema, error) {
	var failures error
	for _, reference := range s.References {
		// One that is reached by two paths is defined already, which only matters if s then fails.
		_, err := parseWithReferences(known, reference)
		failures = errors.Join(failures, err)
	}
	parsed, err := known.Parse(s.Text, underlyingTypes...)
	if err != nil {
		return nil, errors.Join(err, failures)
	}
	return parsed, nil
}
