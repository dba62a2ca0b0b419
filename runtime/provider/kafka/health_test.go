package kafka

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkatest"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

func TestAGroupWithAnotherAssignorIsReportedAndCanBeJoined(t *testing.T) {
	r := anyCluster(t)
	c := r.dial()
	s := r.group(r.channel("", 2))
	r.publish(c, s.Channel, "first")
	other := r.raw(kgo.ConsumerGroup(s.Group), kgo.ConsumeTopics(s.Channel.Address), kgo.Balancers(kgo.RangeBalancer()),
		kgo.DisableAutoCommit(), kgo.HeartbeatInterval(200*time.Millisecond))
	r.must(other.PollFetches(r.ctx).Err())

	refused := r.subscribe(c, s)
	refused.awaitFailing(kerr.InconsistentGroupProtocol)
	refused.finish()

	for i := range 20 {
		r.publish(c, s.Channel, strconv.Itoa(i))
	}
	in := r.subscribe(r.dialWith(kgo.Balancers(kgo.RangeBalancer())), s)
	in.take(1)
	in.awaitWorking()
}

func TestAConsumerThatCannotGoOnReportsItsEnd(t *testing.T) {
	r := fakeCluster(t, kafkatest.Options{Fake: []kfake.Opt{kfake.GroupMinSessionTimeout(time.Minute)}})
	in := r.subscribe(r.dial(), r.group(r.channel("", 1)))
	in.awaitFailing(kerr.InvalidSessionTimeout)
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.failed == nil {
		t.Error("the end is reported as a failure that may pass")
	}
}

func TestADeletedTopicIsReportedUntilItIsBack(t *testing.T) {
	r := anyCluster(t)
	s := r.group(r.channel("", 1))
	r.publish(r.dial(), s.Channel, "a")
	in := r.subscribe(r.dial(noCreate), s)
	in.expect("a")
	_, err := r.admin().DeleteTopic(r.ctx, s.Channel.Address)
	r.must(err)
	in.awaitFailing(errNoTopic)
	r.publish(r.dial(), s.Channel, "b")
	in.expect("b")
	in.awaitWorking()
}

func TestFailingCommitsAreReported(t *testing.T) {
	r := fakeCluster(t, kafkatest.Options{})
	c := r.dial()
	s := r.group(r.channel("", 1))
	in := r.subscribe(c, s)
	fault := r.fake.Fake().Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Err: kerr.UnknownServerError, Count: -1})
	r.publish(c, s.Channel, "a")
	in.expect("a")
	in.awaitFailing(kerr.UnknownServerError)
	fault.Remove()
	in.awaitWorking()
}

func TestAnUnreachableClusterIsReported(t *testing.T) {
	r := fakeCluster(t, kafkatest.Options{Dir: t.TempDir()})
	c := r.dial()
	s := r.group(r.channel("", 1))
	grouped := r.subscribe(c, s)
	s.Group = ""
	alone := r.subscribe(c, s)
	r.fake.Close()
	r.eventually("both reports", func() bool { return grouped.health() != nil && alone.health() != nil })
	r.must(r.fake.Restart())
	grouped.awaitWorking()
	alone.awaitWorking()
}

func TestOnlyTheLeadersOfPartitionsThatAreReadCount(t *testing.T) {
	refused := errors.New("connection refused")
	h := newFetchHealth()
	h.noteConnect(1, refused)
	topics := topicSet{"t": {leaders: []int32{0, 1, noLeader}}}
	for index, want := range []error{nil, refused, kerr.LeaderNotAvailable} {
		if err := h.check(topics, func(id partitionID) bool { return id.index == int32(index) }); !errors.Is(err, want) {
			t.Errorf("partition %d: got %v, want %v", index, err, want)
		}
	}
}

// A process that wakes from a pause runs handlers before its timers have fired.
func TestAPartitionsLeaseReadsTheClock(t *testing.T) {
	for range 100 {
		s := &consumer{member: &membership{lease: providerkit.NewLease(context.Background(), time.Now())}}
		lease, end := s.newLease()
		defer end()
		if lease.Err() == nil {
			t.Fatal("the lease outlived the membership")
		}
	}
}

func TestALeaseIsNotRenewedByAHeartbeatThatIsRefused(t *testing.T) {
	r := fakeCluster(t, kafkatest.Options{})
	c := r.dial()
	s := r.group(r.channel("", 1))
	s.AckWait = 2 * time.Second
	r.publish(c, s.Channel, "a")
	in := r.subscribe(c, s)
	lease := in.take(1)[0].Lease()
	r.fake.Fake().Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Heartbeat}, Err: kerr.NotCoordinator, Count: -1})
	r.eventually("the lease to end", func() bool { return lease.Err() != nil })
	r.eventually("the report", func() bool { return in.health() != nil })
}

func TestRecordsDeletedBeforeTheyAreReadAreCounted(t *testing.T) {
	for _, left := range [][]string{{"5"}, nil} {
		t.Run(fmt.Sprint(len(left), " left"), func(t *testing.T) {
			r := anyCluster(t)
			c := r.dial()
			s := r.group(r.channel("", 1))
			r.publish(c, s.Channel, "0", "1", "2")
			in := r.subscribe(c, s)
			held := in.take(3)
			held[0].Ack()
			held[2].Ack()
			in.finish()

			r.publish(c, s.Channel, "3", "4")
			r.publish(c, s.Channel, left...)
			var before kadm.Offsets
			before.AddOffset(s.Channel.Address, 0, 5, -1)
			deleted, err := r.admin().DeleteRecords(r.ctx, before)
			r.must(errors.Join(err, deleted.Error()))

			in = r.subscribe(c, s)
			in.expect(left...)
			r.eventually("the report", func() bool { return in.missedCount() > 0 })
			r.publish(c, s.Channel, "6")
			in.expect("6")
			in.finish()
			if n := in.missedCount(); n != 3 {
				t.Errorf("%d records are reported as missed, want those at 1, 3 and 4", n)
			}
		})
	}
}

func TestFetchesThatAreRetriedInVainAreReported(t *testing.T) {
	r := fakeCluster(t, kafkatest.Options{})
	c := r.dial()
	s := r.group(r.channel("", 1))
	r.publish(c, s.Channel, "a")
	fault := r.fake.Fake().Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Topic: s.Channel.Address, Err: kerr.KafkaStorageError, Count: -1})
	in := r.subscribe(c, s)
	in.awaitFailing(kerr.KafkaStorageError)
	fault.Remove()
	in.expect("a")
	in.awaitWorking()
}
