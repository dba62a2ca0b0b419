// Package mqtt is the provider for MQTT 5 and 3.1.1. Importing it registers the
// protocols mqtt, mqtts, mqtt5 and secure-mqtt.
//
// A group is a persistent session that one of its instances holds while the
// others stand by, or several that share a subscription. Dead letters are
// retained messages. How much survives a restart is the broker's setting.
package mqtt

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/mqtt/mqttbinding"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

func init() { provider.Register(Dial, "mqtt", "mqtts", "mqtt5", "secure-mqtt") }

const maxSessions = 64

type client struct {
	binding  mqttbinding.Server
	config   provider.Config
	endpoint providerkit.Endpoint
	v5       bool
	// prefix starts the topics of evgen's own.
	prefix string
	// base starts the topics of the document's addresses.
	base string
	// sessions is how many persistent sessions share an unordered group.
	sessions   int
	publishers *providerkit.Keeper[*publisher]
	access     access
}

// Dial connects with MQTT 5, unless the server's protocol version is 3.1.1. The
// URL's path goes before each address, and its query may set version, prefix and sessions.
func Dial(ctx context.Context, config provider.Config) (provider.Provider, error) {
	config.Logger = config.Logger.With("provider", "mqtt")
	secure := func(name string) bool { return name == "mqtts" || name == "secure-mqtt" || name == "ssl" }
	c := &client{config: config, endpoint: providerkit.NewEndpoint(config, secure(config.URL.Scheme) || secure(config.Server.Protocol), "1883", "8883")}
	c.binding = provider.BindingOf[mqttbinding.Server](config.Server.Bindings)
	err := c.configure()
	if err == nil {
		c.publishers, err = providerkit.Keep(ctx, config.Logger, c.newPublisher)
	}
	if err != nil {
		return nil, fmt.Errorf("mqtt: connect: %w", err)
	}
	return c, nil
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
	if c.sessions, err = strconv.Atoi(cmp.Or(query.Get("sessions"), "1")); err != nil || c.sessions < 1 || c.sessions > maxSessions {
		return fmt.Errorf("sessions must be a number from 1 to %d", maxSessions)
	}
	if c.sessions > 1 && !c.v5 {
		return fmt.Errorf("sessions needs the shared subscriptions of MQTT 5: %w", provider.ErrUnsupported)
	}
	return nil
}

// root returns what goes before a channel's addresses: the URL's path, unless the
// address as written is a whole topic already. A parameter's value has no say, or
// its events would pass by a subscription with a wildcard in its place.
func (c *client) root(written string) string {
	if written == "" || strings.HasPrefix(written, c.base) || strings.HasPrefix(written, c.prefix+"inbox/") {
		return ""
	}
	return c.base
}

// owns reports whether a topic is one of evgen's own. The document's may lie under the prefix too.
func (c *client) owns(topic string) bool {
	rest, under := strings.CutPrefix(topic, c.prefix)
	branch, _, deeper := strings.Cut(rest, "/")
	return under && deeper && slices.Contains([]string{"members", "dead", "replay", "inbox", "sync"}, branch)
}

func (c *client) Capabilities() provider.Capabilities {
	return provider.Capabilities{
		System:    "mqtt",
		Wildcards: "+#",
		Headers:   c.v5,
		Reserved:  "/+#",
		Groups:    true,
		Order:     true,
		Starts:    []provider.StartPolicy{provider.StartNew},
	}
}

func (c *client) Ping(ctx context.Context) error {
	p := c.publishers.Current()
	if p.Context().Err() != nil {
		return fmt.Errorf("mqtt: %w", providerkit.ErrLost)
	}
	return c.roundTrip(ctx, p.connection)
}

// roundTrip returns once the broker has read everything that was sent before.
func (c *client) roundTrip(ctx context.Context, conn connection) error {
	return conn.unsubscribe(ctx, c.prefix+"ping")
}

func (c *client) Close(ctx context.Context) error {
	c.publishers.Stop().close(ctx)
	return nil
}

// clientID makes an id from a token of up to 18 letters and digits. The
// document's id is only its start, since a broker evicts a client whose id comes twice.
func (c *client) clientID(token string) string {
	if id := c.binding.ClientID; id != "" {
		return id + "-" + token
	}
	return "evgen" + token // within the 23 characters that every broker must take
}

func randomToken() string { return rand.Text()[:18] }

func (c *client) connect(ctx context.Context, h hello) (connection, error) {
	secrets := c.config.Credentials
	h.user, h.password = secrets.User, cmp.Or(secrets.Password, secrets.Token)
	if h.user == "" && secrets.Token != "" {
		// MQTT 3.1.1 has no password without a user, and brokers that take API keys take them as the user.
		h.user = secrets.Token
	}
	h.id = cmp.Or(h.id, c.clientID(randomToken()))
	h.keepAlive = min(max(cmp.Or(h.keepAlive, c.binding.KeepAlive, 30*time.Second), 2*time.Second), 18*time.Hour)
	h.window = max(h.window, minWindow)
	return providerkit.Open(ctx, c.endpoint, func(socket *providerkit.Conn) (connection, error) {
		if c.v5 {
			return connect5(socket, h)
		}
		return connect3(socket, h)
	})
}
