package jetstream

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/evgen-dev/evgen/runtime/provider"
)

const (
	tickEvery = 250 * time.Millisecond
	// inspectEvery is how often a busy session notes the ack floor, from which a deleted consumer is restored.
	inspectEvery = 10 * time.Second
)

// session fetches for one lease. Its deliveries share that lease, and what it
// still holds when it ends goes back to the server.
type session struct {
	*feed
	owner, lease *term
	info         *natsjs.ConsumerInfo
	puller       puller
	sub          *nats.Subscription
	inbox        chan *nats.Msg
	// order is nil where any order will do.
	order *order

	// waiting is what has been received and not handed over.
	waiting []*delivery
	// credit counts the messages that are requested and not received.
	credit                     int
	pulled, renewed, inspected time.Time
	// doubt stops pulling until the consumer has been inspected.
	doubt, busy bool
	// fresh says that the last message was no redelivery.
	fresh   bool
	lastAck string

	mu   sync.Mutex
	held map[uint64]*delivery
	// bytes is the size of what is held.
	bytes int
	// due holds verdicts until flusher fires, and unsent those that an outage kept from the server.
	due, unsent []verdict
	flusher     *time.Timer
}

func (f *feed) newSession(owner *term, info *natsjs.ConsumerInfo) *session {
	s := &session{
		feed: f, owner: owner, lease: newTerm(owner.ctx), info: info, held: map[uint64]*delivery{},
		puller: f.p.newPuller(info, f.p.nc.NewInbox()+".pull"), inspected: time.Now(),
		inbox: make(chan *nats.Msg, 2*min(f.window, pullMessages)+64),
	}
	s.flusher = time.AfterFunc(time.Hour, s.flush)
	s.flusher.Stop()
	if f.ordered {
		s.order = newOrder(info)
	}
	return s
}

func (s *session) run() (err error) {
	defer s.lease.end()
	link, reconnects := s.p.link(), s.p.nc.Stats().Reconnects
	if s.sub, err = s.p.nc.ChanSubscribe(s.replySubject("*"), s.inbox); err != nil {
		return err
	}
	defer s.finish()
	s.returnLeftovers()
	ticker := time.NewTicker(max(atMost(tickEvery, s.info.Config.AckWait/8), time.Millisecond))
	defer ticker.Stop()
	s.renew()
	for stopped := s.fetching.Done(); err == nil; {
		s.handOver()
		s.pull()
		select {
		case msg := <-s.inbox:
			err = s.receive(msg)
			for n := len(s.inbox); n > 0 && err == nil; n-- {
				err = s.receive(<-s.inbox)
			}
		case <-s.wake:
		case <-ticker.C:
			err = s.tick()
		case <-stopped:
			stopped, err = nil, s.stopFetching()
		case <-link.Done():
			if link = s.p.link(); s.p.connectedSince(reconnects) {
				continue
			}
			if s.order != nil {
				// Deliveries and acks may be lost, so the next session gathers afresh.
				return nil
			}
			s.credit = 0
		case <-s.lease.ctx.Done():
			return nil
		}
	}
	return err
}

// replySubject returns a subject that reaches the session's inbox.
func (s *session) replySubject(token string) string {
	return s.puller.inbox[:len(s.puller.inbox)-len("pull")] + token
}

func (s *session) receive(msg *nats.Msg) error {
	if msg.Reply == "" {
		s.notice(msg)
		return nil
	}
	r, err := parseReceipt(msg.Reply)
	if err != nil {
		return err
	}
	s.credit, s.busy, s.fresh, s.lastAck = max(s.credit-1, 0), true, r.deliveries == 1, msg.Reply
	s.mu.Lock()
	d, repeated := s.held[r.sequence]
	if !repeated {
		d = &delivery{session: s, ackSubject: msg.Reply, size: len(msg.Data)}
		s.held[r.sequence], s.bytes = d, s.bytes+d.size
	}
	s.mu.Unlock()
	if !repeated {
		fill(&d.in, msg, r)
		if s.replays && !s.openReplay(d, msg) {
			return nil
		}
		s.waiting = append(s.waiting, d)
	}
	if s.order != nil && !s.order.admit(r, repeated) {
		return fmt.Errorf("a delivery was lost: %w", errAgain)
	}
	return nil
}

func (s *session) notice(msg *nats.Msg) {
	if msg.Subject != s.puller.inbox {
		s.confirmRenewal(msg)
	} else if n, ok := unfilled(msg); ok {
		s.credit = max(s.credit-n, 0)
	} else {
		s.credit, s.doubt = 0, true
	}
}

func (s *session) handOver() {
	if s.order != nil && !s.order.release(s.waiting) || len(s.waiting) == 0 || !s.owner.alive() || !s.lease.alive() {
		return
	}
	s.handing.Lock()
	defer s.handing.Unlock()
	if s.fetching.Err() != nil {
		return
	}
	s.starved.Store(true) // before the last look at the free places, so that no wake-up is missed
	n := 0
	for ; n < len(s.waiting) && s.take(); n++ {
		s.waiting[n].handed = true
		s.deliver(s.waiting[n])
	}
	rest := copy(s.waiting, s.waiting[n:])
	clear(s.waiting[rest:])
	s.waiting = s.waiting[:rest]
	s.starved.Store(rest > 0)
}

// pull asks for as much as there is room for, in few requests.
func (s *session) pull() {
	if s.doubt || s.fetching.Err() != nil {
		return
	}
	limit := min(s.window, pullMessages)
	room := limit - s.credit
	s.mu.Lock()
	held, full := len(s.held), s.bytes >= provider.MaxPendingBytes
	s.mu.Unlock()
	switch gathering := s.order != nil && !s.order.open; {
	case full && (!gathering || s.fresh && time.Since(s.pulled) < tickEvery):
		return
	case full:
		// What is unacked must still be gathered, but a request may bring a new message instead.
		room = 1 - s.credit
	case !gathering:
		room = min(room, s.window-held-s.credit)
	}
	if room <= 0 || s.credit > 0 && room < limit/4 {
		return
	}
	if room = min(room, s.puller.batch); s.puller.request(room) == nil {
		s.credit, s.pulled = s.credit+room, time.Now()
	}
}

func (s *session) tick() error {
	s.renew()
	if s.credit > 0 && time.Since(s.pulled) > s.puller.expiry+time.Second {
		// Requests vanish without a word when a consumer moves or is deleted.
		s.credit, s.doubt = 0, true
	}
	due := s.doubt || s.order != nil && !s.order.open || s.busy && time.Since(s.inspected) > inspectEvery
	if !due || s.fetching.Err() != nil {
		return nil
	}
	var info *natsjs.ConsumerInfo
	err := s.p.try(s.lease.ctx, func(ctx context.Context) (err error) {
		info, err = s.inspect(ctx)
		return err
	})
	switch {
	case temporary(err) || errors.Is(err, nats.ErrNoResponders):
		return nil
	case err != nil:
		return err
	case !info.Created.Equal(s.info.Created):
		return fmt.Errorf("the consumer was replaced: %w", errAgain)
	}
	s.info, s.inspected, s.doubt, s.busy = info, time.Now(), false, false
	if s.order != nil && !s.order.open {
		s.order = newOrder(info)
	}
	return nil
}
