package foreign

import (
	"cmp"
	"fmt"
	"slices"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/evgen-dev/evgen/internal/ir/avro"
	"github.com/evgen-dev/evgen/internal/ir/naming"
	"github.com/evgen-dev/evgen/internal/ir/protobuf"
	"github.com/evgen-dev/evgen/runtime/codec/confluent"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// Set is what a package declares for its Avro and Protobuf payloads.
type Set struct {
	Payloads      []*Payload
	AvroTypes     []*avro.Type
	ProtobufFiles []*protobuf.File
}

// Builder gathers the payloads of a package.
type Builder struct {
	reader *Reader
	scope  *naming.Scope
	wanted []wanted
	// sources spells each .proto file once, however many messages it holds.
	sources map[protoreflect.FileDescriptor]string
}

type wanted struct {
	*Payload
	source *spec.ForeignSchema
	hint   string
}

// NewBuilder returns a builder whose names come from scope.
func NewBuilder(doc *spec.Document, scope *naming.Scope, diags *diag.List) *Builder {
	return &Builder{reader: NewReader(doc, diags), scope: scope, sources: map[protoreflect.FileDescriptor]string{}}
}

// Payload is [Reader.Payload], once for each message, whose Go name is hint.
// The payload's names are set by [Builder.Finish].
func (b *Builder) Payload(m *spec.Message, hint string) *Payload {
	p := b.reader.Payload(m)
	if p != nil && p.JSONSchema == nil {
		b.wanted = append(b.wanted, wanted{p, m.Foreign, hint})
	}
	return p
}

// JSONFraming returns the framing of a JSON payload, or nil. JSON never starts as a schema id
// does, so it is read with one or without. An id is written only where the binding places it.
func (b *Builder) JSONFraming(m *spec.Message) *confluent.Framing {
	f := b.reader.framing(m)
	if f == nil || m.Ext.Encrypt || !f.Required && !b.reader.registriesAreValid {
		return nil
	}
	f.Format = confluent.JSON{Name: m.Name}
	f.ReadOnly = !f.Required
	f.Required = false
	return f
}

// Finish names everything, and returns what the package declares.
func (b *Builder) Finish() *Set {
	set := &Set{}
	avros := avro.NewNamer(b.scope)
	protos := protobuf.NewNamer(b.scope)
	slices.SortStableFunc(b.wanted, func(x, y wanted) int { return cmp.Compare(x.hint, y.hint) })
	schemas := map[string]string{}
	for _, w := range b.wanted {
		set.Payloads = append(set.Payloads, w.Payload)
		w.Var = b.scope.Claim("payload" + w.hint)
		if text := b.schemaText(w.Payload); text != "" {
			if schemas[text] == "" {
				schemas[text] = b.scope.Claim("schema" + w.hint)
			}
			w.SchemaVar = schemas[text]
		}
		var err error
		switch own := w.source.GoType; {
		case w.Avro != nil:
			avros.Name(w.Avro.Root, w.hint)
			if own != nil {
				b.reader.diags.Errorf(own.Pos, "x-go-type cannot replace the type of an Avro payload").WithFix("remove it; x-go-name on the record renames its type")
			}
		case own != nil:
			w.Message = *own
		default:
			w.Message.Name, err = protos.Name(w.Protobuf)
		}
		if err != nil {
			b.reader.diags.Errorf(w.source.Pos, "no Go types can be made of this Protobuf schema: %v", err)
		}
	}
	set.AvroTypes = avros.Declared()
	set.ProtobufFiles = protos.Declared()
	return set
}

// schemaText is what generated code holds of the schema. Only a registry needs a .proto file's.
func (b *Builder) schemaText(p *Payload) string {
	switch {
	case p.Avro != nil:
		return p.Avro.Text
	case p.Framing == nil:
		return ""
	}
	file := p.Protobuf.Message.ParentFile()
	if b.sources[file] == "" {
		b.sources[file] = fmt.Sprint(p.Protobuf.Source())
	}
	return b.sources[file]
}
