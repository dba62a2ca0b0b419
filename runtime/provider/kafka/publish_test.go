package kafka

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkatest"
)

func TestPublishHonoursItsDeadlineAndSparesOtherCallers(t *testing.T) {
	r := fakeCluster(t, kafkatest.Options{})
	c, channel := r.dial(), r.channel("", 1)
	r.publish(c, channel, "first")
	release := make(chan struct{})
	fake := r.fake.Fake()
	fake.ControlKey(kmsg.Produce.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		fake.DropControl()
		fake.SleepControl(func() { <-release })
		return nil, nil, false
	})
	ctx, cancel := context.WithTimeout(r.ctx, 100*time.Millisecond)
	defer cancel()
	late := outgoing(channel, channel.Address, "late")
	_, err := c.Publish(ctx, late)
	if !errors.Is(err, provider.ErrOutcomeUnknown) || !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want an unknown outcome at the deadline", err)
	}
	clear(late.Body)
	close(release)
	r.publish(c, channel, "next")
	r.equal(r.history(c, channel, provider.Start{}), "first", "late", "next")
}

func TestARefusalIsNotAnUnknownOutcome(t *testing.T) {
	r := fakeCluster(t, kafkatest.Options{})
	c, channel := r.dial(), r.channel("", 1)
	r.fake.Fake().Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.TopicAuthorizationFailed})
	_, err := c.Publish(r.ctx, outgoing(channel, channel.Address, "a"))
	if !errors.Is(err, kerr.TopicAuthorizationFailed) || errors.Is(err, provider.ErrOutcomeUnknown) {
		t.Errorf("got %v", err)
	}
}

func TestKafkaHasNoDedupAndNoExpectedSequence(t *testing.T) {
	r := anyCluster(t)
	c, channel := r.dial(), r.channel("", 1)
	if can := c.Capabilities(); can.Dedup || can.Expect {
		t.Errorf("claims %+v", can)
	}
	r.publish(c, channel, "a", "a")
	m := outgoing(channel, channel.Address, "b")
	m.Expect = provider.Expect{Scope: provider.ExpectStream, Sequence: 1}
	if _, err := c.Publish(r.ctx, m); !errors.Is(err, provider.ErrUnsupported) {
		t.Errorf("got %v, want ErrUnsupported", err)
	}
	r.equal(r.history(c, channel, provider.Start{}), "a", "a")
}

func TestAbortedRecordsAreNeverSeen(t *testing.T) {
	r := anyCluster(t)
	c, channel := r.dial(), r.channel("", 1)
	r.publish(c, channel, "plain")
	producer := r.raw(kgo.TransactionalID(r.name))
	transact := func(body string, outcome kgo.TransactionEndTry) {
		r.must(producer.BeginTransaction())
		r.must(producer.ProduceSync(r.ctx, &kgo.Record{Topic: channel.Address, Value: []byte(body)}).FirstErr())
		r.must(producer.EndTransaction(r.ctx, outcome))
	}
	transact("committed", kgo.TryCommit)
	for range 10 {
		transact("aborted", kgo.TryAbort)
	}
	in := r.subscribe(c, r.group(channel))
	in.expect("plain", "committed")
	r.eventually("the group to pass the markers", func() bool { return r.lag(c, r.group(channel)) == 0 })
	in.finish()
	r.equal(r.history(c, channel, provider.Start{}), "plain", "committed")
	r.equal(r.history(c, channel, provider.Start{Policy: provider.StartLast}), "committed")
}

func TestAnEmptyBodyIsNoTombstone(t *testing.T) {
	r := anyCluster(t)
	channel := r.channel("", 1)
	_, err := r.dial().Publish(r.ctx, &provider.Outgoing{Channel: channel, Message: provider.Message{Address: channel.Address}})
	r.must(err)
	record := r.raw(kgo.ConsumeTopics(channel.Address)).PollFetches(r.ctx).Records()[0]
	if record.Value == nil || record.Key != nil || len(record.Headers) > 0 {
		t.Errorf("record %+v", record)
	}
}

