package simulation

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/provider/memory"
)

// These tests check that keys which cannot be handled soon leave room for the others.

const room = 32

type parcel struct {
	Key     string `json:"key"`
	N       int    `json:"n"`
	Padding string `json:"padding"`
}

var parcels = bus.Define[parcel](bus.Def{Type: "parcel", Key: "/key"})

// group is one group on a broker that never fails. It checks the order of each key.
type group struct {
	t         *testing.T
	broker    *memory.Broker
	operator  *bus.Bus
	padding   string
	published map[string]int
	buses     []*bus.Bus

	mu      sync.Mutex
	handled map[string]int
}

func withGroup(t *testing.T, test func(*group)) {
	synctest.Test(t, func(t *testing.T) {
		g := &group{t: t, broker: memory.NewBroker(memory.Limits{}), published: map[string]int{}, handled: map[string]int{}}
		g.operator = g.connect()
		test(g)
		for _, b := range g.buses {
			if err := b.Close(context.Background()); err != nil {
				t.Error(err)
			}
		}
		time.Sleep(time.Minute) // for the timers that still run
	})
}

func (g *group) connect() *bus.Bus {
	b := bus.New(g.broker.Connect(), bus.WithLogger(slog.New(slog.DiscardHandler)))
	g.buses = append(g.buses, b)
	return b
}

func (g *group) start(handle func(parcel) error, options ...bus.SubscribeOption) {
	sub := parcels.Subscribe("group", func(_ context.Context, e bus.Event[parcel, bus.None, bus.None]) error {
		if err := handle(e.Payload); err != nil {
			return err
		}
		g.mu.Lock()
		defer g.mu.Unlock()
		if want := g.handled[e.Payload.Key]; e.Payload.N != want {
			g.t.Errorf("key %s: got event %d, want %d", e.Payload.Key, e.Payload.N, want)
		}
		g.handled[e.Payload.Key]++
		return nil
	}, append(options, bus.MaxAckPending(room))...)
	if _, err := g.connect().Subscribe(context.Background(), sub); err != nil {
		g.t.Fatal(err)
	}
}

func (g *group) publish(key string, n int) {
	for range n {
		if _, err := parcels.Publish(context.Background(), g.operator, parcel{key, g.published[key], g.padding}); err != nil {
			g.t.Fatal(err)
		}
		g.published[key]++
	}
}

func (g *group) replay(key string) {
	letters := g.operator.DeadLetters(bus.DeadLetterFilter{}).Where(func(l *bus.DeadLetter) bool {
		return strings.Contains(string(l.Message.Body), `"`+key)
	})
	if n, err := letters.Replay(context.Background()); n == 0 || err != nil {
		g.t.Errorf("replayed %d letters: %v", n, err)
	}
}

// expect waits, and then checks that all events are handled whose key starts with prefix.
func (g *group) expect(prefix string, within time.Duration) {
	g.t.Helper()
	time.Sleep(within)
	g.mu.Lock()
	defer g.mu.Unlock()
	for key, n := range g.published {
		if strings.HasPrefix(key, prefix) && g.handled[key] != n {
			g.t.Errorf("key %s: %d of %d events are handled after %v", key, g.handled[key], n, within)
			return
		}
	}
}

// until returns a test of whether it is still less than d from now.
func until(d time.Duration) func() bool {
	end := time.Now().Add(d)
	return func() bool { return time.Now().Before(end) }
}

func TestAKeyThatIsPostponedOverAndOverLeavesRoom(t *testing.T) {
	withGroup(t, func(g *group) {
		early := until(time.Minute)
		g.start(func(p parcel) error {
			if p.Key == "hot" && early() {
				return bus.Postpone(300 * time.Millisecond)
			}
			return nil
		})
		g.publish("hot", 3*room)
		g.publish("other", 1)
		g.expect("other", 5*time.Second)
		g.expect("hot", time.Minute)
	})
}

func TestManyKeysWithOneFailingEventEachLeaveRoom(t *testing.T) {
	withGroup(t, func(g *group) {
		down := until(time.Minute)
		g.start(func(p parcel) error {
			if p.Key != "other" && down() {
				return errHandler
			}
			return nil
		}, bus.Backoff(30*time.Second))
		for i := range 3 * room {
			g.publish(fmt.Sprint("failing", i), 1)
			g.publish("other", 1)
		}
		g.expect("other", 10*time.Second)
		g.expect("failing", 2*time.Minute)
	})
}

// refusingAtFirst refuses every event for a second, but for the key "other". After that each takes the given time.
func refusingAtFirst(work time.Duration) func(parcel) error {
	broken := until(time.Second)
	return func(p parcel) error {
		if p.Key != "other" && broken() {
			return bus.Permanent(errHandler)
		}
		time.Sleep(work)
		return nil
	}
}

func TestEventsBehindALongReplayLeaveRoom(t *testing.T) {
	withGroup(t, func(g *group) {
		g.start(refusingAtFirst(100 * time.Millisecond))
		g.publish("hot", 600)
		time.Sleep(2 * time.Second)
		g.replay("hot")
		time.Sleep(time.Second)
		g.publish("hot", 2*room)
		g.publish("other", 1)
		g.expect("other", 5*time.Second)
		g.expect("hot", 2*time.Minute)
	})
}

func TestALineThatStallsLeavesMemoryForOtherLines(t *testing.T) {
	withGroup(t, func(g *group) {
		refuse := refusingAtFirst(0)
		g.start(func(p parcel) error {
			if p.Key == "large" && p.N == 2 {
				return bus.Postpone(time.Hour)
			}
			return refuse(p)
		})
		g.publish("small", 3)
		g.padding = strings.Repeat("x", 512<<10)
		g.publish("large", 70)
		time.Sleep(2 * time.Second)
		g.replay("large")
		time.Sleep(time.Second)
		g.replay("small")
		g.expect("small", 5*time.Second)
	})
}

func TestInstancesShareAReplay(t *testing.T) {
	withGroup(t, func(g *group) {
		for range 3 {
			g.start(refusingAtFirst(100*time.Millisecond), bus.Concurrency(2))
		}
		for i := range 20 {
			g.publish(fmt.Sprint("dead", i), 30)
		}
		time.Sleep(2 * time.Second)
		g.replay("dead")
		g.expect("dead", 15*time.Second) // one instance alone takes 30 s
	})
}
