package providertest

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// step is the payload of the tests that go through a bus.
type step struct {
	Key  string `json:"key"`
	N    int    `json:"n"`
	Text string `json:"text,omitempty"`
	// Ref ties a reply to its request.
	Ref string `json:"ref,omitempty"`
}

// Validate stands in for a schema.
func (s *step) Validate() error {
	if s.N < 0 {
		return errors.New("n is negative")
	}
	return nil
}

type (
	steps     = bus.Definition[step]
	stepEvent = bus.Event[step, bus.None, bus.None]
	handler   = func(context.Context, stepEvent) error
)

var errFailed = errors.New("the handler failed on purpose")

func stepMessage(def bus.Def) *generated.MessageOf[step, bus.None] {
	return bus.Define[step](def).Message
}

// define returns m on the channel c, which carries others too.
func define(c *provider.Channel, m *generated.MessageOf[step, bus.None], others ...bus.Message) steps {
	channel := &generated.ChannelOf[bus.None]{Channel: bus.Channel{Spec: *c, Messages: append([]bus.Message{m}, others...)}}
	generated.NewDocument("evgentest", []*bus.Channel{&channel.Channel}, nil)
	return steps{Channel: channel, Message: m}
}

// keyed returns an event that is ordered by its key, on a new channel.
func (f *fixture) keyed() steps {
	return define(f.describe(false), stepMessage(bus.Def{Type: "step.taken", Key: "/key"}))
}

// instance is a bus on a connection of its own.
type instance struct {
	*bus.Bus
	f    *fixture
	quit func()
}

func (f *fixture) instance(opts ...bus.Option) *instance {
	log := slog.New(slog.NewTextHandler(f.Output(), &slog.HandlerOptions{Level: slog.LevelError}))
	b := bus.New(f.broker.Connect(f.T), append(opts, bus.WithLogger(log), bus.WithPublishTimeout(patience/3))...)
	return &instance{b, f, f.closer("bus", b.Close)}
}

func groupOf(d steps, name string) string { return d.Channel.Spec.Name + " " + name }

// consume starts a new instance of a group, whose retries are quick.
func (f *fixture) consume(d steps, group string, h handler, opts ...bus.SubscribeOption) *instance {
	f.Helper()
	i := f.instance()
	i.start(d.Subscribe(groupOf(d, group), h, append([]bus.SubscribeOption{bus.Backoff(5 * time.Millisecond)}, opts...)...))
	return i
}

func (i *instance) start(s bus.Subscription) {
	i.f.Helper()
	_, err := i.Subscribe(i.f.ctx, s)
	i.f.must(err)
}

func (i *instance) emit(d steps, s step, opts ...bus.PublishOption) bus.Receipt {
	i.f.Helper()
	receipt, err := d.Publish(i.f.ctx, i.Bus, s, opts...)
	i.f.must(err)
	return receipt
}

// awaitLetters waits until there are n dead letters, and returns them.
func (i *instance) awaitLetters(n int) (letters []*bus.DeadLetter) {
	i.f.Helper()
	i.f.eventually("the dead letters", func() bool {
		var err error
		letters, err = i.DeadLetters(bus.DeadLetterFilter{}).List(i.f.ctx)
		i.f.must(err)
		return len(letters) >= n
	})
	if len(letters) != n {
		i.f.Fatalf("%d dead letters, want %d", len(letters), n)
	}
	return letters
}

// ledger lists the events that handlers have finished.
type ledger struct{ journal[stepEvent] }

func (l *ledger) handle(_ context.Context, e stepEvent) error {
	l.add(e)
	return nil
}

func (l *ledger) numbers() (all []int) {
	for _, e := range l.all() {
		all = append(all, e.Payload.N)
	}
	return all
}

// handled waits for the last of want, and checks that the ledger is exactly that.
func (f *fixture) handled(l *ledger, want ...int) {
	f.Helper()
	f.eventually("an event to be handled", func() bool { return slices.Contains(l.numbers(), want[len(want)-1]) })
	if got := l.numbers(); !slices.Equal(got, want) {
		f.Fatalf("handled %v, want %v", got, want)
	}
}
