// Package redis connects the bus to Redis 7 or later. A durable channel is a
// stream with consumer groups, and one with `durable: false` is Pub/Sub.
//
// Importing the package registers the protocols "redis" and "rediss". It needs
// the address of a primary, and refuses Redis Cluster and a Sentinel's port.
package redis

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"

	goredis "github.com/redis/go-redis/v9"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

const (
	defaultPort   = "6379"
	oldestVersion = 7
	// sizeLimit bounds a message. It is half of what Redis buffers for a Pub/Sub subscriber by default.
	sizeLimit = 16 << 20
)

var errClosed = fmt.Errorf("redis: %w", provider.ErrClosed)

// connection is the provider.
type connection struct {
	config  provider.Config
	options goredis.Options
	client  *goredis.Client
	maxSize int
	// serverDrift has the server's settings that can lose events.
	serverDrift []provider.Drift
	// streams maps the shape of a channel's address to its streamRecord.
	streams sync.Map

	life    context.Context
	end     context.CancelFunc
	trimmer sync.WaitGroup
}

var _ interface {
	provider.Provider
	provider.Provisioner
	provider.BatchPublisher
	provider.DeadLetterStore
	provider.Historian
	provider.Inboxer
	provider.Inspector
	provider.PeerNamer
	provider.Pinger
} = (*connection)(nil)

func init() { provider.Register(dial, "redis", "rediss") }

func dial(ctx context.Context, c provider.Config) (provider.Provider, error) {
	options, err := clientOptions(c)
	if err != nil {
		return nil, fmt.Errorf("redis: %w", err)
	}
	p := &connection{config: c, options: options, maxSize: sizeLimit}
	p.client = p.newClient()
	if err := providerkit.Await(ctx, func() error { return p.inspectServer(ctx) }); err != nil {
		_ = p.client.Close()
		return nil, fmt.Errorf("redis: %w", err)
	}
	p.life, p.end = context.WithCancel(context.Background())
	p.trimmer.Go(p.keepTrimming)
	return p, nil
}

func clientOptions(c provider.Config) (goredis.Options, error) {
	path := strings.Trim(c.URL.Path, "/")
	database, err := strconv.ParseUint(cmp.Or(path, "0"), 10, 31)
	if err != nil {
		return goredis.Options{}, fmt.Errorf("the URL's path must be the number of a database, not %q", path)
	}
	if c.URL.RawQuery != "" {
		return goredis.Options{}, fmt.Errorf("a query in the URL: %w", provider.ErrUnsupported)
	}
	if c.Credentials.File != "" {
		return goredis.Options{}, fmt.Errorf("a credentials file: %w", provider.ErrUnsupported)
	}
	if len(c.Hosts) > 1 {
		return goredis.Options{}, fmt.Errorf("a list of hosts; give one address that leads to the primary: %w", provider.ErrUnsupported)
	}
	secure := c.TLS
	if secure == nil && (c.URL.Scheme == "rediss" || c.Server.Protocol == "rediss") {
		secure = &tls.Config{MinVersion: tls.VersionTLS12}
	}
	return goredis.Options{
		Addr:      net.JoinHostPort(c.URL.Hostname(), cmp.Or(c.URL.Port(), defaultPort)),
		DB:        int(database),
		TLSConfig: secure,
		CredentialsProviderContext: func(ctx context.Context) (user, password string, err error) {
			return login(ctx, c)
		},
		Protocol:        2,
		DisableIdentity: true,
		// A command that the client repeated could store an event twice, or skip a batch that was read.
		MaxRetries:            -1,
		DialerRetries:         1,
		DialTimeout:           providerkit.SetupTimeout,
		ReadTimeout:           providerkit.SetupTimeout,
		ContextTimeoutEnabled: true,
	}, nil
}

// login returns what a new connection sends with AUTH. A token goes as the password.
func login(ctx context.Context, c provider.Config) (user, password string, err error) {
	secrets, err := c.CurrentCredentials(ctx)
	if err != nil {
		return "", "", err
	}
	if _, err := providerkit.ChooseScheme(c, secrets, providerkit.IsPlainScheme); err != nil {
		return "", "", err
	}
	password = cmp.Or(secrets.Token, secrets.Password)
	if secrets.User != "" && password == "" {
		// The client would skip AUTH, and so act as the default user.
		return "", "", errors.New("the user has no password; a password alone is written redis://:PASSWORD@host")
	}
	return secrets.User, password, nil
}

