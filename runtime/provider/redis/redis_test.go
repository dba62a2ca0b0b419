package redis_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/internal/rig"
	"github.com/evgen-dev/evgen/runtime/provider/redis/redistest"
)

// start runs a server for one parallel test, and returns its URL and a plain client.
func start(t *testing.T, config ...string) (string, *goredis.Client) {
	t.Parallel()
	server := redistest.Run(t, config...)
	raw := goredis.NewClient(&goredis.Options{Addr: server.Host(), ReadTimeout: time.Minute})
	t.Cleanup(func() { raw.Close() })
	return server.URL(), raw
}

func channel(address string) *provider.Channel {
	return &provider.Channel{Name: "orders", Address: address}
}

func noCreate(c *provider.Config) { c.NoCreate = true }

func failsWith(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

// reports records what a monitor is told.
type reports struct {
	mu   sync.Mutex
	last provider.Status
	// missed is the sum of the counts.
	missed atomic.Uint64
}

func (r *reports) hear(s provider.Status) {
	r.missed.Add(s.Count)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.last = s
}

func (r *reports) await(t *testing.T, kind provider.StatusKind) (err error) {
	t.Helper()
	rig.Eventually(t, fmt.Sprint("a report of kind ", kind), func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		err = r.last.Err
		return r.last.Kind == kind
	})
	return err
}

func TestSettingsThatLoseEventsAreDrift(t *testing.T) {
	url, raw := start(t)
	for _, c := range []struct{ setting, value string }{
		{"maxmemory-policy", "allkeys-lru"}, {"appendfsync", "everysec"}, {"appendonly", "no"},
	} {
		rig.Must(t, raw.ConfigSet(t.Context(), c.setting, c.value).Err())
		drift, err := rig.Connect(t, url).Provision(channel("orders"))
		rig.Must(t, err)
		if !slices.ContainsFunc(drift, func(d provider.Drift) bool { return d.Setting == c.setting && d.Have == c.value }) {
			t.Errorf("%s %s gave the drift %+v", c.setting, c.value, drift)
		}
	}
}

func TestWhatCannotWorkIsRefused(t *testing.T) {
	url, raw := start(t)
	_, err := rig.Dial(t, url+"/orders")
	failsWith(t, err, "number of a database")
	_, err = rig.Dial(t, url, func(c *provider.Config) { c.Hosts = append(c.Hosts, c.Hosts[0]) })
	failsWith(t, err, "list of hosts")
	_, err = rig.Dial(t, url, func(c *provider.Config) {
		c.Credentials.Password = "secret"
		c.Server.Security = []provider.SecurityScheme{{Type: "scramSha256"}}
	})
	failsWith(t, err, "were not sent")
	_, err = rig.Dial(t, redistest.Run(t, "replicaof "+strings.Replace(raw.Options().Addr, ":", " ", 1)).URL())
	failsWith(t, err, "is a replica")
	_, err = rig.Dial(t, redistest.RunClusterNode(t).URL())
	failsWith(t, err, "Redis Cluster")

	rig.Must(t, raw.Set(t.Context(), "orders", "text", 0).Err())
	_, err = rig.Connect(t, url).Provision(channel("orders"))
	failsWith(t, err, "holds a string")
}

func TestOverlappingAddressesShareAStreamOrFail(t *testing.T) {
	url, _ := start(t)
	wide := rig.Connect(t, url).Read(rig.Group(channel("orders.{action}"), "g"))
	rig.Connect(t, url).Send(channel("orders.viewed"), "seen")
	wide.Expect("seen")

	rig.Connect(t, url).Send(channel("users.added"), "first")
	later := channel("users.{action}")
	_, err := rig.Connect(t, url).Provision(later)
	failsWith(t, err, "overlaps users.added")
	later.Storage.Stream = "users.added"
	rig.Connect(t, url).Read(rig.Group(later, "g")).Expect("first")
}

