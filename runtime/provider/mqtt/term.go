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

// term is a member's time on one roster connection, whose will clears its card.
type term struct {
	*connection
	member    *member
	roster    *roster
	card      card
	retention retention
	// lease ends before the other members can give this one up. Each card that the broker takes renews it.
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
	topic, err := m.plan.chooseRoster(ctx)
	if err != nil {
		return nil, err
	}
	t := &term{
		member: m, roster: newRoster(topic, m.name), card: card{ttl: max(m.plan.ackWait, minTTL)},
		retention: s.retention, done: make(chan struct{}),
	}
	o := c.connectOptions(t.roster.receive)
	o.id = c.clientID(m.name)
	o.keepAlive = clampKeepAlive(t.card.ttl * 2 / 3) // the broker waits half as long again
	o.will = t.cardPacket(m.name, nil)
	o.will.qos = 0
	t.connection, err = c.connect(ctx, o)
	if err != nil {
		return nil, err
	}
	if err := t.readRoster(ctx, s); err != nil {
		t.Abort(err)
		t.close(ctx)
		return nil, err
	}
	t.card.rank = t.roster.nextRank()
	t.lease = t.newLease(t.leaseLength())
	t.heartbeat(ctx)
	serving, resign := context.WithCancel(t.Context())
	t.resign = resign
	go t.serve(serving)
	return t, nil
}

// leaseLength is a little less than the silence after which the others, or the broker, give the member up.
func (t *term) leaseLength() time.Duration { return min(t.card.ttl, t.silenceLimit()) * 9 / 10 }

// cardPacket with no body clears a member's card.
func (t *term) cardPacket(name string, body []byte) *packet {
	return newPacket(t.roster.topic+name, body, t.retention != retainsNothing)
}

// readRoster announces the member as a newcomer, and returns once it knows who is there already.
func (t *term) readRoster(ctx context.Context, s *serviceConn) error {
	ctx, cancel := context.WithTimeout(ctx, providerkit.SetupTimeout)
	defer cancel()
	filters := []filter{{topic: t.roster.topic + "+"}}
	if t.retention == retainsByName {
		leader, err := t.member.plan.leaderCard(ctx, s, t.roster.topic)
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
	if err := t.publish(ctx, t.cardPacket(t.member.name, t.card.encode())); err != nil {
		return err
	}
	select {
	case <-t.roster.echoed:
	case <-t.Context().Done():
		return providerkit.ErrLost
	case <-ctx.Done():
		return fmt.Errorf("waiting for the broker to pass on a message under %s: %w", t.roster.topic, ctx.Err())
	}
	if t.retention == retainsNothing {
		providerkit.Sleep(ctx, answerWait)
	}
	return ctx.Err()
}

// heartbeat publishes the member's card. If that keeps failing, the lease expires and ends the term.
func (t *term) heartbeat(ctx context.Context) {
	if t.lease.Err() != nil {
		return
	}
	sent := time.Now()
	if t.publish(ctx, t.cardPacket(t.member.name, t.card.encode())) == nil {
		t.lease.Renew(sent.Add(t.leaseLength()))
	}
}

// serve holds the seats that fall to this member, as members come and go.
func (t *term) serve(ctx context.Context) {
	defer close(t.done)
	seats := newSeats(t)
	defer seats.running.Wait()
	ticker := time.NewTicker(t.leaseLength() / heartbeatsPerTTL)
	defer ticker.Stop()
	wasLeader := false
	for {
		position, members, leaderReady := t.roster.place(t.card)
		leader := position == 0
		if leader && t.retention == retainsByName && !wasLeader {
			t.claimLeadership(ctx)
		}
		wasLeader = leader
		settled := seats.assign(ctx, position, members)
		if !t.card.ready && settled && (leader || leaderReady) {
			t.card.ready = true
			t.heartbeat(ctx)
			t.member.ready.Store(true)
			t.member.finishJoin(nil)
		} else if t.roster.needsCard() {
			t.heartbeat(ctx)
		}
		select {
		case <-ctx.Done():
			return
		case <-t.roster.changed:
		case seat := <-seats.subscribed:
			seats.everSubscribed[seat] = true
		case <-ticker.C:
			t.heartbeat(ctx)
			for _, name := range t.roster.expire() {
				_ = t.publish(ctx, t.cardPacket(name, nil)) // whoever joins next tries again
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
		if err := t.publish(ctx, t.cardPacket(t.member.name, nil)); err != nil {
			t.Abort(err) // the will clears the card
		}
	}
	t.close(ctx)
}

// seats are the group's sessions, as one term holds them.
type seats struct {
	term *term
	// release is nil for a seat that is not held.
	release        []context.CancelFunc
	everSubscribed []bool
	// subscribed takes the number of a seat whose session is subscribed.
	subscribed chan int
	running    sync.WaitGroup
}

func newSeats(t *term) *seats {
	n := t.member.plan.seats
	return &seats{term: t, release: make([]context.CancelFunc, n), everSubscribed: make([]bool, n), subscribed: make(chan int)}
}

// assign takes the seats that fall to the member at position and releases the others.
// It reports whether all that it holds have been subscribed.
func (s *seats) assign(ctx context.Context, position, members int) bool {
	settled := true
	for seat, release := range s.release {
		mine := seat%members == position
		switch {
		case mine && release == nil:
			held, cancel := context.WithCancel(ctx)
			s.release[seat] = cancel
			s.running.Go(func() { s.term.member.holdSession(held, s.term, seat, s.subscribed) })
		case !mine && release != nil:
			release()
			s.release[seat] = nil
		}
		if mine && !s.everSubscribed[seat] {
			settled = false
		}
	}
	return settled
}
