package amqp

import (
	"cmp"
	"context"
	"strings"
	"sync"
	"time"

	"github.com/rabbitmq/amqp091-go"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

const (
	defaultHeartbeat = 10 * time.Second
	// frameSize is RabbitMQ's default. All of a message's headers travel in one frame.
	frameSize = 128 << 10
)

// connection is one AMQP connection. Its context ends with it.
type connection struct {
	*socket
	amqp *amqp091.Connection
}

// socket lets its reader be paused, since the AMQP client buffers deliveries without limit.
type socket struct {
	*providerkit.Conn
	// pause stops reading for as long as it is locked.
	pause sync.Mutex
}

func (s *socket) Read(p []byte) (int, error) {
	s.pause.Lock()
	s.pause.Unlock() //nolint:staticcheck // Only the wait is wanted.
	return s.Conn.Read(p)
}

// connect opens a connection. The URL's heartbeat can shorten the one that is asked for, or replace zero.
func (c *client) connect(ctx context.Context, purpose string, heartbeat time.Duration) (connection, error) {
	secrets, err := c.config.CurrentCredentials(ctx)
	if err != nil {
		return connection{}, err
	}
	scheme, err := providerkit.ChooseScheme(c.config, secrets, providerkit.IsPlainScheme)
	if err != nil {
		return connection{}, err
	}
	heartbeat = cmp.Or(heartbeat, c.options.heartbeat, defaultHeartbeat)
	if c.options.heartbeat > 0 {
		heartbeat = min(heartbeat, c.options.heartbeat)
	}
	return providerkit.Open(ctx, c.endpoint, func(raw *providerkit.Conn) (connection, error) {
		properties := amqp091.NewConnectionProperties()
		properties.SetClientConnectionName(strings.TrimSpace(c.config.Application + " " + purpose))
		s := &socket{Conn: raw}
		conn, err := amqp091.Open(s, amqp091.Config{
			SASL: c.mechanisms(secrets, scheme), Vhost: cmp.Or(c.vhost, "/"), Heartbeat: heartbeat,
			FrameSize: frameSize, Properties: properties, Locale: "en_US",
		})
		return connection{s, conn}, err
	})
}

// close ends the connection, cleanly if it can. The broker requeues what was unacked either way.
func (c connection) close(ctx context.Context) {
	_ = c.Within(ctx, c.amqp.Close)
	c.Abort(provider.ErrClosed)
}

// onPublisher runs a few short requests on the publishing connection.
func (c *client) onPublisher(ctx context.Context, f func(*admin) error) error {
	p, err := c.publishers.Get(ctx)
	if err != nil {
		return err
	}
	return providerkit.Await(ctx, func() error { return c.administer(p.connection, f) })
}

// onOwnConnection runs f on a new connection, which no alarm blocks as long as it does not publish.
func (c *client) onOwnConnection(ctx context.Context, purpose string, f func(*admin) error) error {
	if _, err := c.publishers.Get(ctx); err != nil {
		return err
	}
	conn, err := c.connect(ctx, purpose, 0)
	if err != nil {
		return err
	}
	defer conn.close(ctx)
	return conn.Within(ctx, func() error { return c.administer(conn, f) })
}
