package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	limitSetting  = "max.message.bytes"
	inSyncSetting = "min.insync.replicas"
	// defaultLimit is safe on every broker with default settings.
	defaultLimit = 1_000_012
	// maxLimit leaves room below the 100 MiB that brokers and the client allow a request.
	maxLimit = 96 << 20
)

var errNoTopic = errors.New("does not exist")

func isForbidden(err error) bool { return errors.Is(err, kerr.TopicAuthorizationFailed) }

func forbidden(topic string) error {
	return fmt.Errorf("topic %s: %w", topic, kerr.TopicAuthorizationFailed)
}

// topicInfo is a topic as it is.
type topicInfo struct {
	id                   topicID
	partitions, replicas int
	// leaders has the id of each partition's leader, or noLeader.
	leaders []int32
	// inSync is the lowest number of in-sync replicas of any partition.
	inSync int
}

const noLeader = -1

type topicSet map[string]topicInfo

func newTopicInfo(cluster *string, t kmsg.MetadataResponseTopic) topicInfo {
	replicas := len(t.Partitions[0].Replicas)
	info := topicInfo{id: newTopicID(cluster, t.TopicID), partitions: len(t.Partitions), replicas: replicas, inSync: replicas}
	info.leaders = slices.Repeat([]int32{noLeader}, info.partitions)
	for _, p := range t.Partitions {
		if p.Partition >= 0 && int(p.Partition) < info.partitions {
			info.leaders[p.Partition] = p.Leader
		}
		info.inSync = min(info.inSync, len(p.ISR))
	}
	return info
}

// topicAnswer is what a broker says of a topic.
type topicAnswer struct {
	info topicInfo
	err  error
}

// requestMetadata asks about the named topics, or with no names about all. It leaves out Kafka's own.
func (c *conn) requestMetadata(names []string) (map[string]topicAnswer, error) {
	request := kmsg.NewPtrMetadataRequest()
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	ctx, cancel := context.WithTimeout(c.life, failoverTimeout)
	defer cancel()
	response, err := request.RequestWith(ctx, c.client)
	if err != nil {
		return nil, err
	}
	answers := make(map[string]topicAnswer, len(response.Topics))
	for _, t := range response.Topics {
		if t.Topic == nil || t.IsInternal {
			continue
		}
		answer := topicAnswer{err: kerr.ErrorForCode(t.ErrorCode)}
		if len(t.Partitions) > 0 {
			answer.info = newTopicInfo(response.ClusterID, t)
		}
		answers[*t.Topic] = answer
	}
	return answers, nil
}

// lookUp returns those of the named topics that exist, and apart from them the
// names that the user may not ask about. With no names it returns every topic that
// the user may see, but Kafka's own. It never answers from the client's cache.
func (c *conn) lookUp(ctx context.Context, names ...string) (found topicSet, denied []string, err error) {
	if len(names) == 0 {
		found, err = c.listAll(ctx)
		return found, nil, err
	}
	err = retry(ctx, kerr.IsRetriable, func() error {
		found = topicSet{}
		denied = nil
		answers, err := c.namedTopics.get(ctx, names...)
		if err != nil {
			return err
		}
		for _, name := range names {
			switch answer := answers[name]; {
			case answer.err == nil && answer.info.partitions > 0:
				found[name] = answer.info
			case answer.err == nil || isMissing(answer.err):
			case isForbidden(answer.err):
				denied = append(denied, name)
			default:
				return fmt.Errorf("topic %s: %w", name, answer.err)
			}
		}
		return nil
	})
	return found, denied, err
}

func (c *conn) listAll(ctx context.Context) (topicSet, error) {
	found := topicSet{}
	err := retry(ctx, kerr.IsRetriable, func() error {
		answers, err := c.allTopics.get(ctx)
		for name, answer := range answers {
			if answer.info.partitions > 0 {
				found[name] = answer.info
			}
		}
		return err
	})
	return found, err
}

// describe is lookUp for callers to whom a forbidden topic is an error.
func (c *conn) describe(ctx context.Context, names ...string) (topicSet, error) {
	found, denied, err := c.lookUp(ctx, names...)
	if err == nil && len(denied) > 0 {
		return nil, forbidden(denied[0])
	}
	return found, err
}

// topicsOf returns the existing topics of a route, and the replay topic if that
// exists and the user may see it. A group can consume without its replay topic.
func (c *conn) topicsOf(ctx context.Context, r *route, replays string) (topicSet, error) {
	var names []string
	if !r.isWildcard() {
		names = append(names, r.topics.String())
		if replays != "" {
			names = append(names, replays)
		}
	}
	topics, denied, err := c.lookUp(ctx, names...)
	if err != nil {
		return nil, err
	}
	if slices.Contains(denied, r.topics.String()) {
		return nil, forbidden(r.topics.String())
	}
	maps.DeleteFunc(topics, func(name string, _ topicInfo) bool { return name != replays && !r.matches(name) })
	return topics, nil
}

// checkVisible tells why a route with parameters has no topic: there is none
// yet, or the user may not see them. Kafka's list of topics does not say which.
func (c *conn) checkVisible(ctx context.Context, r *route) error {
	sample := strings.Join(r.topics.Literals(), "x")
	if listed := listTopics(r.topics); len(listed) > 0 {
		sample = listed[0]
	}
	_, err := c.describe(ctx, sample)
	if isForbidden(err) {
		return forbidden(r.topics.String())
	}
	return err
}

// ensure makes sure that a topic exists and that its size limit is known.
func (c *conn) ensure(ctx context.Context, spec topicSpec) error {
	if c.knows(spec.name) {
		return nil
	}
	_, _, err := c.inspect(ctx, spec)
	return err
}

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
	all, err := c.settings(ctx, spec.name)
	if err != nil {
		return topicInfo{}, nil, err
	}
	settings := all[spec.name]
	limit, err := strconv.Atoi(cmp.Or(settings[limitSetting], spec.config[limitSetting]))
	if err != nil {
		limit = defaultLimit
	}
	c.limits.Store(spec.name, int32(min(max(limit, 512), maxLimit)))
	return topics[spec.name], settings, nil
}

// settings returns the settings of each topic for which the user may read them.
func (c *conn) settings(ctx context.Context, topics ...string) (map[string]map[string]string, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	settings := map[string]map[string]string{}
	err := retry(ctx, isTemporary, func() error {
		resources, err := c.admin.DescribeTopicConfigs(ctx, topics...)
		for _, resource := range resources {
			err = errors.Join(err, resource.Err)
			settings[resource.Name] = map[string]string{}
			for _, setting := range resource.Configs {
				settings[resource.Name][setting.Key] = setting.MaybeValue()
			}
		}
		return err
	})
	if err != nil && !isAny(err, kerr.TopicAuthorizationFailed, kerr.ClusterAuthorizationFailed) {
		return nil, fmt.Errorf("read the settings of topic %s: %w", strings.Join(topics, ", "), err)
	}
	return settings, nil
}

// knows reports whether a topic was found to exist.
func (c *conn) knows(topic string) bool {
	_, known := c.limits.Load(topic)
	return known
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
