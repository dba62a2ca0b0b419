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
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// Tail says which events to watch.
type Tail struct {
	Channels []*Channel
	// Params keeps the channels that have all of these parameters, at these values.
	Params provider.Headers
	// Types keeps the events of these messages. Empty means all, those that cannot be identified too.
	Types []string
	// Start comes from [ParseStart].
	Start Start
}

// Start is where in a channel's events a tail begins.
type Start struct {
	option bus.SubscribeOption
	// fromPresent is true if it takes every event that is published from now on.
	fromPresent bool
}

// ParseStart reads a deliver policy by its name, a sequence, a time or an age.
func ParseStart(text string) (Start, error) {
	named := map[string]bus.SubscribeOption{
		"new": bus.DeliverNew(), "all": bus.DeliverAll(), "last": bus.DeliverLast(), "lastPerSubject": bus.DeliverLastPerSubject(),
	}
	if option, ok := named[text]; ok {
		return Start{option: option, fromPresent: true}, nil
	}
	if n, err := strconv.ParseUint(text, 10, 64); err == nil {
		return Start{option: bus.DeliverFromSequence(n)}, nil
	}
	t, err := ParseTime(text)
	if err != nil {
		return Start{}, fmt.Errorf("%w, nor a sequence, new, all, last or lastPerSubject", err)
	}
	return Start{option: bus.DeliverFromTime(t)}, nil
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

// absentPoll is how often a tail looks for the channels that the broker does not have yet.
const absentPoll = time.Second

// Watch is a running tail.
type Watch struct {
	// Events yields each channel's events in order.
	Events chan Event
	// Failed yields the error that keeps a channel from being watched once it exists.
	Failed chan error
	// Absent names the channels that the broker did not have at the start. Each is watched once it exists.
	Absent []string

	session *Session
	tail    Tail
	watched []*Channel
}

// Tail watches until ctx ends. It takes nothing from any group and stores no dead letter.
func (s *Session) Tail(ctx context.Context, t Tail) (*Watch, error) {
	if s.bus.Capabilities().System == "rabbitmq" {
		if queues := where(t.Channels, func(c *Channel) bool { return !amqp.Observable(&c.Spec) }); len(queues) > 0 {
			return nil, fmt.Errorf("a queue with no exchange cannot be watched without taking its messages: name other channels than %s",
				strings.Join(each(queues, (*Channel).name), ", "))
		}
	}
	w := &Watch{Events: make(chan Event), Failed: make(chan error, 1), session: s, tail: t}
	absent, err := w.add(ctx, t.Channels, t.Start.option)
	if err != nil {
		return nil, err
	}
	w.Absent = each(absent, (*Channel).name)
	go w.addLater(ctx, absent)
	return w, nil
}

// addLater watches each of the channels once someone has created it.
func (w *Watch) addLater(ctx context.Context, absent []*Channel) {
	start := w.tail.Start.option
	// All that such a channel holds was published after the tail began.
	if w.tail.Start.fromPresent && slices.Contains(w.session.bus.Capabilities().Starts, provider.StartAll) {
		start = bus.DeliverAll()
	}
	for len(absent) > 0 && providerkit.Sleep(ctx, absentPoll) {
		found, err := w.session.existing(ctx, absent)
		if len(found) > 0 {
			absent, err = w.add(ctx, absent, start)
		}
		if err != nil && ctx.Err() == nil {
			w.Failed <- err
			return
		}
	}
}

// add watches those of the channels that exist, and returns the others.
func (w *Watch) add(ctx context.Context, channels []*Channel, start bus.SubscribeOption) (absent []*Channel, err error) {
	ready, absent, err := w.session.prepare(ctx, channels)
	if err != nil || len(ready) == 0 {
		return absent, err
	}
	var subs []bus.Subscription
	for _, c := range ready {
		subs = append(subs, w.subscription(ctx, c, start))
		w.watched = append(w.watched, c)
	}
	_, err = w.session.bus.Subscribe(ctx, subs...)
	return absent, err
}

// subscription yields the events of c, but for those that a channel which is watched already yields.
func (w *Watch) subscription(ctx context.Context, c *Channel, start bus.SubscribeOption) bus.Subscription {
	earlier := w.watched
	see := func(raw *bus.RawEvent, err error) {
		if !w.tail.wants(raw.Type) || slices.ContainsFunc(earlier, func(other *Channel) bool { return other.sees(c, raw) }) {
			return
		}
		select {
		case w.Events <- w.session.describe(c, raw, err):
		case <-ctx.Done():
		}
	}
	handler := bus.OnRaw(func(*bus.MessageInfo) bool { return true }, func(_ context.Context, raw *bus.RawEvent) error {
		see(raw, nil)
		return nil
	})
	unreadable := bus.DeadLetterFunc(func(_ context.Context, l *bus.DeadLetter) error {
		raw, err := w.session.bus.Examine(&c.Channel, &l.Message)
		raw.Position = l.Position
		raw.Time = l.PublishedAt
		see(raw, err)
		return nil
	})
	opts := []bus.SubscribeOption{bus.Observe(), bus.DeadLettersTo(unreadable), bus.MaxDeliver(1), bus.Concurrency(1), start}
	for _, p := range w.tail.Params {
		opts = append(opts, bus.Where(p.Name, p.Value))
	}
	return bus.Subscribe(&bus.Operation{Name: c.Spec.Name, Channel: &c.Channel}, []bus.Handler{handler}, opts...)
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
