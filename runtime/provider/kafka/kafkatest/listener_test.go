package kafkatest

import (
	"context"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// member speaks the group protocol by hand.
type member struct {
	client     *kgo.Client
	group, id  string
	session    time.Duration
	generation int32
}

// join returns once the group is stable with the member as its leader, or ctx has ended.
func (m *member) join(ctx context.Context) error {
	request := &kmsg.JoinGroupRequest{
		Group: m.group, MemberID: m.id, ProtocolType: "consumer", Protocols: []kmsg.JoinGroupRequestProtocol{{Name: "range"}},
		SessionTimeoutMillis: int32(m.session.Milliseconds()), RebalanceTimeoutMillis: int32(patience.Milliseconds()),
	}
	joined, err := request.RequestWith(ctx, m.client)
	if err != nil {
		return err
	}
	m.id = joined.MemberID
	if joined.ErrorCode == kerr.MemberIDRequired.Code {
		return m.join(ctx)
	}
	m.generation = joined.Generation
	synced, err := (&kmsg.SyncGroupRequest{Group: m.group, MemberID: m.id, Generation: m.generation}).RequestWith(ctx, m.client)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(synced.ErrorCode)
}

func (m *member) awaitRebalance(ctx context.Context) error {
	for ; ; time.Sleep(20 * time.Millisecond) {
		response, err := (&kmsg.HeartbeatRequest{Group: m.group, MemberID: m.id, Generation: m.generation}).RequestWith(ctx, m.client)
		if err != nil || response.ErrorCode == kerr.RebalanceInProgress.Code {
			return err
		}
	}
}

// outliveAJoiner returns once the group has noticed that a member died while it waited to join.
func outliveAJoiner(ctx context.Context, survivor, victim *member) error {
	if err := survivor.join(ctx); err != nil {
		return err
	}
	var joining sync.WaitGroup
	joining.Go(func() { _ = victim.join(ctx) }) // it fails when its client is closed
	err := survivor.awaitRebalance(ctx)
	victim.client.Close()
	joining.Wait()
	if err != nil {
		return err
	}
	time.Sleep(100 * time.Millisecond) // for the broker to see the connection end
	if err := survivor.join(ctx); err != nil {
		return err
	}
	return survivor.awaitRebalance(ctx)
}

func TestAMemberThatDiesWhileItJoinsIsEvicted(t *testing.T) {
	cluster, err := Start(Options{Fake: []kfake.Opt{kfake.GroupMinSessionTimeout(time.Second)}})
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	newMember := func(group string, session time.Duration) *member {
		client, err := kgo.NewClient(kgo.SeedBrokers(cluster.Hosts()...))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(client.Close)
		return &member{client: client, group: group, session: session}
	}
	// kfake keeps such a member every other time.
	var groups sync.WaitGroup
	for i := range 10 {
		group := strconv.Itoa(i)
		survivor := newMember(group, time.Minute)
		victim := newMember(group, 3*time.Second)
		groups.Go(func() {
			if err := outliveAJoiner(ctx, survivor, victim); err != nil {
				t.Errorf("group %s: %v", group, err)
			}
		})
	}
	groups.Wait()
}
