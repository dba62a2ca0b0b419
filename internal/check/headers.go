package check

import (
	"slices"

	"github.com/evgen-dev/evgen/internal/compat"
	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/internal/oracle"
	"github.com/evgen-dev/evgen/spec"
)

func (h hop) headers(sent, taken *wire.Message) {
	if taken.Headers == nil || sent.Headers != nil && h.schemas.Equal(sent.Headers.Schema, taken.Headers.Schema) && !mayOmitRequired(sent.Headers.Schema) {
		return
	}
	sender := fieldsCheck(sent.Headers, func(s *spec.Schema) (*oracle.Validator, error) { return oracle.CompileForSender(withoutNulls(s)) })
	receiver := fieldsCheck(taken.Headers, oracle.Compile)
	confirm := func(object []byte) bool {
		values := namedValues(object)
		return sender(values) == nil && receiver(values) != nil
	}
	found := h.compareSchemas(schemaPair{h.headersAsRead(sent, taken.Headers), taken.Headers.Schema}, confirm)
	h.list("headers", "headers", where(found, func(m mismatch) bool {
		// The schema of the sender's other headers allows any JSON, though they can only be text.
		return m.example != "" || m.severity != Warning && (m.pointer != "/*" || !acceptsAnyText(taken.Headers))
	}))
}

func acceptsAnyText(fields *wire.Fields) bool {
	return !slices.ContainsFunc(fields.Schema.Parts(), func(part *spec.Schema) bool {
		other := part.AdditionalProperties
		return part.PatternProperties != nil || other != nil && compat.New().Check(&spec.Schema{Types: spec.TypeString}, other).Reasons != nil
	})
}

// headersAsRead returns the schema of the headers that the receiver finds.
func (h hop) headersAsRead(sent *wire.Message, receiver *wire.Fields) *spec.Schema {
	seen := h.addedHeaders(sent, receiver)
	if sent.Headers == nil {
		seen.AdditionalProperties = &spec.Schema{Never: true}
		return seen
	}
	seen.Pos = sent.Headers.Schema.Pos
	for _, part := range withoutNulls(sent.Headers.Schema).AllOf {
		own := *part
		own.Properties = nil
		own.Required = nil
		for _, p := range part.Properties {
			written, _ := findField(sent.Headers, p.Name)
			read, _ := findField(receiver, p.Name)
			own.Properties = append(own.Properties, &spec.Property{Pos: p.Pos, Name: read.Name, Schema: asRead(p.Schema, written, read)})
		}
		for _, name := range part.Required {
			read, _ := findField(receiver, name)
			own.Required = append(own.Required, read.Name)
		}
		seen.AllOf = append(seen.AllOf, &own)
	}
	return seen
}

// withoutNulls returns a list of a schema's parts that do not require a header which may be null, since a null is left out.
func withoutNulls(headers *spec.Schema) *spec.Schema {
	nullable := map[string]bool{}
	for _, part := range headers.Parts() {
		for _, p := range part.Properties {
			types := p.Schema.PossibleTypes()
			nullable[p.Name] = nullable[p.Name] || types != spec.AnyType && types.Has(spec.TypeNull)
		}
	}
	sent := &spec.Schema{Pos: headers.Pos}
	for _, part := range headers.Parts() {
		own := *part
		own.AllOf = nil
		own.Required = where(part.Required, func(name string) bool { return !nullable[name] })
		sent.AllOf = append(sent.AllOf, &own)
	}
	return sent
}

// addedHeaders returns the schema of the headers that the sender's runtime adds, as far as the receiver declares them.
func (h hop) addedHeaders(sent *wire.Message, receiver *wire.Fields) *spec.Schema {
	added := &spec.Schema{Pos: sent.Source.Pos, Types: spec.TypeObject}
	add := func(name string, value spec.Schema) {
		read, declared := findField(receiver, name)
		if !declared || added.Requires(read.Name) {
			return
		}
		added.Required = append(added.Required, read.Name)
		if !declaresHeader(sent, name) {
			value.Pos = sent.Source.Pos
			value.Types = spec.TypeString
			added.Properties = append(added.Properties, &spec.Property{Name: read.Name, Schema: &value})
		}
	}
	if h.inBinaryMode(sent) {
		add(h.attributeHeader("specversion"), spec.Schema{Const: text("1.0")})
		add(h.attributeHeader("type"), spec.Schema{Const: text(sent.Info.Name)})
		add(h.attributeHeader("source"), spec.Schema{Const: text(h.from.Application.Document.Identity)})
		add(h.attributeHeader("id"), spec.Schema{Format: "uuid"})
		add(h.attributeHeader("time"), spec.Schema{Format: "date-time"})
		add(h.attributeHeader("correlationid"), spec.Schema{Format: "uuid"})
	}
	if h.inBinaryMode(sent) && h.attributeHeader("") != "ce-" {
		add("content-type", spec.Schema{Const: text(sent.Info.ContentType)})
	}
	if at := sent.Source.CorrelationID; at != nil && at.In == spec.InHeader && len(at.Path) == 1 && h.from.Route == nil {
		add(at.Path[0], spec.Schema{Format: "uuid"})
	}
	return added
}

// mayOmitRequired reports whether a required header may be null, and so be left out.
func mayOmitRequired(headers *spec.Schema) bool {
	sent := withoutNulls(headers).AllOf
	for i, part := range headers.Parts() {
		if len(sent[i].Required) < len(part.Required) {
			return true
		}
	}
	return false
}
