package jetstream_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream/natstest"
)

// deadline bounds a test. Only a failing one waits that long.
const deadline = 2 * time.Minute

var quiet = slog.New(slog.DiscardHandler)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want an error with %q", err, text)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if g, w := fmt.Sprintf("%+v", got), fmt.Sprintf("%+v", want); g != w {
		t.Fatalf("%s: got %.300s, want %.300s", what, g, w)
	}
}

func tryDial(ctx context.Context, address string, change ...func(*provider.Config)) (*jetstream.Provider, error) {
	first, _, _ := strings.Cut(address, ",")
	u, err := url.Parse(first)
	if err != nil {
		return nil, err
	}
	c := provider.Config{URL: u, Hosts: strings.Split(strings.TrimPrefix(address, u.Scheme+"://"), ","), Logger: quiet}
	for _, apply := range change {
		apply(&c)
	}
	dialer, _ := provider.Lookup(u.Scheme)
	p, err := dialer(ctx, c)
	if err != nil {
		return nil, err
	}
	return p.(*jetstream.Provider), nil
}

func dial(t *testing.T, address string, change ...func(*provider.Config)) *jetstream.Provider {
	t.Helper()
	p, err := tryDial(t.Context(), address, change...)
	check(t, err)
	return p
}

// world is a server, a provider, and a client that knows nothing of evgen.
type world struct {
	*testing.T
	ctx context.Context
	url string
	// srv is nil for a cluster or an installed server.
	srv *natstest.Server
	p   *jetstream.Provider
	nc  *nats.Conn
	js  natsjs.JetStream
	// orders is a channel that no test has provisioned yet.
	orders *provider.Channel
}

func newWorld(t *testing.T, options ...natstest.Option) *world {
	t.Parallel()
	return worldOn(t, natstest.Run(t, options...))
}

func worldOn(t *testing.T, srv *natstest.Server) *world {
	w := worldAt(t, srv.URL())
	w.srv = srv
	return w
}

func worldAt(t *testing.T, url string) *world {
	ctx, cancel := context.WithTimeout(context.Background(), deadline)
	t.Cleanup(cancel)
	w := &world{T: t, ctx: ctx, url: url}
	w.orders = &provider.Channel{Name: "orders", Address: "orders.{region}", Storage: provider.Storage{Stream: "ORDERS"}}
	w.p = w.dial()
	w.nc = w.raw()
	var err error
	w.js, err = natsjs.New(w.nc)
	check(t, err)
	return w
}

func (w *world) dial(change ...func(*provider.Config)) *jetstream.Provider {
	return w.closing(dial(w.T, w.url, change...))
}

func (w *world) closing(p *jetstream.Provider) *jetstream.Provider {
	w.Cleanup(func() { check(w, p.Close(w.ctx)) })
	return p
}

func (w *world) raw() *nats.Conn {
	nc, err := nats.Connect(w.url, nats.ReconnectWait(20*time.Millisecond), nats.MaxReconnects(-1))
	check(w, err)
	w.Cleanup(nc.Close)
	return nc
}

// mortal returns a provider, and a way to cut it off with no cleanup, as a kill would.
func (w *world) mortal() (p *jetstream.Provider, kill func()) {
	nc := w.raw()
	p, err := newQuiet(nc)
	check(w, err)
	return w.closing(p), nc.Close
}

func (w *world) provision(channels ...*provider.Channel) []provider.Drift {
	w.Helper()
	drift, err := w.p.Provision(w.ctx, provider.Topology{Channels: channels})
	check(w, err)
	return drift
}

func (w *world) message(body string) *provider.Outgoing {
	return &provider.Outgoing{Channel: w.orders, DedupID: rand.Text(), Message: provider.Message{Address: "orders.eu", Body: []byte(body)}}
}

func (w *world) send(m *provider.Outgoing) provider.Position {
	w.Helper()
	at, err := w.p.Publish(w.ctx, m)
	check(w, err)
	return at
}

func numbers(from, to int) (all []string) {
	for i := from; i <= to; i++ {
		all = append(all, strconv.Itoa(i))
	}
	return all
}

func (w *world) publish(bodies ...string) {
	w.Helper()
	var batch []provider.Outgoing
	for _, body := range bodies {
		batch = append(batch, *w.message(body))
	}
	for _, r := range w.p.PublishBatch(w.ctx, batch) {
		check(w, r.Err)
	}
}

func (w *world) history(c *provider.Channel) []string {
	w.Helper()
	return w.bodies(w.p.History(w.ctx, c, c.Template(), provider.Start{}))
}

func (w *world) stream(name string) natsjs.Stream {
	w.Helper()
	s, err := w.js.Stream(w.ctx, name)
	check(w, err)
	return s
}

func (w *world) consumers(stream string) (all []*natsjs.ConsumerInfo) {
	w.Helper()
	list := w.stream(stream).ListConsumers(w.ctx)
	for info := range list.Info() {
		all = append(all, info)
	}
	check(w, list.Err())
	return all
}

func (w *world) eventually(what string, done func() bool) {
	w.Helper()
	for !done() {
		time.Sleep(5 * time.Millisecond)
		if w.ctx.Err() != nil {
			w.Fatal("gave up waiting for " + what)
		}
	}
}

func (w *world) group(change ...func(*provider.Subscription)) provider.Subscription {
	s := provider.Subscription{Channel: w.orders, Address: w.orders.Template(), Group: "billing"}
	for _, apply := range change {
		apply(&s)
	}
	return s
}

func ordered(s *provider.Subscription) { s.Ordered = true }

func brief(s *provider.Subscription) { s.AckWait = time.Second }

type reader struct {
	provider.Consumer
	w  *world
	in chan provider.Delivery
}

func (w *world) subscribe(p provider.Provider, s provider.Subscription) *reader {
	w.Helper()
	r := &reader{w: w, in: make(chan provider.Delivery, 1<<16)}
	var err error
	r.Consumer, err = p.Subscribe(w.ctx, s, func(d provider.Delivery) { r.in <- d })
	check(w, err)
	return r
}

// next returns the next delivery that is still held.
func (r *reader) next() provider.Delivery {
	r.w.Helper()
	for {
		select {
		case d := <-r.in:
			if d.Lease().Err() == nil {
				return d
			}
		case <-r.w.ctx.Done():
			r.w.Fatal("gave up waiting for a delivery")
		}
	}
}

func (r *reader) hold(n int) (held []provider.Delivery) {
	r.w.Helper()
	for range n {
		held = append(held, r.next())
	}
	return held
}

// expect acks the next deliveries, which must be these. A busy machine may lose a
// lease, and with it an ack, so one that comes again is passed over.
func (r *reader) expect(bodies ...string) {
	r.w.Helper()
	for i := 0; i < len(bodies); {
		d := r.next()
		if got := string(d.Message().Body); got == bodies[i] {
			i++
		} else if !slices.Contains(bodies[:i], got) {
			r.w.Fatalf("got %.40q where %.40q was due", got, bodies[i])
		}
		d.Ack()
	}
}

func newQuiet(nc *nats.Conn) (*jetstream.Provider, error) {
	return jetstream.New(nc, jetstream.WithLogger(quiet))
}
