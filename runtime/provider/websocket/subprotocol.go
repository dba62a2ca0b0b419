package websocket

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/websocket/wsbinding"
)

// subprotocolHeader lists what a client can speak. The server answers with the one that it picks.
const subprotocolHeader = "Sec-WebSocket-Protocol"

func isSubprotocol(f provider.Field) bool { return strings.EqualFold(f.Name, subprotocolHeader) }

// splitList returns the distinct items of comma-separated header values.
func splitList(values ...string) []string {
	var items []string
	for item := range strings.SplitSeq(strings.Join(values, ","), ",") {
		item = strings.TrimSpace(item)
		if item != "" && !slices.Contains(items, item) {
			items = append(items, item)
		}
	}
	return items
}

// subprotocolsOf returns those that a binding names, its default first.
func subprotocolsOf(f provider.Field) []string {
	return splitList(append([]string{f.Default}, f.Enum...)...)
}

func offered(header http.Header) []string { return splitList(header.Values(subprotocolHeader)...) }

func (h handshake) offer(subprotocols []string) {
	for _, name := range subprotocols {
		h.header.Add(subprotocolHeader, name)
	}
}

// checkSubprotocols asks only that one of the offers fits, since the server picks among them.
func checkSubprotocols(f provider.Field, offers []string) error {
	allowed := splitList(f.Enum...)
	fits := func(name string) bool { return slices.Contains(allowed, name) }
	if len(allowed) == 0 || len(offers) == 0 {
		return f.Check("header", offers)
	}
	if !slices.ContainsFunc(offers, fits) {
		return fmt.Errorf("the header %s must offer one of %q", f.Name, allowed)
	}
	return nil
}

// acceptable returns the subprotocols that a server may pick for a request, the preferred first.
func acceptable(own []string, channels []*provider.Channel, r *http.Request) []string {
	var named, others []string
	for _, c := range channels {
		for _, f := range wsbinding.Of(c).Headers {
			if !isSubprotocol(f) {
				continue
			}
			named = append(named, subprotocolsOf(f)...)
			// A browser hangs up unless the server picks one of its offers, and this binding allows any.
			if len(f.Enum) == 0 && len(own) == 0 {
				others = offered(r.Header)
			}
		}
	}
	return slices.Concat(own, named, others)
}
