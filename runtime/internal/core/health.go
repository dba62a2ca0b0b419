package core

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/evgen-dev/evgen/runtime/internal/engine"
	"github.com/evgen-dev/evgen/runtime/metrics"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// health is what a consumer's provider and engine have reported of it.
type health struct {
	consumer *consumer
	log      *slog.Logger
	// count is that of failing. It lets a report of success pass without the lock.
	count atomic.Int32

	mu      sync.Mutex
	failing map[string]*trouble
	// failed is set once the consumer has ended by itself.
	failed error
	closed bool
}

// trouble is a part of a consumer that does not work.
type trouble struct {
	err    error
	since  time.Time
	logged bool
	timer  *time.Timer
}

// A failure is logged once it has lasted logTroubleAfter, and then every logTroubleEvery.
const (
	logTroubleAfter = 2 * time.Second
	logTroubleEvery = time.Minute
)

func newHealth(c *consumer) *health {
	log := c.bus.settings.Logger.With("group", c.sub.Group, "channel", c.channel.Spec.Name)
	return &health{consumer: c, log: log, failing: map[string]*trouble{}}
}

// report is the consumer's [provider.Monitor].
func (h *health) report(s provider.Status) {
	if s.Kind == provider.StatusWorking && h.count.Load() == 0 {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		return
	}
	switch s.Kind {
	case provider.StatusWorking:
		h.clear(s.Part)
	case provider.StatusFailing:
		h.add(s.Part, s.Err)
	case provider.StatusFailed:
		h.fail(s.Err)
	case provider.StatusMissed:
		h.consumer.unidentified.Add(metrics.Missed, int64(s.Count))
		h.log.Error("the broker dropped events before the group had read them", "count", s.Count, "cause", s.Err)
	}
	h.count.Store(int32(len(h.failing)))
}

func (h *health) add(part string, err error) {
	if t := h.failing[part]; t != nil {
		t.err = err
		return
	}
	t := &trouble{err: err, since: time.Now()}
	h.failing[part] = t
	t.timer = time.AfterFunc(logTroubleAfter, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.failing[part] == t {
			h.log.Error("a consumer cannot work, and keeps trying", "part", part, "for", time.Since(t.since).Round(time.Second), "error", t.err)
			t.logged = true
			t.timer.Reset(logTroubleEvery)
		}
	})
}

func (h *health) clear(part string) {
	t := h.failing[part]
	if t == nil {
		return
	}
	delete(h.failing, part)
	t.timer.Stop()
	if t.logged {
		h.log.Info("a consumer works again", "part", part, "after", time.Since(t.since).Round(time.Second))
	}
}

func (h *health) fail(err error) {
	if h.failed != nil {
		return
	}
	h.failed = fmt.Errorf("%s has stopped: %w", h.name(), err)
	h.log.Error("a consumer has stopped, and no retry would help", "error", err)
	select {
	case h.consumer.bus.failed <- h.failed:
	default:
	}
}

func (h *health) name() string {
	c := h.consumer
	if c.sub.Group == "" {
		return fmt.Sprintf("the observer of %s", c.sub.Address)
	}
	return fmt.Sprintf("the consumer of group %q at %s", c.sub.Group, c.sub.Address)
}

// err returns why the consumer cannot work, or nil.
func (h *health) err() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	errs := []error{h.failed}
	for _, part := range slices.Sorted(maps.Keys(h.failing)) {
		errs = append(errs, fmt.Errorf("%s: %s: %w", h.name(), part, h.failing[part].err))
	}
	return errors.Join(errs...)
}

func (h *health) close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.closed = true
	for _, t := range h.failing {
		t.timer.Stop()
	}
	clear(h.failing)
}

// Health returns nil if the bus is open, its consumers can work, and its broker answers.
func (b *Bus) Health(ctx context.Context) error {
	if b.isClosing() {
		return errClosed
	}
	var errs []error
	for _, c := range b.running() {
		errs = append(errs, c.health.err())
	}
	if errors.Join(errs...) == nil {
		errs = append(errs, b.Ping(ctx))
	}
	for _, t := range b.Tasks() {
		errs = append(errs, t.Health())
	}
	return errors.Join(errs...)
}

// ConsumerStatus is what one running consumer is doing.
type ConsumerStatus struct {
	Subscription provider.Subscription
	engine.Status
	// Err is why it cannot work, or nil.
	Err error
}

// Consumers returns the status of each running consumer.
func (b *Bus) Consumers() []ConsumerStatus {
	var all []ConsumerStatus
	for _, c := range b.running() {
		all = append(all, ConsumerStatus{c.sub, c.engine.Status(), c.health.err()})
	}
	return all
}

// Inspector returns the provider as one that can measure, and the channels that the bus knows.
func (b *Bus) Inspector() (provider.Inspector, []*provider.Channel, error) {
	inspector, ok := b.provider.(provider.Inspector)
	if !ok {
		return nil, nil, b.unsupported("stream and lag figures")
	}
	return inspector, b.channels(), nil
}
