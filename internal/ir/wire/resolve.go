package wire

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/evgen-dev/evgen/internal/ir/foreign"
	"github.com/evgen-dev/evgen/internal/ir/naming"
	"github.com/evgen-dev/evgen/internal/ir/types"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// Naming says what the types are to be called. The zero value suits a caller that prints none.
type Naming struct {
	Scope *naming.Scope
	// Messages and Channels hold the words that the types of each start with.
	Messages map[*Message]string
	Channels map[*Channel]string
	// Elsewhere is that of [types.Builder].
	Elsewhere func(named *spec.Schema) string
	// AllSchemas gives a type to each schema under components, used or not.
	AllSchemas bool
}

type resolver struct {
	Naming
	diags   *diag.List
	types   *types.Builder
	foreign *foreign.Builder
	// schemaNames holds the Go names that the document's named schemas ask for.
	schemaNames map[string]bool
}

// Resolve completes an outline with what follows from its schemas.
func (d *Document) Resolve(n Naming, diags *diag.List) {
	n.Scope = cmp.Or(n.Scope, naming.NewScope())
	r := resolver{
		Naming: n, diags: diags, schemaNames: map[string]bool{},
		types: types.NewBuilder(n.Scope, diags), foreign: foreign.NewBuilder(d.Source, n.Scope, diags),
	}
	r.types.Elsewhere = n.Elsewhere
	r.types.Shared = n.AllSchemas
	for _, s := range d.Source.Schemas {
		r.schemaNames[cmp.Or(s.GoName, naming.Exported(cmp.Or(s.ShortName, s.Name)))] = true
	}
	for _, m := range d.Messages {
		r.payload(m)
		r.headers(m)
		r.key(m)
	}
	r.parameters(d.Channels)
	if n.AllSchemas {
		for _, s := range d.Source.Schemas {
			r.types.Root(s, s.Name, "a schema of the document")
		}
	}
	d.Types = r.types.Finish()
	d.Foreign = r.foreign.Finish()

	for _, m := range d.Messages {
		m.inspect()
	}
	for _, c := range d.Channels {
		if c.Params != nil {
			c.Params.list(c.Params.Type)
		}
	}
	for _, op := range d.Operations {
		op.lendCorrelation()
	}
	d.bindHTTPChannels()
}

// lendCorrelation gives a reply that states no correlation id the location of its request's, if its payload
// declares that key. Without headers nothing else could tie the two together.
func (op *Operation) lendCorrelation() {
	if op.Reply == nil {
		return
	}
	for _, request := range op.Messages {
		at := request.Info.CorrelationID
		for _, reply := range op.Reply.Messages {
			if info := &reply.Info; info.CorrelationID.In == "" && at.In == bus.InPayload && len(at.Path) > 0 && slices.Contains(info.Keys, at.Path[0]) {
				info.CorrelationID = at
				info.NumericCorrelation = request.Info.NumericCorrelation
			}
		}
	}
}

func (r *resolver) payload(m *Message) {
	source := m.Source
	stem := cmp.Or(r.Messages[m], naming.Exported(m.Source.Name))
	schema := source.Payload
	if m.Form == spec.FormForeign {
		switch p := r.foreign.Payload(source, stem); {
		case p == nil:
			m.Form = spec.FormBytes
		case p.JSONSchema != nil:
			m.Form = spec.FormJSON
			schema = p.JSONSchema
		default:
			m.Foreign = p
			m.Info.ContentType = p.ContentType
		}
	}
	switch m.Form {
	case spec.FormJSON, spec.FormPlain:
		if r.Scope.Has(stem) || r.schemaNames[stem] {
			stem += "Payload"
		}
		m.Schema = schema
		m.Type = r.types.Root(schema, stem, "the payload of the message "+strconv.Quote(source.Name))
		m.Info.ContentType = cmp.Or(m.Info.ContentType, "application/json")
		if source.Form() == spec.FormJSON {
			if framing := r.foreign.JSONFraming(source); framing != nil {
				m.Info.Framing = framing
			}
		}
	case spec.FormText, spec.FormBytes:
		r.checkOpaque(m)
	}
}

// checkOpaque reports what a document says of a payload that evgen does not look into.
func (r *resolver) checkOpaque(m *Message) {
	source := m.Source
	if s := source.Payload.Referent(); s != nil && (s.Types&^spec.TypeString != 0 || len(s.Properties)+len(s.AllOf)+len(s.OneOf)+len(s.AnyOf) > 0) {
		r.diags.Warnf(source.Pos, "the payload of %q is %s, which is passed on as it is and not checked against its schema", source.Name, source.ContentType).
			WithFix("if it is JSON, set its contentType to application/json")
	}
	if key := source.Ext.Key; key != nil && key.In == spec.InPayload {
		r.diags.Errorf(key.Pos, "the key of %q cannot be read from a payload that is passed on as it is", source.Name).WithFix("put the key in a header")
	}
}

func (r *resolver) headers(m *Message) {
	schema := m.Source.Headers
	if schema == nil {
		return
	}
	if schema.Types != spec.TypeObject || schema.Nullable {
		schema = &spec.Schema{Pos: schema.Pos, Types: spec.TypeObject, AllOf: []*spec.Schema{schema}}
	}
	stem := cmp.Or(r.Messages[m], m.Source.Name)
	owner := "message " + strconv.Quote(m.Source.Name)
	if trait := m.Source.HeadersTrait; trait != "" { // the same whichever message comes first
		stem = strings.TrimSuffix(naming.Exported(trait), "Headers")
		owner = "trait " + strconv.Quote(trait)
	}
	m.Headers = &Fields{Schema: schema, Type: r.types.Root(schema, stem+"Headers", "the headers of the "+owner)}
}

func (r *resolver) key(m *Message) {
	m.AvroKey = r.foreign.Key(m.Source, cmp.Or(r.Messages[m], naming.Exported(m.Source.Name)))
	if schema := m.Source.KeySchema; schema != nil && m.Info.Keyed {
		m.KeyType = r.types.Check(schema, cmp.Or(r.Messages[m], m.Source.Name)+"Key", "the key of the message "+strconv.Quote(m.Source.Name))
	}
}
