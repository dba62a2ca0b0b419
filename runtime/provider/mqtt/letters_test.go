package mqtt_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	paho "github.com/eclipse/paho.mqtt.golang"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/internal/rig"
	"github.com/evgen-dev/evgen/runtime/provider/mqtt/mqtttest"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

const noRetain = "retain_available false"

func TestBrokerThatRetainsNothing(t *testing.T) {
	eachVersion(t, []string{noRetain, wideWindow}, func(t *testing.T, url string) {
		badMessageHoldsUpNothing(t, url)
		provisionEvictsNobody(t, url)
		t.Run("Faults", func(t *testing.T) { rig.Faults(t, url) })
	})
}

func TestProvisionEvictsNobody(t *testing.T) { eachVersion(t, nil, provisionEvictsNobody) }

func provisionEvictsNobody(t *testing.T, url string) {
	p := rig.Connect(t, url)
	s := rig.Group(plainChannel(), "g")
	r := p.Read(s)
	p.Send(s.Channel, "held")
	held := r.Next()
	_, err := rig.Connect(t, url).Provision(s.Channel, s)
	rig.Must(t, err)
	p.Send(s.Channel, "next")
	r.Expect("next")
	rig.Must(t, held.Lease().Err())
}

// badMessageHoldsUpNothing runs a bus, since it is the bus that holds an event whose letter is not stored.
func badMessageHoldsUpNothing(t *testing.T, url string) {
	ctx := rig.Context(t)
	numbers := bus.Define[int](bus.Def{Type: "number", Address: rig.Name() + "/numbers"})
	b, err := bus.Connect(ctx, numbers.Channel.Document(), bus.URL(url))
	rig.Must(t, err)
	defer b.Close(ctx)
	var handled atomic.Int64
	var mended atomic.Bool
	_, err = b.Subscribe(ctx, numbers.Subscribe("counter.count", func(_ context.Context, e bus.Event[int, bus.None, bus.None]) error {
		if e.Payload == 0 && !mended.Load() {
			return bus.Permanent(errors.New("zero"))
		}
		handled.Add(1)
		return nil
	}))
	rig.Must(t, err)
	// More than the broker sends ahead of an unacked one.
	const count = 1100
	rig.Connect(t, url).Send(&numbers.Channel.Spec, rig.Numbers(0, count)...)
	rig.Eventually(t, "the other events", func() bool { return handled.Load() >= count-1 })

	operator, err := bus.Connect(ctx, numbers.Channel.Document(), bus.URL(url), bus.WithoutCreation())
	rig.Must(t, err)
	defer operator.Close(ctx)
	mended.Store(true)
	letters := operator.DeadLetters(bus.DeadLetterFilter{Group: "counter.count"})
	if n, err := letters.Replay(ctx); n != 1 || err != nil {
		t.Fatalf("replayed %d letters: %v", n, err)
	}
	rig.Eventually(t, "the replay", func() bool { return handled.Load() >= count })
	if n, err := letters.Count(ctx); n != 0 || err != nil {
		t.Errorf("%d letters are left: %v", n, err)
	}
}

// concurrentLetters has several programs write one page of a catalog at once.
func concurrentLetters(t *testing.T, url string) {
	s := rig.Group(plainChannel(), "g")
	var want []string
	for i := 0; len(want) < 48; i++ {
		if id := strconv.Itoa(i); providerkit.Digest(id)[0] == '0' {
			want = append(want, id)
		}
	}
	var writers sync.WaitGroup
	for some := range slices.Chunk(want, 6) {
		p := rig.Connect(t, url)
		writers.Go(func() { p.StoreLetters(s, some...) })
	}
	writers.Wait()
	got, err := rig.Connect(t, url).Letters(s.Channel)
	rig.Must(t, err)
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("got the letters %v", got)
	}
}

// damagedCatalog leaves a page of the catalog as a writer would that was killed after it had overwritten it.
func damagedCatalog(t *testing.T, url string) {
	s := rig.Group(plainChannel(), "g")
	pages := make(chan string, 64)
	host, _, _ := strings.Cut(strings.TrimPrefix(url, "mqtt://"), "?")
	other := paho.NewClient(paho.NewClientOptions().AddBroker("tcp://" + host))
	await := func(token paho.Token) {
		token.Wait()
		rig.Must(t, token.Error())
	}
	await(other.Connect())
	defer other.Disconnect(100)
	id := rand.Text()
	await(other.Subscribe("evgen/dead/+/+/catalog/+", 1, func(_ paho.Client, m paho.Message) {
		if strings.Contains(string(m.Payload()), providerkit.Digest(id)) {
			pages <- m.Topic()
		}
	}))
	rig.Connect(t, url).StoreLetters(s, id)
	await(other.Publish(<-pages, 1, true, ""))
	got, err := rig.Connect(t, url).Letters(s.Channel)
	if err != nil || !slices.Equal(got, []string{id}) {
		t.Errorf("got the letters %v: %v", got, err)
	}
}

func TestQueuedLettersSurviveARestart(t *testing.T) {
	t.Parallel()
	server := mqtttest.Run(t, noRetain)
	p := rig.Connect(t, server.URL())
	s := rig.Group(plainChannel(), "g")
	p.StoreLetters(s, "first", "second", "third", "second")
	rig.Must(t, p.Store().DeleteDeadLetter(rig.Context(t), s.Channel, &provider.DeadLetter{ID: "second", Group: "g"}))
	rig.Must(t, server.Restart())
	rig.Connect(t, server.URL(), asService("g")).ExpectLetters(s.Channel, "first", "third")
}

// MQTT 3.1.1 cannot ask for more than Mosquitto's 20 unacked messages.
func TestFullLetterQueueSaysSo(t *testing.T) {
	t.Parallel()
	p := rig.Connect(t, mqtttest.Run(t, noRetain).URL()+"?version=3.1.1")
	c := plainChannel()
	var err error
	stored := 0
	for ; err == nil && stored < 2000; stored++ {
		err = p.Store().PutDeadLetter(rig.Context(t), c, &provider.DeadLetter{ID: fmt.Sprint(stored), Subscription: c.Address, Group: "g"})
	}
	if err == nil || !strings.Contains(err.Error(), "replay or purge some") {
		t.Fatalf("got %v", err)
	}
	if got, _ := p.Letters(c); len(got) < stored-1 {
		t.Errorf("%d of %d letters are listed", len(got), stored-1)
	}
}
