package kafka

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/envelope"
	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/runtime/metrics"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkabinding"
)

type lamp struct {
	ID string `json:"id"`
	N  int    `json:"n"`
}

// lamps is a document whose three channels share a topic. The first is named
// after it, and the other two carry the same message.
type lamps struct {
	*rig
	bus               *bus.Bus
	measured, on, off *generated.ChannelOf[bus.None]
	reading, switched *generated.MessageOf[lamp, bus.None]

	mu      sync.Mutex
	handled []string
	failing bool
}

func newLamps(t *testing.T) *lamps {
	l := &lamps{
		rig:      anyCluster(t),
		reading:  bus.Define[lamp](bus.Def{Type: "lamp.measured", Key: "/id"}).Message,
		switched: bus.Define[lamp](bus.Def{Type: "lamp.switched", Key: "/id"}).Message,
	}
	var channels []*bus.Channel
	channel := func(name, address, topic string, m bus.Message) *generated.ChannelOf[bus.None] {
		c := &generated.ChannelOf[bus.None]{Channel: bus.Channel{
			Spec: provider.Channel{Name: name, Address: address, Bindings: provider.Bindings{kafkabinding.Channel{Topic: topic, Sharers: []string{l.name, "lamps/on", "lamps/off"}}}}, Messages: []bus.Message{m},
		}}
		channels = append(channels, &c.Channel)
		return c
	}
	l.measured, l.on, l.off = channel("measured", l.name, "", l.reading), channel("on", "lamps/on", l.name, l.switched), channel("off", "lamps/off", l.name, l.switched)
	var err error
	l.bus, err = bus.Connect(l.ctx, generated.NewDocument("lamps", channels, nil), bus.URL("kafka://"+strings.Join(l.hosts, ",")),
		bus.WithLogger(slog.New(slog.NewTextHandler(t.Output(), nil))))
	l.must(err)
	t.Cleanup(func() { l.must(l.bus.Close(l.ctx)) })
	return l
}

func (l *lamps) message(c *generated.ChannelOf[bus.None]) *generated.MessageOf[lamp, bus.None] {
	return c.Messages[0].(*generated.MessageOf[lamp, bus.None])
}

func (l *lamps) send(c *generated.ChannelOf[bus.None], n int, opts ...bus.PublishOption) {
	l.Helper()
	_, err := generated.Publish(l.ctx, l.bus, c, l.message(c), nil, nil, &lamp{"a", n}, opts...)
	l.must(err)
}

func (l *lamps) subscription(c *generated.ChannelOf[bus.None]) bus.Subscription {
	handler := bus.On(c, l.message(c), func(_ context.Context, e bus.Event[lamp, bus.None, bus.None]) error {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.failing {
			return bus.Permanent(errors.New("failing"))
		}
		l.handled = append(l.handled, fmt.Sprint(c.Spec.Name, " ", e.Payload.N))
		return nil
	})
	return bus.Subscribe(&bus.Operation{Name: c.Spec.Name, Channel: &c.Channel}, []bus.Handler{handler}, bus.Group(l.name))
}

func (l *lamps) run(channels ...*generated.ChannelOf[bus.None]) *bus.Running {
	l.Helper()
	var subs []bus.Subscription
	for _, c := range channels {
		subs = append(subs, l.subscription(c))
	}
	running, err := l.bus.Subscribe(l.ctx, subs...)
	l.must(err)
	return running
}

func (l *lamps) expect(want ...string) {
	l.Helper()
	var got []string
	l.eventually("the handlers", func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		got = slices.Clone(l.handled)
		return len(got) >= len(want)
	})
	l.equal(got, want...)
}

