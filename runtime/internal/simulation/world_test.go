package simulation

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/runtime/internal/waitlist"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/memory"
)

var (
	schedules = flag.Int("schedules", 2000, "how many seeds to run")
	tracing   = flag.Bool("steps", false, "print each step of a schedule that fails")
)

// coverage counts the schedules that reached each of the engine's ways, so that the test cannot pass by missing them.
type coverage struct{ waited, lent, outages, repeated int }

func TestSchedules(t *testing.T) {
	var seen coverage
	ran := 0
	for seed := range *schedules {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			ran++
			synctest.Test(t, func(t *testing.T) { newWorld(t, uint64(seed), &seen).run() })
		})
		if t.Failed() {
			return
		}
	}
	t.Logf("%d schedules: %+v", ran, seen)
	if least := ran / 100; min(seen.waited, seen.lent, seen.outages, seen.repeated) < least {
		t.Errorf("each should be reached by %d schedules or more", least)
	}
}

// fate is what an event's handler does.
type fate uint8

const (
	healthy   fate = iota
	flaky          // fails half the time
	postponed      // asks for later half the time
	failing        // always fails, until the code is fixed
	refused        // is refused for good, until the code is fixed
)

type step struct {
	Key  string `json:"key"`
	N    int    `json:"n"`
	Fate fate   `json:"fate"`
}

type stepEvent = bus.Event[step, bus.None, bus.None]

var steps = bus.Define[step](bus.Def{Type: "step", Key: "/key"})

// world is one schedule: a broker, the instances of one group, an operator and a ledger.
type world struct {
	t        *testing.T
	broker   *memory.Broker
	operator *bus.Bus
	seen     *coverage

	keys    int
	work    time.Duration
	batches bool
	options []bus.SubscribeOption

	instances    []*instance
	leaving      sync.WaitGroup
	replayFailed bool

	// mu guards the rest, which handlers use too.
	mu          sync.Mutex
	random      *rand.Rand
	down, fixed bool
	faults      float64
	// published and next are each key's count of events, and its first that is neither handled nor purged.
	published, next map[string]int
	purged          map[step]bool
	// running holds the context of each key's call.
	running map[string]context.Context
	reached coverage
}

type instance struct {
	*bus.Bus
	connection *connection
}

func pick[T any](w *world, choices ...T) T { return choices[w.below(len(choices))] }

func newWorld(t *testing.T, seed uint64, seen *coverage) *world {
	w := &world{
		t: t, broker: memory.NewBroker(memory.Limits{}), seen: seen, random: rand.New(rand.NewPCG(seed, 0)),
		published: map[string]int{}, next: map[string]int{}, purged: map[step]bool{}, running: map[string]context.Context{},
	}
	w.operator = w.connect().Bus
	w.keys = pick(w, 1, 2, 5, 20)
	w.work = pick(w, 0, 20*time.Millisecond, 400*time.Millisecond)
	w.faults = pick(w, 0, 0, 0.1)
	w.batches = w.chance(0.25)
	w.options = []bus.SubscribeOption{
		bus.MaxAckPending(pick(w, 4, 16, 4096)), bus.Concurrency(pick(w, 1, 2, 16)),
		bus.MaxDeliver(pick(w, 1, 3, 6)), bus.Backoff(pick(w, 0, 200*time.Millisecond, 3*time.Second)),
	}
	return w
}

func (w *world) trace(format string, args ...any) {
	if *tracing {
		w.t.Log(time.Now().Format("04:05.000"), fmt.Sprintf(format, args...))
	}
}

func (w *world) below(n int) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.random.IntN(n)
}

func (w *world) chance(p float64) bool { return float64(w.below(1000)) < 1000*p }

func (w *world) upTo(d time.Duration) time.Duration { return time.Duration(w.below(int(d) + 1)) }

func (w *world) faultRate() float64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.faults
}

func (w *world) connect() *instance {
	c := &connection{Provider: w.broker.Connect(), world: w}
	return &instance{bus.New(c, bus.WithLogger(slog.New(slog.DiscardHandler))), c}
}

