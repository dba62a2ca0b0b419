package wire

import (
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/websocket/wsbinding"
	"github.com/evgen-dev/evgen/spec/diag"
)

func webSocketChannel(b *source.Node) wsbinding.Channel {
	return wsbinding.Channel{Method: b.Get("method").Str(), Query: handshake(b.Get("query")), Headers: handshake(b.Get("headers"))}
}

func handshake(schema *source.Node) []wsbinding.Field {
	var fields []wsbinding.Field
	required := texts(schema.Get("required").Elements())
	properties := schema.Get("properties")
	for _, name := range properties.Keys() {
		p := properties.Get(name)
		field := wsbinding.Field{Required: slices.Contains(required, name)}
		field.Param = provider.Param{Name: name, Enum: texts(p.Get("enum").Elements()), Default: text(p)}
		if only := p.Get("const").Str(); only != "" {
			field.Enum = []string{only}
		}
		fields = append(fields, field)
	}
	for _, name := range required {
		if properties.Get(name) == nil {
			fields = append(fields, wsbinding.Field{Param: provider.Param{Name: name}, Required: true})
		}
	}
	return fields
}

// uncheckedKeywords are the rules of a schema that a handshake is not held to.
var uncheckedKeywords = []string{
	"pattern", "minLength", "maxLength", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf",
	"items", "minItems", "maxItems", "allOf", "anyOf", "oneOf", "not", "if", "dependencies", "patternProperties",
}

// checkWebSocket warns of each field of a WebSocket binding that the provider does not honour.
func (d *Document) checkWebSocket(diags *diag.List) {
	for _, s := range d.Servers {
		warnOfOtherFields(diags, s.Source.Bindings["ws"], "a server's ws binding")
	}
	for _, c := range d.Channels {
		b := c.Source.Bindings["ws"]
		warnOfOtherFields(diags, b, "a channel's ws binding", "method", "query", "headers")
		if m, ok := b.Member("method"); ok && !strings.EqualFold(m.Value.Str(), "GET") {
			diags.Warnf(m.KeyPos, "method has no effect, since a WebSocket handshake is always a GET").WithFix("remove it")
		}
		checkHandshakeSchema(b.Get("query"), diags)
		checkHandshakeSchema(b.Get("headers"), diags)
	}
	for _, op := range d.Operations {
		warnOfOtherFields(diags, op.Source.Bindings["ws"], "an operation's ws binding")
	}
	for _, m := range d.Messages {
		warnOfOtherFields(diags, m.Source.Bindings["ws"], "a message's ws binding")
	}
}

func checkHandshakeSchema(schema *source.Node, diags *diag.List) {
	for _, m := range schema.Entries() {
		if slices.Contains(uncheckedKeywords, m.Key) || m.Key == "additionalProperties" && !m.Value.True() {
			diags.Warnf(m.KeyPos, "a WebSocket handshake is not checked against %s", m.Key).
				WithFix("required, enum and const are checked; check the rest in your own middleware")
		}
	}
	for _, property := range schema.Get("properties").Entries() {
		checkHandshakeSchema(property.Value, diags)
	}
}
