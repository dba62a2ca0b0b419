// Package amqp is the provider for RabbitMQ, over AMQP 0-9-1. Importing it
// registers the protocols amqp and amqps.
//
// Publishes are confirmed, and one that reaches no queue is an error. Each
// group has a quorum queue, and further queues for its retries and its dead letters.
package amqp

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/rabbitmq/amqp091-go"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

func init() { provider.Register(Dial, "amqp", "amqps") }

type client struct {
	config     provider.Config
	options    urlOptions
	endpoint   providerkit.Endpoint
	vhost      string
	publishers *providerkit.Keeper[*publisher]
	pool       *pool
	// transientDenied is set once the broker has refused a shared queue that is not durable.
	transientDenied atomic.Bool
	// unreadable holds the names of the letter queues that a listing has been refused.
	unreadable sync.Map
	// deadReaders holds, by the name of a queue that is listed, how many of its consumers are of a dead node.
	deadReaders sync.Map
	// deleting has an element while a dead letter is deleted outside a listing.
	deleting chan struct{}

	mu sync.Mutex
	// channels are those provisioned, to tell whose a fanned-out message is.
	channels []*provider.Channel
	// consumers are the open ones.
	consumers map[*consumer]struct{}
	// letterOwners holds, by a channel's index queue, the groups that this client has seen.
	letterOwners map[string][]string
	// listings are those in progress.
	listings map[*listing]struct{}
}

// Dial connects to the virtual host that the URL's path names, by default "/".
func Dial(ctx context.Context, config provider.Config) (provider.Provider, error) {
	if strings.HasPrefix(config.Server.ProtocolVersion, "1") {
		return nil, fmt.Errorf("amqp: protocol version %s: only 0-9-1 is spoken: %w", config.Server.ProtocolVersion, provider.ErrUnsupported)
	}
	config.Logger = config.Logger.With("provider", "amqp")
	secure := config.URL.Scheme == "amqps" || config.Server.Protocol == "amqps"
	options, err := readURLOptions(&config, secure)
	if err != nil {
		return nil, fmt.Errorf("amqp: the URL's query: %w", err)
	}
	c := &client{
		config:       config,
		options:      options,
		endpoint:     providerkit.NewEndpoint(config, secure, "5672", "5671"),
		vhost:        strings.TrimPrefix(config.URL.Path, "/"),
		deleting:     make(chan struct{}, 1),
		consumers:    map[*consumer]struct{}{},
		letterOwners: map[string][]string{},
		listings:     map[*listing]struct{}{},
	}
	c.pool = &pool{client: c, conns: map[*pooledConn]struct{}{}}
	c.endpoint.Timeout = options.connectionTimeout
	c.publishers, err = providerkit.Keep(ctx, config.Logger, c.newPublisher)
	if err != nil {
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
	return c.onPublisher(ctx, func(a *admin) error {
		return a.do(func(*amqp091.Channel) error { return nil })
	})
}

func (c *client) Close(ctx context.Context) error {
	c.publishers.Stop().close(ctx)
	c.pool.abort()
	return nil
}

// application returns the program's identity as its groups spell it. The bus passes it as a URI reference.
func (c *client) application() string {
	name, err := url.PathUnescape(c.config.Application)
	if err != nil {
		return c.config.Application
	}
	return name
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

// forbidden reports whether the user lacks a permission.
func forbidden(err error) bool { return refused(err, amqp091.AccessRefused) }

// notFound reports whether a queue or exchange does not exist. RabbitMQ
// uses the same code for a queue that exists and cannot be reached.
func notFound(err error) bool {
	reason, ok := refusal(err, amqp091.NotFound)
	return ok && strings.HasPrefix(reason, "NOT_FOUND - no ")
}

// channelRefusal reports whether the broker refused one request and kept the connection.
func channelRefusal(err error) bool {
	e, ok := errors.AsType[*amqp091.Error](err)
	return ok && e.Server && e.Recover
}