func (w *world) run() {
	w.start()
	for range 25 {
		pick(w, w.publish, w.publish, w.publish, w.publish, w.start, w.start, w.stop, w.crash, w.toggleOutage, w.replay, w.purge, w.pause)()
		time.Sleep(w.upTo(pick(w, time.Millisecond, 100*time.Millisecond, 3*time.Second)))
		w.observe()
	}
	w.recover()
	for len(w.instances) > 0 {
		w.stop()
	}
	w.leaving.Wait()
	if err := w.operator.Close(context.Background()); err != nil {
		w.t.Error(err)
	}
	time.Sleep(time.Minute) // for the handlers that still sleep
	w.seen.waited += w.reached.waited
	w.seen.lent += w.reached.lent
	w.seen.outages += w.reached.outages
	w.seen.repeated += w.reached.repeated
}

func (w *world) observe() {
	for _, i := range w.instances {
		for _, s := range i.Status() {
			if s.Waiting > 0 {
				w.reached.waited = 1
			}
			if s.State == bus.StateOutage {
				w.reached.outages = 1
			}
		}
	}
}

// recover ends every fault, and waits until each event is handled and nothing is left in the broker.
func (w *world) recover() {
	w.mu.Lock()
	w.down = false
	w.fixed = true
	w.faults = 0
	w.mu.Unlock()
	w.start()
	for range 300 {
		w.replay()
		time.Sleep(2 * time.Second)
		if w.storeIsEmpty() && w.missing() == "" {
			return
		}
	}
	waiting, _ := w.operator.DeadLetters(bus.DeadLetterFilter{}).Waiting(context.Background())
	w.t.Errorf("never came to rest: missing %q, waiting %+v, status %+v", w.missing(), waiting, w.instances[0].Status())
}

// storeIsEmpty passes over the copy that a failed replay leaves, if its letter was released by other means.
func (w *world) storeIsEmpty() bool {
	for l, err := range w.broker.Connect().DeadLetters(context.Background(), provider.DeadLetterQuery{}) {
		if err != nil {
			w.t.Fatal(err)
		}
		h, err := waitlist.ReadHeader(l)
		if err != nil || !h.Replay || !w.replayFailed {
			return false
		}
	}
	return true
}

func (w *world) missing() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	for key, n := range w.published {
		if w.firstOpen(key) < n {
			return fmt.Sprintf("event %d of %d of key %s", w.next[key], n, key)
		}
	}
	return ""
}

func (w *world) firstOpen(key string) int {
	for w.purged[step{Key: key, N: w.next[key]}] {
		w.next[key]++
	}
	return w.next[key]
}

func (w *world) publish() {
	for range pick(w, 1, 5, 25) {
		s := step{Key: fmt.Sprint(w.below(w.keys))}
		if w.chance(0.15) {
			s.Fate = pick(w, flaky, flaky, postponed, failing, refused)
		}
		w.mu.Lock()
		s.N = w.published[s.Key]
		w.published[s.Key]++
		w.mu.Unlock()
		if _, err := steps.Publish(context.Background(), w.operator, s); err != nil {
			w.t.Fatal(err)
		}
	}
}

func (w *world) start() {
	if len(w.instances) == 3 {
		return
	}
	sub := steps.Subscribe("group", func(ctx context.Context, e stepEvent) error { return w.handle(ctx, e.Payload) }, w.options...)
	if w.batches {
		op := &bus.Operation{Name: "batches", Channel: &steps.Channel.Channel, Delivery: bus.Delivery{Group: "group"}}
		gather := []bus.Handler{generated.Gather[*stepEvent](steps.Channel, steps.Message)}
		sub = generated.SubscribeBatch(op, gather, w.handleBatch, slices.Concat(w.options, []bus.SubscribeOption{bus.BatchSize(5)})...)
	}
	i := w.connect()
	if _, err := i.Subscribe(context.Background(), sub); err != nil {
		w.t.Fatal(err)
	}
	w.trace("%p starts", i.connection)
	w.instances = append(w.instances, i)
}

