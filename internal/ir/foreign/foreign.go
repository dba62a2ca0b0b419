// Package foreign decides how a message whose schema is Avro or Protobuf is
// typed, encoded and tied to a schema registry.
package foreign

import (
	"cmp"
	"mime"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/ir/avro"
	"github.com/evgen-dev/evgen/internal/ir/naming"
	"github.com/evgen-dev/evgen/internal/ir/protobuf"
	"github.com/evgen-dev/evgen/runtime/codec/confluent"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// Encoding is how a payload is written.
type Encoding uint8

// The encodings. OwnJSON is the schema language's JSON; for Avro, PlainJSON differs from it in unions.
const (
	Binary Encoding = iota
	OwnJSON
	PlainJSON
)

// Payload is the payload of one message. One of Avro, Protobuf and JSONSchema is set.
type Payload struct {
	Avro     *avro.Schema
	Protobuf *protobuf.Schema
	// JSONSchema describes a JSON payload whose Avro schema is incomplete. It is typed as any JSON payload is.
	JSONSchema *spec.Schema

	// IsKey says that this is the key of a Kafka record, and not its value.
	IsKey    bool
	Encoding Encoding
	// ContentType is the message's, else that of the binary encoding.
	ContentType string
	// Framing is nil where the document names no registry. Its Format is left to the caller.
	Framing *confluent.Framing

	// Var names the generated variable, and Message a Protobuf message's Go type. SchemaVar
	// names the schema's text, if that is needed; payloads may share one. [Builder] sets them.
	Var, SchemaVar string
	Message        spec.GoType
}

// Has reports whether the payload can have something at a path of its JSON view.
func (p *Payload) Has(path []string) bool {
	switch {
	case p.Avro != nil:
		return p.Avro.Root.Has(path)
	case p.Protobuf != nil:
		return p.Protobuf.Has(path)
	}
	return true
}

// Reader compiles the schemas of one document.
type Reader struct {
	library     avro.Library
	protos      protobuf.Files
	hasRegistry bool
	// registriesAreValid says that no registry's URL would make a bus fail.
	registriesAreValid bool
	diags              *diag.List
	read               map[*spec.Message]*Payload
}

// NewReader returns a reader that reports to diags.
func NewReader(doc *spec.Document, diags *diag.List) *Reader {
	r := &Reader{library: avro.Library{}, protos: protobuf.Files{}, diags: diags, read: map[*spec.Message]*Payload{}}
	for _, schema := range doc.AvroSchemas {
		r.library.Add(schema)
	}
	r.registriesAreValid = true
	for _, s := range doc.Servers {
		if url := s.Bindings["kafka"].Get("schemaRegistryUrl"); url != nil {
			_, err := confluent.NewRegistry(confluent.Config{URL: url.Str()})
			r.hasRegistry = true
			r.registriesAreValid = r.registriesAreValid && err == nil
		}
	}
	return r
}

// Payload compiles a message's schema. It returns nil for one in another
// language, and for one that cannot be typed, after it has said why.
func (r *Reader) Payload(m *spec.Message) *Payload {
	p, done := r.read[m]
	if !done && m.Foreign != nil {
		p = r.compile(m)
		r.read[m] = p
	}
	return p
}

func (r *Reader) compile(m *spec.Message) *Payload {
	p := &Payload{Encoding: encoding(m.ContentType)}
	switch m.Foreign.Language {
	case spec.Avro:
		p.ContentType = cmp.Or(m.ContentType, "application/avro")
		p.Avro = avro.Compile(m.Foreign.Node, naming.Exported(m.Name), r.library, r.diags)
		if p.Avro != nil && len(p.Avro.Missing) > 0 {
			return r.incomplete(p, m)
		}
	case spec.Protobuf:
		p.ContentType = cmp.Or(m.ContentType, "application/x-protobuf")
		p.Protobuf = r.protos.Compile(m.Foreign, m.Name, r.diags)
	}
	if p.Avro == nil && p.Protobuf == nil {
		return nil
	}
	for _, e := range []*spec.Expression{m.Ext.Key, m.CorrelationID} {
		if e != nil && e.In == spec.InPayload && !p.Has(e.Path) {
			report := r.diags.Warnf
			if e == m.Ext.Key {
				report = r.diags.Errorf // or order by key would be off, unseen
			}
			report(e.Pos, "the payload of %s has nothing at %s", m.Name, e.Text).WithFix("name the fields as the schema does")
		}
	}
	if p.Encoding == Binary && !m.Ext.Encrypt {
		p.Framing = r.framing(m)
	}
	return p
}

func (r *Reader) incomplete(p *Payload, m *spec.Message) *Payload {
	outcome := "the payload stays bytes"
	if p.Encoding == PlainJSON {
		outcome = "its values stay raw JSON"
	}
	r.reportMissing(p.Avro, outcome)
	if p.Encoding != PlainJSON {
		return nil
	}
	p.JSONSchema = p.Avro.JSONSchema(m.Foreign.Pos)
	p.Avro = nil
	return p
}

func (r *Reader) reportMissing(schema *avro.Schema, outcome string) {
	for _, missing := range schema.Missing {
		r.diags.Warnf(missing.At.Pos, "the Avro type %s is not defined, so %s", missing.Name, outcome).
			WithFix("list the file that defines it under components.schemas, as NAME: {$ref: FILE.avsc}")
	}
}

func encoding(contentType string) Encoding {
	mediaType, _, _ := mime.ParseMediaType(contentType)
	switch {
	case !strings.HasSuffix(mediaType, "json"):
		return Binary
	case strings.Contains(mediaType, "avro"), strings.Contains(mediaType, "proto"):
		return OwnJSON
	}
	return PlainJSON
}

var strategies = map[string]confluent.Strategy{
	"TopicNameStrategy": confluent.TopicName, "TopicIdStrategy": confluent.TopicName, "SimpleTopicIdStrategy": confluent.TopicName,
	"RecordNameStrategy": confluent.RecordName, "RecordIdStrategy": confluent.RecordName,
	"TopicRecordNameStrategy": confluent.TopicRecordName, "TopicRecordIdStrategy": confluent.TopicRecordName,
}

func (r *Reader) framing(m *spec.Message) *confluent.Framing {
	binding := m.Bindings["kafka"]
	location := binding.Get("schemaIdLocation")
	layout := binding.Get("schemaIdPayloadEncoding")
	lookup := binding.Get("schemaLookupStrategy")
	if !r.hasRegistry && location == nil && layout == nil && lookup == nil {
		return nil
	}
	f := &confluent.Framing{InHeader: location.Str() == "header", Required: location != nil || layout != nil}
	if layout != nil && !slices.Contains([]string{"confluent", "apicurio-legacy", "4"}, layout.Str()) {
		r.diags.Warnf(layout.Pos, "schema ids are written and read in Confluent's four bytes, not as %q", layout.Str()).
			WithFix("set the other clients to Confluent's layout")
	}
	if lookup != nil {
		name := lookup.Str()[strings.LastIndexByte(lookup.Str(), '.')+1:]
		var known bool
		f.Strategy, known = strategies[name]
		if !known {
			r.diags.Warnf(lookup.Pos, "the strategy %q is not known, so the subject is TOPIC-value", name).
				Suggest(name, []string{"TopicNameStrategy", "RecordNameStrategy", "TopicRecordNameStrategy"})
		}
	}
	return f
}
