package jetstream

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream/subject"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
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

	// followEvery is how often a running group compares the companion with its stream.
	followEvery = 15 * time.Second
)

// group is the server's consumer for one subscription.
type group struct {
	route *route
	home  *companion
	// id names the group's lease, replays, letters and crash counts. It is also the consumer's
	// name, unless one with the group's own name was found.
	id, name         string
	config           natsjs.ConsumerConfig
	durable, ordered bool
	window           int
	drift            []provider.Drift
	// hasReplays says that the consumer of replays existed when the group was joined.
	hasReplays bool

	// floor is a sequence up to which all is acked, in the stream created at streamCreated.
	floor         uint64
	streamCreated time.Time
}

func groupError(s provider.Subscription, err error) error {
	return fmt.Errorf("nats: group %q on channel %s: %w", s.Group, s.Channel.Name, err)
}

func (p *Provider) newGroup(ctx context.Context, s provider.Subscription) (g *group, err error) {
	g = &group{name: s.Group, durable: s.Group != "", ordered: s.Ordered, window: cmp.Or(s.MaxPending, defaultMaxPending)}
	g.route, err = p.route(ctx, s.Channel, s.Address)
	if err != nil {
		return nil, err
	}
	if err := g.route.checkFilter(subject.Filter(s.Address)); err != nil {
		return nil, err
	}
	g.home, err = p.companionOf(ctx, s.Channel)
	if err != nil {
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
		g.config.AckWait = min(g.config.AckWait, failover)
		g.config.MaxAckPending = g.window
	}
	if s.Alongside && g.route.config.Retention == natsjs.WorkQueuePolicy {
		return nil, fmt.Errorf("stream %s is a work queue, so reading it would take its messages from their consumers: %w", g.route.name, provider.ErrUnsupported)
	}
	if g.durable {
		g.id = consumerName(s.Group, s.Address.String())
		g.config.Durable = g.id
		g.config.Description = "evgen group on " + s.Address.String()
	} else {
		if g.route.config.Retention == natsjs.WorkQueuePolicy {
			return nil, fmt.Errorf("stream %s is a work queue, which only a group can read: %w", g.route.name, provider.ErrUnsupported)
		}
		g.id = "evgen_" + rand.Text()
		g.config.InactiveThreshold = abandonedAfter
		// Only a durable consumer inherits the stream's replicas.
		g.config.Replicas = g.route.config.Replicas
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
		g.streamCreated = stream.Created
		g.track(info)
		return g.accept(ctx, info)
	})
}

func (g *group) mayChange(have natsjs.ConsumerConfig) bool {
	return !g.route.p.noCreate && madeByEvgen(have.Metadata)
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
	config := info.Config
	if config.Metadata[reservedKey] != "" && info.Delivered.Consumer == 0 && startOf(config) != startOf(g.config) {
		if err := g.route.deleteConsumer(ctx, info.Name); err != nil {
			return nil, err
		}
		return g.write(ctx, createConsumer, g.config)
	}
	delete(config.Metadata, reservedKey)
	config.AckWait = g.config.AckWait
	config.MaxAckPending = g.config.MaxAckPending
	return g.write(ctx, updateConsumer, config)
}

func (g *group) findOrCreate(ctx context.Context, config natsjs.ConsumerConfig) (*natsjs.ConsumerInfo, error) {
	if !g.durable {
		return g.write(ctx, createConsumer, config)
	}
	if info, err := g.find(ctx); !missing(err) {
		return info, err
	}
	if g.route.p.noCreate {
		return nil, fmt.Errorf("stream %s has no consumer %s, and %w", g.route.name, g.config.Name, provider.ErrNoCreate)
	}
	return g.write(ctx, createConsumer, config)
}

func (g *group) find(ctx context.Context) (*natsjs.ConsumerInfo, error) {
	info, err := g.route.consumer(ctx, g.config.Name)
	if !missing(err) && !forbidden(err) || g.name != token(g.name) {
		return info, err
	}
	// An operator, or the code that evgen replaces, would have named it after the group.
	named, lookup := g.route.consumer(ctx, g.name)
	switch {
	case missing(lookup), lookup != nil && forbidden(err):
		return nil, err
	case lookup != nil:
		return nil, lookup
	case named.Config.DeliverSubject != "" && overlaps(filtersOf(named.Config), []string{g.config.FilterSubject}):
		return nil, g.checkConsumer(named.Config)
	case !g.reads(named.Config):
		return nil, err
	}
	g.config.Name = g.name
	g.config.Durable = g.name
	return named, nil
}

