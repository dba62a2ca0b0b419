// Package kafka is the provider for Apache Kafka, on franz-go. Importing it
// registers the protocols "kafka" and "kafka-secure".
//
// A channel is a topic, or one topic for each value of its parameters. A group
// is the consumer group of the same name. What Kafka does not keep for a record,
// its ack out of order and its count of deliveries, is kept in the metadata of
// the group's commits.
package kafka

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/semaphore"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

func init() { provider.Register(Dial, "kafka", "kafka-secure") }

const (
	// requestTimeout bounds a request that no caller waits for.
	requestTimeout = 10 * time.Second
	// failoverTimeout bounds a request that may have to wait for a new leader or coordinator.
	failoverTimeout = 30 * time.Second
)

// conn is a connection to a cluster. One client publishes and administers;
// each consumer has its own, because a client is one member of one group.
type conn struct {
	client *kgo.Client
	// heartbeats sends those of all groups, which no slower request may hold up.
	heartbeats  *kgo.Client
	admin       *kadm.Client
	options     []kgo.Opt
	application string
	noCreate    bool
	log         *slog.Logger

	// life ends with Close.
	life context.Context
	end  context.CancelFunc

	// limits maps each topic that is known to exist to its batch limit, an int32.
	limits sync.Map
	// These let subscriptions and dead-letter calls share their requests for metadata.
	namedTopics, allTopics sharedRequest[string, topicAnswer]
	// buffer bounds the bytes of publishes that the broker has not answered.
	buffer *semaphore.Weighted

	mu        sync.Mutex
	consumers map[*consumer]struct{}
	// held has the places that Provision took for groups, by their replay topic.
	held map[string]commits
	// letterTopics are the dead-letter topics of this application's own groups.
	letterTopics map[string]struct{}
	// ensureLocks are held while a dead-letter or replay topic is looked for or made.
	ensureLocks map[string]*semaphore.Weighted
	// indexes has what was read of each dead-letter topic.
	indexes map[string]*letterIndex
	// ends has the request for partitions' ends for each broker, by its id.
	ends map[int32]*sharedRequest[partitionID, int64]
	// diagnosed is when a publish that timed out was last looked into.
	diagnosed time.Time
}

var _ interface {
	provider.Provider
	provider.Provisioner
	provider.BatchPublisher
	provider.DeadLetterStore
	provider.BatchReplayer
	provider.Historian
	provider.Inboxer
	provider.Pinger
	provider.Inspector
} = (*conn)(nil)

func (*conn) Capabilities() provider.Capabilities {
	return provider.Capabilities{
		System:          "kafka",
		Wildcards:       "*> ",
		Headers:         true,
		AttributePrefix: "ce_",
		Tombstones:      true,
		EncodedKeys:     true,
		SchemaRegistry:  true,
		Groups:          true,
		Order:           true,
		Starts: []provider.StartPolicy{
			provider.StartAll, provider.StartNew, provider.StartLast,
			provider.StartLastPerSubject, provider.StartSequence, provider.StartTime,
		},
	}
}

func (c *conn) Ping(ctx context.Context) error {
	if err := c.open(); err != nil {
		return err
	}
	if err := c.client.Ping(ctx); err != nil {
		return fmt.Errorf("kafka: ping: %w", err)
	}
	return nil
}

func (c *conn) Close(ctx context.Context) error {
	var closing sync.WaitGroup
	for _, s := range c.running() {
		closing.Go(func() { c.warn("closing a consumer", s.Close(ctx)) })
	}
	closing.Wait()
	c.end()
	c.client.Close()
	c.heartbeats.Close()
	return nil
}

func (c *conn) open() error {
	if c.life.Err() != nil {
		return fmt.Errorf("kafka: %w", provider.ErrClosed)
	}
	return nil
}

// newClient returns a client whose requests all end with life.
func (c *conn) newClient(life context.Context, options ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(slices.Concat(c.options, options, []kgo.Opt{kgo.WithContext(life)})...)
}

// warn logs a failure after which the provider goes on.
func (c *conn) warn(doing string, err error) {
	if err != nil && c.life.Err() == nil {
		c.log.Warn("kafka: "+doing, "error", err)
	}
}

// retry calls try until it succeeds, fails with an error that is not temporary, or ctx ends.
var retry = providerkit.Retry

// isTemporary includes a broker that is down, whose work another will soon take over.
func isTemporary(err error) bool {
	if shards, ok := errors.AsType[*kadm.ShardErrors](err); ok && len(shards.Errs) > 0 {
		err = shards.Errs[0].Err
	}
	_, unreachable := errors.AsType[*net.OpError](err)
	return unreachable || kerr.IsRetriable(err) || kgo.IsRetryableBrokerErr(err)
}

// wake wakes the reader of a channel with room for one, and never blocks.
func wake(reader chan<- struct{}) {
	select {
	case reader <- struct{}{}:
	default:
	}
}
