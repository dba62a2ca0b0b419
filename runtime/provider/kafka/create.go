package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkabinding"
)

// Apache Kafka's own defaults are one replica and one partition. Such a topic is
// lost with its broker, and only one instance of a group can read it.
const (
	safeReplicas      = 3
	safeInSync        = 2
	defaultPartitions = 6
)

// deadSegmentAge lets deleted letters be compacted away soon, as every listing
// reads past them. Kafka compacts only closed segments, and by default closes one a week.
const deadSegmentAge = 10 * time.Minute

// topicSpec is a topic as it should be. Zero counts are left to [conn.plan].
type topicSpec struct {
	name                 string
	partitions, replicas int
	config               map[string]string
	// minReplicas and minInSync keep dead letters and replays as durable as their events.
	minReplicas, minInSync int
	// foreign marks a topic that only its owner creates.
	foreign bool
}

func channelTopic(channel *provider.Channel, name string) topicSpec {
	binding := kafkabinding.Of(channel)
	return topicSpec{name: name, partitions: binding.Partitions, replicas: binding.Replicas, config: binding.Config}
}

// create makes a topic, and returns it once the brokers know of it.
func (c *conn) create(ctx context.Context, spec topicSpec) (topicSet, error) {
	if spec.foreign {
		return nil, fmt.Errorf("topic %s %w", spec.name, errNoTopic)
	}
	if c.noCreate {
		return nil, fmt.Errorf("topic %s %w, and %w", spec.name, errNoTopic, provider.ErrNoCreate)
	}
	err := c.createPlanned(ctx, spec, c.plan(ctx, spec))
	if errors.Is(err, kerr.PolicyViolation) {
		c.log.Warn("kafka: the cluster's policy refuses a topic's settings, so its defaults are tried", "topic", spec.name, "error", err)
		err = c.requestTopic(ctx, spec, 0)
	}
	if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
		return nil, fmt.Errorf("topic %s %w, and creating it failed: %w", spec.name, errNoTopic, err)
	}
	topics, err := c.awaitTopic(ctx, spec.name)
	if err == nil {
		c.awaitAllBrokers(ctx, spec.name)
	}
	for _, s := range c.running() {
		if n := s.session.Load(); n != nil && (s.route.matches(spec.name) || s.replays == spec.name) {
			n.topicWatch.runNow()
		}
	}
	return topics, err
}

// plan fills in what spec leaves open. The cluster's defaults count where they
// are higher than Apache Kafka's, since then an operator has chosen them.
func (c *conn) plan(ctx context.Context, spec topicSpec) topicSpec {
	// A dry run tells the defaults. If it fails they stay zero, and the real request tells why.
	dryRun, _ := c.admin.ValidateCreateTopics(ctx, -1, -1, nil, spec.name)
	defaults := dryRun[spec.name]
	if spec.partitions == 0 {
		spec.partitions = defaultPartitions
		if defaults.NumPartitions > 1 {
			spec.partitions = int(defaults.NumPartitions)
		}
	}
	if spec.replicas == 0 {
		spec.replicas = max(safeReplicas, spec.minReplicas, int(defaults.ReplicationFactor))
	}
	if strings.HasPrefix(spec.name, deadPrefix) {
		spec.config = maps.Clone(spec.config)
		spec.config["segment.ms"] = strconv.FormatInt(deadSegmentAge.Milliseconds(), 10)
	}
	defaultInSync := defaults.Configs[inSyncSetting]
	spec.minInSync = max(spec.minInSync, count(defaultInSync.MaybeValue()))
	return spec
}

// createPlanned asks for fewer replicas until the cluster has brokers enough, so
// that a document written for production still runs on one broker. It does not
// count the brokers itself, because one that is down can still be given a replica.
func (c *conn) createPlanned(ctx context.Context, spec, planned topicSpec) error {
	for {
		inSync := min(planned.minInSync, planned.replicas)
		if planned.replicas >= safeReplicas {
			inSync = max(inSync, safeInSync)
		}
		err := c.requestTopic(ctx, planned, inSync)
		if err == nil && planned.replicas < spec.replicas {
			c.log.Warn("kafka: the cluster has too few brokers for a topic's replicas", "topic", spec.name, "want", spec.replicas, "have", planned.replicas)
		}
		if !errors.Is(err, kerr.InvalidReplicationFactor) || planned.replicas == 1 {
			return err
		}
		planned.replicas = min(planned.replicas-1, max(c.brokers(ctx), safeReplicas))
	}
}

// brokers counts the brokers that are up. It is zero if the cluster does not say.
func (c *conn) brokers(ctx context.Context) int {
	brokers, _ := c.admin.ListBrokers(ctx)
	return len(brokers)
}

// requestTopic sends one request. Counts of zero are the broker's defaults.
func (c *conn) requestTopic(ctx context.Context, spec topicSpec, inSync int) error {
	config := map[string]*string{}
	if inSync > 1 {
		config[inSyncSetting] = new(strconv.Itoa(inSync))
	}
	for name, value := range spec.config {
		config[name] = &value
	}
	response, err := c.admin.CreateTopic(ctx, int32(cmp.Or(spec.partitions, -1)), int16(cmp.Or(spec.replicas, -1)), config, spec.name)
	if err != nil && response.ErrMessage != "" {
		return fmt.Errorf("%w %s", err, response.ErrMessage)
	}
	return err
}

// awaitTopic allows for brokers learning of a new topic a moment after the controller.
func (c *conn) awaitTopic(ctx context.Context, name string) (topics topicSet, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	err = retry(ctx, isMissing, func() error {
		topics, err = c.describe(ctx, name)
		if err == nil && len(topics) == 0 {
			return fmt.Errorf("new topic %s: %w", name, kerr.UnknownTopicOrPartition)
		}
		return err
	})
	return topics, err
}

// metadataLag bounds the wait for a broker to learn what another already knows.
const metadataLag = 5 * time.Second

// awaitAllBrokers keeps the next request, which may go to any broker, from taking a
// new topic for a missing one. It passes over a broker that does not answer.
func (c *conn) awaitAllBrokers(ctx context.Context, name string) {
	ctx, cancel := context.WithTimeout(ctx, metadataLag)
	defer cancel()
	for _, broker := range c.client.DiscoveredBrokers() {
		request := kmsg.NewPtrMetadataRequest()
		request.Topics = []kmsg.MetadataRequestTopic{{Topic: &name}}
		_ = retry(ctx, isMissing, func() error {
			response, err := request.RequestWith(ctx, broker)
			if err != nil || len(response.Topics) == 0 {
				return err
			}
			return kerr.ErrorForCode(response.Topics[0].ErrorCode)
		})
	}
}
