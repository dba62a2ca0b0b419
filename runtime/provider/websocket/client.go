package websocket

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/evgen-dev/evgen/runtime/internal/web"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

func init() { provider.Register(Dialer(Options{}), "ws", "wss", "websocket", "websockets") }

// client has one link for each path in use.
type client struct {
	hub
	config provider.Config
	hosts  []string
	http   *http.Client
	// The hub's lock guards these.
	links    map[string]*link
	channels []*provider.Channel
}

// Dialer returns a client with options other than the defaults. It connects
// only at a path's first subscription or publish, which fails if that does.
func Dialer(o Options) provider.Dialer {
	return func(_ context.Context, config provider.Config) (provider.Provider, error) {
		if _, err := providerkit.ChooseScheme(config, config.Credentials, web.CanCarry); err != nil {
			return nil, fmt.Errorf("websocket: %w", err)
		}
		c := &client{config: config, hosts: config.Hosts, links: map[string]*link{}}
		options := o
		options.Logger = config.Logger
		c.init(options)
		if len(c.hosts) == 0 {
			c.hosts = []string{config.URL.Host}
		}
		c.http = &http.Client{
			Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DialContext: c.dialTCP, TLSClientConfig: config.TLS, DisableKeepAlives: true},
			// A redirect would take the credentials to another place.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		}
		return c, nil
	}
}

func (c *client) dialTCP(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: c.options.Timeout}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return &overflowConn{Conn: conn, timeout: c.options.Timeout}, nil
}

// scheme lets a URL that says ws:// stand in for a wss server, as a test's does.
func scheme(c provider.Config) string {
	switch s := c.URL.Scheme; {
	case c.TLS != nil, s == "wss", s == "https", c.Server.Protocol == "wss" && s != "ws" && s != "http":
		return "wss"
	}
	return "ws"
}

// Provision notes the channels, since a path's handshake must suit all that share it.
func (c *client) Provision(_ context.Context, t provider.Topology) ([]provider.Drift, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.channels = union(c.channels, t.Channels)
	return nil, nil
}

// Subscribe connects to the address's path.
func (c *client) Subscribe(ctx context.Context, s provider.Subscription, deliver func(provider.Delivery)) (provider.Consumer, error) {
	sub, err := c.newSubscriber(ctx, s, deliver)
	if err != nil {
		return nil, err
	}
	path, err := subscriptionPath(s)
	if err != nil {
		sub.close()
		return nil, err
	}
	c.mu.Lock()
	c.add(sub)
	if l := c.links[path]; l != nil {
		l.greet(sub)
	}
	c.mu.Unlock()
	if path != "" {
		if _, err := c.open(ctx, s.Channel, path); err != nil {
			sub.close()
			return nil, err
		}
	}
	return sub, nil
}

// subscriptionPath returns "" for a requester that awaits replies on whichever
// connections its requests open.
func subscriptionPath(s provider.Subscription) (string, error) {
	if !isPath(s.Address.String()) {
		return root, nil
	}
	var values []string
	for _, p := range s.Address.Params() {
		switch {
		case s.Channel.Transient && s.Group == "":
			return "", nil
		case p.Default == "":
			return "", fmt.Errorf("websocket: a client connects to one path, so give parameter %s of %s a value: %w", p.Name, s.Address, provider.ErrUnsupported)
		}
		values = append(values, p.Default)
	}
	address, err := s.Address.Fill(values, "")
	return pathOf(address), err
}

// Publish returns once the message is written to the connection. While that is
// down, it waits for the next one.
func (c *client) Publish(ctx context.Context, m *provider.Outgoing) (provider.Position, error) {
	f, err := c.frame(ctx, m)
	if err != nil {
		return provider.Position{}, err
	}
	for {
		conn, err := c.open(ctx, m.Channel, pathOf(m.Address))
		if err != nil {
			return provider.Position{}, err
		}
		sent, err := conn.write(ctx, f)
		if sent || err != nil {
			return provider.Position{}, err
		}
	}
}

// open returns the connection to path, and waits until there is one.
func (c *client) open(ctx context.Context, channel *provider.Channel, path string) (*clientConn, error) {
	for {
		l, err := c.link(channel, path)
		if err != nil {
			return nil, err
		}
		conn, err := l.get(ctx)
		// A link is closed when it has been idle for long, or with the client. The next round tells which.
		closed := err != nil && (c.closing.Err() != nil || errors.Is(err, errLinkStopped))
		if !closed {
			return conn, err
		}
	}
}

// link returns the link for path, and starts one if there is none.
func (c *client) link(channel *provider.Channel, path string) (*link, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closing.Err() != nil {
		return nil, errClosed
	}
	l := c.links[path]
	if l == nil {
		levels := strings.Split(path, "/")
		if slices.Contains(levels, "..") || slices.Contains(levels, ".") {
			return nil, fmt.Errorf(`websocket: channel %s: a path may not have "." or ".." as a level`, channel.Name)
		}
		channels := channelsAt(union([]*provider.Channel{channel}, c.channels), path)
		l = &link{client: c, path: path, channels: channels, dialed: make(chan struct{})}
		c.links[path] = l
		c.running.Go(l.run)
	}
	l.lastUsed = time.Now()
	return l, nil
}

// Ping fails while a connection that is in use is down.
func (c *client) Ping(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, l := range c.links {
		if l.failure != nil {
			return l.failure
		}
	}
	return c.usable(ctx)
}

func union(known, more []*provider.Channel) []*provider.Channel {
	for _, c := range more {
		if !slices.Contains(known, c) {
			known = append(known, c)
		}
	}
	return known
}
