package jetstream

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"
)

// session fetches for one lease. Its deliveries share that lease, and what it
// still holds when it ends goes back to the server.
type session struct {
	*feed
	lease  *sessionLease
	info   *natsjs.ConsumerInfo
	puller puller
	sub    *nats.Subscription
	inbox  chan *nats.Msg
	// order is nil where any order will do.
	order *order

	// waiting is what has been received and not handed over.
	waiting []*delivery
	// redelivered is what joins waiting once its failures have been read.
	redelivered []*delivery
	// credit counts the messages that are requested and not received.
	credit                     int
	pulled, renewed, inspected time.Time
	// nextSize is a guess at the size of the next message.
	nextSize int
	// bytesLeft is what the open request may still bring. It is negative where there are several.
	bytesLeft int
	// timer is set for nextTick. ticked is the time of the last one.
	timer            *time.Timer
	ticked, nextTick time.Time
	// mustInspect stops pulling until the consumer has been inspected.
	mustInspect bool
	// busy says that a message has come since the last inspection.
	busy bool
	// fresh says that the last message was no redelivery.
	fresh          bool
	lastAckSubject string

	mu   sync.Mutex
	held map[uint64]*delivery
	// bytes is the size of what is held.
	bytes int
	// due holds acks until flusher fires, and unsent those that an outage kept from the server.
	due, unsent []ack
	flusher     *time.Timer
}

func (f *feed) newSession(ownership context.Context, info *natsjs.ConsumerInfo) *session {
	s := &session{
		feed: f, info: info, held: map[uint64]*delivery{},
		puller: f.p.newPuller(info, f.p.nc.NewInbox()+".pull"), inspected: time.Now(),
		inbox: make(chan *nats.Msg, 2*min(f.window, pullMessages)+64),
	}
	s.ticked = time.Now()
	s.timer = time.NewTimer(time.Hour)
	s.flusher = time.AfterFunc(time.Hour, s.flush)
	s.flusher.Stop()
	if f.ordered {
		s.order = newOrder(info)
	}
	if f.shared != nil {
		s.lease = f.shared.within(ownership)
	} else {
		s.lease = renewedLease(ownership, info.Config.AckWait)
	}
	return s
}

func (s *session) run() (err error) {
	link := s.p.link()
	reconnects := s.p.nc.Stats().Reconnects
	violation := s.p.violations.upcoming()
	s.sub, err = s.p.nc.ChanSubscribe(s.replySubject("*"), s.inbox)
	if err != nil {
		s.endLease()
		return err
	}
	defer s.finish()
	s.sendLeftovers()
	defer s.timer.Stop()
	s.renew()
	stopped := s.fetching.Done()
	for err == nil {
		if len(s.redelivered) > 0 && s.fetching.Err() == nil {
			s.loadFailures()
		}
		s.handOver()
		s.pull()
		s.scheduleTick()
		select {
		case msg := <-s.inbox:
			err = s.receive(msg)
			for n := len(s.inbox); n > 0 && err == nil; n-- {
				err = s.receive(<-s.inbox)
			}
		case <-s.wake:
		case <-s.timer.C:
			err = s.tick()
		case <-violation.filled:
			err = s.checkViolation(violation.err)
			violation = violation.next
		case <-stopped:
			stopped = nil
			err = s.stopFetching()
		case <-link.Done():
			link = s.p.link()
			if s.p.connectedSince(reconnects) {
				continue
			}
			if s.order != nil {
				// Deliveries and acks may be lost, so the next session gathers afresh.
				return nil
			}
			s.credit = 0
		case <-s.lease.Done():
			return nil
		}
	}
	return err
}

// endLease spares a shared lease where only a session of replays has ended, and it holds none.
func (s *session) endLease() {
	s.mu.Lock()
	idle := len(s.held) == 0
	s.mu.Unlock()
	if s.shared == nil || s.replays == nil || !idle {
		s.lease.end()
	}
}

// checkViolation returns err if it keeps s from fetching or acking.
func (s *session) checkViolation(err *permissionError) error {
	if err.forPublish(s.puller.subject) || err.forSubscribe(s.sub.Subject) {
		return err
	}
	ownAck := strings.HasPrefix(err.subject, "$JS.ACK.") && strings.Contains(err.subject, "."+s.info.Stream+"."+s.info.Name+".")
	if ownAck && !err.subscribe {
		s.forbiddenAck = err.subject
		return err
	}
	return nil
}

// replySubject returns a subject that reaches the session's inbox.
func (s *session) replySubject(token string) string {
	return s.puller.inbox[:len(s.puller.inbox)-len("pull")] + token
}

func (s *session) receive(msg *nats.Msg) error {
	if msg.Reply == "" {
		s.receiveNotice(msg)
		return nil
	}
	r, err := parseReceipt(msg.Reply)
	if err != nil {
		return err
	}
	s.health.working()
	s.spendCredit(msg.Size())
	s.busy = true
	s.fresh = r.deliveries == 1
	s.lastAckSubject = msg.Reply
	if s.gaps != nil {
		s.gaps.note(r)
	}
	d, repeated := s.hold(msg, r.sequence)
	if !repeated {
		fill(&d.in, msg, r)
		if s.replays != nil && !s.openReplay(d, msg) {
			return nil
		}
		if s.retries && r.deliveries > 1 {
			s.redelivered = append(s.redelivered, d)
		} else {
			s.waiting = append(s.waiting, d)
		}
	}
	if s.order != nil && !s.order.admit(r, repeated) {
		return fmt.Errorf("a delivery was lost: %w", errAgain)
	}
	return nil
}

// hold adds a message to those that are held, unless it is there already.
func (s *session) hold(msg *nats.Msg, sequence uint64) (d *delivery, repeated bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	d, repeated = s.held[sequence]
	if repeated {
		return d, true
	}
	d = &delivery{session: s, ackSubject: msg.Reply, size: len(msg.Data)}
	s.held[sequence] = d
	s.bytes += d.size
	return d, false
}

func (s *session) gathering() bool { return s.order != nil && !s.order.open }

func (s *session) handOver() {
	if s.order != nil && !s.order.release(s.waiting) {
		return
	}
	if len(s.waiting) == 0 || s.lease.Err() != nil {
		return
	}
	s.delivering.Lock()
	defer s.delivering.Unlock()
	if s.fetching.Err() != nil {
		return
	}
	s.starved.Store(true) // before the last look at the free slots, so that no wake-up is missed
	n := 0
	for ; n < len(s.waiting) && s.takeSlot(); n++ {
		d := s.waiting[n]
		d.handed = true
		if s.retries {
			s.deliver(retryable{d})
		} else {
			s.deliver(d)
		}
	}
	s.waiting = slices.Delete(s.waiting, 0, n)
	s.starved.Store(len(s.waiting) > 0)
}
