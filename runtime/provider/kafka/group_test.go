package kafka

import (
	"crypto/rand"
	"errors"
	"runtime"
	"slices"
	"strconv"
	"testing"
	"time"
	"weak"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkabinding"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkatest"
)

func TestCommitStopsAtTheOldestUnackedRecord(t *testing.T) {
	r := anyCluster(t)
	c, channel := r.dial(), r.channel("", 1)
	s := r.group(channel)
	r.publish(c, channel, "0", "1", "2", "3", "4")
	in := r.subscribe(c, s)
	held := in.take(5)
	held[0].Ack()
	held[2].Ack()
	held[4].Ack()
	r.eventually("the acks", func() bool { return r.lag(c, s) == 2 })
	stored, err := r.admin().FetchOffsets(r.ctx, s.Group)
	r.must(err)
	if at := stored[channel.Address][0].At; at != 1 {
		t.Fatalf("committed offset %d, want 1", at)
	}
	in.finish()

	in = r.subscribe(c, s)
	for _, d := range in.expect("1", "3") {
		if n := d.Message().Deliveries; n != 2 {
			t.Errorf("delivery %d, want 2", n)
		}
	}
	r.publish(c, channel, "5")
	in.expect("5")
	in.finish()
	if lag := r.lag(c, s); lag != 0 {
		t.Errorf("lag %d, want 0", lag)
	}
}

func TestASignalFollowsItsPartitionUntilItIsAcked(t *testing.T) {
	r := anyCluster(t)
	c := r.dial()
	s := r.group(r.channel("", 2))
	send := func(s provider.Subscription, index int32, body string) {
		l := letter(s, "0a", []byte(body))
		l.Place = provider.Place{Line: "line", Shard: partitionID{s.Channel.Address, index}.shard()}
		r.must(c.Replay(r.ctx, s.Channel, l))
	}
	first := r.subscribe(r.dial(), s)
	r.publish(c, s.Channel, "event")
	event := first.expect("event")[0]
	index := event.Message().Position.Partition
	send(s, index, "same")
	if d := first.take(1)[0]; d.Lease() != event.Lease() || d.Message().Shard != event.Message().Shard || !d.Message().Replay {
		t.Errorf("the signal is %+v, and the event %+v", d.Message(), event.Message())
	}
	send(s, 1-index, "other")
	first.take(1)
	ids, err := r.letters(c, s.Channel)
	r.must(err)
	r.equal(ids)

	second := r.subscribe(r.dial(), s)
	moved := second.take(1)[0]
	moved.Ack()
	first.finish()
	second.expect(map[string]string{"same": "other", "other": "same"}[string(moved.Message().Body)])
	second.finish()

	last := r.subscribe(r.dial(), s)
	send(s, 0, "last")
	last.expect("last")
	last.finish()
}

func TestAStuckConsumerNeitherBlocksARebalanceNorIsEvicted(t *testing.T) {
	r := anyCluster(t)
	c, channel := r.dial(), r.channel("", 2)
	s := r.group(channel)
	s.MaxPending = 1
	for i := range 20 {
		r.publish(c, channel, strconv.Itoa(i))
	}
	stuck := r.subscribe(c, s)
	stuck.take(1)
	s.MaxPending = 100
	r.subscribe(r.dial(), s).take(1)

	groups, err := r.admin().DescribeGroups(r.ctx, s.Group)
	r.must(err)
	if n := len(groups[s.Group].Members); n != 2 {
		t.Fatalf("%d members, want 2", n)
	}
}

func TestStartingAtTheEndKeepsWhatComesDuringDowntime(t *testing.T) {
	for _, busy := range []bool{false, true} {
		t.Run("group busy on another channel "+strconv.FormatBool(busy), func(t *testing.T) {
			r := anyCluster(t)
			c, channel := r.dial(), r.channel("", 3)
			if busy {
				other := r.channel("-other", 1)
				r.publish(c, other, "other")
				r.subscribe(c, r.group(other)).expect("other")
			}
			s := r.group(channel)
			s.Start.Policy = provider.StartNew
			r.publish(c, channel, "old")
			r.subscribe(c, s).finish()
			r.publish(c, channel, "a", "b", "c", "d")
			in := r.subscribe(r.dial(), s)
			in.expect("a", "b", "c", "d")
			in.finish()
		})
	}
}

func TestABrokerThatHasNotHeardOfATopicDoesNotMoveTheStart(t *testing.T) {
	r := fakeCluster(t, kafkatest.Options{})
	c := r.dial()
	s := r.group(r.channel("", 1))
	s.Start.Policy = provider.StartNew
	r.publish(c, s.Channel, "old")
	r.must(c.ensureLetterTopic(r.ctx, s.Channel, replayTopic(s.Channel, s.Group, s.Channel.Address)))
	r.fake.Fake().ControlKey(kmsg.Metadata.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		topics := request.(*kmsg.MetadataRequest).Topics
		if len(topics) != 2 {
			return nil, nil, false
		}
		response := request.ResponseKind().(*kmsg.MetadataResponse)
		for _, topic := range topics {
			response.Topics = append(response.Topics, kmsg.MetadataResponseTopic{Topic: topic.Topic, ErrorCode: kerr.UnknownTopicOrPartition.Code})
		}
		return response, nil, true
	})
	r.subscribe(c, s).finish()
	r.publish(c, s.Channel, "while down")
	r.subscribe(c, s).expect("while down")
}