func TestOneGroupReadsChannelsThatShareATopicInOrder(t *testing.T) {
	l := newLamps(t)
	l.run(l.on, l.measured, l.off)
	for n, c := range []*generated.ChannelOf[bus.None]{l.off, l.measured, l.on, l.off} {
		l.send(c, n)
	}
	l.expect("off 0", "measured 1", "on 2", "off 3")
	l.eventually("the counters", func() bool {
		return l.bus.Metrics().Sum(metrics.Labels{Channel: "off", Group: l.name}).Counts[metrics.Handled] == 2
	})
	described, err := l.admin().DescribeGroups(l.ctx, l.name)
	l.must(err)
	if members := described[l.name].Members; len(members) != 1 {
		t.Errorf("the group has %d members", len(members))
	}
}

func TestChannelsThatShareATopicKeepTheirOwnEnvelopes(t *testing.T) {
	l := newLamps(t)
	l.off.Wrapper = envelope.Flat
	l.run(l.on, l.off)
	l.send(l.off, 1)
	l.send(l.on, 2)
	l.expect("off 1", "on 2")
}

func TestOtherChannelsOfATopicAreSkipped(t *testing.T) {
	for _, name := range []string{"on", "measured"} {
		t.Run(name, func(t *testing.T) {
			l := newLamps(t)
			mine := map[string]*generated.ChannelOf[bus.None]{"on": l.on, "measured": l.measured}[name]
			l.run(mine)
			for _, c := range []*generated.ChannelOf[bus.None]{l.off, l.measured, l.on} {
				l.send(c, 1)
			}
			l.send(mine, 2)
			l.expect(name+" 1", name+" 2")
			if counts := l.bus.Metrics().Total().Counts; counts[metrics.Skipped] != 2 || counts[metrics.DeadLetters] != 0 {
				t.Errorf("counts %v", counts)
			}
			if _, err := l.bus.Subscribe(l.ctx, l.subscription(l.off)); err == nil || !strings.Contains(err.Error(), "one call") {
				t.Errorf("a second consumer of the group, which would take half of the partitions: %v", err)
			}
		})
	}
}

func TestAStrangersRecordsOnASharedTopicGoByTheirType(t *testing.T) {
	l := newLamps(t)
	l.run(l.on, l.measured)
	client := l.raw()
	for n, headers := range [][]kgo.RecordHeader{
		{{Key: "ce_type", Value: []byte("lamp.measured")}},
		{{Key: "ce_type", Value: []byte("lamp.switched")}},
		{{Key: "ce_type", Value: []byte("lamp.measured")}, {Key: addressHeader, Value: []byte("another/document")}},
	} {
		record := &kgo.Record{Topic: l.name, Key: []byte("a"), Value: fmt.Appendf(nil, `{"id":"a","n":%d}`, n), Headers: headers}
		l.must(client.ProduceSync(l.ctx, record).FirstErr())
	}
	l.expect("measured 0", "on 1", "measured 2")
}

func TestAReplayOnASharedTopicArrivesWhicheverChannelComesFirst(t *testing.T) {
	l := newLamps(t)
	l.failing = true
	running := l.run(l.on, l.off)
	l.send(l.off, 1)
	letters := l.bus.DeadLetters(bus.DeadLetterFilter{Channel: "off"})
	l.eventually("the dead letter", func() bool {
		n, err := letters.Count(l.ctx)
		return err == nil && n == 1
	})
	l.must(running.Stop(l.ctx))
	_, err := letters.Replay(l.ctx)
	l.must(err)
	l.failing = false
	l.run(l.measured, l.on, l.off)
	l.expect("off 1")
}

func TestTheBusDropsRepeatsAndRefusesAnExpectedSequence(t *testing.T) {
	l := newLamps(t)
	l.run(l.on)
	l.send(l.on, 1, bus.WithID("first"))
	l.send(l.on, 2, bus.WithID("first"))
	l.send(l.on, 3)
	l.expect("on 1", "on 3")
	_, err := generated.Publish(l.ctx, l.bus, l.on, l.switched, nil, nil, &lamp{}, bus.WithExpectedSequence(3))
	if !errors.Is(err, bus.ErrUnsupported) {
		t.Errorf("got %v", err)
	}
}
