package kafka

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkabinding"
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
	// The application's name lets an ACL keep other services from reading the replies.
	topic := inboxPrefix + slug(c.application) + "." + rand.Text()
	// A crash leaves the topic behind, but not what was in it.
	channel := &provider.Channel{Name: topic, Address: topic, Bindings: provider.Bindings{kafkabinding.Channel{
		Partitions: 1, Config: map[string]string{"retention.ms": "3600000"},
	}}}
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

// forgetClosedInboxes keeps a responder from remembering, and its client from asking
// about, the inbox of every requester that it has ever answered.
func (c *conn) forgetClosedInboxes(ctx context.Context) {
	var inboxes []string
	for topic := range c.limits.Range {
		if name := topic.(string); strings.HasPrefix(name, inboxPrefix) {
			inboxes = append(inboxes, name)
		}
	}
	if len(inboxes) == 0 {
		return
	}
	open, _, err := c.lookUp(ctx, inboxes...)
	if err != nil {
		return // the next new requester brings another try
	}
	for _, name := range inboxes {
		if _, exists := open[name]; !exists {
			c.forget(name)
		}
	}
}

// answer publishes to an inbox. One that is gone takes the reply as NATS would,
// since handling the request again would not bring its requester back.
func (c *conn) answer(ctx context.Context, m *provider.Outgoing) (at provider.Position, err error) {
	if !strings.HasPrefix(m.Address, inboxPrefix) {
		return at, errors.New("kafka: the reply address is reserved for evgen")
	}
	if !c.knows(m.Address) {
		c.forgetClosedInboxes(ctx)
	}
	gone := func(err error) bool { return isMissing(err) || errors.Is(err, errNoTopic) }
	// A broker may not yet have heard of an inbox that is new.
	briefly, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
	defer cancel()
	err = retry(briefly, gone, func() (err error) {
		at, err = c.publish(ctx, m)
		return err
	})
	if gone(err) && ctx.Err() == nil {
		c.log.Debug("kafka: dropped a reply, because its inbox no longer exists", "topic", m.Address)
		return at, nil
	}
	return at, err
}
