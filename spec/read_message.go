package spec

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec/internal/refs"
)

// messagesOf returns the message that n stands for, or those of a 2.x oneOf. Key is its key in the channel, if it
// has one, and fallback names it if nothing else does.
func (l *loader) messagesOf(n *source.Node, key, fallback string) []*Message {
	var messages []*Message
	seen := map[*source.Node]bool{}
	var gather func(n *source.Node, key, fallback string)
	gather = func(n *source.Node, key, fallback string) {
		n = l.refs.Follow(n)
		if !n.Is(source.Object) || seen[n] {
			return
		}
		seen[n] = true
		choices := l.get(n, "oneOf")
		if !choices.Is(source.Array) {
			messages = append(messages, l.message(n, key, fallback))
		}
		for i, choice := range choices.Elements() {
			gather(choice, "", fmt.Sprintf("%s.%d", fallback, i+1))
		}
	}
	gather(n, key, fallback)
	return messages
}

func (l *loader) message(written *source.Node, channelKey, fallback string) *Message {
	if m := l.messages[written]; m != nil {
		return m
	}
	n := l.withTraits(written)
	componentKey := l.componentKeys[written]
	id := n.Get("messageId").Str()
	container, placeKey := l.refs.Place(written)
	if _, above := l.refs.Place(l.refs.Parent(l.refs.Parent(written))); container == "messages" && above == "components" {
		componentKey = cmp.Or(componentKey, placeKey)
	}
	if placeKey == "message" {
		placeKey = ""
	}
	m := &Message{
		Pos: written.Pos, Name: cmp.Or(n.Get("name").Str(), id, componentKey, channelKey, fallback),
		Key: cmp.Or(componentKey, id, channelKey, placeKey), GoName: l.goName(n),
		Unnamed: cmp.Or(n.Get("name").Str(), id) == "" && namesAPlace(componentKey),
		Title:   n.Get("title").Str(), Summary: l.prose(n, "summary"), Description: l.prose(n, "description"),
		Deprecated:    n.Get("deprecated").True(),
		ContentType:   cmp.Or(n.Get("contentType").Str(), l.root.Get("defaultContentType").Str()),
		CorrelationID: l.looseExpression(l.get(n, "correlationId", "location")),
		Tags:          l.tags(n), Bindings: l.bindings(n),
	}
	m.Component = componentKey != ""
	m.Ext = l.messageExt(n, m)
	l.readPayload(m, n)
	l.readHeaders(m, n.Get("headers"))
	m.HeadersTrait = l.traitOf(written, n.Get("headers"))
	m.KeySchema = l.keySchema(l.get(n, "bindings", "kafka", "key"))
	m.AvroKey = l.avroKey(m, l.get(n, "bindings", "kafka").Get("key"))
	l.readExamples(m, n)
	l.messages[written] = m
	l.doc.Messages = append(l.doc.Messages, m)
	return m
}

// traitOf returns the key of the trait that a message refers to and has its headers from, or "".
func (l *loader) traitOf(message, headers *source.Node) string {
	for _, trait := range l.get(message, "traits").Elements() {
		if shared := l.refs.Follow(trait); headers != nil && shared != trait && shared.Get("headers") == headers {
			_, key := l.refs.Place(shared)
			return key
		}
	}
	return ""
}

// keySchema reads only a string's schema: how any other key is written as bytes, the document does not say.
func (l *loader) keySchema(n *source.Node) *Schema {
	has := func(keyword string) bool { return n.Get(keyword) != nil }
	ruled := len(n.Get("enum").Elements()) > 1 || slices.ContainsFunc([]string{"pattern", "format", "minLength", "maxLength"}, has)
	if !ruled || n.Get("type").Str() != "string" {
		return nil
	}
	return l.schema(n)
}

func (l *loader) readExamples(m *Message, n *source.Node) {
	for _, example := range l.get(n, "examples").Elements() {
		example = l.refs.Follow(example)
		if example.Is(source.Object) {
			m.Examples = append(m.Examples, &Example{
				Pos: example.Pos, Name: example.Get("name").Str(), Summary: l.prose(example, "summary"),
				Headers: l.sample(example.Get("headers")), Payload: l.sample(example.Get("payload")),
			})
		}
	}
}

// sample returns an example's value, which may be kept in a file of its own.
func (l *loader) sample(n *source.Node) *source.Node {
	if ext := refs.Ext(n); len(n.Entries()) == 1 && (ext == ".json" || ext == ".yaml" || ext == ".yml") {
		return l.refs.Follow(n)
	}
	return n
}

