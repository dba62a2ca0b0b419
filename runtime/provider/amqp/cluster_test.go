package amqp_test

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/amqp/amqptest"
	"github.com/evgen-dev/evgen/runtime/provider/internal/rig"
)

// The first node leads every queue and has every connection, since clients try it first.
func TestClusterLosesItsFirstNode(t *testing.T) {
	cluster, err := amqptest.StartCluster()
	amqptest.Require(t, err)
	t.Cleanup(cluster.Close)
	connect := func() rig.Client {
		return rig.Connect(t, cluster.Nodes[0].URL(), func(c *provider.Config) {
			c.Hosts = strings.Split(strings.TrimPrefix(cluster.URL(), "amqp://"), ",")
		})
	}
	p := connect()
	keyed := rig.Group(&provider.Channel{Name: "keyed", Address: "keyed"}, "g")
	keyed.Ordered = true
	keyed.MaxPending = 50
	keyed.AckWait = 9 * time.Second
	await := monitor(t, &keyed)
	plain := rig.Group(&provider.Channel{Name: "plain", Address: "plain"}, "g")

	observer := p.Read(rig.Group(keyed.Channel, ""))
	replies := make(chan provider.Delivery, 1<<12)
	reply := rig.Message(plain.Channel, "reply")
	reply.Reply = true
	var inbox provider.Consumer
	reply.Address, inbox, err = p.Provider.(provider.Inboxer).Inbox(t.Context(), func(d provider.Delivery) { replies <- d })
	rig.Must(t, err)
	defer inbox.Close(rig.Context(t))
	owner := p.Read(keyed)
	p.Send(keyed.Channel, rig.Numbers(0, 200)...)
	held := owner.Next()
	retrying := p.Read(plain)
	p.Send(plain.Channel, "retry")
	retrying.Next().(provider.Retrier).Retry(3*time.Second, 1)
	retrying.Close()
	p.StoreLetters(plain, "letter")

	// The node dies while a listing holds the letter.
	listing, endListing := context.WithCancel(t.Context())
	defer endListing()
	letters := p.Provider.(provider.DeadLetterStore).DeadLetters(listing, provider.DeadLetterQuery{Channels: []*provider.Channel{plain.Channel}})
	for _, err := range letters {
		rig.Must(t, err)
		cluster.Nodes[0].Kill()
		endListing()
		break
	}
	<-held.Lease().Done()
	publish := func(m *provider.Outgoing) bool {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		_, err := p.Publish(ctx, m)
		return err == nil
	}
	rig.Eventually(t, "a publish to another node", func() bool { return publish(rig.Message(keyed.Channel, "200")) })
	owner.Expect(rig.Numbers(0, 201)...)
	rig.Eventually(t, "a reply", func() bool { return publish(reply) && len(replies) > 0 })
	p.Send(keyed.Channel, "observed")
	for string(observer.Next().Message().Body) != "observed" {
	}
	p.Read(plain).Expect("retry")
	p.StoreLetters(plain, "second letter")
	lister := connect()
	for range 2 { // the second knows the dead node's reader
		began := time.Now()
		lister.ExpectLetters(plain.Channel, "letter", "second letter")
		t.Log("a listing took", time.Since(began))
	}

	// The clients are now on the second node. Without the third, its queues have no majority.
	cluster.Nodes[2].Kill()
	if err := await(provider.StatusFailing, "queue"); !strings.Contains(err.Error(), "replicas") {
		t.Errorf("got %v", err)
	}
	rig.Must(t, cluster.Nodes[2].Restart())
	rig.Must(t, await(provider.StatusWorking, "queue"))
}

// When a node returns, a quorum queue serves its dead consumers until it has found them dead.
func TestNodeReturnsUnderABacklog(t *testing.T) {
	const backlog = 200
	cluster, err := amqptest.StartCluster()
	amqptest.Require(t, err)
	t.Cleanup(cluster.Close)
	c := &provider.Channel{Name: "keyed", Address: "keyed"}
	current := rig.Group(c, "current")
	current.Ordered = true
	current.MaxPending = backlog / 4
	// A queue that was made with no order in mind has no single active consumer, like a named or an older one.
	older := rig.Group(c, "older")
	survivor := rig.Connect(t, cluster.Nodes[1].URL())
	_, err = survivor.Provision(c, current, older)
	rig.Must(t, err)
	older.Ordered = true
	older.MaxPending = current.MaxPending

	// What this leaves in the broker is made on the node that dies, and each later owner asks for it.
	standByForFirstRelease(t, cluster.Nodes[0].URL(), current)
	doomed := rig.Connect(t, cluster.Nodes[0].URL())
	owners := []*rig.Reader{doomed.Read(current), doomed.Read(older)}
	survivor.Send(c, rig.Numbers(0, backlog)...)
	for _, owner := range owners {
		owner.Next()
	}
	cluster.Nodes[0].Kill()
	for _, owner := range owners {
		owner.Close()
	}
	var failure atomic.Pointer[error]
	older.Monitor = func(status provider.Status) {
		if status.Part == "queue" {
			failure.Store(&status.Err)
		}
	}
	takeover := time.Now()
	currentReader := survivor.Read(current)
	olderReader := survivor.Read(older)
	handled := 0
	olderHandled := 0
	// advance keeps the lag above the prefetch, and acks whatever the older queue delivers.
	advance := func() {
		const step = 4
		survivor.Send(c, rig.Numbers(backlog+handled, backlog+handled+step)...)
		currentReader.Expect(rig.Numbers(handled, handled+step)...)
		handled += step
		if len(olderReader.Deliveries) > 0 {
			olderReader.Expect(rig.Numbers(olderHandled, olderHandled+step)...)
			olderHandled += step
		}
	}
	advance()
	if waited := time.Since(takeover); waited > time.Minute {
		t.Errorf("the takeover took %v, as a request to a dead node's classic queue does", waited)
	}
	rig.Eventually(t, "a report on the older queue", func() bool { return failure.Load() != nil })
	if err := *failure.Load(); err == nil || !strings.Contains(err.Error(), "forget_cluster_node") {
		t.Errorf("beside a dead node's consumer, the older queue's state is %v", err)
	}

	var restart sync.WaitGroup
	var back atomic.Bool
	defer restart.Wait()
	restart.Go(func() {
		defer back.Store(true)
		if err := cluster.Nodes[0].Restart(); err != nil {
			t.Error(err)
		}
	})
	for !back.Load() {
		advance()
	}
	for range backlog / 4 {
		advance()
	}
	olderReader.Expect(rig.Numbers(olderHandled, backlog+handled)...)
	rig.Must(t, *failure.Load())
}
