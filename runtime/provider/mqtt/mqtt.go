// Package mqtt is the provider for MQTT 5 and 3.1.1. Importing it registers the
// protocols mqtt, mqtts, mqtt5 and secure-mqtt.
//
// A group is a persistent session that one of its instances holds while the
// others stand by, or several that share a subscription. Dead letters are
// retained messages, or wait in a session where the broker retains none. How much survives a restart is the broker's setting.
package mqtt

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/mqtt/mqttbinding"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

func init() { provider.Register(Dial, "mqtt", "mqtts", "mqtt5", "secure-mqtt") }

const maxSessions = 64

type client struct {
	config   provider.Config
	binding  mqttbinding.Server
	endpoint providerkit.Endpoint
	v5       bool
	// prefix starts the topics of evgen's own.
	prefix string
	// base starts the topics of the document's addresses.
	base string
	// sessions is how many persistent sessions share an unordered group.
	sessions   int
	publishers *providerkit.Keeper[*connection]
	services   *serviceConns
	// queueLock is held while a session of queued dead letters is in use.
	queueLock chan struct{}
	// expiryReported is set once the user has been told that the broker shortens sessions.
	expiryReported atomic.Bool
	// ackProbe sets ackProbePassed.
	ackProbe       sync.Once
	ackProbePassed bool
	peers          *peerHub
}

// Dial connects with MQTT 5, unless the server's protocol version is 3.1.1. The
// URL's path goes before each address, and its query may set version, prefix and sessions.
func Dial(ctx context.Context, config provider.Config) (provider.Provider, error) {
	config.Logger = config.Logger.With("provider", "mqtt")
	c := &client{config: config, services: newServiceConns(), queueLock: make(chan struct{}, 1), binding: provider.BindingOf[mqttbinding.Server](config.Server.Bindings)}
	c.peers = newPeerHub(c)
	c.endpoint = providerkit.NewEndpoint(config, isSecure(config.URL.Scheme) || isSecure(config.Server.Protocol), "1883", "8883")
	err := c.configure()
	if err == nil {
		c.publishers, err = providerkit.Keep(ctx, config.Logger, c.connectPublisher)
	}
	if err != nil {
		return nil, fmt.Errorf("mqtt: connect: %w", err)
	}
	return c, nil
}

func isSecure(protocol string) bool {
	return protocol == "mqtts" || protocol == "secure-mqtt" || protocol == "ssl"
}

func (c *client) configure() error {
	query := c.config.URL.Query()
	for name := range query {
		if name != "version" && name != "prefix" && name != "sessions" {
			return fmt.Errorf("the URL's query has %q, and may have version, prefix and sessions", name)
		}
	}
	switch version := strings.TrimPrefix(cmp.Or(query.Get("version"), c.config.Server.ProtocolVersion, "5"), "v"); version {
	case "5", "5.0", "5.0.0":
		c.v5 = true
	case "3", "3.1", "3.1.1", "4":
	default:
		return fmt.Errorf("protocol version %q is neither 5 nor 3.1.1: %w", version, provider.ErrUnsupported)
	}
	c.prefix = strings.TrimSuffix(cmp.Or(query.Get("prefix"), "evgen"), "/") + "/"
	if err := checkTopic("the prefix", c.prefix); err != nil {
		return err
	}
	if path := strings.Trim(c.config.URL.Path, "/"); path != "" {
		c.base = path + "/"
		if err := checkTopic("the URL's path", c.base); err != nil {
			return err
		}
	}
	var err error
	c.sessions, err = strconv.Atoi(cmp.Or(query.Get("sessions"), "1"))
	if err != nil || c.sessions < 1 || c.sessions > maxSessions {
		return fmt.Errorf("sessions must be a number from 1 to %d", maxSessions)
	}
	if c.sessions > 1 && !c.v5 {
		return fmt.Errorf("sessions needs the shared subscriptions of MQTT 5: %w", provider.ErrUnsupported)
	}
	return nil
}

func (c *client) Capabilities() provider.Capabilities {
	return provider.Capabilities{
		System:     "mqtt",
		Wildcards:  "+#",
		Headers:    c.v5,
		Reserved:   "/+#",
		Tombstones: true,
		Groups:     true,
		Order:      true,
		Starts:     []provider.StartPolicy{provider.StartNew},
	}
}

func (c *client) Ping(ctx context.Context) error {
	conn := c.publishers.Current()
	if conn.Context().Err() != nil {
		return fmt.Errorf("mqtt: %w", providerkit.ErrLost)
	}
	return conn.roundTrip(ctx)
}

func (c *client) Close(ctx context.Context) error {
	c.publishers.Stop().close(ctx)
	c.services.close(ctx)
	return nil
}