func TestNoCreate(t *testing.T) {
	url, raw := start(t)
	c := channel("orders")
	s := rig.Group(c, "g")
	p := rig.Connect(t, url, noCreate)
	missing := func(what string, err error) {
		t.Helper()
		if !errors.Is(err, provider.ErrNoCreate) {
			t.Errorf("%s: got %v, want ErrNoCreate", what, err)
		}
	}
	_, err := p.Provision(c)
	missing("provisioning", err)
	missing("publishing", p.Try(rig.Message(c, "lost")))
	_, err = p.Letters(c)
	missing("listing letters", err)
	if keys := raw.Keys(t.Context(), "*").Val(); len(keys) > 0 {
		t.Errorf("these keys were created: %q", keys)
	}
	owner := rig.Connect(t, url)
	owner.Send(c, "a")
	_, err = p.TryRead(s)
	missing("a missing group", err)

	_, err = owner.Provision(c, s)
	rig.Must(t, err)
	var heard reports
	s.Monitor = heard.hear
	p.Read(s).Expect("a")
	rig.Must(t, raw.Del(t.Context(), "orders").Err())
	missing("a deleted group", heard.await(t, provider.StatusFailed))
	missing("publishing to a deleted stream", p.Try(rig.Message(c, "lost")))
}

func TestAnOutageIsReportedAndCredentialsAreRenewed(t *testing.T) {
	t.Parallel()
	server := redistest.Run(t, "requirepass secret")
	var password atomic.Value
	password.Store("secret")
	p := rig.Connect(t, server.URL(), func(c *provider.Config) {
		c.RenewCredentials = func(context.Context) (provider.Credentials, error) {
			return provider.Credentials{Token: password.Load().(string)}, nil
		}
	})
	channels := []*provider.Channel{channel("orders"), {Name: "ticks", Address: "ticks", Transient: true}}
	heard := make([]reports, len(channels))
	var readers []*rig.Reader
	for i, c := range channels {
		s := rig.Group(c, "g")
		s.Monitor = heard[i].hear
		readers = append(readers, p.Read(s))
	}
	password.Store("expired")
	rig.Must(t, server.Restart())
	for i := range channels {
		rig.Eventually(t, "a refused login", func() bool { return goredis.IsAuthError(heard[i].await(t, provider.StatusFailing)) })
	}
	password.Store("secret")
	for i, c := range channels {
		rig.Must(t, heard[i].await(t, provider.StatusWorking))
		p.Send(c, "after")
		readers[i].Expect("after")
	}
}

func TestEventsOfADeadInstanceAreClaimed(t *testing.T) {
	url, _ := start(t)
	c := channel("orders")
	s := rig.Group(c, "g")
	s.AckWait = 2 * time.Second
	proxy := rig.NewProxy(t, url)
	dying := rig.Connect(t, proxy.URL).Read(s)
	p := rig.Connect(t, url)
	p.Send(c, "held")
	held := dying.Next()
	survivor := p.Read(s)
	proxy.Kill()
	if got := survivor.Next().Message(); string(got.Body) != "held" || got.Deliveries < 2 || held.Lease().Err() == nil {
		t.Errorf("got %q in delivery %d, with the first lease at %v", got.Body, got.Deliveries, held.Lease().Err())
	}
}

// The second owner claims only a part of what the first held, so the third inherits from both.
func TestEachOwnerBeginsAtTheOldestEvent(t *testing.T) {
	url, _ := start(t)
	c := channel("orders")
	s := rig.Group(c, "g")
	s.Ordered = true
	s.AckWait = 3 * time.Second
	p := rig.Connect(t, url)
	p.Send(c, rig.Numbers(0, 30)...)
	for _, limit := range []int{8, 2} {
		s.MaxPending = limit
		proxy := rig.NewProxy(t, url)
		if got := rig.Connect(t, proxy.URL).Read(s).Next().Message(); string(got.Body) != "0" {
			t.Fatalf("an owner began at %s, and 0 was never acked", got.Body)
		}
		proxy.Kill()
	}
	s.AckWait = 0
	p.Read(s).Expect(rig.Numbers(0, 30)...)
}

// The limits make the owner's next read go through the script, and around it.
func TestALateReadOfAnEarlierOwnerSkipsNothing(t *testing.T) {
	url, raw := start(t)
	for _, limit := range []int{1, 100} {
		c := channel(rig.Name())
		s := rig.Group(c, "g")
		s.Ordered = true
		s.MaxPending = limit
		p := rig.Connect(t, url)
		p.Send(c, rig.Numbers(0, 300)...)
		r := p.Read(s)
		rig.Eventually(t, "a full window", func() bool { return len(r.Deliveries) == limit })
		group := raw.XInfoGroups(t.Context(), c.Address).Val()[0].Name
		late := &goredis.XReadGroupArgs{Group: group, Consumer: "ordered-earlier", Streams: []string{c.Address, ">"}, Count: 5, Block: -1}
		rig.Must(t, raw.XReadGroup(t.Context(), late).Err())
		for next := 0; next < 300; {
			d := <-r.Deliveries
			number, err := strconv.Atoi(string(d.Message().Body))
			if err != nil || number > next {
				t.Fatalf("%s came before %d", d.Message().Body, next)
			}
			next = max(next, number+1)
			d.Ack()
		}
	}
}

