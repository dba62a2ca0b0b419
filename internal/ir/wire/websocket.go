package wire

import (
	"slices"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/websocket/wsbinding"
)

func webSocketChannel(b *source.Node) wsbinding.Channel {
	return wsbinding.Channel{Method: b.Get("method").Str(), Query: handshake(b.Get("query")), Headers: handshake(b.Get("headers"))}
}

func handshake(schema *source.Node) []wsbinding.Field {
	var fields []wsbinding.Field
	required, properties := texts(schema.Get("required").Elements()), schema.Get("properties")
	for _, name := range properties.Keys() {
		p := properties.Get(name)
		field := wsbinding.Field{Required: slices.Contains(required, name)}
		field.Param = provider.Param{Name: name, Enum: texts(p.Get("enum").Elements()), Default: text(p)}
		fields = append(fields, field)
	}
	return fields
}