func (g *group) write(ctx context.Context, action consumerAction, config natsjs.ConsumerConfig) (*natsjs.ConsumerInfo, error) {
	info, err := g.route.writeConsumer(ctx, action, config)
	if hasCode(err, codeAckPendingLimit) && config.MaxAckPending > g.window {
		// The operator's limit leaves no room for the retry backlog.
		config.MaxAckPending = g.window
		info, err = g.route.writeConsumer(ctx, action, config)
	}
	if hasCode(err, natsjs.JSErrCodeConsumerExists) {
		err = errors.Join(err, errAgain)
	}
	if err != nil {
		return nil, fmt.Errorf("set up consumer %s on stream %s: %w", config.Name, g.route.name, err)
	}
	return info, nil
}

// accept checks the consumer, and provides what a durable group needs beside it.
func (g *group) accept(ctx context.Context, info *natsjs.ConsumerInfo) error {
	g.drift = g.consumerDrift(info.Config)
	if err := g.checkConsumer(info.Config); err != nil || !g.durable {
		return err
	}
	drift, err := g.home.provision(ctx)
	g.drift = append(g.drift, drift...)
	if err == nil {
		_, err = g.home.ensureReplays(ctx, g.id, g.config.AckWait)
	}
	g.hasReplays = err == nil
	if g.route.p.noCreate && missing(err) && (!g.ordered || g.home.exists.Load()) {
		g.drift = append(g.drift, provider.Drift{
			Resource: "consumer " + g.home.name + "/" + g.id, Setting: "exists (for dead letters and replays)", Want: "true", Have: "false",
		})
		return nil
	}
	return err
}

// followStream raises the companion's replicas when an operator has raised the stream's, until ctx ends.
func (g *group) followStream(ctx context.Context) {
	p := g.route.p
	var logged []provider.Drift
	for providerkit.Sleep(ctx, providerkit.UntilBeat(followEvery)) {
		var drift []provider.Drift
		err := p.try(ctx, func(ctx context.Context) error {
			stream, err := g.route.info(ctx)
			if err != nil {
				return err
			}
			p.companionFor(g.route.name, stream.Config.Replicas, stream.Config.MaxBytes)
			drift, err = g.home.provision(ctx)
			return err
		})
		if err != nil || slices.Equal(drift, logged) {
			continue // the feeds report a stream that does not answer
		}
		logged = drift
		for _, d := range drift {
			p.log.Warn("nats: a companion is less durable than its stream", "resource", d.Resource, "setting", d.Setting, "want", d.Want, "have", d.Have)
		}
	}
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
	if err != nil {
		return nil, fmt.Errorf("consumer %s on stream %s: %w", g.config.Name, g.route.name, err)
	}
	g.track(info)
	return info, g.checkConsumer(info.Config)
}

func (g *group) track(info *natsjs.ConsumerInfo) {
	if info.NumAckPending == 0 {
		g.floor = info.Delivered.Stream
	} else if info.AckFloor.Consumer > 0 {
		g.floor = info.AckFloor.Stream
	}
}

func (g *group) restore(ctx context.Context) (*natsjs.ConsumerInfo, error) {
	if _, err := g.route.p.resolve(ctx, g.route.plan); err != nil {
		return nil, err
	}
	stream, err := g.route.info(ctx)
	if err != nil {
		return nil, err
	}
	if !stream.Created.Equal(g.streamCreated) {
		g.streamCreated = stream.Created
		g.floor = 0
	}
	start := provider.Start{Policy: provider.StartSequence, Sequence: g.floor + 1}
	if stream.Config.Retention == natsjs.WorkQueuePolicy {
		start = provider.Start{}
	}
	config := g.config
	if err := setStart(&config, start); err != nil {
		return nil, err
	}
	return g.write(ctx, createConsumer, config)
}
