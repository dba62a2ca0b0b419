package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkabinding"
)

const (
	limitSetting = "max.message.bytes"
	// defaultLimit is safe on every broker with default settings.
	defaultLimit = 1_000_012
	// maxLimit leaves room below the 100 MiB that brokers and the client allow a request.
	maxLimit = 96 << 20
)

// topicSpec is a topic as it should be. Zero counts are the broker's defaults.
type topicSpec struct {
	name                 string
	partitions, replicas int
	config               map[string]string
	// foreign marks a topic that only its owner creates.
	foreign bool
}

func channelTopic(channel *provider.Channel, name string) topicSpec {
	k := kafkabinding.Of(channel)
	return topicSpec{name: name, partitions: k.Partitions, replicas: k.Replicas, config: k.Config}
}

// topicInfo is a topic as it is.
type topicInfo struct {
	id                   [16]byte
	partitions, replicas int
}

type topicSet map[string]topicInfo

// describe returns those of the named topics that exist, or with no names every
// topic but Kafka's own. It never answers from the client's cache.
func (c *conn) describe(ctx context.Context, names ...string) (topicSet, error) {
	request := kmsg.NewPtrMetadataRequest()
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	found := topicSet{}
	return found, retry(ctx, kerr.IsRetriable, func() error {
		response, err := request.RequestWith(ctx, c.client)
		if err != nil {
			return err
		}
		for _, t := range response.Topics {
			switch err := kerr.ErrorForCode(t.ErrorCode); {
			case t.Topic == nil || t.IsInternal || isMissing(err):
			case errors.Is(err, kerr.TopicAuthorizationFailed) && isOwn(*t.Topic):
				// An application may have rights to its channels alone.
			case err != nil && len(names) > 0:
				return fmt.Errorf("topic %s: %w", *t.Topic, err)
			case len(t.Partitions) > 0:
				found[*t.Topic] = topicInfo{t.TopicID, len(t.Partitions), len(t.Partitions[0].Replicas)}
			}
		}
		return nil
	})
}

// topicsOf returns the existing topics of a route, with extra if that exists.
func (c *conn) topicsOf(ctx context.Context, r *route, extra string) (topicSet, error) {
	var names []string
	if !r.isWildcard() {
		if names = append(names, r.topics.String()); extra != "" {
			names = append(names, extra)
		}
	}
	topics, err := c.describe(ctx, names...)
	for name := range topics {
		if name != extra && !r.matches(name) {
			delete(topics, name)
		}
	}
	return topics, err
}

// ensure makes sure that a topic exists and that its size limit is known.
func (c *conn) ensure(ctx context.Context, spec topicSpec) error {
	if _, known := c.limits.Load(spec.name); known {
		return nil
	}
	_, _, err := c.inspect(ctx, spec)
	return err
}

var errNoTopic = errors.New("does not exist")

// inspect creates a topic if it is missing, and returns it with its settings.
// Those are empty where the user may not read them.
func (c *conn) inspect(ctx context.Context, spec topicSpec) (topicInfo, map[string]string, error) {
	if err := checkTopic(spec.name); err != nil {
		return topicInfo{}, nil, err
	}
	topics, err := c.describe(ctx, spec.name)
	if err == nil && len(topics) == 0 {
		topics, err = c.create(ctx, spec)
	}
	if err != nil {
		return topicInfo{}, nil, err
	}
	settings, err := c.settings(ctx, spec.name)
	if err != nil {
		return topicInfo{}, nil, fmt.Errorf("read the settings of topic %s: %w", spec.name, err)
	}
	limit, err := strconv.Atoi(cmp.Or(settings[limitSetting], spec.config[limitSetting]))
	if err != nil {
		limit = defaultLimit
	}
	c.limits.Store(spec.name, int32(min(max(limit, 512), maxLimit)))
	return topics[spec.name], settings, nil
}

func (c *conn) create(ctx context.Context, spec topicSpec) (topics topicSet, err error) {
	if c.noCreate && !spec.foreign {
		return nil, fmt.Errorf("topic %s %w, and %w", spec.name, errNoTopic, provider.ErrNoCreate)
	}
	if spec.foreign {
		return nil, fmt.Errorf("topic %s %w", spec.name, errNoTopic)
	}
	config := map[string]*string{}
	for name, value := range spec.config {
		config[name] = &value
	}
	response, err := c.admin.CreateTopic(ctx, int32(cmp.Or(spec.partitions, -1)), int16(cmp.Or(spec.replicas, -1)), config, spec.name)
	if errors.Is(err, kerr.InvalidReplicationFactor) && spec.replicas > 1 {
		// A document written for production still runs on one broker; the difference is drift.
		if brokers, listErr := c.admin.ListBrokers(ctx); listErr == nil && len(brokers) < spec.replicas {
			c.log.Warn("kafka: the cluster has too few brokers for a topic's replicas", "topic", spec.name, "want", spec.replicas, "have", len(brokers))
			spec.replicas = len(brokers)
			return c.create(ctx, spec)
		}
	}
	if err != nil && !errors.Is(err, kerr.TopicAlreadyExists) {
		return nil, fmt.Errorf("topic %s %w, and creating it failed: %w %s", spec.name, errNoTopic, err, response.ErrMessage)
	}
	// Brokers learn of a new topic a moment after the controller.
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	err = retry(ctx, isMissing, func() error {
		if topics, err = c.describe(ctx, spec.name); err == nil && len(topics) == 0 {
			return fmt.Errorf("new topic %s: %w", spec.name, kerr.UnknownTopicOrPartition)
		}
		return err
	})
	for _, s := range c.running() {
		if s.route.matches(spec.name) || s.replays == spec.name {
			signal(s.look)
		}
	}
	return topics, err
}

func (c *conn) settings(ctx context.Context, topic string) (map[string]string, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	settings := map[string]string{}
	err := retry(ctx, kerr.IsRetriable, func() error {
		resources, err := c.admin.DescribeTopicConfigs(ctx, topic)
		for _, resource := range resources {
			err = errors.Join(err, resource.Err)
			for _, setting := range resource.Configs {
				settings[setting.Key] = setting.MaybeValue()
			}
		}
		return err
	})
	if isAny(err, kerr.TopicAuthorizationFailed, kerr.ClusterAuthorizationFailed) {
		return nil, nil
	}
	return settings, err
}

// limit is the size of the largest batch that a topic takes.
func (c *conn) limit(topic string) int32 {
	if limit, known := c.limits.Load(topic); known {
		return limit.(int32)
	}
	return defaultLimit
}

// forget drops what is known of a deleted topic, so that the next use makes or finds it anew.
func (c *conn) forget(topic string) {
	if _, known := c.limits.LoadAndDelete(topic); known {
		c.client.PurgeTopicsFromClient(topic)
	}
}