func TestTrimmingKeepsWhatAGroupHasNotAcked(t *testing.T) {
	url, raw := start(t)
	c := channel("orders")
	c.Storage.Retention = "interest"
	p := rig.Connect(t, url)
	fast := p.Read(rig.Group(c, "fast"))
	slow := p.Read(rig.Group(c, "slow"))
	p.Send(c, rig.Numbers(0, 10)...)
	fast.Expect(rig.Numbers(0, 10)...)
	slow.Expect(rig.Numbers(0, 4)...)
	slow.Close()
	rig.Eventually(t, "six entries", func() bool { return raw.XLen(t.Context(), "orders").Val() == 6 })
	p.Read(rig.Group(c, "slow")).Expect(rig.Numbers(4, 10)...)
}

func TestLimitsReportWhatTheyDrop(t *testing.T) {
	url, raw := start(t)
	for name, c := range map[string]struct {
		storage provider.Storage
		kept    int
	}{
		"count": {provider.Storage{MaxMessages: 3}, 3},
		"age":   {provider.Storage{MaxAge: time.Millisecond}, 0},
	} {
		limited := &provider.Channel{Name: name, Address: name, Storage: c.storage}
		var heard reports
		s := rig.Group(limited, "g")
		s.Monitor = heard.hear
		p := rig.Connect(t, url)
		_, err := p.Provision(limited, s)
		rig.Must(t, err)
		p.Send(limited, rig.Numbers(0, 250)...)
		rig.Eventually(t, "trimming", func() bool { return raw.XLen(t.Context(), name).Val() == int64(c.kept) })
		p.Read(s).Expect(rig.Numbers(250-c.kept, 250)...)
		rig.Eventually(t, "a report of missed events", func() bool { return heard.missed.Load() > 0 })
		if missed := heard.missed.Load(); missed != uint64(250-c.kept) {
			t.Errorf("%s: %d events were reported as missed", name, missed)
		}
		drift, err := rig.Connect(t, url).Provision(channel(name))
		if err != nil || len(drift) != 1 {
			t.Errorf("%s: a document with no limit gave %+v and %v", name, drift, err)
		}
	}
}

func TestAFullServerRefusesEventsAndLetsGroupsDrain(t *testing.T) {
	url, raw := start(t)
	c := channel("orders")
	s := rig.Group(c, "g")
	p := rig.Connect(t, url)
	p.Read(s).Close()
	p.Send(c, "a", "b")
	rig.Must(t, raw.ConfigSet(t.Context(), "maxmemory", "1").Err())
	batch := []provider.Outgoing{*rig.Message(c, "c"), *rig.Message(c, "d")}
	for _, result := range p.Provider.(provider.BatchPublisher).PublishBatch(t.Context(), batch) {
		failsWith(t, result.Err, "OOM")
	}
	p.Read(s).Expect("a", "b")
	rig.Eventually(t, "the acks", func() bool {
		lag, err := p.Provider.(provider.Inspector).Lag(t.Context(), s)
		rig.Must(t, err)
		return lag == 0
	})
}

func TestAGroupSharesAPubSubChannel(t *testing.T) {
	url, _ := start(t)
	c := &provider.Channel{Name: "asks", Address: "asks", Transient: true}
	first := rig.Connect(t, url).Read(rig.Group(c, "g"))
	second := rig.Connect(t, url).Read(rig.Group(c, "g"))
	rig.Connect(t, url).Send(c, slices.Repeat([]string{"same"}, 50)...)
	delivered := func() int { return len(first.Deliveries) + len(second.Deliveries) }
	rig.Eventually(t, "every message", func() bool { return delivered() >= 50 })
	time.Sleep(200 * time.Millisecond)
	if delivered() != 50 {
		t.Errorf("50 messages made %d deliveries", delivered())
	}
}

