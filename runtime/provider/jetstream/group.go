package jetstream

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"time"

	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream/subject"
)

const (
	defaultAckWait    = 30 * time.Second
	defaultMaxPending = 1000
	// retryBacklog is added to the server's limit on unacked messages, which
	// counts deferred ones too, so that retries do not hold up healthy events.
	retryBacklog = 20_000
	// abandonedAfter is how long the server keeps the consumer of a dead process with no group.
	abandonedAfter = time.Minute

	// startKey keeps the start that was asked for, since a restored consumer has another.
	startKey = "evgen.start"
	// reservedKey marks a consumer that Provision made and nobody has subscribed to.
	reservedKey = "evgen.reserved"
)

// group is the server's consumer for one subscription.
type group struct {
	route *route
	home  *companion
	// id names the group's lease, replays and trials. It is also the consumer's
	// name, unless one with the group's own name was found.
	id, name         string
	config           natsjs.ConsumerConfig
	durable, ordered bool
	window           int
	drift            []provider.Drift

	// floor is a sequence up to which all is acked, in the stream created at born.
	floor uint64
	born  time.Time
}

func groupError(s provider.Subscription, err error) error {
	return fmt.Errorf("nats: group %q on channel %s: %w", s.Group, s.Channel.Name, err)
}

func (p *Provider) newGroup(ctx context.Context, s provider.Subscription) (g *group, err error) {
	g = &group{name: s.Group, durable: s.Group != "", ordered: s.Ordered, window: cmp.Or(s.MaxPending, defaultMaxPending)}
	if g.route, err = p.route(ctx, s.Channel, s.Address); err != nil {
		return nil, err
	}
	if err := g.route.checkFilter(subject.Filter(s.Address)); err != nil {
		return nil, err
	}
	if g.home, err = p.companionOf(ctx, s.Channel); err != nil {
		return nil, err
	}
	g.config = natsjs.ConsumerConfig{
		FilterSubject: subject.Filter(s.Address), Metadata: ownMetadata(), AckPolicy: natsjs.AckExplicitPolicy,
		AckWait: cmp.Or(s.AckWait, defaultAckWait), MaxAckPending: g.window + retryBacklog,
		// The bus counts attempts: at a limit here, the server would drop the message in silence.
		MaxDeliver: -1,
	}
	if s.Ordered {
		// A new owner waits for everything that the last one held to come round again.
		g.config.AckWait, g.config.MaxAckPending = min(g.config.AckWait, failover), g.window
	}
	if s.Alongside && g.route.config.Retention == natsjs.WorkQueuePolicy {
		return nil, fmt.Errorf("stream %s is a work queue, so reading it would take its messages from their consumers: %w", g.route.name, provider.ErrUnsupported)
	}
	if g.durable {
		g.id = consumerName(s.Group, s.Address.String())
		g.config.Durable, g.config.Description = g.id, "evgen group on "+s.Address.String()
	} else {
		if g.route.config.Retention == natsjs.WorkQueuePolicy {
			return nil, fmt.Errorf("stream %s is a work queue, which only a group can read: %w", g.route.name, provider.ErrUnsupported)
		}
		g.id, g.config.InactiveThreshold = "evgen_"+rand.Text(), abandonedAfter
	}
	g.config.Name = g.id
	if err := setStart(&g.config, s.Start); err != nil {
		return nil, err
	}
	g.config.Metadata[startKey] = describeStart(g.config)
	return g, nil
}

// reserve holds the group's place without deciding it.
func (g *group) reserve(ctx context.Context) error {
	return g.route.p.retry(ctx, func(ctx context.Context) error {
		reserved := g.config
		reserved.Metadata = maps.Clone(reserved.Metadata)
		reserved.Metadata[reservedKey] = "true"
		info, err := g.findOrCreate(ctx, reserved)
		if err != nil {
			return err
		}
		return g.accept(ctx, info)
	})
}

// join makes the consumer what the subscription asks for, as far as it may.
func (g *group) join(ctx context.Context) error {
	p := g.route.p
	info, err := ask(ctx, p, func(ctx context.Context) (*natsjs.ConsumerInfo, error) { return g.findOrCreate(ctx, g.config) })
	if err == nil && g.outdated(info.Config) {
		// Replacing a reserved consumer is safe only while no other instance starts to read it.
		err = g.home.exclusively(ctx, g.id+".setup", func(ctx context.Context) (err error) {
			info, err = g.update(ctx)
			return err
		})
	}
	if err != nil {
		return err
	}
	return p.retry(ctx, func(ctx context.Context) error {
		stream, err := g.route.info(ctx)
		if err != nil {
			return err
		}
		g.born = stream.Created
		g.track(info)
		return g.accept(ctx, info)
	})
}

func (g *group) mayChange(have natsjs.ConsumerConfig) bool {
	return !g.route.p.noCreate && have.Metadata[formatKey] != ""
}

func (g *group) outdated(have natsjs.ConsumerConfig) bool {
	return g.durable && g.mayChange(have) &&
		(have.Metadata[reservedKey] != "" || have.AckWait != g.config.AckWait || have.MaxAckPending != g.config.MaxAckPending)
}

