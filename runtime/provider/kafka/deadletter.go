package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkabinding"
)

// A group's dead letters on a channel are a compacted topic, keyed by the letter's
// id, in which a tombstone stands for a letter that was deleted. A replay is the
// same letter in the replay topic of the subscription that failed.

// storedAtHeader holds Unix nanoseconds. It orders the letters of several groups,
// for which a record's timestamp is too coarse.
const storedAtHeader = "evgen-stored-at"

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
	spec, err := c.letterTopic(ctx, channel, name)
	if err != nil {
		return err
	}
	return c.ensure(ctx, spec)
}

func (c *conn) PutDeadLetter(ctx context.Context, channel *provider.Channel, l *provider.DeadLetter) error {
	return c.putAmongLetters(ctx, channel, l.ID, l)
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
	if l.Group == "" {
		return fmt.Errorf("kafka: replay to a subscription with no group: %w", provider.ErrUnsupported)
	}
	if l.Place.Shard != "" {
		return c.sendSignal(ctx, channel, l)
	}
	return c.putLetter(ctx, channel, replayTopic(channel, l.Group, l.Subscription), l.ID, l)
}

func (c *conn) DeleteDeadLetter(ctx context.Context, channel *provider.Channel, l *provider.DeadLetter) error {
	if err := c.open(); err != nil {
		return err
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

func (c *conn) putLetter(ctx context.Context, channel *provider.Channel, topic, key string, l *provider.DeadLetter) error {
	value, err := l.MarshalBinary()
	if err != nil {
		return fmt.Errorf("kafka: %w", err)
	}
	storedAt := kgo.RecordHeader{Key: storedAtHeader, Value: strconv.AppendInt(nil, time.Now().UnixNano(), 10)}
	return c.put(ctx, channel, kgo.Record{Topic: topic, Key: []byte(key), Value: value, Headers: []kgo.RecordHeader{storedAt}})
}

func (c *conn) put(ctx context.Context, channel *provider.Channel, r kgo.Record) error {
	if err := c.open(); err != nil {
		return err
	}
	if err := c.ensureLetterTopic(ctx, channel, r.Topic); err != nil {
		return fmt.Errorf("kafka: %w", err)
	}
	err := produce(ctx, c.client, r)
	if errors.Is(err, kerr.MessageTooLarge) {
		err = c.produceCompressed(ctx, r)
	}
	if err != nil {
		failure := &produceError{topic: r.Topic, cause: err}
		c.noteFailure(failure)
		return failure
	}
	return nil
}

// produceCompressed stores a record that is over its topic's limit. The limit applies
// after compression, so the original of a letter may have been far larger than it.
func (c *conn) produceCompressed(ctx context.Context, r kgo.Record) error {
	client, err := c.newClient(c.life, kgo.ProducerBatchMaxBytes(maxLimit), kgo.ProducerBatchCompression(kgo.ZstdCompression(), kgo.GzipCompression()))
	if err != nil {
		return err
	}
	defer client.Close()
	return produce(ctx, client, r)
}

// produce stores one record, and returns when ctx ends.
func produce(ctx context.Context, client *kgo.Client, r kgo.Record) error {
	answer := make(chan error, 1)
	client.Produce(context.WithoutCancel(ctx), &r, func(_ *kgo.Record, err error) { answer <- err })
	select {
	case err := <-answer:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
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
