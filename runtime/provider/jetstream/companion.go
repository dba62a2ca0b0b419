package jetstream

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// sharedCompanion stands for the stream of channels that have no fixed one.
const sharedCompanion = "_SHARED"

// companion is the stream that evgen keeps beside a stream of events, as durable
// as that one. It holds dead letters, replays, leases and trials, one to a subject.
type companion struct {
	stream
	prefix   string
	replicas int
	exists   atomic.Bool
}

func (r *route) companion() *companion { return r.p.companionFor(r.name, r.config.Replicas) }

func (p *Provider) companionOf(ctx context.Context, c *provider.Channel) (*companion, error) {
	if c.Transient || c.Address == "" {
		return p.companionFor(sharedCompanion, c.Storage.Replicas), nil
	}
	r, err := p.route(ctx, c, c.Template())
	if err != nil {
		return nil, err
	}
	return r.companion(), nil
}

func (p *Provider) companionFor(name string, replicas int) *companion {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.companions[name] == nil {
		p.companions[name] = &companion{stream: stream{p, name + "_EVGEN"}, prefix: "_EVGEN." + name + ".", replicas: replicas}
	}
	return p.companions[name]
}

func (c *companion) subject(levels ...string) string { return c.prefix + strings.Join(levels, ".") }

// ensure creates the stream unless it is known to exist.
func (c *companion) ensure(ctx context.Context) error {
	if c.exists.Load() {
		return nil
	}
	info, err := c.info(ctx)
	if err == nil && info.Config.Metadata[formatKey] > formatVersion {
		return fmt.Errorf("stream %s has a format that needs a newer evgen", c.name)
	}
	if missing(err) && !c.p.noCreate {
		_, err = c.p.js.CreateStream(ctx, natsjs.StreamConfig{
			Name: c.name, Subjects: []string{c.prefix + ">"}, Metadata: ownMetadata(),
			Description: "Dead letters, replays and leases kept by evgen",
			Storage:     natsjs.FileStorage, Replicas: c.replicas, MaxMsgsPerSubject: 1, Discard: natsjs.DiscardNew,
		})
		if errors.Is(err, natsjs.ErrStreamNameAlreadyInUse) {
			err = nil
		}
	}
	if err != nil {
		return fmt.Errorf("stream %s, for dead letters and leases: %w", c.name, err)
	}
	c.exists.Store(true)
	return nil
}

// put stores msg in place of what its subject held.
func (c *companion) put(ctx context.Context, msg *nats.Msg, options ...natsjs.PublishOpt) (uint64, error) {
	if err := c.ensure(ctx); err != nil {
		return 0, err
	}
	ack, err := c.p.js.PublishMsg(ctx, msg, append(options, natsjs.WithRetryAttempts(0))...)
	if err != nil {
		if temporary(err) {
			c.exists.Store(false)
		}
		return 0, fmt.Errorf("write to stream %s: %w", c.name, err)
	}
	return ack.Sequence, nil
}

// read is last, with a stream that does not exist taken as empty.
func (c *companion) read(ctx context.Context, subject string) (*natsjs.RawStreamMsg, error) {
	m, err := c.last(ctx, subject)
	if missing(err) {
		c.exists.Store(false)
		return &natsjs.RawStreamMsg{}, nil
	}
	return m, err
}

// discard deletes messages without waiting: one that stays only takes up room.
func (c *companion) discard(sequences ...uint64) {
	for _, seq := range sequences {
		request := `{"no_erase":true,"seq":` + strconv.FormatUint(seq, 10) + `}`
		_ = c.p.nc.PublishRequest(c.p.api+"STREAM.MSG.DELETE."+c.name, c.p.replies.ignored(), []byte(request))
	}
}

// remove deletes messages. One that is gone already is no error.
func (c *companion) remove(ctx context.Context, sequences ...uint64) error {
	handle, err := c.p.js.Stream(ctx, c.name)
	if err != nil {
		return err
	}
	for _, seq := range sequences {
		if err := handle.DeleteMsg(ctx, seq); err != nil {
			if _, lookup := c.get(ctx, query{From: seq}); !errors.Is(lookup, natsjs.ErrMsgNotFound) {
				return err
			}
		}
	}
	return nil
}
