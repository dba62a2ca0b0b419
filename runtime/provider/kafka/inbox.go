package kafka

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// inbox reads a topic that was made for it, and deletes it when it closes.
type inbox struct {
	provider.Consumer
	conn  *conn
	topic string
}

func (c *conn) Inbox(ctx context.Context, deliver func(provider.Delivery)) (string, provider.Consumer, error) {
	if c.noCreate {
		return "", nil, fmt.Errorf("kafka: a reply address of its own needs a new topic, and creation is turned off; give the reply channel an address: %w", provider.ErrUnsupported)
	}
	topic := inboxPrefix + rand.Text()
	// A crash leaves the topic behind, but not what was in it.
	channel := &provider.Channel{Name: topic, Address: topic, Kafka: provider.KafkaChannel{
		Partitions: 1, Config: map[string]string{"retention.ms": "3600000"},
	}}
	consumer, err := c.Subscribe(ctx, provider.Subscription{Channel: channel, Address: channel.Template()}, deliver)
	if err != nil {
		return "", nil, err
	}
	return topic, &inbox{consumer, c, topic}, nil
}

func (i *inbox) Close(ctx context.Context) error {
	err := i.Consumer.Close(ctx)
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	i.conn.forget(i.topic)
	if _, failure := i.conn.admin.DeleteTopic(ctx, i.topic); failure != nil && !isMissing(failure) {
		err = errors.Join(err, fmt.Errorf("kafka: delete topic %s: %w", i.topic, failure))
	}
	return err
}
