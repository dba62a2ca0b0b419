package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/sync/semaphore"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkabinding"
)

// A group's dead letters on a channel are a compacted topic, keyed by the letter's
// id, in which a tombstone stands for a letter that was deleted. A replay is the
// same letter in the replay topic of the subscription that failed.

// letterTopic describes a topic for a channel's dead letters or replays. It is as
// durable as the channel's topics. It takes larger records, since a letter is
// larger than the original, most of all where that was mostly headers.
func (c *conn) letterTopic(ctx context.Context, channel *provider.Channel, name string) (topicSpec, error) {
	binding := kafkabinding.Of(channel)
	spec := topicSpec{name: name, partitions: 1, minReplicas: binding.Replicas}
	limit := max(count(binding.Config[limitSetting]), 2<<20)

	events := topicSet{}
	if r, err := newRoute(channel, channel.Template()); err == nil {
		// A user who only manages dead letters needs no right to the events.
		events, err = c.topicsOf(ctx, &r, "")
		if err != nil && !isForbidden(err) {
			return topicSpec{}, err
		}
	}
	if len(events) > 0 {
		settings, err := c.settings(ctx, slices.Collect(maps.Keys(events))...)
		if err != nil {
			return topicSpec{}, err
		}
		spec.minReplicas = 0
		for topic, info := range events {
			limit = max(limit, count(settings[topic][limitSetting]))
			spec.minReplicas = max(spec.minReplicas, info.replicas)
			spec.minInSync = max(spec.minInSync, min(count(settings[topic][inSyncSetting]), info.replicas))
		}
	}

	spec.config = map[string]string{
		"cleanup.policy":  "compact",
		"retention.ms":    "-1",
		"retention.bytes": "-1",
		limitSetting:      strconv.Itoa(2 * min(limit, maxLimit/2)),
	}
	if strings.HasPrefix(name, replayPrefix) {
		return spec.forReplays(name), nil
	}
	return spec, nil
}

// forReplays derives a replay topic from a dead-letter topic. It is not compacted,
// since a letter that is replayed twice is delivered twice.
func (spec topicSpec) forReplays(name string) topicSpec {
	spec.name = name
	spec.config = maps.Clone(spec.config)
	spec.config["cleanup.policy"] = "delete"
	return spec
}

func (c *conn) ensureLetterTopic(ctx context.Context, channel *provider.Channel, name string) error {
	if c.knows(name) {
		return nil
	}
	// A replay makes hundreds of calls at once, and one of them can ask for all.
	lock := c.ensureLock(name)
	if err := lock.Acquire(ctx, 1); err != nil {
		return err
	}
	defer lock.Release(1)
	if c.knows(name) {
		return nil
	}
	spec, err := c.letterTopic(ctx, channel, name)
	if err != nil {
		return err
	}
	return c.ensure(ctx, spec)
}

func (c *conn) ensureLock(topic string) *semaphore.Weighted {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ensureLocks[topic] == nil {
		c.ensureLocks[topic] = semaphore.NewWeighted(1)
	}
	return c.ensureLocks[topic]
}

func (c *conn) PutDeadLetter(ctx context.Context, channel *provider.Channel, l *provider.DeadLetter) error {
	err := c.putAmongLetters(ctx, channel, l.ID, l)
	if l.Place.Shard != "" {
		// From now on an operator may send a signal for it.
		c.lookForSignals(replayTopic(channel, l.Group, l.Subscription), nextTick(signalInterval))
	}
	return err
}

// putAmongLetters falls back on the channel's shared topic where the group's own
// can be neither found nor made, as in a cluster set up for an earlier release.
func (c *conn) putAmongLetters(ctx context.Context, channel *provider.Channel, key string, l *provider.DeadLetter) error {
	topic := c.deadTopic(channel, l.Group)
	err := c.putLetter(ctx, channel, topic, key, l)
	if !errors.Is(err, errNoTopic) && !isForbidden(err) {
		return err
	}
	shared := sharedDeadTopic(channel)
	if exists, _ := c.isVisible(ctx, shared); !exists {
		return err
	}
	return c.putLetter(ctx, channel, shared, key, l)
}

