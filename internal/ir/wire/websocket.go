package wire

import (
	"strings"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/runtime/provider/websocket/wsbinding"
	"github.com/evgen-dev/evgen/spec/diag"
)

func webSocketChannel(b *source.Node) wsbinding.Channel {
	return wsbinding.Channel{Method: b.Get("method").Str(), Query: requestFields(b.Get("query")), Headers: requestFields(b.Get("headers"))}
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
		checkRequestSchema("a WebSocket handshake", b.Get("query"), diags)
		checkRequestSchema("a WebSocket handshake", b.Get("headers"), diags)
	}
	for _, op := range d.Operations {
		warnOfOtherFields(diags, op.Source.Bindings["ws"], "an operation's ws binding")
	}
	for _, m := range d.Messages {
		warnOfOtherFields(diags, m.Source.Bindings["ws"], "a message's ws binding")
	}
}
