// Package rig holds what the tests of the AMQP and MQTT providers share.
package rig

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

	"github.com/evgen-dev/evgen/runtime/provider"
)

// patience bounds a wait. Only a failing test waits that long.
const patience = 90 * time.Second

// Context returns a context that outlasts any healthy wait, and the test's clean-up.
func Context(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	t.Cleanup(cancel)
	return ctx
}

// Must fails the test on err.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually polls until done reports true.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for start := time.Now(); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > patience {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Name returns a name that no other test has.
func Name() string { return "t" + strings.ToLower(rand.Text()[:12]) }

// Dial connects through the provider that is registered for the URL's scheme.
func Dial(t testing.TB, address string, changes ...func(*provider.Config)) (provider.Provider, error) {
	u, err := url.Parse(address)
	Must(t, err)
	config := provider.Config{URL: u, Hosts: []string{u.Host}, Logger: slog.New(slog.DiscardHandler)}
	for _, change := range changes {
		change(&config)
	}
	dial, _ := provider.Lookup(u.Scheme)
	return dial(Context(t), config)
}

// Client is a provider that is closed with the test.
type Client struct {
	provider.Provider
	t testing.TB
}

// Connect is Dial, which must succeed.
func Connect(t testing.TB, address string, changes ...func(*provider.Config)) Client {
	t.Helper()
	p, err := Dial(t, address, changes...)
	Must(t, err)
	ctx := Context(t)
	t.Cleanup(func() { Must(t, p.Close(ctx)) })
	return Client{p, t}
}

// Message returns body as a message at the channel's address. An operation's binding may be listed among the channel's.
func Message(c *provider.Channel, body string) *provider.Outgoing {
	return &provider.Outgoing{Channel: c, Bindings: c.Bindings, DedupID: Name(), Message: provider.Message{Address: c.Address, Body: []byte(body)}}
}

// Try publishes m.
func (c Client) Try(m *provider.Outgoing) error {
	_, err := c.Publish(Context(c.t), m)
	return err
}

// Send publishes the bodies as a batch.
func (c Client) Send(ch *provider.Channel, bodies ...string) {
	c.t.Helper()
	var batch []provider.Outgoing
	for _, body := range bodies {
		batch = append(batch, *Message(ch, body))
	}
	for _, r := range c.Provider.(provider.BatchPublisher).PublishBatch(Context(c.t), batch) {
		Must(c.t, r.Err)
	}
}

// Provision provisions a channel and its groups.
func (c Client) Provision(ch *provider.Channel, groups ...provider.Subscription) ([]provider.Drift, error) {
	return c.Provider.(provider.Provisioner).Provision(Context(c.t), provider.Topology{Channels: []*provider.Channel{ch}, Groups: groups})
}

// Store returns the provider's dead letters.
func (c Client) Store() provider.DeadLetterStore { return c.Provider.(provider.DeadLetterStore) }

// StoreLetters stores a dead letter for each body, which is also its id.
func (c Client) StoreLetters(s provider.Subscription, bodies ...string) {
	c.t.Helper()
	for _, body := range bodies {
		l := &provider.DeadLetter{ID: body, Channel: s.Channel.Name, Subscription: s.Address.String(), Group: s.Group, Message: Message(s.Channel, body).Message}
		Must(c.t, c.Store().PutDeadLetter(Context(c.t), s.Channel, l))
	}
}

// Letters lists the bodies of a channel's dead letters.
func (c Client) Letters(ch *provider.Channel) (bodies []string, err error) {
	for l, err := range c.Store().DeadLetters(Context(c.t), provider.DeadLetterQuery{Channels: []*provider.Channel{ch}}) {
		if err != nil {
			return bodies, err
		}
		bodies = append(bodies, string(l.Message.Body))
	}
	return bodies, nil
}

// ExpectLetters fails the test unless the channel's dead letters are these.
func (c Client) ExpectLetters(ch *provider.Channel, want ...string) {
	c.t.Helper()
	if got, err := c.Letters(ch); err != nil || !slices.Equal(got, want) {
		c.t.Errorf("got %d dead letters %.200s and error %v, want %d", len(got), fmt.Sprint(got), err, len(want))
	}
}

// Group returns a subscription to all of a channel.
func Group(c *provider.Channel, group string) provider.Subscription {
	return provider.Subscription{Channel: c, Bindings: c.Bindings, Address: c.Template(), Group: group}
}

// Reader is a consumer that a test steps through.
type Reader struct {
	t testing.TB
	// Deliveries has room for more than any test leaves unread.
	Deliveries chan provider.Delivery
	// Close ends the consumer, as the end of the test does.
	Close func()
}

// TryRead subscribes.
func (c Client) TryRead(s provider.Subscription) (*Reader, error) {
	r := &Reader{t: c.t, Deliveries: make(chan provider.Delivery, 1<<14)}
	ctx := Context(c.t)
	closed := false
	k, err := c.Subscribe(ctx, s, func(d provider.Delivery) { r.Deliveries <- d })
	r.Close = func() {
		if err == nil && !closed {
			closed = true
			Must(c.t, k.Close(ctx))
		}
	}
	c.t.Cleanup(r.Close)
	return r, err
}

// Read is TryRead, which must succeed.
func (c Client) Read(s provider.Subscription) *Reader {
	c.t.Helper()
	r, err := c.TryRead(s)
	Must(c.t, err)
	return r
}

// Next waits for a delivery that is still held, and leaves it unacked.
func (r *Reader) Next() provider.Delivery {
	r.t.Helper()
	for deadline := time.After(patience); ; {
		select {
		case d := <-r.Deliveries:
			if d.Lease().Err() == nil {
				return d
			}
		case <-deadline:
			r.t.Fatal("gave up waiting for a delivery")
		}
	}
}

// Expect acks the next deliveries, which must have these bodies.
func (r *Reader) Expect(bodies ...string) {
	r.t.Helper()
	for _, want := range bodies {
		d := r.Next()
		if got := string(d.Message().Body); got != want {
			r.t.Fatalf("got %.40q where %.40q was due", got, want)
		}
		d.Ack()
	}
}

// Numbers returns the numbers from first up to but without end, as text.
func Numbers(first, end int) (all []string) {
	for i := first; i < end; i++ {
		all = append(all, strconv.Itoa(i))
	}
	return all
}
