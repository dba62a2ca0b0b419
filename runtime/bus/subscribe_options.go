package bus

import (
	"errors"
	"fmt"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// SubscribeOption changes a subscription. It overrides the document.
type SubscribeOption interface {
	configure(*plan)
}

type subscribeOption func(*plan)

func (o subscribeOption) configure(p *plan) { o(p) }

// Group names the consumer group. The instances of one group share its events.
func Group(name string) SubscribeOption {
	return subscribeOption(func(p *plan) { p.Group, p.observe = name, false })
}

// Mirror derives the group from the name of a program that talks to the application.
func Mirror(name string) SubscribeOption {
	return subscribeOption(func(p *plan) {
		if name == "" {
			p.err = errors.New("the mirror side needs a name, from which its groups are made")
		}
		p.Group = name + "." + p.name
	})
}

// Observe consumes with no group: the subscription sees every event, takes none
// from any group, and leaves nothing behind, not even dead letters.
func Observe() SubscribeOption {
	return subscribeOption(func(p *plan) { p.Group, p.observe, p.DiscardDeadLetters = "", true, true })
}

// MaxDeliver sets the number of attempts before an event is a dead letter. The default is 6.
func MaxDeliver(n int) SubscribeOption { return subscribeOption(func(p *plan) { p.MaxDeliver = n }) }

// Backoff sets the waits between attempts; the last one repeats. The default is
// 200ms, 1s, 3s, 10s and 15s.
func Backoff(waits ...time.Duration) SubscribeOption {
	return subscribeOption(func(p *plan) { p.Backoff = waits })
}

// AckWait sets the longest that a dead instance keeps its events from the
// others. It does not limit a handler. The default is 30 seconds.
func AckWait(d time.Duration) SubscribeOption {
	return subscribeOption(func(p *plan) { p.AckWait = d })
}

// MaxAckPending bounds the events held and not yet acked, those that wait for a
// retry included. The default is 4096.
func MaxAckPending(n int) SubscribeOption {
	return subscribeOption(func(p *plan) { p.MaxAckPending = n })
}

// Concurrency sets how many handlers may run at once. The default is 16 for
// keyed events and requests, and otherwise 1.
func Concurrency(n int) SubscribeOption { return subscribeOption(func(p *plan) { p.Concurrency = n }) }

// DeliverAll starts a new group at the first stored event.
func DeliverAll() SubscribeOption { return deliver(provider.Start{Policy: provider.StartAll}) }

// DeliverLast starts a new group at the last stored event.
func DeliverLast() SubscribeOption { return deliver(provider.Start{Policy: provider.StartLast}) }

// DeliverNew starts a new group after the last stored event.
func DeliverNew() SubscribeOption { return deliver(provider.Start{Policy: provider.StartNew}) }

// DeliverLastPerSubject starts a new group with the last event of each address.
func DeliverLastPerSubject() SubscribeOption {
	return deliver(provider.Start{Policy: provider.StartLastPerSubject})
}

// DeliverFromSequence starts a new group at a sequence.
func DeliverFromSequence(n uint64) SubscribeOption {
	return deliver(provider.Start{Policy: provider.StartSequence, Sequence: n})
}

// DeliverFromTime starts a new group at the first event stored at or after t.
func DeliverFromTime(t time.Time) SubscribeOption {
	return deliver(provider.Start{Policy: provider.StartTime, Time: t})
}

func deliver(s provider.Start) SubscribeOption { return subscribeOption(func(p *plan) { p.Start = s }) }

// Where subscribes to one value of a parameter. The group keeps a separate
// place for each such choice.
func Where[T ~string | ~bool | ~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64](param string, value T) SubscribeOption {
	return subscribeOption(func(p *plan) { p.where.Set(param, fmt.Sprint(value)) })
}

// At gives the address of a channel that has none in the document.
func At(address string) SubscribeOption {
	return subscribeOption(func(p *plan) { p.address = address })
}

// Alongside is for a subscription that looks on at a channel which nobody chose
// for it. It is left out where the channel has no address on the connected server,
// and fails to start where the channel is a queue, whose events it would take from others.
func Alongside() SubscribeOption { return subscribeOption(func(p *plan) { p.alongside = true }) }

// Filter acks and counts, without handling them, the events that keep refuses.
// With several, each must keep an event.
func Filter(keep func(*RawEvent) bool) SubscribeOption {
	return subscribeOption(func(p *plan) {
		if before := p.filter; before == nil {
			p.filter = keep
		} else {
			p.filter = func(e *RawEvent) bool { return before(e) && keep(e) }
		}
	})
}

// DeadLettersTo gives this subscription's dead letters to h.
func DeadLettersTo(h DeadLetterHandler) SubscribeOption {
	return subscribeOption(func(p *plan) { p.deadLetters, p.DiscardDeadLetters = h, false })
}