func TestEntriesOfOtherPrograms(t *testing.T) {
	url, raw := start(t)
	r := rig.Connect(t, url).Read(rig.Group(channel("orders"), "g"))
	const cutShort = "\x89BIN\r\n\x1a\n\x00\x01\x00\x00\x00\x12\x00\x00\x00\x16\x00\x01\x00\x09"
	for _, fields := range [][]string{{"id", "7", "state", "paid"}, {"__data__", `{"id":7}`}, {"__data__", cutShort}} {
		rig.Must(t, raw.XAdd(t.Context(), &goredis.XAddArgs{Stream: "orders", Values: fields}).Err())
	}
	r.Expect(`{"id":"7","state":"paid"}`, `{"id":7}`, cutShort)
}

// Other programs send no ID, so their messages can be equal.
func TestANewInstanceTakesARepeatedPubSubMessage(t *testing.T) {
	url, raw := start(t)
	s := rig.Group(&provider.Channel{Name: "ticks", Address: "ticks", Transient: true}, "g")
	for range 2 {
		r := rig.Connect(t, url).Read(s)
		for range 3 {
			rig.Must(t, raw.Publish(t.Context(), "ticks", "tick").Err())
		}
		r.Expect("tick", "tick", "tick")
		r.Close()
		time.Sleep(50 * time.Millisecond) // the server tells earlier from later by the millisecond
	}
}

// The next holder repeats from the oldest event. A late ack would take the key's later events from it.
func TestAcksAfterTheLeaseAreDropped(t *testing.T) {
	url, raw := start(t)
	c := channel("orders")
	s := rig.Group(c, "g")
	s.Ordered = true
	p := rig.Connect(t, url)
	p.Send(c, "0", "1")
	first := p.Read(s)
	first.Next()
	second := first.Next()
	rig.Must(t, raw.Do(t.Context(), "acl", "setuser", "default", "-xack", "-eval").Err())
	second.Ack()
	<-second.Lease().Done()
	// This is the lease running out in the server, while the ack waits.
	rig.Must(t, raw.Del(t.Context(), raw.Keys(t.Context(), "*:members").Val()...).Err())
	rig.Must(t, raw.Do(t.Context(), "acl", "setuser", "default", "+xack", "+eval").Err())
	first.Next()
	first.Close()
	p.Read(s).Expect("0", "1")
}

func TestADamagedLetterHidesNoOther(t *testing.T) {
	url, raw := start(t)
	c := channel("orders")
	p := rig.Connect(t, url)
	p.StoreLetters(rig.Group(c, "g"), "a", "b", "c")
	rig.Must(t, raw.HSet(t.Context(), "evgen:1:group:g:letters:orders", "b", "junk").Err())
	bodies, err := p.Letters(c)
	failsWith(t, err, "field b")
	if !slices.Equal(bodies, []string{"a", "c"}) {
		t.Errorf("listed %q", bodies)
	}
}

func TestLettersAreReplayedAndDeletedSideBySide(t *testing.T) {
	url, raw := start(t)
	c := channel("orders")
	s := rig.Group(c, "g")
	p := rig.Connect(t, url)
	bodies := rig.Numbers(0, 300)
	p.StoreLetters(s, bodies...)
	var moving sync.WaitGroup
	for l, err := range p.Store().DeadLetters(t.Context(), provider.DeadLetterQuery{Channels: []*provider.Channel{c}}) {
		rig.Must(t, err)
		moving.Go(func() {
			if err := errors.Join(p.Store().Replay(t.Context(), c, l), p.Store().DeleteDeadLetter(t.Context(), c, l)); err != nil {
				t.Error(err)
			}
		})
	}
	moving.Wait()
	r := p.Read(s)
	var got []string
	for range bodies {
		d := r.Next()
		got = append(got, string(d.Message().Body))
		d.Ack()
	}
	r.Close()
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(bodies))) {
		t.Errorf("replayed %q", got)
	}
	left := raw.Keys(t.Context(), "evgen:1:group:g:letter*").Val()
	if lag, err := p.Provider.(provider.Inspector).Lag(t.Context(), s); err != nil || lag > 0 || len(left) > 0 {
		t.Errorf("a lag of %d and the keys %q are left: %v", lag, left, err)
	}
}

// The suite passes over an interface that is missing.
func TestOptionalInterfaces(t *testing.T) {
	url, _ := start(t)
	_, complete := rig.Connect(t, url).Provider.(interface {
		provider.Provisioner
		provider.BatchPublisher
		provider.BatchReplayer
		provider.DeadLetterStore
		provider.Historian
		provider.Inboxer
		provider.Inspector
		provider.PeerNamer
		provider.Pinger
	})
	if !complete {
		t.Error("the provider has lost an optional interface")
	}
}