// isVisible reports whether a topic exists and the user may see it.
func (c *conn) isVisible(ctx context.Context, topic string) (bool, error) {
	found, _, err := c.lookUp(ctx, topic)
	return len(found) > 0, err
}

func (c *conn) Replay(ctx context.Context, channel *provider.Channel, l *provider.DeadLetter) error {
	if l.Group != "" && l.Place.Shard != "" {
		return c.sendSignal(ctx, channel, l)
	}
	return c.ReplayBatch(ctx, channel, []*provider.DeadLetter{l})[0]
}

func (c *conn) ReplayBatch(ctx context.Context, channel *provider.Channel, letters []*provider.DeadLetter) []error {
	errs := make([]error, len(letters))
	writes := make([]*letterWrite, len(letters))
	for i, l := range letters {
		if l.Group == "" {
			errs[i] = fmt.Errorf("kafka: replay to a subscription with no group: %w", provider.ErrUnsupported)
			continue
		}
		record, err := letterRecord(replayTopic(channel, l.Group, l.Subscription), l.ID, l)
		if err == nil {
			writes[i], err = c.startWrite(ctx, channel, record)
		}
		errs[i] = err
		// A letter that needs a second try has it before the next one starts.
		if err == nil && len(record.Value) > int(c.limit(record.Topic))/2 {
			errs[i] = c.finishWrite(ctx, writes[i])
			writes[i] = nil
		}
	}
	for i, w := range writes {
		if w != nil {
			errs[i] = c.finishWrite(ctx, w)
		}
	}
	return errs
}

// onlyTopic is the [provider.DeadLetter.Locator] of a letter that a listing found in just one topic.
type onlyTopic string

func (c *conn) DeleteDeadLetter(ctx context.Context, channel *provider.Channel, l *provider.DeadLetter) error {
	if err := c.open(); err != nil {
		return err
	}
	// Writing to a topic that is not known to exist would create it.
	if topic, ok := l.Locator.(onlyTopic); ok && c.knows(string(topic)) {
		err := c.put(ctx, channel, kgo.Record{Topic: string(topic), Key: []byte(l.ID)})
		if !isMissing(err) {
			return err
		}
	}
	topics, err := c.topicsThatMayHold(ctx, channel, l)
	if err != nil {
		return fmt.Errorf("kafka: delete a dead letter: %w", err)
	}
	for topic := range topics {
		if err := c.put(ctx, channel, kgo.Record{Topic: topic, Key: []byte(l.ID)}); err != nil {
			return err
		}
	}
	return nil
}

// topicsThatMayHold returns the existing topics in which a letter can be.
func (c *conn) topicsThatMayHold(ctx context.Context, channel *provider.Channel, l *provider.DeadLetter) (topicSet, error) {
	shared := sharedDeadTopic(channel)
	if l.Group == "" {
		// The letter does not say which application stored it.
		topics, err := c.describe(ctx)
		maps.DeleteFunc(topics, func(name string, _ topicInfo) bool {
			return name != shared && (!holdsLettersOf(name, channel) || !strings.Contains(name, noGroup+"."))
		})
		return topics, err
	}
	own := c.deadTopic(channel, l.Group)
	topics, denied, err := c.lookUp(ctx, own, shared)
	if err == nil && len(topics) == 0 && slices.Contains(denied, own) {
		return nil, forbidden(own)
	}
	return topics, err
}

func holdsLettersOf(topic string, channel *provider.Channel) bool {
	return strings.HasPrefix(topic, deadPrefix) && strings.HasSuffix(topic, "."+deadSuffix(channel))
}

// readReplay turns a record of a replay topic into the message that it carries.
// Anything else in that topic is left as it is, for the bus to dead-letter.
func readReplay(m *provider.Incoming) {
	var l provider.DeadLetter
	if l.UnmarshalBinary(m.Body) == nil {
		m.Message = l.Message
	} else {
		m.Address = ""
	}
	m.Replay = true
	// No partition of the channel has a negative number, so the position is this replay's alone.
	m.Position.Partition = -1 - m.Position.Partition
}
