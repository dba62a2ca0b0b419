package avro

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/avro"

	"github.com/evgen-dev/evgen/runtime/codec/confluent"
)

// Describe implements [confluent.Format].
func (p *Payload[T]) Describe() (language string, schema confluent.Schema, selector []byte) {
	schema.Text = p.text
	if parsed, err := p.schema(); err == nil {
		schema.Name = fullName(parsed.Root())
	}
	return "AVRO", schema, nil
}

func fullName(n *avro.SchemaNode) string {
	if n.Namespace == "" || strings.Contains(n.Name, ".") {
		return cmp.Or(n.Name, n.Type)
	}
	return n.Namespace + "." + n.Name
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
	if bytes.Equal(writer.Canonical(), reader.Canonical()) {
		return confluent.Adapter{Exact: true, Read: func(data []byte) ([]byte, error) { return data, nil }}, nil
	}
	resolved, err := avro.Resolve(writer, reader)
	if err != nil {
		if name := fullName(writer.Root()); name != fullName(reader.Root()) {
			err = fmt.Errorf("%w, %.200q", confluent.ErrOtherMessage, name)
		}
		return confluent.Adapter{}, err
	}
	return confluent.Adapter{Read: func(data []byte) ([]byte, error) {
		var value any
		if err := read(resolved, Binary, data, &value, avro.TaggedUnions()); err != nil {
			return nil, err
		}
		payload, err := reader.Encode(value)
		return payload, invalid(err)
	}}, nil
}

func parseWithReferences(known *avro.SchemaCache, s confluent.Schema) (*avro.Schema, error) {
	var failures error
	for _, reference := range s.References {
		// One that is reached by two paths is defined already, which only matters if s then fails.
		_, err := parseWithReferences(known, reference)
		failures = errors.Join(failures, err)
	}
	parsed, err := known.Parse(s.Text, javaNames)
	if err != nil {
		return nil, errors.Join(err, failures)
	}
	return parsed, nil
}
