package kafka

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkabinding"
)

// A channel's dead letters are a compacted topic, keyed by the letter's id, in
// which a tombstone stands for a letter that was deleted. A replay is the same
// letter in the replay topic of the subscription that failed.

// letterTopic describes a topic for a channel's letters. These are larger than
// the original, most of all where that was mostly headers.
func (c *conn) letterTopic(ctx context.Context, channel *provider.Channel, name string) (topicSpec, error) {
	limit := max(count(kafkabinding.Of(channel).Config[limitSetting]), 2<<20)
	if r, err := newRoute(channel, channel.Template()); err == nil {
		topics, err := c.topicsOf(ctx, &r, "")
		if err != nil {
			return topicSpec{}, err
		}
		for topic := range topics {
			limit = max(limit, int(c.limit(topic)))
		}
	}
	policy := "delete"
	if strings.HasPrefix(name, deadPrefix) {
		policy = "compact"
	}
	return topicSpec{name: name, partitions: 1, replicas: kafkabinding.Of(channel).Replicas, config: map[string]string{
		"cleanup.policy":  policy,
		"retention.ms":    "-1",
		"retention.bytes": "-1",
		limitSetting:      strconv.Itoa(min(2*limit, maxLimit)),
	}}, nil
}

func (c *conn) ensureLetterTopic(ctx context.Context, channel *provider.Channel, name string) error {
	if _, known := c.limits.Load(name); known {
		return nil
	}
	spec, err := c.letterTopic(ctx, channel, name)
	if err != nil {
		return err
	}
	return c.ensure(ctx, spec)
}

func (c *conn) PutDeadLetter(ctx context.Context, channel *provider.Channel, l *provider.DeadLetter) error {
	return c.putLetter(ctx, channel, deadTopic(channel), l)
}

func (c *conn) Replay(ctx context.Context, channel *provider.Channel, l *provider.DeadLetter) error {
	if l.Group == "" {
		return fmt.Errorf("kafka: replay to a subscription with no group: %w", provider.ErrUnsupported)
	}
	return c.putLetter(ctx, channel, replayTopic(channel, l.Group, l.Subscription), l)
}

func (c *conn) DeleteDeadLetter(ctx context.Context, channel *provider.Channel, l *provider.DeadLetter) error {
	return c.put(ctx, channel, kgo.Record{Topic: deadTopic(channel), Key: []byte(l.ID)})
}

func (c *conn) putLetter(ctx context.Context, channel *provider.Channel, topic string, l *provider.DeadLetter) error {
	value, err := l.MarshalBinary()
	if err != nil {
		return fmt.Errorf("kafka: %w", err)
	}
	return c.put(ctx, channel, kgo.Record{Topic: topic, Key: []byte(l.ID), Value: value})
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
		// The limit applies after compression, so the original may have been far larger than it.
		var roomy *kgo.Client
		if roomy, err = c.newClient(c.life, kgo.ProducerBatchMaxBytes(maxLimit), kgo.ProducerBatchCompression(kgo.ZstdCompression(), kgo.GzipCompression())); err == nil {
			defer roomy.Close()
			err = produce(ctx, roomy, r)
		}
	}
	if isMissing(err) {
		c.forget(r.Topic)
	}
	if err != nil {
		return &produceError{topic: r.Topic, cause: err}
	}
	return nil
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

func (c *conn) DeadLetters(ctx context.Context, q provider.DeadLetterQuery) iter.Seq2[*provider.DeadLetter, error] {
	return func(yield func(*provider.DeadLetter, error) bool) {
		if err := c.deadLetters(ctx, q, yield); err != nil {
			yield(nil, fmt.Errorf("kafka: list dead letters: %w", err))
		}
	}
}

func (c *conn) deadLetters(ctx context.Context, q provider.DeadLetterQuery, yield func(*provider.DeadLetter, error) bool) error {
	if err := c.open(); err != nil {
		return err
	}
	var names []string
	for _, channel := range q.Channels {
		names = append(names, deadTopic(channel))
	}
	slices.Sort(names)
	topics, err := c.describe(ctx, slices.Compact(names)...)
	if err != nil {
		return err
	}
	maps.DeleteFunc(topics, func(name string, _ topicInfo) bool { return !strings.HasPrefix(name, deadPrefix) })
	e, err := c.extent(ctx, topics)
	if err != nil {
		return err
	}
	// Compaction runs late, so a first pass finds the record that counts for each id.
	type letterID struct{ topic, id string }
	current := map[letterID]int64{}
	for r, err := range c.scan(ctx, e) {
		if err != nil {
			return err
		}
		if id := (letterID{r.Topic, string(r.Key)}); r.Value == nil {
			delete(current, id)
		} else if q.ID == "" || q.ID == id.id {
			current[id] = r.Offset
		}
	}
	if len(current) == 0 {
		return nil
	}
	var damaged []error
	for r, err := range c.scan(ctx, e) {
		if err != nil {
			return err
		}
		if offset, ok := current[letterID{r.Topic, string(r.Key)}]; !ok || offset != r.Offset {
			continue
		}
		l := new(provider.DeadLetter)
		if err := l.UnmarshalBinary(r.Value); err != nil {
			// Reported last, so that one stray record hides no letter.
			damaged = append(damaged[:min(len(damaged), 9)], fmt.Errorf("topic %s, offset %d: %w", r.Topic, r.Offset, err))
		} else if q.Matches(l) && !yield(l, nil) {
			return nil
		}
	}
	return errors.Join(damaged...)
}
