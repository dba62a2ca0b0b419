package provider

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"strings"
	"sync"
)

// Server is a document's server. It is plain data and holds no secret.
type Server struct {
	Name string
	// URL has a scheme, and holds variables as {name}. Its host may be a list, with commas.
	URL string
	// Protocol picks the provider. Where it is empty, the URL's scheme does.
	Protocol        string
	ProtocolVersion string
	Variables       []Param
	// Security lists the schemes that the server accepts.
	Security []SecurityScheme
	Bindings Bindings
}

// At returns the server with another URL, such as that of a test broker. A URL
// with no path keeps the document's, unless it is that of another kind of broker.
// To drop the document's path, end the URL with a slash.
func (s Server) At(url string) Server {
	given := splitURL(url)
	own := splitURL(s.URL)
	if given.path == "" && Package(ProtocolOf(own.scheme, cmp.Or(given.scheme, own.scheme))) == Package(own.scheme) {
		url = given.origin + own.path + given.rest
	}
	s.URL = url
	return s
}

// urlParts is a URL that may hold variables and a list of hosts, and so cannot be parsed.
type urlParts struct {
	scheme string
	// origin is all before the path, and rest all after it.
	origin, path, rest string
}

func splitURL(url string) urlParts {
	url = strings.TrimSpace(url)
	var u urlParts
	end := strings.IndexAny(url+"?", "?#")
	u.origin = url[:end]
	u.rest = url[end:]
	lastHost := 0
	if scheme, _, ok := strings.Cut(u.origin, "://"); ok {
		u.scheme = scheme
		lastHost = strings.LastIndex(u.origin, "://") + len("://")
	}
	if slash := strings.IndexByte(u.origin[lastHost:], '/'); slash >= 0 {
		u.path = u.origin[lastHost+slash:]
		u.origin = u.origin[:lastHost+slash]
	}
	return u
}

// SecurityScheme is a way to authenticate, in AsyncAPI's words.
type SecurityScheme struct {
	// Type is, for instance, "userPassword", "scramSha256", "X509" or "httpApiKey".
	Type string
	// Name and In place an API key; Scheme is that of an "http" scheme.
	Name, In, Scheme string
}

// Config is what a [Dialer] is given.
type Config struct {
	Server Server
	// URL is the server's with its variables filled. It has no user or password,
	// and only the first host.
	URL *url.URL
	// Hosts lists every host of the URL, each with its port if it had one.
	Hosts []string
	// TLS is nil unless the caller gave one. A provider also uses TLS where the
	// protocol or scheme names it.
	TLS *tls.Config
	// Credentials are those at the start. They tell which kind there are; for
	// their values, call [Config.CurrentCredentials].
	Credentials Credentials
	// RenewCredentials is nil unless the caller's credentials can change.
	RenewCredentials func(context.Context) (Credentials, error)
	// Query and Header are added to each HTTP request or handshake.
	Query  url.Values
	Header map[string][]string
	// Application is the identity of the connecting program.
	Application string
	// NoCreate forbids creating streams, topics, queues and durable consumers.
	NoCreate bool
	// Logger is never nil.
	Logger *slog.Logger
}

// CurrentCredentials returns the credentials for a connection that is about to
// be made. A provider calls it for each one, since a token expires.
func (c Config) CurrentCredentials(ctx context.Context) (Credentials, error) {
	if c.RenewCredentials == nil {
		return c.Credentials, nil
	}
	current, err := c.RenewCredentials(ctx)
	if err != nil {
		return Credentials{}, fmt.Errorf("credentials callback: %w", err)
	}
	return current, nil
}

// Credentials are the caller's secrets. They print and log as a placeholder.
type Credentials struct {
	User, Password string
	// Token is a NATS token, a bearer token or an API key.
	Token string
	// File is the path of a NATS credentials file.
	File string
}

const redacted = "[credentials]"

func (Credentials) String() string { return redacted }

// GoString hides the secrets from %#v.
func (Credentials) GoString() string { return redacted }

// MarshalText hides the secrets from loggers and encoders.
func (Credentials) MarshalText() ([]byte, error) { return []byte(redacted), nil }

// Dialer connects to a broker. It fails if the first connection does; after
// that the provider reconnects for ever.
type Dialer func(ctx context.Context, c Config) (Provider, error)

var dialers sync.Map

// Register makes dial the way to reach servers of the given protocols and URL
// schemes. A provider calls it from init, so that importing it switches it on.
func Register(dial Dialer, protocols ...string) {
	for _, p := range protocols {
		dialers.Store(p, dial)
	}
}

// Lookup returns the dialer registered for a protocol.
func Lookup(protocol string) (Dialer, bool) {
	d, _ := dialers.Load(protocol)
	dial, ok := d.(Dialer)
	return dial, ok
}

// HasPaths reports whether the URLs of a scheme can have a path that means something.
func HasPaths(scheme string) bool {
	return !slices.Contains([]string{"nats", "tls", "kafka", "kafka-secure"}, scheme)
}

// ProtocolOf returns the protocol by which to reach a URL. Its scheme wins over the
// document's protocol: that is how a document moves. An http URL says less, since
// documents also give one for a WebSocket or a broker.
func ProtocolOf(protocol, scheme string) string {
	switch {
	case protocol == "":
		return scheme
	case Package(scheme) == "", Package(scheme) == Package(protocol):
		return protocol
	case Package(scheme) == Package("http"):
		return protocol
	}
	return scheme
}

// Package returns the import path of evgen's provider for an AsyncAPI protocol
// or URL scheme, or "" if there is none.
func Package(protocol string) string {
	const root = "github.com/evgen-dev/evgen/runtime/provider/"
	switch protocol {
	case "nats", "tls":
		return root + "jetstream"
	case "kafka", "kafka-secure":
		return root + "kafka"
	case "amqp", "amqps":
		return root + "amqp"
	case "mqtt", "mqtts", "mqtt5", "secure-mqtt":
		return root + "mqtt"
	case "redis", "rediss":
		return root + "redis"
	case "ws", "wss", "websocket", "websockets":
		return root + "websocket"
	case "http", "https", "sse":
		return root + "http"
	case "memory":
		return root + "memory"
	}
	return ""
}