func TestTombstonesTravelBothWaysAndThroughAReplay(t *testing.T) {
	r := anyCluster(t)
	c := r.dial()
	s := r.group(r.channel("", 1))
	topic := s.Channel.Address
	m := outgoing(s.Channel, topic, "")
	m.Tombstone = true
	if _, err := c.Publish(r.ctx, m); err == nil {
		t.Error("a tombstone with no key was published")
	}
	m.Key = "ours"
	_, err := c.Publish(r.ctx, m)
	r.must(err)
	peer := r.raw(kgo.ConsumeTopics(topic))
	if record := peer.PollFetches(r.ctx).Records()[0]; record.Value != nil || string(record.Key) != "ours" {
		t.Errorf("record %+v", record)
	}
	r.must(peer.ProduceSync(r.ctx,
		&kgo.Record{Topic: topic, Key: []byte("theirs")},
		&kgo.Record{Topic: topic, Key: []byte("empty"), Value: []byte{}},
	).FirstErr())

	in := r.subscribe(c, s)
	describe := func(deliveries []provider.Delivery) (all []string) {
		for _, d := range deliveries {
			all = append(all, fmt.Sprint(d.Message().Key, " ", d.Message().Tombstone))
		}
		return all
	}
	received := in.expect("", "", "")
	r.equal(describe(received), "ours true", "theirs true", "empty false")
	for i, d := range received {
		l := letter(s, fmt.Sprint("0", i), nil)
		l.Message = d.Message().Message
		r.must(c.PutDeadLetter(r.ctx, s.Channel, l))
	}
	for l, err := range c.DeadLetters(r.ctx, provider.DeadLetterQuery{Channels: []*provider.Channel{s.Channel}}) {
		r.must(err)
		r.must(c.Replay(r.ctx, s.Channel, l))
	}
	r.equal(describe(in.expect("", "", "")), "ours true", "theirs true", "empty false")
}

func TestAnOpenTransactionHoldsBackNoEarlierRecordAndLosesNone(t *testing.T) {
	r := anyCluster(t)
	c := r.dial()
	s := r.group(r.channel("", 1))
	r.publish(c, s.Channel, "before")
	producer := r.raw(kgo.TransactionalID(r.name))
	r.must(producer.BeginTransaction())
	r.must(producer.ProduceSync(r.ctx, &kgo.Record{Topic: s.Channel.Address, Value: []byte("open")}).FirstErr())
	r.publish(c, s.Channel, "after")

	in := r.subscribe(c, s)
	in.expect("before")
	r.equal(r.history(c, s.Channel, provider.Start{}), "before")
	in.finish()
	in = r.subscribe(c, s)
	r.must(producer.EndTransaction(r.ctx, kgo.TryCommit))
	in.expect("open", "after")
	if n := in.missedCount(); n > 0 {
		t.Errorf("%d records are reported as missed", n)
	}
}

func TestAReplyCreatesNoTopic(t *testing.T) {
	r := anyCluster(t)
	m := outgoing(r.channel("", 1), r.name+"-gone", "a")
	m.Reply = true
	if _, err := r.dial().Publish(r.ctx, m); !errors.Is(err, errNoTopic) {
		t.Errorf("got %v", err)
	}
}

func TestAReplyToARequesterThatHasGoneIsDropped(t *testing.T) {
	r := anyCluster(t)
	requester, earlier, later := r.dial(), r.dial(), r.dial()
	address, inbox, err := requester.Inbox(r.ctx, func(provider.Delivery) {})
	r.must(err)
	reply := func(c *conn, to string) error {
		_, err := c.Publish(r.ctx, &provider.Outgoing{Reply: true, Message: provider.Message{Address: to}})
		return err
	}
	r.must(errors.Join(reply(earlier, address), inbox.Close(r.ctx), reply(earlier, address), reply(later, address)))

	s := r.group(r.channel("", 1))
	r.subscribe(later, s)
	if err := reply(later, replayTopic(s.Channel, s.Group, s.Channel.Address)); err == nil {
		t.Error("a requester had its reply put among a group's replays")
	}
}

func TestAResponderForgetsTheInboxesThatAreGone(t *testing.T) {
	r := fakeCluster(t, kafkatest.Options{})
	requester, responder := r.dial(), r.dial()
	answerNewInbox := func() (string, provider.Consumer) {
		address, inbox, err := requester.Inbox(r.ctx, func(provider.Delivery) {})
		r.must(err)
		_, err = responder.Publish(r.ctx, &provider.Outgoing{Reply: true, Message: provider.Message{Address: address}})
		r.must(err)
		return address, inbox
	}
	open, _ := answerNewInbox()
	closed, inbox := answerNewInbox()
	r.must(inbox.Close(r.ctx))
	answerNewInbox()
	if !responder.knows(open) || responder.knows(closed) {
		t.Errorf("knows the open inbox: %v, and the closed one: %v", responder.knows(open), responder.knows(closed))
	}
}
