// Package amqp is the provider for RabbitMQ, over AMQP 0-9-1. Importing it
// registers the protocols amqp and amqps.
//
// Publishes are confirmed, and one that reaches no queue is an error. Each
// group has a quorum queue; its retries wait in the broker, and its dead
// letters are kept in a queue of the channel.
package amqp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rabbitmq/amqp091-go"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

func init() { provider.Register(Dial, "amqp", "amqps") }

const (
	defaultHeartbeat = 10 * time.Second
	// frameSize is RabbitMQ's default. All of a message's headers travel in one frame.
	frameSize = 128 << 10
)

type client struct {
	config     provider.Config
	endpoint   providerkit.Endpoint
	vhost      string
	publishers *providerkit.Keeper[*publisher]

	mu sync.Mutex
	// channels are those provisioned, to tell whose a fanned-out message is.
	channels []*provider.Channel
	// consumers are the open ones.
	consumers map[*consumer]struct{}
	// browsers holds the listing in progress of each dead-letter queue.
	browsers map[string]*browser
}

// Dial connects to the virtual host that the URL's path names, by default "/".
func Dial(ctx context.Context, config provider.Config) (provider.Provider, error) {
	if strings.HasPrefix(config.Server.ProtocolVersion, "1") {
		return nil, fmt.Errorf("amqp: protocol version %s: only 0-9-1 is spoken: %w", config.Server.ProtocolVersion, provider.ErrUnsupported)
	}
	config.Logger = config.Logger.With("provider", "amqp")
	c := &client{
		config:    config,
		endpoint:  providerkit.NewEndpoint(config, config.URL.Scheme == "amqps" || config.Server.Protocol == "amqps", "5672", "5671"),
		vhost:     strings.TrimPrefix(config.URL.Path, "/"),
		consumers: map[*consumer]struct{}{},
		browsers:  map[string]*browser{},
	}
	var err error
	if c.publishers, err = providerkit.Keep(ctx, config.Logger, c.newPublisher); err != nil {
		return nil, fmt.Errorf("amqp: connect: %w", err)
	}
	return c, nil
}

func (c *client) Capabilities() provider.Capabilities {
	return provider.Capabilities{
		System:          "rabbitmq",
		Wildcards:       "*#",
		Headers:         true,
		AttributePrefix: "cloudEvents_",
		Reserved:        "#*",
		Groups:          true,
		Order:           true,
		Starts:          []provider.StartPolicy{provider.StartNew},
	}
}

// Ping opens a channel. It also fails while a memory or disk alarm blocks the
// publishing connection, since the broker does not read from it then.
func (c *client) Ping(ctx context.Context) error {
	if err := c.publishers.Current().Context().Err(); err != nil {
		return fmt.Errorf("amqp: %w", providerkit.ErrLost)
	}
	return c.ask(ctx, func(a *admin) error {
		return a.do(func(*amqp091.Channel) error { return nil })
	})
}

func (c *client) Close(ctx context.Context) error {
	c.publishers.Stop().close(ctx)
	return nil
}

// connection is one AMQP connection. Its context ends with it.
type connection struct {
	*providerkit.Conn
	amqp *amqp091.Connection
}

func (c *client) connect(ctx context.Context, purpose string, heartbeat time.Duration) (connection, error) {
	return providerkit.Open(ctx, c.endpoint, func(socket *providerkit.Conn) (connection, error) {
		properties := amqp091.NewConnectionProperties()
		properties.SetClientConnectionName(strings.TrimSpace(c.config.Application + " " + purpose))
		conn, err := amqp091.Open(socket, amqp091.Config{
			SASL: c.mechanisms(), Vhost: cmp.Or(c.vhost, "/"), Heartbeat: heartbeat,
			FrameSize: frameSize, Properties: properties, Locale: "en_US",
		})
		return connection{socket, conn}, err
	})
}

// mechanisms is called for each connection, because the client wipes the password that it used.
func (c *client) mechanisms() []amqp091.Authentication {
	secrets, tls := c.config.Credentials, c.config.TLS
	if password := cmp.Or(secrets.Password, secrets.Token); secrets.User != "" || password != "" {
		return []amqp091.Authentication{&amqp091.PlainAuth{Username: secrets.User, Password: password}}
	}
	list := []amqp091.Authentication{&amqp091.PlainAuth{Username: "guest", Password: "guest"}}
	if tls != nil && (len(tls.Certificates) > 0 || tls.GetClientCertificate != nil) {
		list = slices.Insert(list, 0, amqp091.Authentication(&amqp091.ExternalAuth{}))
	}
	return list
}

// close says goodbye if it can. The broker gives back what was unacked either way.
func (c connection) close(ctx context.Context) {
	_ = c.Within(ctx, c.amqp.Close)
	c.Abort(provider.ErrClosed)
}

// ask runs a short exchange on the publishing connection.
func (c *client) ask(ctx context.Context, f func(*admin) error) error {
	p, err := c.publishers.Get(ctx)
	if err != nil {
		return err
	}
	return providerkit.Await(ctx, func() error { return c.administer(p.connection, f) })
}

// apart runs f on a connection of its own, which no alarm blocks before it publishes.
func (c *client) apart(ctx context.Context, purpose string, f func(*admin) error) error {
	if _, err := c.publishers.Get(ctx); err != nil {
		return err
	}
	conn, err := c.connect(ctx, purpose, defaultHeartbeat)
	if err != nil {
		return err
	}
	defer conn.close(ctx)
	return conn.Within(ctx, func() error { return c.administer(conn, f) })
}

// refusal returns the broker's reason if err is a refusal with the given code.
func refusal(err error, code int) (reason string, ok bool) {
	if e, is := errors.AsType[*amqp091.Error](err); is && e.Code == code {
		return e.Reason, true
	}
	return "", false
}

func refused(err error, code int) bool {
	_, ok := refusal(err, code)
	return ok
}
