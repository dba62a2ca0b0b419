package bus

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/evgen-dev/evgen/runtime/metrics"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// DeadLetter is an event that a group gave up on, with its original bytes.
type DeadLetter = provider.DeadLetter

// DeadLetterHandler takes dead letters in place of the broker.
type DeadLetterHandler interface {
	// HandleDeadLetter is given a context in which [Received] is the event, as far
	// as it could be opened: its Message may be nil. It returns nil once the
	// letter is safe; only then is the event acked.
	//
	// After an error it is called again. After a [Permanent] one, or as
	// many failures as the event had attempts, the broker keeps the letter.
	HandleDeadLetter(ctx context.Context, l *DeadLetter) error
}

// DeadLetterFunc is a function as a [DeadLetterHandler].
type DeadLetterFunc func(ctx context.Context, l *DeadLetter) error

// HandleDeadLetter calls f.
func (f DeadLetterFunc) HandleDeadLetter(ctx context.Context, l *DeadLetter) error { return f(ctx, l) }

// burial is a dead letter on its way to being stored.
type burial struct {
	letter *DeadLetter
	// event is the original, as far as it could be opened.
	event    RawEvent
	failures int
	// refused says that the user's handler will not take the letter.
	refused bool
}

// maxErrorText keeps a letter near the size of its event.
const maxErrorText = 1024

func (c *consumer) newLetter(j *job, e *RawEvent, reason provider.Reason, err error) *DeadLetter {
	in := j.delivery.Message()
	text := e.recordable(err).Error()
	l := &DeadLetter{
		Channel: c.channel.Spec.Name, Subscription: c.sub.Address.String(), Group: c.sub.Group,
		EventID: e.ID, Type: e.Type, Message: in.Clone(), Position: in.Position,
		Reason: reason, Error: strings.ToValidUTF8(text[:min(len(text), maxErrorText)], ""), Attempts: e.Attempt,
		PublishedAt: e.Time, FirstFailedAt: j.firstFailed, DeadAt: time.Now(),
	}
	if p := e.plan; p != nil && p.sharing {
		l.Channel, l.Subscription = p.channel.Spec.Name, p.channel.Spec.Address
	}
	// The same delivery must give the same id, and no other may. Where nothing
	// identifies a delivery, a letter listed twice is better than one lost.
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q %q %q %v %v %d ", l.Group, l.Subscription, in.Address, e.ID, in.Replay, in.Position, in.Time.UnixNano())
	hash.Write(in.Body)
	if in.Position == (provider.Position{}) && (e.ID == "" || in.Replay) {
		hash.Write([]byte(rand.Text()))
	}
	l.ID = hex.EncodeToString(hash.Sum(nil)[:12])
	return l
}

// store hands over a job's dead letter and then acks the original. If that
// fails the job is parked, and store reports that it is not over.
func (c *consumer) store(j *job) bool {
	l := j.burial.letter
	log := c.bus.logger.With("group", l.Group, "channel", l.Channel, "type", l.Type, "event", l.EventID, "reason", l.Reason)
	if err := c.put(j); err != nil {
		j.burial.failures++
		delay := c.plans[0].wait(j.burial.failures)
		log.Error("a dead letter could not be stored; its event is held, and this will be retried", "error", err)
		c.park(j, max(delay, 100*time.Millisecond))
		return false
	}
	c.series(&j.burial.event).Add(metrics.DeadLetters, 1)
	if c.plans[0].DiscardDeadLetters {
		log.Error("an event failed for good and is discarded", "error", l.Error)
	} else if !c.plans[0].observe { // an observer's own handler has been told, and nothing is stored
		log.Error("an event is a dead letter", "letter", l.ID, "attempts", l.Attempts, "error", l.Error)
	}
	if j.delivery.Lease().Err() == nil {
		j.delivery.Ack()
	}
	return true
}

func (c *consumer) put(j *job) error {
	p := cmp.Or(j.burial.event.plan, &c.plans[0])
	if p.DiscardDeadLetters {
		return nil
	}
	ctx, cancel := context.WithTimeout(&handlerContext{Context: j.delivery.Lease(), values: c.values, event: j.burial.event}, max(c.bus.publishTimeout, c.sub.AckWait))
	defer cancel()
	handler := p.deadLetters
	if handler == nil {
		handler = c.bus.deadLetters
	}
	if handler != nil && !j.burial.refused {
		j.burial.refused = true // also if the handler never returns
		err := guard(func() error { return handler.HandleDeadLetter(ctx, j.burial.letter) })
		if err == nil || !IsPermanent(err) && j.burial.failures+1 < max(p.maxDeliver(), minTries) {
			j.burial.refused = false
			return j.burial.event.recordable(err)
		}
		c.log(&j.burial.event).Error("the dead-letter handler failed, so the broker keeps the letter", "error", j.burial.event.recordable(err))
	}
	if store, ok := c.bus.provider.(provider.DeadLetterStore); ok {
		err := store.PutDeadLetter(ctx, c.sub.Channel, j.burial.letter)
		if !c.sub.Channel.Transient || !errors.Is(err, ErrUnsupported) {
			return err
		}
		c.log(&j.burial.event).Warn("the broker has no place for a dead letter, so it is kept in memory", "error", err)
	}
	return c.bus.fallback.HandleDeadLetter(ctx, j.burial.letter)
}

func (c *consumer) log(e *RawEvent) *slog.Logger {
	return c.bus.logger.With("group", c.sub.Group, "channel", c.channel.Spec.Name, "type", e.Type, "event", e.ID, "attempt", e.Attempt)
}
