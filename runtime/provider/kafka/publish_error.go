package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// diagnoseInterval limits the requests and the log lines that failing publishes cause.
const diagnoseInterval = 10 * time.Second

// noteFailure acts on what a failed publish says about its topic.
func (c *conn) noteFailure(e *produceError) {
	if isMissing(e.cause) {
		c.forget(e.topic)
	}
	if !errors.Is(e.cause, context.DeadlineExceeded) {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.diagnosed) >= diagnoseInterval {
		c.diagnosed = time.Now()
		go c.diagnose(e.topic)
	}
}

// diagnose logs why a topic takes no records. The client retries in silence, so
// the publisher itself learns only that its deadline has passed.
func (c *conn) diagnose(topic string) {
	ctx, cancel := context.WithTimeout(c.life, requestTimeout)
	defer cancel()
	c.warn("a publish timed out", c.checkWritable(ctx, topic))
}

func (c *conn) checkWritable(ctx context.Context, topic string) error {
	topics, err := c.describe(ctx, topic)
	if err != nil || len(topics) == 0 {
		return err
	}
	info := topics[topic]
	for index, leader := range info.leaders {
		if leader == noLeader {
			return fmt.Errorf("%v: %w", partitionID{topic, int32(index)}, kerr.LeaderNotAvailable)
		}
	}
	settings, err := c.settings(ctx, topic)
	if needed := min(count(settings[topic][inSyncSetting]), info.replicas); info.inSync < needed {
		return fmt.Errorf("topic %s has %d in-sync replicas and needs %d: %w", topic, info.inSync, needed, kerr.NotEnoughReplicas)
	}
	return err
}

// produceError is the failure of a record that reached the client.
type produceError struct {
	topic string
	cause error
}

func (e *produceError) Error() string {
	if kind := e.kind(); kind != nil {
		return fmt.Sprintf("kafka: publish to %s: %v: %v", e.topic, kind, e.cause)
	}
	return fmt.Sprintf("kafka: publish to %s: %v", e.topic, e.cause)
}

func (e *produceError) Unwrap() []error {
	if kind := e.kind(); kind != nil {
		return []error{kind, e.cause}
	}
	return []error{e.cause}
}

// kind is nil for a plain refusal. Whatever is not known to be one may have been stored.
func (e *produceError) kind() error {
	switch {
	case isAny(e.cause, kerr.MessageTooLarge, kerr.RecordListTooLarge):
		return provider.ErrTooLarge
	case isMissing(e.cause), isAny(e.cause, kerr.TopicAuthorizationFailed, kerr.ClusterAuthorizationFailed,
		kerr.InvalidRecord, kerr.InvalidTopicException, kerr.InvalidTimestamp):
		return nil
	}
	return provider.ErrOutcomeUnknown
}

func isAny(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}

func isMissing(err error) bool { return isAny(err, kerr.UnknownTopicOrPartition, kerr.UnknownTopicID) }
