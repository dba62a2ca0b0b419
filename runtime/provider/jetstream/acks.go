package jetstream

import (
	"context"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

// What a client may say on a message's ack subject. An empty body is an ack.
const (
	ackDone       = ""
	ackInProgress = "+WPI"
	ackRedeliver  = "-NAK"
)

// ack is any of those, for one message.
type ack struct{ subject, body string }

// Acks go out in bursts, since a write to the socket costs both sides more than an ack does.
const (
	ackBurst = 256
	ackDelay = time.Millisecond
)

// queue sends v now if it is urgent or the last that is due, and otherwise soon. The caller holds s.mu.
func (s *session) queue(v ack, urgent bool) {
	s.due = append(s.due, v)
	switch {
	case urgent || len(s.held) == 0 || len(s.due) >= min(ackBurst, s.window/4):
		s.sendDue()
	case len(s.due) == 1:
		s.flusher.Reset(ackDelay)
	}
}

func (s *session) flush() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sendDue()
}

func (s *session) sendDue() {
	for _, v := range s.due {
		if len(s.unsent) > 0 || !s.p.sendAck(v) {
			s.unsent = append(s.unsent, v)
		}
	}
	s.due = s.due[:0]
	s.flusher.Stop()
	signal(s.wake) // there is room to pull more
}

// epoch is the origin of the times that renewals carry, which keeps them monotonic.
var epoch = time.Now()

// renew tells the server that all that is held, queued or running, is in progress.
func (s *session) renew() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.order == nil {
		s.unsent = slices.DeleteFunc(s.unsent, s.p.sendAck)
	}
	now := time.Now()
	if len(s.held) == 0 {
		s.lease.renew(now)
	}
	if now.Sub(s.renewed) < s.info.Config.AckWait/4 {
		return
	}
	left := len(s.held)
	msg := nats.Msg{Data: []byte(ackInProgress)}
	for _, d := range s.held {
		left--
		if left == 0 {
			// The server works in order, so its answer to the last one covers them all.
			msg.Reply = s.replySubject(strconv.FormatInt(int64(now.Sub(epoch)), 10))
		}
		msg.Subject = d.ackSubject
		if err := s.p.nc.PublishMsg(&msg); err != nil {
			return
		}
	}
	s.renewed = now
}

func (s *session) confirmRenewal(answer *nats.Msg) {
	sent, err := strconv.ParseInt(answer.Subject[strings.LastIndexByte(answer.Subject, '.')+1:], 10, 64)
	if err != nil || status(answer) != "" {
		s.mustInspect = true
		return
	}
	s.health.working()
	s.lease.renew(epoch.Add(time.Duration(sent)))
}

// stopFetching withdraws the pull requests, and keeps only what was handed over.
// An ordered session keeps the rest too, since nobody else may have it yet.
func (s *session) stopFetching() (err error) {
	pulls := s.sub
	// Renewals are still answered, at a subject that the pull requests do not keep alive.
	s.puller.inbox = s.p.nc.NewInbox() + ".pull"
	s.sub, err = s.p.nc.ChanSubscribe(s.replySubject("*"), s.inbox)
	if err != nil {
		s.sub = pulls
		return err
	}
	s.drain(pulls)
	if s.order == nil {
		for _, d := range slices.Concat(s.waiting, s.redelivered) {
			d.settle(ackRedeliver)
		}
		s.waiting = nil
		s.redelivered = nil
	}
	return nil
}

// drain ends a subscription and takes in what was on its way, which would
// otherwise be stuck for the ack wait.
func (s *session) drain(sub *nats.Subscription) {
	err := nats.ErrDisconnected
	if s.p.status() == nats.CONNECTED {
		err = sub.Drain()
	}
	if err == nil {
		err = s.p.flush(s.cleanup)
	}
	if err != nil {
		_ = sub.Unsubscribe()
	}
	for len(s.inbox) > 0 {
		if msg := <-s.inbox; msg.Reply != "" {
			_ = s.receive(msg) // order no longer matters
		}
	}
}

// finish ends the lease and gives back what is held, oldest first.
func (s *session) finish() {
	s.endLease()
	s.drain(s.sub)
	s.starved.Store(false)
	s.mu.Lock()
	s.sendDue()
	held := s.held
	unsent := s.unsent
	s.held = nil
	s.mu.Unlock()

	if s.order != nil {
		// Earlier acks may be lost. If these followed, a key's older event would be repeated without its later ones.
		for i := range unsent {
			unsent[i].body = ackRedeliver
		}
	}
	handed := 0
	for _, sequence := range slices.Sorted(maps.Keys(held)) {
		if held[sequence].handed {
			handed++
		}
		// After a lapse they may be with another instance, which a return would disturb.
		if s.shared != nil || s.life.Err() != nil {
			unsent = append(unsent, ack{held[sequence].ackSubject, ackRedeliver})
		}
	}
	s.freeSlots(handed)
	s.leftovers = append(s.leftovers, unsent...)
	s.sendLeftovers()
	if s.lastAckSubject != "" {
		_ = s.timeout.try(s.cleanup, s.p, func(ctx context.Context) error { return s.p.barrier(ctx, s.lastAckSubject) })
	}
}

func (f *feed) sendLeftovers() { f.leftovers = slices.DeleteFunc(f.leftovers, f.p.sendAck) }

// sendAck reports whether the ack is on its way.
func (p *Provider) sendAck(v ack) bool { return p.nc.Publish(v.subject, []byte(v.body)) == nil }

// barrier returns once the consumer has worked through every ack sent so far.
func (p *Provider) barrier(ctx context.Context, ackSubject string) error {
	// Progress on a real message would restart its timer, even that of a deferral.
	levels := strings.Split(ackSubject, ".")
	levels[receiptStart(ackSubject)+1] = strconv.FormatInt(math.MaxInt64, 10)
	_, err := p.request(ctx, &nats.Msg{Subject: strings.Join(levels, "."), Data: []byte(ackInProgress)})
	return err
}
