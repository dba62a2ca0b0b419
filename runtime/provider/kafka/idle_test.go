package kafka

import (
	"context"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkatest"
)

// countedConn is a connection that is counted while it is open.
type countedConn struct {
	net.Conn
	uncount func()
}

func (c countedConn) Close() error {
	c.uncount()
	return c.Conn.Close()
}

func TestAnIdleMemberKeepsTwoConnectionsAndCanStillRejoin(t *testing.T) {
	const subscriptions = 10
	r := fakeCluster(t, kafkatest.Options{})
	var open atomic.Int64
	counting := kgo.Dialer(func(ctx context.Context, network, host string) (net.Conn, error) {
		connection, err := new(net.Dialer).DialContext(ctx, network, host)
		if err != nil {
			return nil, err
		}
		open.Add(1)
		return countedConn{connection, sync.OnceFunc(func() { open.Add(-1) })}, nil
	})
	c, err := Dialer(counting, kgo.ConnIdleTimeout(10*time.Minute))(r.ctx, provider.Config{Hosts: r.hosts})
	r.must(err)
	defer func() { r.must(c.Close(r.ctx)) }()

	publisher := r.dial()
	var s provider.Subscription
	for i := range subscriptions {
		s = r.group(r.channel(strconv.Itoa(i), 2))
		s.Group += strconv.Itoa(i)
		r.publish(publisher, s.Channel, "event")
		r.subscribe(c.(*conn), s).expect("event")
	}
	const shared = 8 // at most, for the connection's own two clients
	r.eventually("connections to close", func() bool { return open.Load() <= 2*subscriptions+shared })

	second := r.subscribe(publisher, s)
	r.eventually("a partition to move", func() bool { return second.partitions() == 1 })
}

func (in *reader) partitions() int {
	s := in.Consumer.(*consumer)
	s.mu.Lock()
	defer s.mu.Unlock()
	held := 0
	for id := range s.partitions {
		if id.topic != s.replays {
			held++
		}
	}
	return held
}

func TestARebalanceNeitherWaitsForTheClientsHeartbeatNorGoesOn(t *testing.T) {
	r := fakeCluster(t, kafkatest.Options{})
	var joins atomic.Int64
	r.fake.Fake().ControlKey(kmsg.JoinGroup.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		joins.Add(1)
		return nil, nil, false
	})
	s := r.group(r.channel("", 6))
	s.AckWait = time.Hour // so the client sends a heartbeat every five minutes
	var members []*reader
	for range 3 {
		member := r.subscribe(r.dial(), s)
		members = append(members, member)
		r.eventually("a share of the partitions", func() bool { return member.partitions() > 0 })
		time.Sleep(time.Second) // the client sends one more soon after it has joined
	}
	r.eventually("the group to rest", func() bool {
		before := joins.Load()
		time.Sleep(idleHeartbeatInterval + time.Second)
		return joins.Load() == before
	})
	if held := members[0].partitions() + members[1].partitions() + members[2].partitions(); held != 6 {
		t.Errorf("the members hold %d partitions, want 6", held)
	}
}

func TestAddedPartitionsAreReadWhereTheGroupsLeaderReadsAnotherTopic(t *testing.T) {
	r := anyCluster(t)
	c := r.dial()
	leading := r.group(r.channel("a", 1))
	r.publish(c, leading.Channel, "a")
	r.subscribe(r.dial(), leading).expect("a")
	following := r.group(r.channel("b", 1))
	r.publish(c, following.Channel, "b")
	follower := r.subscribe(r.dial(), following)
	follower.expect("b")

	_, err := r.admin().UpdatePartitions(r.ctx, 3, following.Channel.Address)
	r.must(err)
	r.eventually("the new partitions", func() bool { return follower.partitions() == 3 })
}

func TestAPartitionThatIsTakenOverDoesNotWaitForTheOpenFetch(t *testing.T) {
	r := fakeCluster(t, kafkatest.Options{})
	s := r.group(r.channel("", 2))
	s.Ordered = false
	c, err := Dialer(kgo.FetchMaxWait(time.Hour))(r.ctx, provider.Config{Hosts: r.hosts})
	r.must(err)
	defer func() { r.must(c.Close(r.ctx)) }()
	leaving := r.subscribe(r.dial(), s)
	r.eventually("the first member to join", func() bool { return leaving.partitions() == 2 })
	staying := r.subscribe(c.(*conn), s)
	r.eventually("a partition each", func() bool { return leaving.partitions() == 1 && staying.partitions() == 1 })

	// The one record is in the partition that will move, so nothing else ends the open fetch.
	member := leaving.Consumer.(*consumer)
	record := &kgo.Record{Topic: s.Channel.Address, Value: []byte("moved")}
	if member.reads(partitionID{record.Topic, 1}) {
		record.Partition = 1
	}
	r.must(r.raw(kgo.RecordPartitioner(kgo.ManualPartitioner())).ProduceSync(r.ctx, record).FirstErr())
	leaving.take(1)
	leaving.finish()
	staying.expect("moved")
}

func TestAPartitionWhoseFetchIsRefusedDoesNotWaitForTheOthers(t *testing.T) {
	r := fakeCluster(t, kafkatest.Options{})
	s := r.group(r.channel("", 1))
	r.publish(r.dial(), s.Channel, "a")
	r.fake.Fake().Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Fetch}, Topic: s.Channel.Address, Err: kerr.NotLeaderForPartition, Count: 2})
	c, err := Dialer(kgo.FetchMaxWait(time.Hour))(r.ctx, provider.Config{Hosts: r.hosts})
	r.must(err)
	defer func() { r.must(c.Close(r.ctx)) }()
	r.subscribe(c.(*conn), s).expect("a") // while the fetch of its empty replay topic stays open
}
