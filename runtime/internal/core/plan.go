package core

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/evgen-dev/evgen/runtime/internal/engine"
	"github.com/evgen-dev/evgen/runtime/internal/model"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// Subscription is handlers ready to be run.
type Subscription struct {
	plans []Plan
}

// Plan is one operation's part of a subscription. The options of package bus describe its fields.
type Plan struct {
	model.Delivery
	Name    string
	Channel *model.Channel
	Address string
	Where   provider.Headers
	Observe bool
	// Alongside is for a subscription that looks on at a channel which nobody chose for it. It is left
	// out where the channel is not on the connected server, and refused where it would take events from others.
	Alongside    bool
	Filter       func(*RawEvent) bool
	DeadLetters  DeadLetterHandler
	Interceptors []Interceptor
	Inbox        Inbox
	BatchSize    int
	BatchWait    time.Duration
	// Err keeps the subscription from starting.
	Err error

	handlers []Handler
	bindings provider.Bindings
	// batch is nil unless the handlers gather their events for it.
	batch batchFunc
	// sharing says that the plan reads all of a destination that other channels use too.
	sharing bool
	// task is set in a plan that consumes nothing, and starts background work.
	task func(context.Context, *Bus) Task
}

// SubscribeOption changes a subscription.
type SubscribeOption interface {
	configure(*Plan)
}

// PlanOption is a function as a [SubscribeOption].
type PlanOption func(*Plan)

func (o PlanOption) configure(p *Plan) { o(p) }

// Subscribe returns the subscription of an operation.
func Subscribe(op *model.Operation, handlers []Handler, opts []SubscribeOption) Subscription {
	return Subscription{[]Plan{newPlan(op, handlers, opts)}}
}

func newPlan(op *model.Operation, handlers []Handler, opts []SubscribeOption) Plan {
	p := Plan{Delivery: op.Delivery, Name: op.Name, Channel: op.Channel, bindings: op.Bindings, handlers: slices.Clone(handlers)}
	for _, opt := range opts {
		opt.configure(&p)
	}
	return p
}

// Join returns one subscription that runs all of subs.
func Join(subs ...Subscription) Subscription {
	var all Subscription
	for _, s := range subs {
		all.plans = append(all.plans, s.plans...)
	}
	return all
}

// taken returns the messages that the plan has a handler for.
func (p *Plan) taken() []model.Message {
	var messages []model.Message
	for _, m := range p.Channel.Messages {
		if slices.ContainsFunc(p.handlers, func(h Handler) bool { return h.takes(m) }) {
			messages = append(messages, m)
		}
	}
	return messages
}

// reaches reports whether a message that the plan's consumer reads may be of the plan's channel.
func (p *Plan) reaches(m *provider.Message) bool {
	return !p.sharing || mayBeAt(p.Channel.Template(), m)
}

const (
	defaultMaxDeliver    = 6
	defaultAckWait       = 30 * time.Second
	defaultMaxAckPending = 4096
	// defaultConcurrency applies to keyed events and to requests. Other events
	// are handled one at a time, since nothing says which of them may overtake.
	defaultConcurrency = 16
	defaultOutageLimit = 24 * time.Hour
	defaultBatchSize   = 100
	defaultBatchWait   = 50 * time.Millisecond
	maxBatchSize       = 10_000
)

var defaultBackoff = []time.Duration{200 * time.Millisecond, time.Second, 3 * time.Second, 10 * time.Second, 15 * time.Second}

func (p *Plan) check() error {
	switch {
	case p.MaxDeliver < 0 || p.AckWait < 0 || p.MaxAckPending < 0 || p.Concurrency < 0 || len(p.Backoff) > 0 && slices.Min(p.Backoff) < 0:
		return errors.New("maxDeliver, backoff, ackWait, maxAckPending and concurrency cannot be negative")
	case p.RateLimit < 0 || math.IsNaN(p.RateLimit) || p.OutageLimit < 0 || p.BatchWait < 0:
		return errors.New("rateLimit, outageLimit and the batch's wait cannot be negative")
	case p.batch == nil && (p.BatchSize != 0 || p.BatchWait != 0):
		return errors.New("bus.BatchSize and bus.BatchWait need a batch handler")
	case p.BatchSize < 0 || p.BatchSize > maxBatchSize:
		return errors.New("a batch has from 1 to 10000 events")
	}
	return nil
}

func (p *Plan) maxDeliver() int { return cmp.Or(p.MaxDeliver, defaultMaxDeliver) }

// policy returns the plan's settings with the defaults filled in.
func (p *Plan) policy(s provider.Subscription) engine.Policy {
	policy := engine.Policy{
		MaxAttempts: p.maxDeliver(),
		Backoff:     p.Backoff,
		Concurrency: cmp.Or(p.Concurrency, 1),
		MaxPending:  s.MaxPending,
		OutageLimit: cmp.Or(p.OutageLimit, defaultOutageLimit),
		BlockKeys:   s.Ordered && !p.ContinueAfterDeadLetter,
		BatchSize:   1,
		Rate:        p.RateLimit,
	}
	if len(policy.Backoff) == 0 {
		policy.Backoff = defaultBackoff
	}
	switch {
	case p.batch != nil:
		policy.BatchSize = cmp.Or(p.BatchSize, defaultBatchSize)
		policy.BatchWait = cmp.Or(p.BatchWait, defaultBatchWait)
	case s.Ordered || p.Unordered || slices.ContainsFunc(p.handlers, func(h Handler) bool { return h.answers }):
		policy.Concurrency = cmp.Or(p.Concurrency, defaultConcurrency)
	}
	return policy
}

// newSubscription returns what a consumer of messages asks of the provider.
func newSubscription(d model.Delivery, c *provider.Channel, address provider.Template, messages []model.Message) provider.Subscription {
	return provider.Subscription{
		Channel:    c,
		Address:    address,
		Group:      d.Group,
		ClientID:   d.ClientID,
		Start:      d.Start,
		Ordered:    !d.Unordered && slices.ContainsFunc(messages, func(m model.Message) bool { return m.Info().HasKey() }),
		AckWait:    cmp.Or(d.AckWait, defaultAckWait),
		MaxPending: cmp.Or(d.MaxAckPending, defaultMaxAckPending),
	}
}
