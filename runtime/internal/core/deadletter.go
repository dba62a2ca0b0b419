package core

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/evgen-dev/evgen/runtime/internal/engine"
	"github.com/evgen-dev/evgen/runtime/internal/failure"
	"github.com/evgen-dev/evgen/runtime/metrics"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// DeadLetterHandler is bus.DeadLetterHandler.
type DeadLetterHandler interface {
	HandleDeadLetter(ctx context.Context, l *provider.DeadLetter) error
}

// letterWrite is a dead letter on its way to being stored.
type letterWrite struct {
	letter *provider.DeadLetter
	// attempt is a copy of the last one. It gives a dead-letter handler its context.
	attempt  *attempt
	plan     *Plan
	failures int
	// refused says that the user's handler will not take the letter.
	refused bool
}

const (
	// maxErrorText keeps a letter near the size of its event.
	maxErrorText = 1024
	// minHandlerTries is how often a dead-letter handler is called at least, before the broker keeps the letter.
	minHandlerTries = 3
	partLetters     = "storing a dead letter"
	letterIDBytes   = 12
)

// NewLetter implements [engine.Event].
func (a *attempt) NewLetter(reason provider.Reason, err error, attempts int, firstFailed time.Time) engine.Letter {
	c := a.consumer
	e := &a.event
	in := a.delivery.Message()
	text := a.Redact(err).Error()
	l := &provider.DeadLetter{
		Channel:       c.channel.Spec.Name,
		Subscription:  c.sub.Address.String(),
		Group:         c.sub.Group,
		EventID:       e.ID,
		Type:          e.Type,
		Message:       in.Clone(),
		Position:      in.Position,
		Reason:        reason,
		Error:         strings.ToValidUTF8(text[:min(len(text), maxErrorText)], ""),
		Attempts:      attempts,
		PublishedAt:   e.Time,
		FirstFailedAt: firstFailed,
		DeadAt:        time.Now(),
	}
	w := &letterWrite{letter: l, plan: &c.plans[0], attempt: &attempt{Context: a.Context, consumer: c, delivery: a.delivery, event: *e}}
	w.attempt.event.attempt = nil
	if e.target != nil {
		w.plan = e.target.plan
	}
	if w.plan.sharing && e.target != nil {
		l.Channel = w.plan.Channel.Spec.Name
		l.Subscription = w.plan.Channel.Spec.Address
	}
	l.ID = letterID(l, in)
	return w
}

// letterID gives the same id for the same delivery, and for no other. Where nothing
// identifies a delivery, a letter listed twice is better than one lost.
func letterID(l *provider.DeadLetter, in *provider.Incoming) string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q %q %q %v %v %d ", l.Group, l.Subscription, in.Address, l.EventID, in.Replay, in.Position, in.Time.UnixNano())
	hash.Write(in.Body)
	if in.Position == (provider.Position{}) && (l.EventID == "" || in.Replay) {
		hash.Write([]byte(rand.Text()))
	}
	return hex.EncodeToString(hash.Sum(nil)[:letterIDBytes])
}

// Store implements [engine.Letter].
func (w *letterWrite) Store(place provider.Place) (*provider.DeadLetter, error) {
	c := w.attempt.consumer
	l := w.letter
	log := c.bus.settings.Logger.With("group", l.Group, "channel", l.Channel, "type", l.Type, "event", l.EventID, "reason", l.Reason)
	blocker, err := w.put(place)
	if err != nil {
		w.failures++
		if w.attempt.Err() == nil {
			log.Error("a dead letter could not be stored; its event is held, and this will be retried", "error", err)
			c.sub.Monitor.Failing(partLetters, err)
			w.clearFailureWithLease()
		}
		return nil, err
	}
	c.sub.Monitor.Working(partLetters)
	w.attempt.series().Add(metrics.DeadLetters, 1)
	switch {
	case w.plan.DiscardDeadLetters:
		log.Error("an event failed for good and is discarded", "error", l.Error)
	case blocker != nil:
		log.Error("an event is a dead letter, and later ones of its key wait behind it", "letter", blocker.ID, "attempts", l.Attempts, "error", l.Error)
	case !w.plan.Observe: // an observer's own handler has been told, and nothing is stored
		log.Error("an event is a dead letter", "letter", l.ID, "attempts", l.Attempts, "error", l.Error)
	}
	return blocker, nil
}

// clearFailureWithLease keeps the health check from failing for ever over an event that another instance has taken.
func (w *letterWrite) clearFailureWithLease() {
	if w.failures == 1 {
		monitor := w.attempt.consumer.sub.Monitor
		context.AfterFunc(w.attempt.Context, func() { monitor.Working(partLetters) })
	}
}

func (w *letterWrite) put(place provider.Place) (blocker *provider.DeadLetter, err error) {
	if w.plan.DiscardDeadLetters {
		return nil, nil
	}
	c := w.attempt.consumer
	ctx, cancel := context.WithTimeout(w.attempt, max(c.bus.settings.PublishTimeout, c.sub.AckWait))
	defer cancel()
	if decided, err := w.offerToHandler(ctx); decided {
		return nil, err
	}
	store, ok := c.bus.provider.(provider.DeadLetterStore)
	if !ok {
		return nil, c.bus.fallback.HandleDeadLetter(ctx, w.letter)
	}

	placed := *w.letter
	// An event of a type that this consumer does not know says nothing about its key.
	if placed.Reason != provider.ReasonUnknown {
		placed.Place = place
	}
	// An event whose ack was lost can be in its line twice. Removing one copy's letter must leave the other's.
	if placed.Place.Number != 0 {
		sum := sha256.Sum256(fmt.Appendf(nil, "%s %d", placed.ID, placed.Place.Number))
		placed.ID = hex.EncodeToString(sum[:letterIDBytes])
	}
	err = store.PutDeadLetter(ctx, c.sub.Channel, &placed)
	if c.sub.Channel.Transient && errors.Is(err, provider.ErrUnsupported) {
		w.attempt.log().Warn("the broker has no place for a dead letter, so it is kept in memory", "error", err)
		return nil, c.bus.fallback.HandleDeadLetter(ctx, w.letter)
	}
	if err != nil || placed.Place.Line == "" {
		return nil, err
	}
	return &placed, nil
}

// offerToHandler reports whether the user's handler has taken the letter, or is to be called again.
func (w *letterWrite) offerToHandler(ctx context.Context) (decided bool, err error) {
	handler := w.plan.DeadLetters
	if handler == nil {
		handler = w.attempt.consumer.bus.settings.DeadLetters
	}
	if handler == nil || w.refused {
		return false, nil
	}
	w.refused = true // also if the handler never returns
	err = failure.Guard(func() error { return handler.HandleDeadLetter(ctx, w.letter) })
	if errors.Is(err, ErrKeepInBroker) {
		return false, nil
	}
	if err == nil || !failure.IsPermanent(err) && w.failures+1 < max(w.plan.maxDeliver(), minHandlerTries) {
		w.refused = false
		return true, w.attempt.Redact(err)
	}
	w.attempt.log().Error("the dead-letter handler failed, so the broker keeps the letter", "error", w.attempt.Redact(err))
	return false, nil
}
