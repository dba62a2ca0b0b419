package jetstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// sharedStream stands for the stream of channels that have no fixed one.
const sharedStream = "_SHARED"

// The size of a companion in an account that requires one: a tenth of its stream's, within
// these bounds. Where the account has no room for that, it is halved down to the least.
const (
	companionBytesLow   = 8 << 20
	companionBytesHigh  = 1 << 30
	companionBytesLeast = 256 << 10
)

// companion is the stream that evgen keeps beside a stream of events, as durable
// as that one. It holds dead letters, replays, leases and crash counts, one to a subject.
type companion struct {
	stream
	prefix string
	exists atomic.Bool
	// The first read shows whether the user may read only some subjects, or all. See record.go.
	scoped, unscoped atomic.Bool
	// updateForbidden keeps a refused update from being tried again and again.
	updateForbidden atomic.Bool

	mu sync.Mutex
	// replicas and eventBytes are those of the stream of events. replicas is zero for the default.
	replicas   int
	eventBytes int64
	// replaysChecked says when each consumer of replays was last seen.
	replaysChecked map[string]time.Time
}

func (r *route) companion() *companion {
	return r.p.companionFor(r.name, r.config.Replicas, r.config.MaxBytes)
}

func (p *Provider) sharedCompanion(c *provider.Channel) *companion {
	return p.companionFor(sharedStream, c.Storage.Replicas, 0)
}

func (p *Provider) companionOf(ctx context.Context, c *provider.Channel) (*companion, error) {
	if c.Transient || c.Address == "" {
		return p.sharedCompanion(c), nil
	}
	r, err := p.route(ctx, c, c.Template())
	if err != nil {
		return nil, err
	}
	return r.companion(), nil
}

func (p *Provider) companionFor(name string, replicas int, eventBytes int64) *companion {
	p.mu.Lock()
	defer p.mu.Unlock()
	c := p.companions[name]
	if c == nil {
		c = &companion{stream: stream{p, name + "_EVGEN"}, prefix: "_EVGEN." + name + ".", replaysChecked: map[string]time.Time{}}
		p.companions[name] = c
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.replicas = max(c.replicas, replicas)
	c.eventBytes = max(c.eventBytes, eventBytes)
	return c
}

func (c *companion) wanted() (replicas int, eventBytes int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.replicas, c.eventBytes
}

func (c *companion) subject(levels ...string) string { return c.prefix + strings.Join(levels, ".") }

// ensure creates the stream unless it is known to exist.
func (c *companion) ensure(ctx context.Context) error {
	if c.exists.Load() {
		return nil
	}
	_, err := c.provision(ctx)
	return err
}

// provision creates the stream or brings it up to date, and returns what still differs.
func (c *companion) provision(ctx context.Context) ([]provider.Drift, error) {
	info, err := c.info(ctx)
	switch {
	case err == nil && info.Config.Metadata[formatKey] > formatVersion:
		return nil, fatalError{fmt.Errorf("stream %s has a format that needs a newer evgen", c.name)}
	case err == nil:
		info = c.upgrade(ctx, info)
	case missing(err) && !c.p.noCreate:
		info, err = c.create(ctx)
	}
	if missing(err) {
		c.exists.Store(false)
	}
	if err != nil {
		return nil, fmt.Errorf("stream %s, for dead letters and leases: %w", c.name, err)
	}
	c.exists.Store(true)
	d := &providerkit.Differences{Resource: "stream " + c.name}
	if replicas, _ := c.wanted(); replicas == 0 || info.Config.Replicas < replicas {
		compareReplicas(d, replicas, info.Config, clustered(info))
	}
	d.Compare("maxAge", time.Duration(0), info.Config.MaxAge)
	return d.Found, nil
}

func (c *companion) create(ctx context.Context) (*natsjs.StreamInfo, error) {
	replicas, _ := c.wanted()
	info, err := createWithMostReplicas(ctx, natsjs.StreamConfig{
		Name: c.name, Subjects: []string{c.prefix + ">"}, Metadata: ownMetadata(),
		Description: "Dead letters, replays and leases kept by evgen",
		Storage:     natsjs.FileStorage, Replicas: cmp.Or(replicas, defaultReplicas),
		MaxMsgsPerSubject: 1, Discard: natsjs.DiscardNew, AllowDirect: true,
	}, c.createBounded)
	if hasCode(err, natsjs.JSErrCodeStreamNameInUse) {
		return nil, errors.Join(err, errAgain)
	}
	return info, err
}

// createBounded gives the stream a size only if the account requires one.
func (c *companion) createBounded(ctx context.Context, config natsjs.StreamConfig) (*natsjs.StreamInfo, error) {
	info, err := c.p.createStream(ctx, config)
	if !hasCode(err, codeMaxBytesRequired) {
		return info, err
	}
	_, eventBytes := c.wanted()
	config.MaxBytes = min(max(eventBytes/10, companionBytesLow), companionBytesHigh)
	for {
		info, err = c.p.createStream(ctx, config)
		config.MaxBytes /= 2
		if !hasCode(err, codeMaxBytesTooLarge, codeAccountResources, codeStorageExceeded) || config.MaxBytes < companionBytesLeast {
			return info, err
		}
	}
}

// upgrade raises the replicas to those of the stream of events, and allows reads
// by subject. The stream works without either, so a failure is only logged.
func (c *companion) upgrade(ctx context.Context, info *natsjs.StreamInfo) *natsjs.StreamInfo {
	if c.p.noCreate || c.updateForbidden.Load() || !madeByEvgen(info.Config.Metadata) {
		return info
	}
	replicas, _ := c.wanted()
	if replicas == 0 && clustered(info) {
		replicas = defaultReplicasFor(info.Config)
	}
	change := func(config natsjs.StreamConfig) {
		updated, err := c.update(ctx, config)
		if err != nil {
			c.updateForbidden.Store(forbidden(err))
			c.p.log.Debug("nats: could not update a companion stream", "stream", c.name, "error", err)
			return
		}
		info = updated
	}
	if config := info.Config; !config.AllowDirect {
		config.AllowDirect = true
		change(config)
	}
	if config := info.Config; config.Replicas < replicas {
		config.Replicas = replicas
		change(config)
	}
	return info
}