// newClient returns a pool of its own. Closing one is the only way to interrupt a blocking read.
func (p *connection) newClient() *goredis.Client {
	options := p.options
	return goredis.NewClient(&options)
}

// inspectServer refuses a server that cannot work, and notes its limits and drift.
func (p *connection) inspectServer(ctx context.Context) error {
	info := p.client.InfoMap(ctx)
	if err := info.Err(); err != nil {
		return err
	}
	version := info.Item("Server", "redis_version")
	major, _, _ := strings.Cut(version, ".")
	switch number, _ := strconv.Atoi(major); {
	case info.Item("Cluster", "cluster_enabled") == "1":
		return fmt.Errorf("the server is a node of Redis Cluster, where a group's keys would lie in different slots: %w", provider.ErrUnsupported)
	case info.Item("Server", "redis_mode") == "sentinel":
		return fmt.Errorf("the server is a Sentinel; give an address that leads to the primary: %w", provider.ErrUnsupported)
	case info.Item("Replication", "role") == "slave":
		return errors.New("the server is a replica; give an address that leads to the primary")
	case number < oldestVersion:
		return fmt.Errorf("the server has version %s, and %d is the oldest that works: %w", version, oldestVersion, provider.ErrUnsupported)
	}

	// Hosted servers and narrow ACLs refuse CONFIG. These two settings are then unknown.
	settings := goredis.NewMapStringStringCmd(ctx, "config", "get", "appendfsync", "proto-max-bulk-len")
	if err := p.client.Process(ctx, settings); err != nil {
		p.config.Logger.Debug("could not read appendfsync and proto-max-bulk-len", "error", err)
	}
	if longest, err := strconv.Atoi(settings.Val()["proto-max-bulk-len"]); err == nil {
		p.maxSize = min(p.maxSize, longest/2) // the rest is room for what a dead letter adds
	}
	drift := func(setting, want, have string) {
		p.serverDrift = append(p.serverDrift, provider.Drift{Resource: "Redis server", Setting: setting, Want: want, Have: have})
	}
	if info.Item("Persistence", "aof_enabled") == "0" {
		drift("appendonly", "yes", "no")
	} else if fsync := settings.Val()["appendfsync"]; fsync != "" && fsync != "always" {
		drift("appendfsync", "always", fsync)
	}
	// The volatile policies evict only keys that expire, and no stream, letter or lease does.
	if policy := info.Item("Memory", "maxmemory_policy"); strings.HasPrefix(policy, "allkeys") {
		drift("maxmemory-policy", "noeviction", policy)
	}
	return nil
}

// Capabilities implements [provider.Provider].
func (*connection) Capabilities() provider.Capabilities {
	return provider.Capabilities{
		System: "redis", Headers: true, AttributePrefix: "ce-", Groups: true, Order: true,
		Starts: []provider.StartPolicy{
			provider.StartAll, provider.StartLast, provider.StartNew, provider.StartSequence, provider.StartTime,
		},
	}
}

// usable returns why a call cannot start, or nil.
func (p *connection) usable(ctx context.Context) error {
	if p.life.Err() != nil {
		return errClosed
	}
	return ctx.Err()
}

// Ping implements [provider.Pinger].
func (p *connection) Ping(ctx context.Context) error {
	return providerkit.Await(ctx, func() error { return p.client.Ping(ctx).Err() })
}

// Subscribe implements [provider.Provider].
func (p *connection) Subscribe(ctx context.Context, s provider.Subscription, deliver func(provider.Delivery)) (provider.Consumer, error) {
	if err := p.usable(ctx); err != nil {
		return nil, err
	}
	subscribe := p.joinGroup
	if s.Channel.Transient {
		subscribe = p.listen
	} else if s.Group == "" {
		subscribe = p.observe
	}
	c := newConsumer(p.newClient(), s, deliver)
	if err := subscribe(ctx, c); err != nil {
		_ = c.Close(ctx)
		return nil, fmt.Errorf("redis: subscribing to %s: %w", s.Address, err)
	}
	return c, nil
}

// Close implements [provider.Provider].
func (p *connection) Close(context.Context) error {
	p.end()
	_ = p.client.Close() // fails only where it, or a socket, is closed already
	p.trimmer.Wait()
	return nil
}
