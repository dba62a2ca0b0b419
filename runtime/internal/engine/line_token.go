package engine

import (
	"context"
	"time"

	"github.com/evgen-dev/evgen/runtime/internal/waitlist"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// tokens are a shard's reminders in the broker that lines can move: see [waitlist.Token].
// While any can, one token is held or on its way.
type tokens struct {
	// releases name dead letters that no longer block, and wait for a scan.
	releases []release
	held     provider.Delivery
	// sent says that a token of this instance's is on its way.
	sent bool
	// renewal replaces the held token now and then. Some brokers take acks only in order,
	// and some end a consumer that holds a message for long.
	renewal *time.Timer
}

type release struct {
	waitlist.Token
	delivery provider.Delivery
}

const tokenRenewal = 2 * time.Second

func (e *Engine) acceptToken(d provider.Delivery, t waitlist.Token) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.Store == nil {
		go d.Ack()
		return
	}
	s := e.shardOf(d)
	switch {
	case s == nil:
	case t.Letter != "" || !s.loaded:
		s.tokens.releases = append(s.tokens.releases, release{t, d})
		e.requestScan()
	default:
		e.keepToken(s, d)
		e.reviewTokens(s)
	}
}

// keepToken holds d, and acks the token that was held before.
func (e *Engine) keepToken(s *shard, d provider.Delivery) {
	s.tokens.ackHeld()
	s.tokens.held = d
}

func (t *tokens) ackHeld() {
	if d := t.held; d != nil && d.Lease().Err() == nil {
		go d.Ack() // the lock is held
	}
	t.held = nil
}

func (t *tokens) stopTimer() {
	if t.renewal != nil {
		t.renewal.Stop()
		t.renewal = nil
	}
}

// movingLine returns one of the shard's lines that no dead letter blocks, or nil.
func (s *shard) movingLine() *line {
	for _, l := range s.lines {
		if !l.isBlocked() || l.spent > 0 {
			return l
		}
	}
	return nil
}

// reviewTokens acks the held token once no line can move.
func (e *Engine) reviewTokens(s *shard) {
	t := &s.tokens
	if t.held == nil {
		return
	}
	if s.movingLine() == nil {
		t.ackHeld()
		t.sent = false
		t.stopTimer()
	} else if t.renewal == nil {
		t.renewal = time.AfterFunc(tokenRenewal, func() { e.renewToken(s) })
	}
}

func (e *Engine) renewToken(s *shard) {
	e.mu.Lock()
	s.tokens.renewal = nil
	old := s.tokens.held
	l := s.movingLine()
	if old == nil || l == nil || e.stopping {
		e.mu.Unlock()
		return
	}
	owner := e.ownerOf(l, 0)
	e.mu.Unlock()

	ctx, cancel := context.WithTimeout(s.lease, storeTimeout)
	defer cancel()
	err := waitlist.SendToken(ctx, e.Store, e.Store.Channel, owner, waitlist.Token{})

	e.mu.Lock()
	defer e.mu.Unlock()
	if err == nil && s.tokens.held == old {
		s.tokens.ackHeld()
		s.tokens.sent = true
	}
	if s.lease.Err() == nil {
		e.reviewTokens(s)
	}
}

// ensureToken makes sure that the next instance will learn of a line that can move.
func (e *Engine) ensureToken(ctx context.Context, l *line) error {
	t := &l.shard.tokens
	e.mu.Lock()
	covered := l.isBlocked() || t.held != nil || t.sent
	owner := e.ownerOf(l, 0)
	e.mu.Unlock()
	if covered {
		return nil
	}
	if err := waitlist.SendToken(ctx, e.Store, e.Store.Channel, owner, waitlist.Token{}); err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	t.sent = t.held == nil
	return nil
}
