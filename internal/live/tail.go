package live

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/amqp"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkabinding"
)

// Tail says which events to watch.
type Tail struct {
	Channels []*Channel
	// Params keeps the channels that have all of these parameters, at these values.
	Params provider.Headers
	// Types keeps the events of these messages. Empty means all, those that cannot be identified too.
	Types []string
	// Start comes from [ParseStart].
	Start bus.SubscribeOption
}

// ParseStart reads a deliver policy by its name, a sequence, a time or an age.
func ParseStart(text string) (bus.SubscribeOption, error) {
	named := map[string]bus.SubscribeOption{
		"new": bus.DeliverNew(), "all": bus.DeliverAll(), "last": bus.DeliverLast(), "lastPerSubject": bus.DeliverLastPerSubject(),
	}
	if start, ok := named[text]; ok {
		return start, nil
	}
	if n, err := strconv.ParseUint(text, 10, 64); err == nil {
		return bus.DeliverFromSequence(n), nil
	}
	t, err := ParseTime(text)
	if err != nil {
		return nil, fmt.Errorf("%w, nor a sequence, new, all, last or lastPerSubject", err)
	}
	return bus.DeliverFromTime(t), nil
}

// ParseTime reads a time in RFC 3339, or an age such as 90m.
func ParseTime(text string) (time.Time, error) {
	if age, err := time.ParseDuration(text); err == nil && age >= 0 {
		return time.Now().Add(-age), nil
	}
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return t, fmt.Errorf("%q is neither a time such as 2027-01-31T09:00:00Z nor an age such as 90m", text)
	}
	return t, nil
}

// Narrow drops the channels on which no wanted event can travel.
func (t *Tail) Narrow() error {
	if err := knownParams(t.Params, t.Channels...); err != nil {
		return err
	}
	t.Channels = where(t.Channels, func(c *Channel) bool {
		lacks := func(p provider.Header) bool { return !slices.Contains(c.paramNames(), p.Name) }
		return !slices.ContainsFunc(t.Params, lacks) && slices.ContainsFunc(c.Messages, func(m bus.Message) bool { return t.wants(m.Name()) }) ||
			len(t.Params)+len(t.Types) == 0
	})
	if len(t.Channels) == 0 {
		return errors.New("none of the channels has these messages and parameters")
	}
	return nil
}

func (t *Tail) wants(name string) bool { return len(t.Types) == 0 || slices.Contains(t.Types, name) }

// Tail starts to watch, and returns the events from then on, each channel's in
// order, until ctx ends. It takes nothing from any group and stores no dead letter.
func (s *Session) Tail(ctx context.Context, t Tail) (<-chan Event, error) {
	if s.bus.Capabilities().System == "rabbitmq" {
		if queues := where(t.Channels, func(c *Channel) bool { return !amqp.Observable(&c.Spec) }); len(queues) > 0 {
			return nil, fmt.Errorf("a queue with no exchange cannot be watched without taking its messages: name other channels than %s",
				strings.Join(each(queues, (*Channel).name), ", "))
		}
	}
	events := make(chan Event)
	var subs []bus.Subscription
	for i, c := range t.Channels {
		see := func(raw *bus.RawEvent, err error) {
			if t.wants(raw.Type) && !slices.ContainsFunc(t.Channels[:i], func(earlier *Channel) bool { return earlier.sees(c, raw) }) {
				select {
				case events <- s.describe(c, raw, err):
				case <-ctx.Done():
				}
			}
		}
		handler := bus.OnRaw(func(*bus.MessageInfo) bool { return true }, func(_ context.Context, raw *bus.RawEvent) error {
			see(raw, nil)
			return nil
		})
		unreadable := bus.DeadLetterFunc(func(ctx context.Context, l *bus.DeadLetter) error {
			raw, err := s.bus.Examine(&c.Channel, &l.Message)
			raw.Position, raw.Time = l.Position, l.PublishedAt
			see(raw, err)
			return nil
		})
		opts := []bus.SubscribeOption{bus.Observe(), bus.DeadLettersTo(unreadable), bus.MaxDeliver(1), bus.Concurrency(1), t.Start}
		for _, p := range t.Params {
			opts = append(opts, bus.Where(p.Name, p.Value))
		}
		subs = append(subs, bus.Subscribe(&bus.Operation{Name: c.Spec.Name, Channel: &c.Channel}, []bus.Handler{handler}, opts...))
	}
	_, err := s.bus.Subscribe(ctx, subs...)
	return events, err
}

// sees reports whether a tail of c is also given an event that arrived on other.
func (c *Channel) sees(other *Channel, raw *bus.RawEvent) bool {
	if raw.Message != nil && !slices.Contains(c.Messages, raw.Message) {
		return false
	}
	if raw.Address == "" {
		return kafkabinding.Of(&c.Spec).Topic == kafkabinding.Of(&other.Spec).Topic
	}
	return c.matches(raw.Address)
}
