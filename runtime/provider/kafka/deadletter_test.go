package kafka

import (
	"bytes"
	"crypto/rand"
	"errors"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkabinding"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkatest"
)

func letter(s provider.Subscription, id string, body []byte) *provider.DeadLetter {
	return &provider.DeadLetter{
		ID: id, Channel: s.Channel.Name, Subscription: s.Address.String(), Group: s.Group,
		Message: provider.Message{Address: s.Channel.Address, Body: body},
	}
}

func (r *rig) letters(c *conn, channel *provider.Channel) (ids []string, failure error) {
	for l, err := range c.DeadLetters(r.ctx, provider.DeadLetterQuery{Channels: []*provider.Channel{channel}}) {
		if err != nil {
			return ids, err
		}
		ids = append(ids, l.ID)
	}
	return ids, nil
}

func TestDeadLettersNeverExpireAndAreDeletedByTombstone(t *testing.T) {
	r := anyCluster(t)
	c, channel := r.dial(), r.channel("", 1)
	provider.Rebind(&channel.Bindings, func(b *kafkabinding.Channel) { b.Config = map[string]string{"retention.ms": "1000"} })
	s := r.group(channel)
	for _, id := range []string{"0a", "0b", "0b", "0c"} {
		r.must(c.PutDeadLetter(r.ctx, channel, letter(s, id, nil)))
	}
	r.must(c.DeleteDeadLetter(r.ctx, channel, letter(s, "0a", nil)))
	ids, err := r.letters(c, channel)
	r.must(err)
	r.equal(ids, "0b", "0c")

	settings, err := c.settings(r.ctx, deadTopic(channel))
	r.must(err)
	r.equal([]string{settings["cleanup.policy"], settings["retention.ms"], settings["retention.bytes"]}, "compact", "-1", "-1")
}

func TestListingEndsWhereCompactionTookTheLastRecords(t *testing.T) {
	r := fakeCluster(t, kafkatest.Options{})
	c, channel := r.dial(), r.channel("", 1)
	provider.Rebind(&channel.Bindings, func(b *kafkabinding.Channel) { b.Config = map[string]string{"cleanup.policy": "compact"} })
	r.publish(c, channel, "a", "b")
	// A scan that ends past the last record is what a reader sees of such a topic.
	id := partitionID{topic: channel.Address}
	var bodies []string
	for record, err := range c.scan(r.ctx, extent{offsets{id: 0}, offsets{id: 3}}) {
		r.must(err)
		bodies = append(bodies, string(record.Value))
	}
	r.equal(bodies, "a", "b")
	if left, err := c.hasRecord(r.ctx, id, 1, 3); !left || err != nil {
		t.Errorf("the record at offset 1 was not found: %v", err)
	}
}

func TestAStrayRecordHidesNoLetter(t *testing.T) {
	r := anyCluster(t)
	c, channel := r.dial(), r.channel("", 1)
	r.must(c.PutDeadLetter(r.ctx, channel, letter(r.group(channel), "0a", nil)))
	r.must(r.raw().ProduceSync(r.ctx, &kgo.Record{Topic: deadTopic(channel), Key: []byte("k"), Value: []byte("v")}).FirstErr())
	r.must(c.PutDeadLetter(r.ctx, channel, letter(r.group(channel), "0b", nil)))
	ids, err := r.letters(c, channel)
	r.equal(ids, "0a", "0b")
	if err == nil || !strings.Contains(err.Error(), "offset 1") {
		t.Errorf("got %v", err)
	}
}

func TestTheLargestMessagesAreDeadLetteredAndReplayed(t *testing.T) {
	r := anyCluster(t)
	c, channel := r.dial(), r.channel("", 1)
	const limit = 3 << 20
	provider.Rebind(&channel.Bindings, func(b *kafkabinding.Channel) { b.Config = map[string]string{limitSetting: "3145728"} })
	s := r.group(channel)
	in := r.subscribe(c, s)

	m := outgoing(channel, channel.Address, "")
	m.Body = make([]byte, limit)
	rand.Read(m.Body)
	if _, err := c.Publish(r.ctx, m); !errors.Is(err, provider.ErrTooLarge) {
		t.Fatalf("got %v, want ErrTooLarge", err)
	}
	m.Body = m.Body[:limit-128]
	_, err := c.Publish(r.ctx, m)
	r.must(err)
	in.expect(string(m.Body))

	// The second fits a topic only when its producer compresses it.
	for _, body := range [][]byte{m.Body, bytes.Repeat([]byte("a"), 4*limit)} {
		l := letter(s, "0a", body)
		r.must(c.PutDeadLetter(r.ctx, channel, l))
		r.must(c.Replay(r.ctx, channel, l))
		if !in.expect(string(body))[0].Message().Replay {
			t.Error("not marked as a replay")
		}
	}
	r.eventually("acked replays to be deleted", func() bool {
		first, err := c.listOffsets(r.ctx, topicSet{replayTopic(channel, s.Group, channel.Address): {partitions: 1}}, earliest)
		return err == nil && first[partitionID{topic: replayTopic(channel, s.Group, channel.Address)}] == 2
	})
}

func TestRenamingAParameterLosesNoReplayAndNoPlace(t *testing.T) {
	r := anyCluster(t)
	c := r.dial()
	narrowed := func(param string) (s provider.Subscription) {
		s = r.group(r.channel(".{region}.{"+param+"}", 1))
		var err error
		s.Address, err = s.Address.Narrow("region", "eu", "")
		r.must(err)
		return s
	}
	before, after := narrowed("kind"), narrowed("sort")
	r.publishAt(c, before.Channel, r.name+".eu.a", "handled")
	in := r.subscribe(c, before)
	in.expect("handled")
	in.finish()

	r.must(c.Replay(r.ctx, after.Channel, letter(before, "0a", []byte("replayed"))))
	in = r.subscribe(c, after)
	in.expect("replayed")
	in.finish()
}
