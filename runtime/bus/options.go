package bus

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net/textproto"
	"net/url"
	"time"

	"github.com/evgen-dev/evgen/runtime/codec/confluent"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// Option configures a bus.
type Option func(*settings)

type settings struct {
	application     string
	logger          *slog.Logger
	keys            Keys
	keyless         bool
	validator       Validator
	tracer          Tracer
	clock           Clock
	deadLetters     DeadLetterHandler
	publishTimeout  time.Duration
	shutdownTimeout time.Duration
	schemas         confluent.Config
	// serverRegistry is the URL of the schema registry in the server's binding.
	serverRegistry string

	// The rest is read by Connect alone.
	dial      provider.Config
	dialer    provider.Dialer
	variables map[string]string
	passive   bool
}

func newSettings(opts []Option) settings {
	s := settings{
		logger: slog.Default(), clock: systemClock{},
		publishTimeout: 10 * time.Second, shutdownTimeout: 25 * time.Second,
		dial:      provider.Config{Query: url.Values{}, Header: map[string][]string{}},
		variables: map[string]string{},
	}
	for _, opt := range opts {
		opt(&s)
	}
	return s
}

// WithApplication names this program as the source of its events, in place of
// the document's identity.
func WithApplication(name string) Option { return func(s *settings) { s.application = name } }

// WithLogger replaces [slog.Default]. Payloads and secrets are never logged.
func WithLogger(l *slog.Logger) Option { return func(s *settings) { s.logger = l } }

// WithKeys supplies the keys for messages marked `encrypt`.
func WithKeys(k Keys) Option { return func(s *settings) { s.keys = k } }

// WithoutKeys lets a program that uses none of the document's encrypted messages
// connect with no keys. Publishing or subscribing to one still fails.
func WithoutKeys() Option { return func(s *settings) { s.keyless = true } }

// WithValidator checks every published and handled payload with v, as well as
// with the generated code.
func WithValidator(v Validator) Option { return func(s *settings) { s.validator = v } }

// WithTracer has t follow each publish and each attempt to handle.
func WithTracer(t Tracer) Option { return func(s *settings) { s.tracer = t } }

// WithClock replaces the timer behind retries, so that a test need not wait.
func WithClock(c Clock) Option { return func(s *settings) { s.clock = c } }

// WithDeadLetterHandler gives dead letters to h in place of the broker.
func WithDeadLetterHandler(h DeadLetterHandler) Option {
	return func(s *settings) { s.deadLetters = h }
}

// WithPublishTimeout bounds a publish or request whose context has no deadline.
// The default is 10 seconds.
func WithPublishTimeout(d time.Duration) Option { return func(s *settings) { s.publishTimeout = d } }

// WithShutdownTimeout bounds [Bus.Close] and [Running.Stop]. The default of 25
// seconds fits in the grace period of Kubernetes.
func WithShutdownTimeout(d time.Duration) Option { return func(s *settings) { s.shutdownTimeout = d } }

// WithVariable sets a variable of the server's URL.
func WithVariable(name, value string) Option { return func(s *settings) { s.variables[name] = value } }

// WithTLS connects with TLS, using c for roots and a client certificate.
func WithTLS(c *tls.Config) Option { return func(s *settings) { s.dial.TLS = c } }

// WithCredentials supplies the secrets, in place of those in the environment.
func WithCredentials(c provider.Credentials) Option {
	return func(s *settings) { s.dial.Credentials = c }
}

// WithCredentialsFunc has f supply the secrets for each connection and
// reconnection, so that a token which expires can be replaced.
func WithCredentialsFunc(f func(context.Context) (provider.Credentials, error)) Option {
	return func(s *settings) { s.dial.RenewCredentials = f }
}

// WithHandshakeQuery adds a query parameter to a WebSocket handshake.
func WithHandshakeQuery(name, value string) Option {
	return func(s *settings) { s.dial.Query.Add(name, value) }
}

// WithHandshakeHeader adds a header to a WebSocket handshake.
func WithHandshakeHeader(name, value string) Option {
	return func(s *settings) { textproto.MIMEHeader(s.dial.Header).Add(name, value) }
}

// WithDialer connects with d, such as a provider's with options of its own, in
// place of the one registered for the protocol.
func WithDialer(d provider.Dialer) Option { return func(s *settings) { s.dialer = d } }

// WithoutCreation forbids creating streams, topics, queues and durable
// consumers. A missing one is then an error.
func WithoutCreation() Option { return func(s *settings) { s.dial.NoCreate = true } }

// WithoutGroups keeps Connect from declaring the application's consumer groups,
// for a program that is not the application.
func WithoutGroups() Option { return func(s *settings) { s.passive = true } }
