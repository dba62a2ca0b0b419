package bus

import (
	"fmt"
	"time"

	"github.com/evgen-dev/evgen/runtime/internal/core"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// SubscribeOption changes a subscription. It overrides the document.
type SubscribeOption = core.SubscribeOption

// Group names the consumer group. The instances of one group share its events.
func Group(name string) SubscribeOption {
	return core.PlanOption(func(p *core.Plan) {
		p.Group = name
		p.Observe = false
	})
}

// Observe consumes with no group: the subscription sees every event, takes none
// from any group, and leaves nothing behind, not even dead letters.
func Observe() SubscribeOption {
	return core.PlanOption(func(p *core.Plan) {
		p.Group = ""
		p.Observe = true
		p.DiscardDeadLetters = true
	})
}

// MaxDeliver sets the number of failed calls of the handler after which an event is a dead letter. The default is 6.
func MaxDeliver(n int) SubscribeOption {
	return core.PlanOption(func(p *core.Plan) { p.MaxDeliver = n })
}

// Backoff sets the waits between attempts; the last one repeats. The default is
// 200ms, 1s, 3s, 10s and 15s.
func Backoff(waits ...time.Duration) SubscribeOption {
	return core.PlanOption(func(p *core.Plan) { p.Backoff = waits })
}

// AckWait sets the longest that a dead instance keeps its events from the
// others. It does not limit a handler. The default is 30 seconds.
func AckWait(d time.Duration) SubscribeOption {
	return core.PlanOption(func(p *core.Plan) { p.AckWait = d })
}

// MaxAckPending bounds the events held and not yet acked, those that wait for a
// retry included. The default is 4096.
func MaxAckPending(n int) SubscribeOption {
	return core.PlanOption(func(p *core.Plan) { p.MaxAckPending = n })
}

// Concurrency sets how many handlers may run at once. The default is 16 for
// keyed events and requests, and 1 for batches and other events.
func Concurrency(n int) SubscribeOption {
	return core.PlanOption(func(p *core.Plan) { p.Concurrency = n })
}

// Unordered handles events side by side and in any order, although they have keys.
// The instances of the group then share them, and no event waits behind a dead letter.
func Unordered() SubscribeOption { return core.PlanOption(func(p *core.Plan) { p.Unordered = true }) }

// ContinueAfterDeadLetter lets a key's later events be handled once one is a dead letter. By
// default they wait until it is replayed or purged.
func ContinueAfterDeadLetter() SubscribeOption {
	return core.PlanOption(func(p *core.Plan) { p.ContinueAfterDeadLetter = true })
}

// SkipUnknown acks an event of a type that the document does not list, and counts it as
// skipped. By default it is a dead letter, to be replayed once the consumer knows the type.
func SkipUnknown() SubscribeOption {
	return core.PlanOption(func(p *core.Plan) { p.SkipUnknown = true })
}

// RateLimit sets the most events that this instance starts to handle in a second, retries included.
func RateLimit(perSecond float64) SubscribeOption {
	return core.PlanOption(func(p *core.Plan) { p.RateLimit = perSecond })
}

// OutageLimit sets how long the group stays paused while events fail across keys and none
// succeeds. After that, failures cost attempts again. The default is a day.
func OutageLimit(d time.Duration) SubscribeOption {
	return core.PlanOption(func(p *core.Plan) { p.OutageLimit = d })
}

// BatchSize sets the most events that a batch handler is given at once. The default is 100, and the limit 10,000.
func BatchSize(n int) SubscribeOption { return core.PlanOption(func(p *core.Plan) { p.BatchSize = n }) }

// BatchWait sets how long an event waits for its batch to fill. The default is 50ms.
func BatchWait(d time.Duration) SubscribeOption {
	return core.PlanOption(func(p *core.Plan) { p.BatchWait = d })
}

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

func deliver(s provider.Start) SubscribeOption {
	return core.PlanOption(func(p *core.Plan) { p.Start = s })
}

// Where subscribes to one value of a parameter. The group keeps a separate
// place for each such choice.
func Where[T ~string | ~bool | ~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64](param string, value T) SubscribeOption {
	return core.PlanOption(func(p *core.Plan) { p.Where.Set(param, fmt.Sprint(value)) })
}

// At gives the address of a channel that has none in the document.
func At(address string) SubscribeOption {
	return core.PlanOption(func(p *core.Plan) { p.Address = address })
}

// Filter acks and counts, without handling them, the events that keep refuses.
// With several, each must keep an event.
func Filter(keep func(*RawEvent) bool) SubscribeOption {
	return core.PlanOption(func(p *core.Plan) {
		if before := p.Filter; before == nil {
			p.Filter = keep
		} else {
			p.Filter = func(e *RawEvent) bool { return before(e) && keep(e) }
		}
	})
}

// DeadLettersTo gives this subscription's dead letters to h.
func DeadLettersTo(h DeadLetterHandler) SubscribeOption {
	return core.PlanOption(func(p *core.Plan) {
		p.DeadLetters = h
		p.DiscardDeadLetters = false
	})
}
