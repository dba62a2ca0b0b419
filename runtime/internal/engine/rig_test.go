package engine

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evgen-dev/evgen/runtime/metrics"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// The tests of this package run an engine alone, on the fake clock of synctest.

var errDown = errors.New("the database is down")

// rig is an engine with a broker and a handler that only keep notes.
type rig struct {
	*Engine
	t     *testing.T
	lease context.Context
	// handle is the handler, and findKey stands in for opening a message.
	handle  func(m *message) error
	findKey func(in *provider.Incoming) (string, error)

	mu      sync.Mutex
	calls   []call
	batches [][]string
}

type call struct {
	name    string
	attempt int
	at      time.Duration
}

// message is a delivery and its fate.
type message struct {
	provider.Incoming
	rig *rig
	// lease replaces the rig's, if it is set.
	lease context.Context
	// The rig's lock guards these.
	acked   bool
	reason  provider.Reason
	crashes int
}

type realClock struct{}

func (realClock) AfterFunc(d time.Duration, f func()) func() bool { return time.AfterFunc(d, f).Stop }

var midnight = time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC) // where synctest starts

// simulate runs test with an ordered, durable engine that has the bus's default policy.
func simulate(t *testing.T, change func(*Config), test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		lease, endLease := context.WithCancel(context.Background())
		r := &rig{t: t, lease: lease, handle: func(*message) error { return nil }}
		c := Config{
			Handler: r, Ordered: true, Durable: true, SoloRuns: NewSoloRuns(), Clock: realClock{},
			Logger: slog.New(slog.DiscardHandler), Series: new(metrics.Series),
			Policy: Policy{
				MaxAttempts: 6, Concurrency: 16, MaxPending: 4096, OutageLimit: 24 * time.Hour, BatchSize: 1,
				Backoff: []time.Duration{200 * time.Millisecond, time.Second, 3 * time.Second, 10 * time.Second, 15 * time.Second},
			},
		}
		if change != nil {
			change(&c)
		}
		r.Engine = New(c)
		test(r)
		endLease()
		r.Close()
		time.Sleep(time.Hour) // for the handlers that still sleep
	})
}

func (r *rig) message(key, name string) *message {
	return &message{rig: r, Incoming: provider.Incoming{Deliveries: 1, Message: provider.Message{Key: key, Body: []byte(name)}}}
}

func (r *rig) send(key, name string) *message {
	m := r.message(key, name)
	r.Deliver(m)
	return m
}

func (r *rig) sleep(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// names returns the events in the order of their calls.
func (r *rig) names() []string {
	var names []string
	for _, c := range r.allCalls() {
		names = append(names, c.name)
	}
	return names
}

func (r *rig) allCalls() []call {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.calls)
}

// fates counts the messages that are handled and those that are dead letters.
func (r *rig) fates(all ...*message) (handled, dead int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, m := range all {
		if m.acked && m.reason != "" {
			dead++
		} else if m.acked {
			handled++
		}
	}
	return handled, dead
}

func (r *rig) expect(what string, all []*message, wantHandled, wantDead int) {
	r.t.Helper()
	if handled, dead := r.fates(all...); handled != wantHandled || dead != wantDead {
		r.t.Errorf("%s: %d handled and %d dead, want %d and %d", what, handled, dead, wantHandled, wantDead)
	}
}

func (r *rig) Key(in *provider.Incoming) (string, bool) {
	return in.Key, in.Key != "" || r.findKey == nil
}

func (r *rig) FindKey(_ context.Context, in *provider.Incoming) (string, error) { return r.findKey(in) }

func (r *rig) Identify(j *Job) Event { return j.Delivery.(*message) }

func (r *rig) Attempt(jobs []*Job) {
	var names []string
	for _, j := range jobs {
		m := j.Delivery.(*message)
		names = append(names, m.name())
		r.mu.Lock()
		r.calls = append(r.calls, call{m.name(), j.Attempt(), time.Since(midnight)})
		r.mu.Unlock()
		j.Result = Result{Event: m, Err: r.handle(m)}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.batches = append(r.batches, names)
}

func (m *message) name() string                 { return string(m.Body) }
func (m *message) Message() *provider.Incoming  { return &m.Incoming }
func (m *message) Lease() context.Context       { return cmp.Or(m.lease, m.rig.lease) }
func (m *message) Acked(bool)                   {}
func (m *message) Postponed()                   {}
func (m *message) Refused(error)                {}
func (m *message) Retried(error, time.Duration) {}
func (m *message) Redact(err error) error       { return err }

func (m *message) Ack() {
	m.rig.mu.Lock()
	defer m.rig.mu.Unlock()
	m.acked = true
}

func (m *message) NewLetter(reason provider.Reason, _ error, _ int, _ time.Time) Letter {
	m.rig.mu.Lock()
	defer m.rig.mu.Unlock()
	m.reason = reason
	return m
}

func (m *message) Store(provider.Place) (*provider.DeadLetter, error) { return nil, nil }

func (m *message) RaiseCrashCount(context.Context) (int, error) {
	m.rig.mu.Lock()
	defer m.rig.mu.Unlock()
	m.crashes++
	return m.crashes, nil
}

func (m *message) LowerCrashCount(context.Context) error {
	m.rig.mu.Lock()
	defer m.rig.mu.Unlock()
	m.crashes--
	return nil
}
