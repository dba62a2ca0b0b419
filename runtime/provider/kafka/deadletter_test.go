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

	topic := c.deadTopic(channel, s.Group)
	r.equal([]string{r.setting(c, topic, "cleanup.policy"), r.setting(c, topic, "retention.ms"), r.setting(c, topic, "retention.bytes")}, "compact", "-1", "-1")
}

// storeAsBefore stores letters as earlier releases did: in one topic for all groups, with no header.
func (r *rig) storeAsBefore(c *conn, channel *provider.Channel, letters ...*provider.DeadLetter) {
	r.createTopic(c, sharedDeadTopic(channel), 1, map[string]string{"cleanup.policy": "compact"})
	for _, l := range letters {
		value, err := l.MarshalBinary()
		r.must(err)
		r.must(r.raw().ProduceSync(r.ctx, &kgo.Record{Topic: sharedDeadTopic(channel), Key: []byte(l.ID), Value: value}).FirstErr())
	}
}

func TestLettersOfEarlierReleasesAreListedReplayedAndPurged(t *testing.T) {
	r := anyCluster(t)
	c := r.dial()
	s := r.group(r.channel("", 1))
	ungrouped := s
	ungrouped.Group = ""
	r.storeAsBefore(c, s.Channel, letter(s, "0a", []byte("old")), letter(s, "0b", nil), letter(ungrouped, "0c", nil))
	r.must(c.PutDeadLetter(r.ctx, s.Channel, letter(s, "0b", nil)))
	r.must(c.PutDeadLetter(r.ctx, s.Channel, letter(s, "0d", nil)))
	r.must(c.PutDeadLetter(r.ctx, s.Channel, letter(ungrouped, "0e", nil)))

	operator := r.dial(func(c *provider.Config) { c.Application = "operator" })
	var ids []string
	for l, err := range operator.DeadLetters(r.ctx, provider.DeadLetterQuery{Channels: []*provider.Channel{s.Channel}}) {
		r.must(err)
		ids = append(ids, l.ID)
		if l.ID == "0a" {
			r.must(operator.Replay(r.ctx, s.Channel, l))
		}
		r.must(operator.DeleteDeadLetter(r.ctx, s.Channel, l))
	}
	r.equal(ids, "0a", "0b", "0c", "0d", "0e")
	left, err := r.letters(c, s.Channel)
	r.must(err)
	r.equal(left)
	r.subscribe(c, s).expect("old")
}

func TestWithoutCreationTheSharedTopicStillTakesLetters(t *testing.T) {
	r := anyCluster(t)
	s := r.group(r.channel("", 1))
	r.storeAsBefore(r.dial(), s.Channel)
	c := r.dial(noCreate)
	r.must(c.PutDeadLetter(r.ctx, s.Channel, letter(s, "0a", nil)))
	ids, err := r.letters(c, s.Channel)
	r.must(err)
	r.equal(ids, "0a")
}

// Stored letters and users' ACLs depend on this name.
func TestTheNameOfAGroupsDeadLetterTopic(t *testing.T) {
	const want = "evgen.dead.by-group.billing.charge.80ba498a20fd.orders.-.6169d6561416"
	if got := new(conn).deadTopic(&provider.Channel{Address: "orders.{region}"}, "billing.charge"); got != want {
		t.Errorf("got %s", got)
	}
}

func TestTheLongestNamesStillMakeALegalTopic(t *testing.T) {
	long := strings.Repeat("a", 300)
	c := &conn{application: long}
	for _, group := range []string{long, ""} {
		if err := checkTopic(c.deadTopic(&provider.Channel{Address: long}, group)); err != nil {
			t.Error(err)
		}
	}
}

func TestListingEndsWhereCompactionTookTheLastRecords(t *testing.T) {
	r := fakeCluster(t, kafkatest.Options{})
	c, channel := r.dial(), r.channel("", 1)
	provider.Rebind(&channel.Bindings, func(b *kafkabinding.Channel) { b.Config = map[string]string{"cleanup.policy": "compact"} })
	r.publish(c, channel, "a", "b")
	// A scan that ends past the last record is what a reader sees of such a topic.
	id := partitionID{topic: channel.Address}
	var bodies []string
	for record, err := range c.scan(r.ctx, extent{first: offsets{id: 0}, end: offsets{id: 3}}) {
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
	r.must(r.raw().ProduceSync(r.ctx, &kgo.Record{Topic: c.deadTopic(channel, r.group(channel).Group), Key: []byte("k"), Value: []byte("v")}).FirstErr())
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
