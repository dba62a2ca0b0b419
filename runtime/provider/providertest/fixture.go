package providertest

import (
	"context"
	"crypto/rand"
	"iter"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
)

const (
	// patience bounds one test. Only a failing test waits that long.
	patience = 90 * time.Second
	// glance is how long a test looks for what must not come, where no later
	// message can prove that. A slow machine makes such a test pass, never fail.
	glance = 200 * time.Millisecond
)

// fixture is one test's view of the broker.
type fixture struct {
	*testing.T
	broker Broker
	ctx    context.Context
	// p is the connection that publishes.
	p    *connection
	caps provider.Capabilities
	// restart returns once the server has restarted.
	restart func()
}

// connection is a provider that is closed once, after its consumers.
type connection struct {
	provider.Provider
	close func()
}

func newFixture(t *testing.T, b Broker, restart func()) *fixture {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	t.Cleanup(cancel)
	f := &fixture{T: t, broker: b, ctx: ctx, restart: restart}
	f.p = f.connect()
	f.caps = f.p.Capabilities()
	return f
}

func (f *fixture) connect() *connection {
	p := f.broker.Connect(f.T)
	return &connection{p, f.closer("provider", p.Close)}
}

// closer returns a function that calls end once, at the latest when the test is over.
func (f *fixture) closer(what string, end func(context.Context) error) func() {
	once := sync.OnceFunc(func() {
		ctx, cancel := context.WithTimeout(context.Background(), patience/3)
		defer cancel()
		if err := end(ctx); err != nil {
			f.Errorf("closing the %s: %v", what, err)
		}
	})
	f.Cleanup(once)
	return once
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) need(claimed bool, what string) {
	f.Helper()
	if !claimed {
		f.Skip("the provider or its test broker has no " + what)
	}
}

func (f *fixture) needStart(policy provider.StartPolicy) {
	f.Helper()
	f.need(slices.Contains(f.caps.Starts, policy), "deliver policy "+string(policy))
}

// optional returns the provider as T, or skips the test.
func optional[T any](f *fixture, what string) T {
	f.Helper()
	v, ok := f.p.Provider.(T)
	f.need(ok, what)
	return v
}

// eventually polls until done reports true.
func (f *fixture) eventually(what string, done func() bool) {
	f.Helper()
	for !done() {
		select {
		case <-f.ctx.Done():
			f.Fatalf("gave up waiting for %s", what)
		case <-time.After(5 * time.Millisecond):
		}
	}
}

func unique() string { return "evgentest" + strings.ToLower(rand.Text()[:12]) }

// describe returns a new channel, with a level for each parameter.
func (f *fixture) describe(transient bool, params ...string) *provider.Channel {
	name := unique()
	c := &provider.Channel{Name: name, Address: name + f.broker.Separator + "events", Transient: transient}
	for _, p := range params {
		c.Address += f.broker.Separator + "{" + p + "}"
		c.Params = append(c.Params, provider.Param{Name: p})
	}
	if f.broker.Prepare != nil {
		f.broker.Prepare(c)
	}
	return c
}

// channel returns a new durable channel that is ready for use.
func (f *fixture) channel(params ...string) *provider.Channel {
	f.Helper()
	c := f.describe(false, params...)
	f.provision(f.p, c)
	return c
}

func (f *fixture) provision(p *connection, c *provider.Channel, groups ...provider.Subscription) {
	f.Helper()
	if pr, ok := p.Provider.(provider.Provisioner); ok {
		drift, err := pr.Provision(f.ctx, provider.Topology{Channels: []*provider.Channel{c}, Groups: groups})
		f.must(err)
		if len(drift) > 0 {
			f.Errorf("what the provider made itself has drifted: %+v", drift)
		}
	}
}

// message returns body as a message of c. All have one key, and so one order.
func (f *fixture) message(c *provider.Channel, body string, params ...string) *provider.Outgoing {
	f.Helper()
	address, err := c.Template().Fill(params, f.caps.Reserved)
	f.must(err)
	return &provider.Outgoing{
		Channel: c, DedupID: unique(),
		Message: provider.Message{Address: address, Key: "key", Body: []byte(body)},
	}
}

func (f *fixture) send(m *provider.Outgoing) provider.Position {
	f.Helper()
	at, err := f.p.Publish(f.ctx, m)
	f.must(err)
	return at
}

func (f *fixture) publish(c *provider.Channel, bodies ...string) {
	f.Helper()
	for _, body := range bodies {
		f.send(f.message(c, body))
	}
}

// numbers returns from, from+1, and so on up to but without end, as text.
func numbers(from, end int) []string {
	var all []string
	for i := from; i < end; i++ {
		all = append(all, strconv.Itoa(i))
	}
	return all
}

func collect[T any](f *fixture, items iter.Seq2[T, error]) []T {
	f.Helper()
	var all []T
	for item, err := range items {
		f.must(err)
		all = append(all, item)
	}
	return all
}

func (f *fixture) equal(what string, got, want []string) {
	f.Helper()
	if !slices.Equal(got, want) {
		f.Fatalf("%s: got %.40q, want %.40q", what, got, want)
	}
}

// journal is a list that goroutines add to while the test reads it.
type journal[T any] struct {
	mu    sync.Mutex
	items []T
}

func (j *journal[T]) add(v T) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.items = append(j.items, v)
}

func (j *journal[T]) all() []T {
	j.mu.Lock()
	defer j.mu.Unlock()
	return slices.Clip(j.items)
}

func (j *journal[T]) len() int { return len(j.all()) }
