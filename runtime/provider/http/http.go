// Package http carries a document's channels as webhooks and server-sent events.
//
// Importing it registers the client for the protocols http, https and sse. The
// client publishes with a request, and subscribes by reading an event stream.
// [Server] is the other end: it subscribes by taking requests, and publishes to
// the readers of its streams. An address is a path below the server's URL.
//
// Nothing is stored. A webhook's sender keeps the event until it gets a success.
package http

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// Options configure either end. Zero means the default.
type Options struct {
	// MaxMessageSize bounds a body in both directions. The default is 1 MiB.
	MaxMessageSize int
	// Timeout bounds a server's answer to a webhook, its handler included, and each
	// write to a stream. The default is 30s.
	Timeout time.Duration
	// Secrets sign webhooks as Standard Webhooks does, and are of the form whsec_BASE64.
	// A client signs with each. A server asks for a signature by any, at most five minutes old.
	Secrets []string

	// Authenticate decides whether a server takes a request. It is given what the request
	// has for the first of the document's security schemes that it meets. An error answers 401.
	Authenticate func(r *http.Request, c provider.Credentials) error
	// Origins lists the sites, as in https://example.com, whose pages may send webhooks to a server.
	// Its own may always, and so may clients that are no browser.
	Origins []string
	// Heartbeat is the longest that a server leaves a stream silent. The default is 15s.
	Heartbeat time.Duration
	// StreamBuffer bounds the bytes of the latest events, which a server keeps for readers
	// that come back. A reader that falls further behind is disconnected. The default is 16 times MaxMessageSize.
	StreamBuffer int
}

func (o Options) withDefaults() Options {
	o.MaxMessageSize = cmp.Or(o.MaxMessageSize, 1<<20)
	o.Timeout = cmp.Or(o.Timeout, 30*time.Second)
	o.Heartbeat = cmp.Or(o.Heartbeat, 15*time.Second)
	o.StreamBuffer = cmp.Or(o.StreamBuffer, 16*o.MaxMessageSize)
	return o
}

// Capabilities implements [provider.Provider].
func (*end) Capabilities() provider.Capabilities {
	return provider.Capabilities{
		System: "http", Headers: true, AttributePrefix: "ce-", EscapeAttributes: true,
		Directed: true, Exchanges: true, InboxPerRequest: true,
		Reserved: "/", Wildcards: "?#", Starts: []provider.StartPolicy{provider.StartNew},
	}
}

func pathOf(address string) string { return "/" + strings.TrimPrefix(address, "/") }

// addressAt returns the address of t that a path stands for, if there is one.
func addressAt(t provider.Template, path string) (address string, ok bool) {
	address = path
	if !strings.HasPrefix(t.String(), "/") {
		address = path[1:]
	}
	_, ok = t.Match(make([]string, 0, 8), address)
	return address, ok
}
