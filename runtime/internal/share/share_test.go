package share_test

import (
	"context"
	"log/slog"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evgen-dev/evgen/runtime/internal/engine"
	"github.com/evgen-dev/evgen/runtime/internal/share"
	"github.com/evgen-dev/evgen/runtime/metrics"
	"github.com/evgen-dev/evgen/runtime/provider"
)

const (
	events   = 400
	keys     = 20
	callTime = 100 * time.Millisecond
)

// group is the network between instances, and the record of their handlers' calls.
type group struct {
	t *testing.T
	// cut loses every message.
	cut   atomic.Bool
	acked atomic.Int64

	mu        sync.Mutex
	listeners map[string][]func([]byte)
	// running holds the keys that are with a handler, and last the latest event that each has finished.
	running map[string]bool
	last    map[string]int
}

func (g *group) Listen(_ context.Context, address string, receive func([]byte)) (func(context.Context), error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.listeners[address] = append(g.listeners[address], receive)
	return func(context.Context) {}, nil
}

func (g *group) Send(_ context.Context, address string, data []byte) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.cut.Load() {
		for _, receive := range g.listeners[address] {
			receive(data)
		}
	}
	return nil
}

// handle fails the test if a key's events overlap, or if one overtakes another.
func (g *group) handle(lease context.Context, in *provider.Incoming) error {
	n, _ := strconv.Atoi(string(in.Body))
	g.mu.Lock()
	if last := g.last[in.Key]; g.running[in.Key] || n != last && n != last+1 {
		g.t.Errorf("key %s: event %d started after %d; another is running: %v", in.Key, n, last, g.running[in.Key])
	}
	g.running[in.Key] = true
	g.mu.Unlock()

	time.Sleep(callTime)
	// A borrowed event has a lease that can end. Its handler is slow just when the holder cannot hear of it.
	if g.cut.Load() && lease.Done() != nil {
		<-lease.Done()
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.running[in.Key] = false
	if lease.Err() == nil {
		g.last[in.Key] = n
	}
	return lease.Err()
}

// instance is an engine with its sharer. It is also their handler, and each attempt's event.
type instance struct {
	engine.Event // its other methods are for failures, of which there are none
	group        *group
	engine       *engine.Engine
	calls        atomic.Int64
}

func (*instance) Key(in *provider.Incoming) (string, bool) { return in.Key, true }

func (*instance) FindKey(_ context.Context, in *provider.Incoming) (string, error) {
	return in.Key, nil
}

func (i *instance) Identify(*engine.Job) engine.Event { return i }
func (i *instance) Lending(*engine.Job) engine.Event  { return i }
func (*instance) Acked(bool)                          {}

func (i *instance) Attempt(jobs []*engine.Job) {
	i.calls.Add(1)
	d := jobs[0].Delivery
	jobs[0].Result = engine.Result{Event: i, Err: i.group.handle(d.Lease(), d.Message())}
}

func (g *group) start() *instance {
	i := &instance{group: g}
	changed := make(chan struct{}, 1)
	log := slog.New(slog.DiscardHandler)
	i.engine = engine.New(engine.Config{
		Handler: i,
		Policy:  engine.Policy{MaxAttempts: 1, Concurrency: 2, MaxPending: events, BatchSize: 1},
		Ordered: true,
		Changed: changed,
		Logger:  log,
		Series:  new(metrics.Registry).Series(metrics.Labels{}),
	})
	sharer := share.Start(i.engine, changed, i, g, log)
	g.t.Cleanup(func() {
		sharer.Close(context.Background())
		i.engine.Close()
	})
	return i
}

type delivery struct {
	provider.Incoming
	group *group
}

func (d *delivery) Message() *provider.Incoming { return &d.Incoming }
func (d *delivery) Lease() context.Context      { return context.Background() }
func (d *delivery) Ack()                        { d.group.acked.Add(1) }

// startBacklog gives all the events to the first of two instances.
func startBacklog(t *testing.T) (g *group, helper *instance) {
	g = &group{t: t, listeners: map[string][]func([]byte){}, running: map[string]bool{}, last: map[string]int{}}
	holder := g.start()
	helper = g.start()
	synctest.Wait()
	for i := range events {
		m := provider.Message{Key: strconv.Itoa(i % keys), Body: []byte(strconv.Itoa(i/keys + 1))}
		holder.engine.Deliver(&delivery{provider.Incoming{Message: m, Deliveries: 1}, g})
	}
	return g, helper
}

// alone is how long the holder's two workers would take.
const alone = events * callTime / 2

func TestAHelperTakesItsShareInOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, helper := startBacklog(t)
		time.Sleep(alone * 6 / 10)
		if g.acked.Load() != events || helper.calls.Load() < events*4/10 {
			t.Errorf("%d events are acked, and the helper made %d calls", g.acked.Load(), helper.calls.Load())
		}
	})
}

func TestLoansComeBackFromAHelperThatIsCutOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, helper := startBacklog(t)
		time.Sleep(2 * time.Second)
		g.cut.Store(true)
		time.Sleep(alone + 10*time.Second)
		if g.acked.Load() != events || helper.calls.Load() == 0 {
			t.Errorf("%d events are acked, and the helper made %d calls", g.acked.Load(), helper.calls.Load())
		}
	})
}