// takeOne removes an instance from those that run. The oldest holds the group, so it goes most often.
func (w *world) takeOne() *instance {
	if len(w.instances) == 0 {
		return nil
	}
	at := pick(w, 0, w.below(len(w.instances)))
	i := w.instances[at]
	w.instances = slices.Delete(w.instances, at, at+1)
	return i
}

func (w *world) stop() {
	if i := w.takeOne(); i != nil {
		w.trace("%p stops", i.connection)
		w.leaving.Go(func() { _ = i.Close(context.Background()) }) // it fails if the broker is failing
	}
}

func (w *world) crash() {
	i := w.takeOne()
	if i == nil {
		return
	}
	w.trace("%p crashes", i.connection)
	i.connection.losesAcks.Store(true)
	time.Sleep(w.upTo(50 * time.Millisecond))
	_ = i.connection.Close(context.Background()) // from here on, nothing that it does reaches the broker
	ended, cancel := context.WithCancel(context.Background())
	cancel()
	w.leaving.Go(func() { _ = i.Close(ended) })
}

func (w *world) pause() {
	if len(w.instances) > 0 {
		i := pick(w, w.instances...)
		_ = i.Pause("group")
		time.Sleep(w.upTo(time.Second))
		_ = i.Resume("group")
	}
}

func (w *world) toggleOutage() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.down = !w.down
}

func (w *world) replay() {
	_, err := w.operator.DeadLetters(bus.DeadLetterFilter{}).Replay(context.Background())
	w.replayFailed = w.replayFailed || err != nil
}

func (w *world) purge() {
	chosen := w.operator.DeadLetters(bus.DeadLetterFilter{}).Where(func(l *bus.DeadLetter) bool {
		decoded, err := steps.Message.Decode(l.Message.Body)
		if err != nil {
			w.t.Errorf("a dead letter that is no event: %q", l.Message.Body)
			return false
		}
		w.mu.Lock()
		defer w.mu.Unlock()
		w.purged[step{Key: decoded.(step).Key, N: decoded.(step).N}] = true
		return true
	})
	_, _ = chosen.Purge(context.Background()) // what a fault leaves is replayed later
}

var errHandler = errors.New("the handler has failed on purpose")

func (w *world) handleBatch(ctx context.Context, events []stepEvent) error {
	outcomes := make(bus.BatchErrors, len(events))
	failed := map[string]error{}
	for i, e := range events {
		if failed[e.Payload.Key] == nil {
			failed[e.Payload.Key] = w.handle(bus.BatchContext(ctx, i), e.Payload)
		}
		outcomes[i] = failed[e.Payload.Key]
	}
	return outcomes
}

func (w *world) handle(ctx context.Context, s step) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	w.enter(ctx, s)
	select {
	case <-time.After(w.upTo(w.work)):
	case <-ctx.Done():
	}
	unlucky := w.chance(0.5)

	w.mu.Lock()
	defer w.mu.Unlock()
	if w.running[s.Key] == ctx {
		delete(w.running, s.Key)
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case w.down, s.Fate == flaky && unlucky, s.Fate == failing && !w.fixed:
		return errHandler
	case s.Fate == postponed && unlucky:
		return bus.Postpone(2 * time.Second)
	case s.Fate == refused && !w.fixed:
		return bus.Permanent(errHandler)
	case s.N == w.firstOpen(s.Key):
		w.trace("is done with %+v", s)
		w.next[s.Key]++
	default:
		w.reached.repeated = 1
	}
	return nil
}

// enter checks the promises: no event starts before all that precede it are done, and a key has one call at a time.
func (w *world) enter(ctx context.Context, s step) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.trace("handles %+v", s)
	if open := w.firstOpen(s.Key); s.N > open {
		w.t.Errorf("key %s: event %d has started before %d is done", s.Key, s.N, open)
	}
	if other := w.running[s.Key]; other != nil && other.Err() == nil {
		w.t.Errorf("key %s: event %d has started beside another", s.Key, s.N)
	}
	w.running[s.Key] = ctx
}