func (g *group) update(ctx context.Context) (*natsjs.ConsumerInfo, error) {
	info, err := g.findOrCreate(ctx, g.config)
	if err != nil {
		return nil, err
	}
	js, config := g.route.p.js, info.Config
	if config.Metadata[reservedKey] != "" && info.Delivered.Consumer == 0 && startOf(config) != startOf(g.config) {
		if err := js.DeleteConsumer(ctx, g.route.name, info.Name); err != nil {
			return nil, err
		}
		return g.write(ctx, js.CreateConsumer, g.config)
	}
	delete(config.Metadata, reservedKey)
	config.AckWait, config.MaxAckPending = g.config.AckWait, g.config.MaxAckPending
	return g.write(ctx, js.UpdateConsumer, config)
}

func (g *group) findOrCreate(ctx context.Context, config natsjs.ConsumerConfig) (*natsjs.ConsumerInfo, error) {
	if !g.durable {
		return g.write(ctx, g.route.p.js.CreateConsumer, config)
	}
	if info, err := g.find(ctx); !missing(err) {
		return info, err
	}
	if g.route.p.noCreate {
		return nil, fmt.Errorf("stream %s has no consumer %s, and creation is turned off", g.route.name, g.config.Name)
	}
	return g.write(ctx, g.route.p.js.CreateConsumer, config)
}

func (g *group) find(ctx context.Context) (*natsjs.ConsumerInfo, error) {
	info, err := g.route.consumer(ctx, g.config.Name)
	if !missing(err) || g.name != token(g.name) {
		return info, err
	}
	// An operator, or the code that evgen replaces, would have named it after the group.
	named, lookup := g.route.consumer(ctx, g.name)
	if temporary(lookup) {
		return nil, lookup
	}
	if lookup != nil || !g.reads(named.Config) {
		return nil, err
	}
	g.config.Name, g.config.Durable = g.name, g.name
	return named, nil
}

type consumerWriter func(context.Context, string, natsjs.ConsumerConfig) (natsjs.Consumer, error)

func (g *group) write(ctx context.Context, write consumerWriter, config natsjs.ConsumerConfig) (*natsjs.ConsumerInfo, error) {
	c, err := write(ctx, g.route.name, config)
	if hasCode(err, codeAckPendingLimit) && config.MaxAckPending > g.window {
		// The operator's limit leaves no room for the retry backlog.
		config.MaxAckPending = g.window
		c, err = write(ctx, g.route.name, config)
	}
	if errors.Is(err, natsjs.ErrConsumerExists) {
		err = errors.Join(err, errAgain)
	}
	if err != nil {
		return nil, fmt.Errorf("set up consumer %s on stream %s: %w", config.Name, g.route.name, err)
	}
	return c.CachedInfo(), nil
}

// accept checks the consumer, and provides what a durable group needs beside it.
func (g *group) accept(ctx context.Context, info *natsjs.ConsumerInfo) error {
	g.drift = nil
	if err := g.compareConsumer(info.Config); err != nil || !g.durable {
		return err
	}
	err := g.home.ensureReplays(ctx, g.id, g.config.AckWait)
	if g.route.p.noCreate && missing(err) && (!g.ordered || g.home.exists.Load()) {
		g.drift = append(g.drift, provider.Drift{
			Resource: "consumer " + g.home.name + "/" + g.id, Setting: "exists (for dead letters and replays)", Want: "true", Have: "false",
		})
		return nil
	}
	return err
}

// inspect returns the consumer's state. If it was deleted, it is created again
// where the group was last known to be.
func (g *group) inspect(ctx context.Context) (*natsjs.ConsumerInfo, error) {
	p := g.route.p
	info, err := g.route.consumer(ctx, g.config.Name)
	if missing(err) && (!p.noCreate || !g.durable) {
		p.log.Warn("nats: restoring a consumer that is gone", "stream", g.route.name, "consumer", g.config.Name)
		info, err = g.restore(ctx)
	}
	if err == nil {
		g.track(info)
	}
	return info, err
}

func (g *group) track(info *natsjs.ConsumerInfo) {
	if info.NumAckPending == 0 {
		g.floor = info.Delivered.Stream
	} else if info.AckFloor.Consumer > 0 {
		g.floor = info.AckFloor.Stream
	}
}

func (g *group) restore(ctx context.Context) (*natsjs.ConsumerInfo, error) {
	if _, err := g.route.p.resolve(ctx, g.route.set); err != nil {
		return nil, err
	}
	stream, err := g.route.info(ctx)
	if err != nil {
		return nil, err
	}
	if !stream.Created.Equal(g.born) {
		g.born, g.floor = stream.Created, 0
	}
	start := provider.Start{Policy: provider.StartSequence, Sequence: g.floor + 1}
	if stream.Config.Retention == natsjs.WorkQueuePolicy {
		start = provider.Start{}
	}
	config := g.config
	if err := setStart(&config, start); err != nil {
		return nil, err
	}
	return g.write(ctx, g.route.p.js.CreateConsumer, config)
}
