package bus

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net/textproto"
	"time"

	"github.com/evgen-dev/evgen/runtime/internal/core"
	"github.com/evgen-dev/evgen/runtime/internal/model"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// Option configures a bus.
type Option func(*core.Settings)

func newSettings(opts []Option) core.Settings {
	s := core.DefaultSettings()
	for _, opt := range opts {
		opt(&s)
	}
	return s
}

// WithApplication names this program as the source of its events, in place of
// the document's identity.
func WithApplication(name string) Option { return func(s *core.Settings) { s.Application = name } }

// WithLogger replaces [slog.Default]. Payloads and secrets are never logged.
func WithLogger(l *slog.Logger) Option { return func(s *core.Settings) { s.Logger = l } }

// Keys encrypts payloads. Package crypto implements it.
type Keys interface {
	// Seal appends the frame that holds plaintext, bound to the event's id and type.
	Seal(dst, plaintext []byte, eventID, eventType string) ([]byte, error)
	// Sealed reports whether body looks like a frame.
	Sealed(body []byte) bool
	// Open authenticates a frame, which it must not change, and returns what was
	// sealed. An error that wraps [ErrUnknownKey] is retried; any other is final.
	Open(frame []byte) (plaintext []byte, eventID, eventType string, err error)
}

// WithKeys supplies the keys for messages marked `encrypt`.
func WithKeys(k Keys) Option { return func(s *core.Settings) { s.Keys = k } }

// WithoutKeys lets a program that uses none of the document's encrypted messages
// connect with no keys. Publishing or subscribing to one still fails.
func WithoutKeys() Option { return func(s *core.Settings) { s.Keyless = true } }

// Validator is a second opinion on payloads, such as a schema registry's.
type Validator interface {
	// ValidateEvent checks a payload, as JSON. version is zero where there is none.
	ValidateEvent(eventType string, version int, payload []byte) error
}

// WithValidator checks every published and handled payload with v, as well as
// with the generated code.
func WithValidator(v Validator) Option { return func(s *core.Settings) { s.Validator = v } }

// WithSchemaRegistry sets how to reach the registry of Avro and Protobuf schemas. c is
// a confluent.Config. An empty URL keeps the one in the server's Kafka binding.
func WithSchemaRegistry(c model.RegistryConfig) Option {
	return func(s *core.Settings) { s.Registry = c }
}

// Clock times retries.
type Clock interface {
	// AfterFunc calls f after d, on another goroutine, unless stop is called first.
	AfterFunc(d time.Duration, f func()) (stop func() bool)
}

// WithClock replaces the timer behind retries, so that a test need not wait.
func WithClock(c Clock) Option { return func(s *core.Settings) { s.Clock = c } }

// WithDeadLetterHandler gives dead letters to h in place of the broker.
func WithDeadLetterHandler(h DeadLetterHandler) Option {
	return func(s *core.Settings) { s.DeadLetters = h }
}

// WithPublishTimeout bounds a publish or request whose context has no deadline.
// The default is 10 seconds.
func WithPublishTimeout(d time.Duration) Option {
	return func(s *core.Settings) { s.PublishTimeout = d }
}

// WithShutdownTimeout bounds [Bus.Close] and [Running.Stop]. The default of 25
// seconds fits in the grace period of Kubernetes.
func WithShutdownTimeout(d time.Duration) Option {
	return func(s *core.Settings) { s.ShutdownTimeout = d }
}

// WithVariable sets a variable of the server's URL.
func WithVariable(name, value string) Option {
	return func(s *core.Settings) { s.Variables[name] = value }
}

// WithTLS connects with TLS, using c for roots and a client certificate.
func WithTLS(c *tls.Config) Option { return func(s *core.Settings) { s.Dial.TLS = c } }

// WithCredentials supplies the secrets, in place of those in the environment.
func WithCredentials(c provider.Credentials) Option {
	return func(s *core.Settings) { s.Dial.Credentials = c }
}

// WithCredentialsFunc has f supply the secrets for each connection and
// reconnection, so that a token which expires can be replaced.
func WithCredentialsFunc(f func(context.Context) (provider.Credentials, error)) Option {
	return func(s *core.Settings) { s.Dial.RenewCredentials = f }
}

// WithHandshakeQuery adds a query parameter to each HTTP request, or to a WebSocket handshake.
func WithHandshakeQuery(name, value string) Option {
	return func(s *core.Settings) { s.Dial.Query.Add(name, value) }
}

// WithHandshakeHeader adds a header to each HTTP request, or to a WebSocket handshake.
func WithHandshakeHeader(name, value string) Option {
	return func(s *core.Settings) { textproto.MIMEHeader(s.Dial.Header).Add(name, value) }
}

// WithDialer connects with d, such as a provider's with options of its own, in
// place of the one registered for the protocol.
func WithDialer(d provider.Dialer) Option { return func(s *core.Settings) { s.Dialer = d } }

// WithoutCreation forbids creating streams, topics, queues and durable
// consumers. A missing one is then an error.
func WithoutCreation() Option { return func(s *core.Settings) { s.Dial.NoCreate = true } }

// WithoutGroups keeps Connect from declaring the application's consumer groups,
// for a program that is not the application.
func WithoutGroups() Option { return func(s *core.Settings) { s.WithoutGroups = true } }
