// Package websocket carries a document's channels over WebSocket connections.
//
// Importing it registers the client for the protocols ws, wss, websocket and
// websockets. [Server] is the other end, for the application that the document
// describes.
//
// An address with a slash is a path below the server's URL, and has connections
// of its own. All other addresses share the connection to the URL itself. Only
// the body travels, and nothing is stored or acknowledged: a message that is
// under way when a connection breaks is lost.
package websocket

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
)

var errClosed = fmt.Errorf("websocket: %w", provider.ErrClosed)

// Options configure either end. Zero means the default.
type Options struct {
	// MaxMessageSize bounds messages in both directions. A peer that sends a
	// larger one is disconnected with status 1009. The default is 1 MiB.
	MaxMessageSize int
	// PingInterval is the time between pings, and the time that a peer has to
	// answer one. The default is 20s.
	PingInterval time.Duration
	// Timeout bounds a handshake, and the writing of one message. The default is 10s.
	Timeout time.Duration
	// Subprotocols are offered by a client and accepted by a server. A channel's
	// binding names its own, as the header Sec-WebSocket-Protocol.
	Subprotocols []string
	// OnConnect is called for each connection, in a goroutine of its own, and may
	// publish. A client can renew there what it asked of the server before a
	// reconnect. ctx ends with the connection.
	OnConnect func(ctx context.Context, p Peer)

	// Origins lists the hosts, as [path.Match] patterns, whose pages may connect to
	// a server. Its own host may always, and so may clients that are no browser.
	Origins []string
	// SendBuffer bounds the bytes that a server queues for one peer. A peer that
	// falls further behind is disconnected. The default is 16 times MaxMessageSize.
	SendBuffer int
	// Logger is a server's. The default is [slog.Default]. A client logs where its bus does.
	Logger *slog.Logger
}

func (o Options) withDefaults() Options {
	o.MaxMessageSize = cmp.Or(o.MaxMessageSize, 1<<20)
	o.PingInterval = cmp.Or(o.PingInterval, 20*time.Second)
	o.Timeout = cmp.Or(o.Timeout, 10*time.Second)
	o.SendBuffer = cmp.Or(o.SendBuffer, 16*o.MaxMessageSize)
	o.Logger = cmp.Or(o.Logger, slog.Default())
	return o
}

// Peer describes one connection.
type Peer struct {
	// ID is the connection's [provider.Message.Peer]. It is empty on a client.
	ID string
	// Path is the connection's path below the server's URL.
	Path string
	// Subprotocol is the one that the server picked, if any.
	Subprotocol string
	// Request is the handshake, with the context values that middleware gave it.
	// It is nil on a client.
	Request *http.Request
}

const root = "/"

func isPath(address string) bool { return strings.Contains(address, "/") }

// pathOf returns the path of the connections that carry address.
func pathOf(address string) string {
	if !isPath(address) {
		return root
	}
	return root + strings.TrimPrefix(address, root)
}

// addressAt reports whether connections at path carry t, and as which address.
// That is empty for a t that is no path, since several may share the connection.
func addressAt(t provider.Template, path string) (address string, ok bool) {
	text := t.String()
	if !isPath(text) {
		return "", path == root
	}
	if !strings.HasPrefix(text, root) {
		path = path[len(root):]
	}
	var room [8]string
	_, ok = t.Match(room[:0], path)
	return path, ok
}
