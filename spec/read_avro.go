package spec

import (
	"slices"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec/internal/refs"
)

// avroSchema returns an Avro schema with its references replaced, and adds it to the document's.
func (l *loader) avroSchema(n *source.Node) *source.Node {
	schema := l.refs.Inline(n)
	l.doc.AvroSchemas = append(l.doc.AvroSchemas, schema)
	l.addAvroLists(n, map[*source.Node]bool{})
	return schema
}

// addAvroLists adds each list of schemas that n refers to an item of, since the item may use the others' names.
func (l *loader) addAvroLists(n *source.Node, seen map[*source.Node]bool) {
	if n == nil || seen[n] {
		return
	}
	seen[n] = true
	for _, item := range n.Items {
		l.addAvroLists(item, seen)
	}
	for _, m := range n.Members {
		l.addAvroLists(m.Value, seen)
	}
	if !refs.IsRef(n) {
		return
	}
	target := l.refs.Target(n.Get("$ref"))
	if list := l.refs.Parent(target); list.Is(source.Array) && !seen[list] {
		l.refs.Keep(list)
		l.doc.AvroSchemas = append(l.doc.AvroSchemas, l.refs.Inline(list))
		l.addAvroLists(list, seen)
	}
	l.addAvroLists(target, seen)
}

// avroKey returns the key of a message's Kafka binding if that is an Avro schema, and otherwise nil.
func (l *loader) avroKey(m *Message, key *source.Node) *ForeignSchema {
	n, format := l.unwrap(key, nil)
	if n == nil {
		return nil
	}
	language := l.language(n, format)
	// JSON Schema has no such types. Beside a payload that is not Avro, they are more likely a slip.
	avroOnly := slices.Contains([]string{"int", "long", "float", "double", "bytes"}, l.last(n).Get("type").Str())
	if language == "" && avroOnly && m.Foreign != nil && m.Foreign.Language == Avro {
		language = Avro
	}
	switch {
	case language == "":
		return nil
	case language != Avro:
		l.diags.Warnf(n.Pos, "a key in this schema's language is neither typed nor encoded: it is sent as the string that is given").
			WithFix("describe the key in Avro, or as a string")
		return nil
	case m.Ext.Key != nil:
		l.diags.Warnf(n.Pos, "this Avro key is not used, as x-evgen gives the message's key as text").WithFix("remove one of the two")
		return nil
	}
	return &ForeignSchema{Pos: n.Pos, Language: Avro, Format: format.Str(), Node: l.avroSchema(n)}
}

// definesAvroType reports whether n is a record, an enum or a fixed, none of which is a JSON schema.
func definesAvroType(n *source.Node) bool {
	key, ok := map[string]string{"record": "fields", "enum": "symbols", "fixed": "size"}[n.Get("type").Str()]
	return ok && n.Get(key) != nil
}
