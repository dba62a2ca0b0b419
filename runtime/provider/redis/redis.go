// Package redis connects the bus to Redis 7 or later. A durable channel is a
// stream with consumer groups, and one with `durable: false` is Pub/Sub.
//
// Importing the package registers the protocols "redis" and "rediss". It needs
// the address of a primary, and refuses Redis Cluster and a Sentinel's port.
package redis

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"sync"

	goredis "github.com/redis/go-redis/v9"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

const (
	oldestVersion = 7
	// sizeLimit bounds a message. It is half of what Redis buffers for a Pub/Sub subscriber by default.
	sizeLimit = 16 << 20
)

//go:embed scripts
var scripts embed.FS

// scriptText returns a script, which runs in the server as one step. Its file says what it takes and returns.
func scriptText(name string) string {
	common, _ := scripts.ReadFile("scripts/common.lua") // an embedded file cannot fail
	own, _ := scripts.ReadFile("scripts/" + name + ".lua")
	return string(common) + string(own)
}

// connection is the provider.
type connection struct {
	config  provider.Config
	options *goredis.Options
	client  *goredis.Client
	maxSize int
	life    providerkit.Life
	// serverDrift has the server's settings that can lose events.
	serverDrift providerkit.Differences
	// streams maps the address of each provisioned channel to its streamRecord.
	streams       sync.Map
	letterChanges *providerkit.Batcher[goredis.Cmder]
}

func init() { provider.Register(dial, "redis", "rediss") }

func dial(ctx context.Context, c provider.Config) (provider.Provider, error) {
	options, err := clientOptions(c)
	if err != nil {
		return nil, fmt.Errorf("redis: %w", err)
	}
	p := &connection{config: c, options: options, maxSize: sizeLimit, life: providerkit.NewLife("redis")}
	p.client = p.newClient(p.life)
	p.letterChanges = providerkit.NewBatcher(func(commands []goredis.Cmder) error {
		_ = exec(p.life, p.client.Pipeline(), commands...) // each command gets its own error
		return nil
	})
	if err := providerkit.Await(ctx, func() error { return p.inspectServer(ctx) }); err != nil {
		p.life.End()
		return nil, fmt.Errorf("redis: %w", err)
	}
	return p, nil
}

func clientOptions(c provider.Config) (*goredis.Options, error) {
	target := url.URL{Scheme: "redis", Host: c.URL.Host, Path: c.URL.Path}
	if c.URL.Scheme == "rediss" || c.Server.Protocol == "rediss" {
		target.Scheme = "rediss"
	}
	options, err := goredis.ParseURL(target.String())
	switch {
	case err != nil || options.DB < 0:
		return nil, fmt.Errorf("the URL's path must be the number of a database, not %q", c.URL.Path)
	case c.URL.RawQuery != "":
		return nil, fmt.Errorf("a query in the URL: %w", provider.ErrUnsupported)
	case c.Credentials.File != "":
		return nil, fmt.Errorf("a credentials file: %w", provider.ErrUnsupported)
	case len(c.Hosts) > 1:
		return nil, fmt.Errorf("a list of hosts; give one address that leads to the primary: %w", provider.ErrUnsupported)
	}
	options.TLSConfig = cmp.Or(c.TLS, options.TLSConfig)
	options.CredentialsProviderContext = func(ctx context.Context) (string, string, error) { return login(ctx, c) }
	options.Protocol = 2
	options.DisableIdentity = true
	options.PipelinePoolSize = -1 // pipelines share the connections of single commands
	options.MaxRetries = -1       // a repeated command could store an event twice, or skip a batch that was read
	options.DialerRetries = 1
	options.DialTimeout = providerkit.SetupTimeout
	options.ReadTimeout = providerkit.SetupTimeout
	options.ContextTimeoutEnabled = true
	return options, nil
}

// login returns what a new connection sends with AUTH. A token goes as the password.
func login(ctx context.Context, c provider.Config) (user, password string, err error) {
	secrets, _, err := providerkit.Login(ctx, c, providerkit.IsPlainScheme)
	if err != nil {
		return "", "", err
	}
	password = cmp.Or(secrets.Token, secrets.Password)
	if secrets.User != "" && password == "" {
		// The client would skip AUTH, and so act as the default user.
		return "", "", errors.New("the user has no password; a password alone is written redis://:PASSWORD@host")
	}
	return secrets.User, password, nil
}

// newClient returns a pool that is closed when life ends. That is the only way to interrupt a read.
func (p *connection) newClient(life context.Context) *goredis.Client {
	client := goredis.NewClient(p.options)
	context.AfterFunc(life, func() { _ = client.Close() }) // fails only where a socket is closed already
	return client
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
	_ = p.client.Process(ctx, settings)
	if longest, err := strconv.Atoi(settings.Val()["proto-max-bulk-len"]); err == nil {
		p.maxSize = min(p.maxSize, longest/2) // the rest is room for what a dead letter adds
	}
	p.serverDrift.Resource = "Redis server"
	if info.Item("Persistence", "aof_enabled") == "0" {
		p.serverDrift.Compare("appendonly", "yes", "no")
	} else if fsync, known := settings.Val()["appendfsync"]; known {
		p.serverDrift.Compare("appendfsync", "always", fsync)
	}
	// The volatile policies evict only keys that expire, and no stream, letter or lease does.
	if policy := info.Item("Memory", "maxmemory_policy"); strings.HasPrefix(policy, "allkeys") {
		p.serverDrift.Compare("maxmemory-policy", "noeviction", policy)
	}
	return nil
}

func (*connection) Capabilities() provider.Capabilities {
	return provider.Capabilities{
		System: "redis", Headers: true, AttributePrefix: "ce-", Groups: true, Order: true,
		Starts: []provider.StartPolicy{
			provider.StartAll, provider.StartLast, provider.StartNew, provider.StartSequence, provider.StartTime,
		},
	}
}

func (p *connection) Ping(ctx context.Context) error {
	return cmp.Or(p.life.Usable(ctx), providerkit.Await(ctx, func() error { return p.client.Ping(ctx).Err() }))
}

func (p *connection) Close(context.Context) error {
	p.life.End()
	return nil
}