func TestOneGroupIDOnSeveralChannels(t *testing.T) {
	r := anyCluster(t)
	c, a, b := r.dial(), r.channel("-a", 2), r.channel("-b", 2)
	inA, inB := r.subscribe(c, r.group(a)), r.subscribe(c, r.group(b))
	r.publish(c, a, "a1", "a2")
	r.publish(c, b, "b1", "b2")
	inA.expect("a1", "a2")
	inB.expect("b1", "b2")
	inA.finish()
	inB.finish()

	stored, err := r.admin().FetchOffsets(r.ctx, r.group(a).Group)
	r.must(err)
	for _, topic := range []string{a.Address, b.Address} {
		if sum := max(stored[topic][0].At, 0) + max(stored[topic][1].At, 0); sum != 2 {
			t.Errorf("group has passed %d records of %s, want 2", sum, topic)
		}
	}
}

func TestTwoAddressesOnOneTopicNeedTwoGroups(t *testing.T) {
	r := anyCluster(t)
	c, a, b := r.dial(), r.channel("-a", 1), r.channel("-b", 1)
	for _, c := range []*provider.Channel{a, b} {
		provider.Rebind(&c.Bindings, func(k *kafkabinding.Channel) { k.Topic = r.name })
	}
	r.subscribe(c, r.group(a))
	if _, err := c.Subscribe(r.ctx, r.group(b), nil); !errors.Is(err, provider.ErrUnsupported) {
		t.Fatalf("got %v, want ErrUnsupported", err)
	}
}

func TestProvisionHoldsThePlaceOfANewGroup(t *testing.T) {
	for policy, want := range map[provider.StartPolicy][]string{provider.StartNew: {"since"}, provider.StartAll: {"before", "since"}} {
		t.Run(string(policy), func(t *testing.T) {
			r := anyCluster(t)
			c, channel := r.dial(), r.channel("", 1)
			s := r.group(channel)
			s.Start.Policy = provider.StartNew
			r.publish(c, channel, "before")
			_, err := c.Provision(r.ctx, provider.Topology{Channels: []*provider.Channel{channel}, Groups: []provider.Subscription{s}})
			r.must(err)
			r.publish(c, channel, "since")
			s.Start.Policy = policy
			r.subscribe(r.dial(), s).expect(want...)
		})
	}
}

func TestARefusedSessionTimeoutIsRaised(t *testing.T) {
	r := fakeCluster(t, kafkatest.Options{Fake: []kfake.Opt{kfake.GroupMinSessionTimeout(8 * time.Second)}})
	c, channel := r.dial(), r.channel("", 1)
	s := r.group(channel)
	s.AckWait = time.Second
	r.publish(c, channel, "a")
	r.subscribe(c, s).expect("a")
}

func TestASmallMetadataLimitStillCommits(t *testing.T) {
	r := fakeCluster(t, kafkatest.Options{})
	r.fake.Fake().Fault(kfake.Fault{
		Keys: []kmsg.Key{kmsg.OffsetCommit}, Err: kerr.OffsetMetadataTooLarge, Count: -1,
		When: func(request kmsg.Request) bool {
			return len(*request.(*kmsg.OffsetCommitRequest).Topics[0].Partitions[0].Metadata) > 0
		},
	})
	c, channel := r.dial(), r.channel("", 1)
	r.publish(c, channel, "a")
	in := r.subscribe(c, r.group(channel))
	in.expect("a")
	r.eventually("the commit", func() bool { return r.lag(c, r.group(channel)) == 0 })
}

func TestLeasesEndWhileTheBrokerIsUnreachable(t *testing.T) {
	r := fakeCluster(t, kafkatest.Options{Dir: t.TempDir()})
	c, channel := r.dial(), r.channel("", 1)
	s := r.group(channel)
	s.AckWait = 2 * time.Second
	r.publish(c, channel, "a")
	in := r.subscribe(c, s)
	lease := in.take(1)[0].Lease()

	r.fake.Close()
	r.eventually("the lease to end", func() bool { return lease.Err() != nil })
	r.must(r.fake.Restart())
	r.publish(c, channel, "b")
	in.expect("a", "b")
}

func TestARecreatedTopicIsReadFromItsBeginning(t *testing.T) {
	r := anyCluster(t)
	c, channel := r.dial(), r.channel("", 1)
	s := r.group(channel)
	grouped := r.subscribe(c, s)
	s.Group = ""
	alone := r.subscribe(c, s)
	r.publish(c, channel, "a", "b")
	grouped.expect("a", "b")
	alone.expect("a", "b")
	r.eventually("the acks", func() bool { return r.lag(c, r.group(channel)) == 0 })

	r.recreate(channel, "c", "d", "e")
	for _, in := range []*reader{grouped, alone} {
		if first := string(in.take(1)[0].Message().Body); first != "c" {
			t.Errorf("first delivery is %q, want c", first)
		}
	}
}

