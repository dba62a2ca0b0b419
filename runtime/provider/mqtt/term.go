package mqtt

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

const (
	heartbeatsPerTTL = 4
	minTTL           = 2 * time.Second
)

// term is a member's time on one membership connection, whose will clears its status.
type term struct {
	*connection
	member    *member
	members   *memberList
	status    memberStatus
	retention retention
	// lease ends before the other members can give this one up. Each status that the broker takes renews it.
	lease *providerkit.Lease
	// resign gives up the sessions, and done is closed once they are closed.
	resign context.CancelFunc
	done   chan struct{}
}

func (m *member) beginTerm(ctx context.Context) (*term, error) {
	c := m.plan.client
	s, err := c.service(ctx, m.plan.service)
	if err != nil {
		return nil, err
	}
	topic, err := m.plan.chooseMembersTopic(ctx)
	if err != nil {
		return nil, err
	}
	t := &term{
		member: m, members: newMemberList(topic, m.name), status: memberStatus{ttl: max(m.plan.ackWait, minTTL)},
		retention: s.retention, done: make(chan struct{}),
	}
	o := c.connectOptions(t.members.receive)
	o.id = c.clientID(m.name)
	o.keepAlive = clampKeepAlive(t.status.ttl * 2 / 3) // the broker waits half as long again
	o.will = t.statusPacket(m.name, nil)
	o.will.qos = 0
	t.connection, err = c.connect(ctx, o)
	if err != nil {
		return nil, err
	}
	if err := t.readMembers(ctx, s); err != nil {
		t.Abort(err)
		t.close(ctx)
		return nil, err
	}
	t.status.rank = t.members.nextRank()
	t.lease = t.newLease(t.leaseLength())
	t.heartbeat(ctx)
	serving, resign := context.WithCancel(t.Context())
	t.resign = resign
	go t.serve(serving)
	return t, nil
}

// leaseLength is a little less than the silence after which the others, or the broker, give the member up.
func (t *term) leaseLength() time.Duration { return min(t.status.ttl, t.silenceLimit()) * 9 / 10 }

// statusPacket with no body clears a member's status.
func (t *term) statusPacket(name string, body []byte) *packet {
	return newPacket(t.members.topic+name, body, t.retention != retainsNothing)
}

// readMembers announces the member as a newcomer, and returns once it knows who is there already.
func (t *term) readMembers(ctx context.Context, s *serviceConn) error {
	ctx, cancel := context.WithTimeout(ctx, providerkit.SetupTimeout)
	defer cancel()
	filters := []filter{{topic: t.members.topic + "+"}}
	if t.retention == retainsByName {
		leader, err := t.member.plan.leaderStatusTopic(ctx, s, t.members.topic)
		if err != nil {
			return err
		}
		if leader != "" {
			filters = append(filters, filter{topic: leader})
		}
	}
	if err := t.subscribe(ctx, filters...); err != nil {
		return err
	}
	if err := t.publish(ctx, t.statusPacket(t.member.name, t.status.encode())); err != nil {
		return err
	}
	select {
	case <-t.members.echoed:
	case <-t.Context().Done():
		return providerkit.ErrLost
	case <-ctx.Done():
		return fmt.Errorf("waiting for the broker to pass on a message under %s: %w", t.members.topic, ctx.Err())
	}
	if t.retention == retainsNothing {
		providerkit.Sleep(ctx, answerWait)
	}
	return ctx.Err()
}

// heartbeat publishes the member's status. If that keeps failing, the lease expires and ends the term.
func (t *term) heartbeat(ctx context.Context) {
	if t.lease.Err() != nil {
		return
	}
	sent := time.Now()
	if t.publish(ctx, t.statusPacket(t.member.name, t.status.encode())) == nil {
		t.lease.Renew(sent.Add(t.leaseLength()))
	}
}

// serve holds the slots that fall to this member, as members come and go.
func (t *term) serve(ctx context.Context) {
	defer close(t.done)
	slots := newSlots(t)
	defer slots.running.Wait()
	ticker := time.NewTicker(t.leaseLength() / heartbeatsPerTTL)
	defer ticker.Stop()
	wasLeader := false
	for {
		position, members, leaderReady := t.members.place(t.status)
		leader := position == 0
		if leader && t.retention == retainsByName && !wasLeader {
			t.claimLeadership(ctx)
		}
		wasLeader = leader
		settled := slots.assign(ctx, position, members)
		if !t.status.ready && settled && (leader || leaderReady) {
			t.status.ready = true
			t.heartbeat(ctx)
			t.member.ready.Store(true)
			t.member.finishJoin(nil)
		} else if t.members.needsStatus() {
			t.heartbeat(ctx)
		}
		select {
		case <-ctx.Done():
			return
		case <-t.members.changed:
		case slot := <-slots.subscribed:
			slots.everSubscribed[slot] = true
		case <-ticker.C:
			t.heartbeat(ctx)
			for _, name := range t.members.expire() {
				_ = t.publish(ctx, t.statusPacket(name, nil)) // whoever joins next tries again
			}
			// Two that start at once both claim it, so the one that stays leader repeats its claim.
			wasLeader = false
		}
	}
}

func (t *term) claimLeadership(ctx context.Context) {
	_ = t.retain(ctx, t.member.plan.leaderTopic(), []byte(t.member.name)) // it is repeated with each heartbeat
}

// leave ends the term in good order, or at ctx's deadline.
func (t *term) leave(ctx context.Context) {
	stop := context.AfterFunc(ctx, func() { t.Abort(ctx.Err()) })
	defer stop()
	// The sessions go first, or the next owner would evict them with acks unsent.
	t.resign()
	<-t.done
	if t.Context().Err() == nil {
		if err := t.publish(ctx, t.statusPacket(t.member.name, nil)); err != nil {
			t.Abort(err) // the will clears the status
		}
	}
	t.close(ctx)
}

// slots are the group's sessions, as one term holds them.
type slots struct {
	term *term
	// release is nil for a slot that is not held.
	release        []context.CancelFunc
	everSubscribed []bool
	// subscribed takes the number of a slot whose session is subscribed.
	subscribed chan int
	running    sync.WaitGroup
}

func newSlots(t *term) *slots {
	n := t.member.plan.slots
	return &slots{term: t, release: make([]context.CancelFunc, n), everSubscribed: make([]bool, n), subscribed: make(chan int)}
}

// assign takes the slots that fall to the member at position and releases the others.
// It reports whether all that it holds have been subscribed.
func (s *slots) assign(ctx context.Context, position, members int) bool {
	settled := true
	for slot, release := range s.release {
		mine := slot%members == position
		switch {
		case mine && release == nil:
			held, cancel := context.WithCancel(ctx)
			s.release[slot] = cancel
			s.running.Go(func() { s.term.member.holdSession(held, s.term, slot, s.subscribed) })
		case !mine && release != nil:
			release()
			s.release[slot] = nil
		}
		if mine && !s.everSubscribed[slot] {
			settled = false
		}
	}
	return settled
}