func (l *loader) readHeaders(m *Message, written *source.Node) {
	n, format := l.unwrap(written, nil)
	if n == nil || n.Kind == source.Null {
		return
	}
	if l.language(n, format) != "" {
		l.diags.Warnf(written.Pos, "headers that are not described in JSON Schema are neither typed nor checked")
		return
	}
	if kind := l.get(n, "type"); kind.Is(source.String) && kind.Text != "object" {
		l.diags.Warnf(kind.Pos, "headers are an object, so this schema is ignored").WithFix("write type: object, with a property for each header")
		return
	}
	m.Headers = l.schema(n)
}

func (l *loader) readPayload(m *Message, message *source.Node) {
	n, format := l.unwrap(message.Get("payload"), message.Get("schemaFormat"))
	if n == nil || n.Kind == source.Null {
		return
	}
	language := l.language(n, format)
	if language == "" {
		m.Payload = l.schema(n)
		return
	}
	m.Foreign = &ForeignSchema{Pos: n.Pos, Language: language, Format: format.Str(), GoType: l.goType(message)}
	if language == UnknownLanguage {
		l.diags.Warnf(cmp.Or(format, n).Pos, "evgen does not read this schema's language, so the payload stays bytes and is not checked").
			WithFix("describe it in JSON Schema, Avro or Protobuf")
	}
	if language == Avro {
		m.Foreign.Node = l.avroSchema(n)
		if m.Foreign.Node.Pos.File != n.Pos.File {
			m.Foreign.File = m.Foreign.Node.Pos.File
		}
	} else if t := l.refs.Text(n); t != nil {
		m.Foreign.Text = t.Content
		m.Foreign.File = t.File
		m.Foreign.Fragment = t.Fragment
		m.Foreign.Imports = t.Imports
	}
	for ; n != nil && !l.foreign[n]; n = l.next(n) {
		l.foreign[n] = true
	}
}

// next takes one step along a chain of references, short of a file that is not YAML or JSON.
func (l *loader) next(n *source.Node) *source.Node {
	if !refs.IsRef(n) || textExtensions[refs.Ext(n)] || l.refs.IsText(n) {
		return nil
	}
	return l.refs.Target(n.Get("$ref"))
}

var textExtensions = map[string]bool{".proto": true, ".xsd": true, ".raml": true}

// last returns the end of a chain of references, or the reference to a text file that it stops at.
func (l *loader) last(n *source.Node) *source.Node {
	for range refs.MaxChain {
		next := l.next(n)
		if next == nil {
			break
		}
		n = next
	}
	return n
}

// unwrap takes a schema out of the {schemaFormat, schema} pair that 3.x allows around it.
func (l *loader) unwrap(n, format *source.Node) (schema, schemaFormat *source.Node) {
	if format.Str() != "" && formatLanguage(format.Text) != "" && n.Get("schemaFormat") == nil {
		return n, format
	}
	pair := l.last(n)
	if pair.Get("schema") != nil && (pair.Get("schemaFormat") != nil || !l.v2 && len(pair.Members) == 1) {
		return pair.Get("schema"), pair.Get("schemaFormat")
	}
	return n, format
}

// language returns the language of a schema, or "" for JSON Schema. With no format, the schema itself may show it.
func (l *loader) language(n, format *source.Node) SchemaLanguage {
	if format.Str() != "" {
		return formatLanguage(format.Text)
	}
	switch end := l.last(n); {
	case refs.Ext(end) == ".proto", l.refs.IsText(end):
		return Protobuf
	case textExtensions[refs.Ext(end)]:
		return UnknownLanguage
	case definesAvroType(end), slices.ContainsFunc(end.Elements(), definesAvroType):
		return Avro
	}
	return ""
}

func formatLanguage(format string) SchemaLanguage {
	mediaType, _, _ := strings.Cut(strings.ToLower(format), ";")
	base, _, _ := strings.Cut(strings.TrimSpace(mediaType), "+")
	switch {
	case strings.Contains(base, "avro"):
		return Avro
	case strings.Contains(base, "protobuf"):
		return Protobuf
	case strings.Contains(base, "asyncapi"), strings.Contains(base, "openapi"),
		base == "application/schema", base == "application/json", base == "application/yaml":
		return ""
	}
	return UnknownLanguage
}

// componentSchemas reads the schemas under components, once those that messages use are read.
func (l *loader) componentSchemas() {
	l.readSchemas()
	l.unused = true
	for _, m := range l.entries(l.root, "components", "schemas") {
		n, format := l.unwrap(m.Value, nil)
		switch language := l.language(n, format); {
		case l.foreign[n], l.foreign[l.last(n)]:
		case language == Avro:
			l.avroSchema(n)
		case language == "":
			l.doc.Schemas = append(l.doc.Schemas, l.schema(n).Referent())
		}
	}
	l.doc.Schemas = distinct(l.doc.Schemas)
}
