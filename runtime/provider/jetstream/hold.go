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
	verdictAck        = ""
	verdictInProgress = "+WPI"
	verdictReturn     = "-NAK"
)

type verdict struct{ subject, body string }

// Acks go out in bursts, since a write to the socket costs both sides more than an ack does.
const (
	ackBurst = 256
	ackDelay = time.Millisecond
)

// queue sends v now if it is urgent or the last that is due, and otherwise soon. The caller holds s.mu.
func (s *session) queue(v verdict, urgent bool) {
	switch s.due = append(s.due, v); {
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
		if len(s.unsent) > 0 || !s.p.tell(v) {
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
		s.unsent = slices.DeleteFunc(s.unsent, s.p.tell)
	}
	now := time.Now()
	if len(s.held) == 0 {
		s.extendLease(now)
	}
	if now.Sub(s.renewed) < s.info.Config.AckWait/4 {
		return
	}
	left, msg := len(s.held), nats.Msg{Data: []byte(verdictInProgress)}
	for _, d := range s.held {
		// The server works in order, so its answer to the last one covers them all.
		if left--; left == 0 {
			msg.Reply = s.replySubject(strconv.FormatInt(int64(now.Sub(epoch)), 10))
		}
		if msg.Subject = d.ackSubject; s.p.nc.PublishMsg(&msg) != nil {
			return
		}
	}
	s.renewed = now
}

func (s *session) confirmRenewal(answer *nats.Msg) {
	sent, err := strconv.ParseInt(answer.Subject[strings.LastIndexByte(answer.Subject, '.')+1:], 10, 64)
	if err != nil || status(answer) != "" {
		s.doubt = true
		return
	}
	s.extendLease(epoch.Add(time.Duration(sent)))
}

// extendLease moves the end of the lease to just before the server would offer
// the messages to another instance. An ordered group has no other that fetches.
func (s *session) extendLease(renewed time.Time) {
	if s.order == nil {
		s.lease.extend(renewed.Add(s.info.Config.AckWait * 9 / 10))
	}
}

// stopFetching withdraws the pull requests, and keeps only what was handed over.
// An ordered session keeps the rest too, since nobody else may have it yet.
func (s *session) stopFetching() (err error) {
	pulls := s.sub
	// Renewals are still answered, at a subject that the pull requests do not keep alive.
	s.puller.inbox = s.p.nc.NewInbox() + ".pull"
	if s.sub, err = s.p.nc.ChanSubscribe(s.replySubject("*"), s.inbox); err != nil {
		s.sub = pulls
		return err
	}
	s.drain(pulls)
	if s.order == nil {
		for _, d := range s.waiting {
			d.settle(verdictReturn)
		}
		s.waiting = nil
	}
	return nil
}

// drain ends a subscription and takes in what was on its way, which would
// otherwise be stuck for the ack wait.
func (s *session) drain(sub *nats.Subscription) {
	if s.p.status() != nats.CONNECTED || sub.Drain() != nil || s.p.try(s.farewell, s.p.nc.FlushWithContext) != nil {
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
	s.lease.end()
	s.drain(s.sub)
	s.starved.Store(false)
	s.mu.Lock()
	s.sendDue()
	held, unsent := s.held, s.unsent
	s.held = nil
	s.mu.Unlock()

	if s.order != nil {
		// Earlier acks may be lost. If these followed, a key's older event would be repeated without its later ones.
		for i := range unsent {
			unsent[i].body = verdictReturn
		}
	}
	handed := 0
	for _, sequence := range slices.Sorted(maps.Keys(held)) {
		if held[sequence].handed {
			handed++
		}
		// After a lapse they may be with another instance, which a return would disturb.
		if s.order != nil || s.life.Err() != nil {
			unsent = append(unsent, verdict{held[sequence].ackSubject, verdictReturn})
		}
	}
	s.vacate(handed)
	s.leftovers = append(s.leftovers, unsent...)
	s.returnLeftovers()
	if s.lastAck != "" {
		_ = s.p.try(s.farewell, func(ctx context.Context) error { return s.p.barrier(ctx, s.lastAck) })
	}
}

func (f *feed) returnLeftovers() { f.leftovers = slices.DeleteFunc(f.leftovers, f.p.tell) }

// tell reports whether the verdict is on its way.
func (p *Provider) tell(v verdict) bool { return p.nc.Publish(v.subject, []byte(v.body)) == nil }

// barrier returns once the consumer has worked through every verdict sent so far.
func (p *Provider) barrier(ctx context.Context, ackSubject string) error {
	// Progress on a real message would restart its timer, even that of a deferral.
	levels := strings.Split(ackSubject, ".")
	levels[receiptStart(ackSubject)+1] = strconv.FormatInt(math.MaxInt64, 10)
	_, err := p.nc.RequestWithContext(ctx, strings.Join(levels, "."), []byte(verdictInProgress))
	return err
}