func TestAddedPartitionsAreRead(t *testing.T) {
	r := anyCluster(t)
	c, channel := r.dial(), r.channel("", 1)
	s := r.group(channel)
	s.Start.Policy = provider.StartNew
	grouped := r.subscribe(c, s)
	s.Group = ""
	alone := r.subscribe(c, s)
	r.publish(c, channel, "first")
	grouped.expect("first")
	alone.expect("first")

	_, err := r.admin().UpdatePartitions(r.ctx, 3, channel.Address)
	r.must(err)
	bodies := []string{"a", "b", "c", "d", "e", "f"}
	r.publish(r.dial(), channel, bodies...)
	alone.expect(bodies...)
	if !slices.ContainsFunc(grouped.expect(bodies...), func(d provider.Delivery) bool { return d.Message().Position.Partition > 0 }) {
		t.Error("no record went to a new partition")
	}
}

func TestLeasesEndWhenTheBrokerFallsSilent(t *testing.T) {
	r := fakeCluster(t, kafkatest.Options{})
	c, channel := r.dial(), r.channel("", 1)
	s := r.group(channel)
	s.AckWait = time.Second
	r.publish(c, channel, "a")
	in := r.subscribe(c, s)
	lease := in.take(1)[0].Lease()

	fake := r.fake.Fake()
	fake.ControlKey(kmsg.Heartbeat.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		fake.DropControl()
		fake.SleepControl(func() { <-lease.Done() })
		return nil, nil, false
	})
	select {
	case <-lease.Done():
	case <-time.After(8 * time.Second): // the client itself would wait ten
		t.Fatal("the lease outlived the session")
	}
	in.expect("a")
}

func TestLargeRecordsAreHeldUpToAByteLimit(t *testing.T) {
	const size = 900_000
	const limit = provider.MaxPendingBytes / size
	r := anyCluster(t)
	c, s := r.dial(), r.group(r.channel("", 1))
	s.MaxPending = 1000
	m := outgoing(s.Channel, s.Channel.Address, "key")
	m.Body = make([]byte, size)
	rand.Read(m.Body)
	for range 2 * limit {
		_, err := c.Publish(r.ctx, m)
		r.must(err)
	}
	in := r.subscribe(c, s)
	held := in.take(limit)
	time.Sleep(time.Second) // for what must not come
	if in.waiting() == limit {
		t.Fatal("the whole backlog was fetched")
	}
	for _, d := range held {
		d.Ack()
	}
	in.take(limit)
}

func TestRecordsThatWaitKeepNoOthersInMemory(t *testing.T) {
	const rounds, each = 40, 50
	r := anyCluster(t)
	c, s := r.dial(), r.group(r.channel("", 1))
	in := r.subscribe(c, s)
	m := outgoing(s.Channel, s.Channel.Address, "key")
	m.Body, m.Headers = make([]byte, 100), provider.Headers{{Name: "name", Value: "value"}}
	var waiting []provider.Delivery
	var acked []weak.Pointer[byte]
	for range rounds {
		for _, result := range c.PublishBatch(r.ctx, slices.Repeat([]provider.Outgoing{*m}, each)) {
			r.must(result.Err)
		}
		taken := in.take(each)
		for _, d := range taken[1:] {
			acked = append(acked, weak.Make(&d.Message().Body[0]))
			d.Ack()
		}
		waiting = append(waiting, taken[0])
		clear(taken)
	}
	r.eventually("acked records to be freed", func() bool {
		runtime.GC()
		acked = slices.DeleteFunc(acked, func(p weak.Pointer[byte]) bool { return p.Value() == nil })
		return len(acked) < rounds*each/4
	})
	runtime.KeepAlive(waiting)
}

func TestRecordsThatWereFetchedAheadStayBehindWhenTheirPartitionMoves(t *testing.T) {
	const events = 200
	r := anyCluster(t)
	s := r.group(r.channel("", 2))
	s.MaxPending = 1
	var batch []provider.Outgoing
	for i := range events {
		batch = append(batch, *outgoing(s.Channel, s.Channel.Address, strconv.Itoa(i)))
	}
	for _, result := range r.dial().PublishBatch(r.ctx, batch) {
		r.must(result.Err)
	}
	in := r.subscribe(r.dial(), s)
	r.eventually("a delivery", func() bool { return in.waiting() > 0 })
	other := r.subscribe(r.dial(), s)
	other.take(1)
	other.finish()
	r.eventually("the partition to come back", func() bool { return in.partitions() == 2 })

	next := map[int32]uint64{}
	for next[0]+next[1] < events {
		d := in.take(1)[0]
		if d.Lease().Err() != nil {
			continue
		}
		at := d.Message().Position
		if at.Sequence != next[at.Partition] {
			t.Fatalf("got %+v, want offset %d", at, next[at.Partition])
		}
		next[at.Partition]++
		d.Ack()
	}
}
