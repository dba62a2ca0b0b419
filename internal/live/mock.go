package live

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/evgen-dev/evgen/internal/sample"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkabinding"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// mockName is the source of the mock's events, and its group where it needs one.
const mockName = "evgen-mock"

// Mock plays the other side of an application: it sends what that receives, answers its requests, and checks what it sends.
type Mock struct {
	// Notes tells what the mock leaves out, and why. [Mock.Start] may add to it.
	Notes []string

	document  *Document
	config    MockConfig
	targets   []*target
	watches   []*watchPlan
	replyOnly map[*Message]bool

	own        ownEvents
	unreported unreported

	// Start sets these.
	session  *Session
	listener MockListener
	// fixed holds the parameters by address, where they cannot vary.
	fixed map[string]provider.Headers
}

// MockListener is told what happens, from several goroutines.
type MockListener interface {
	// Sent is given each event of the mock's, and Received each of the application's.
	Sent(Event)
	Received(Event)
	// Failed is given each event, request or reply that did not get through.
	Failed(error)
}

// WithoutRegistry returns the server without the schema registry that the document names, and reports whether it had one.
func WithoutRegistry(server provider.Server) (provider.Server, bool) {
	had := provider.BindingOf[kafkabinding.Server](server.Bindings).SchemaRegistryURL != ""
	provider.Rebind(&server.Bindings, func(b *kafkabinding.Server) { b.SchemaRegistryURL = "" })
	return server, had
}

// BusOptions returns what the mock's session must be connected with.
func (m *Mock) BusOptions() []bus.Option {
	return []bus.Option{bus.WithApplication(mockName), bus.WithInterceptors(bus.Interceptor{Publish: m.recordOwn}, bus.Interceptor{Publish: m.unreported.hold})}
}

// Start returns once the mock is watching and answering. It does so until the session closes.
func (m *Mock) Start(ctx context.Context, s *Session, listener MockListener) error {
	m.session = s
	m.listener = listener
	if s.bus.Capabilities().Directed {
		m.fixParams()
	}
	s.bus.Tap(func(_ context.Context, raw *bus.RawEvent) {
		listener.Sent(s.describe(named(m.document.channels, raw.Channel.Spec.Name), raw, nil))
		m.unreported.release(raw.ID)
	})
	return m.subscribe(ctx)
}

// fixParams gives the parameters of each address one value for the whole run, since each is a connection of its own.
func (m *Mock) fixParams() {
	m.fixed = map[string]provider.Headers{}
	for _, c := range m.document.wire.Channels {
		for _, message := range c.Messages {
			if m.fixed[c.Spec.Address] != nil {
				break
			}
			if e, err := sample.OfEvent(c, message).Draw(m.config.Seed, m.config.Params); err == nil {
				m.fixed[c.Spec.Address] = e.Params()
			}
		}
	}
}

// paramsOf returns the parameters that do not vary on a channel.
func (m *Mock) paramsOf(c *Channel) provider.Headers {
	if fixed, ok := m.fixed[c.Spec.Address]; ok {
		return fixed
	}
	return m.config.Params
}

const (
	// maxRequests bounds the requests that wait for their replies.
	maxRequests = 256
	// maxCatchUp bounds the burst after a stall.
	maxCatchUp = time.Second
)

// Send sends count events, or with zero until ctx ends, at a rate a second. The messages take turns.
// It returns once each request has its reply or has timed out, with the time by which the sending fell behind.
func (m *Mock) Send(ctx context.Context, rate float64, count uint64) (behind time.Duration) {
	if len(m.targets) == 0 {
		return 0
	}
	var requests sync.WaitGroup
	defer requests.Wait()
	slots := make(chan struct{}, maxRequests)
	seeds := rand.New(rand.NewPCG(m.config.Seed, 0))
	interval := time.Duration(min(float64(time.Second)/rate, float64(1<<62)))
	due := time.Now()
	for n := uint64(0); count == 0 || n < count; n++ {
		if !providerkit.Sleep(ctx, time.Until(due)) || ctx.Err() != nil {
			break
		}
		t := m.targets[n%uint64(len(m.targets))]
		seed := seeds.Uint64()
		if t.reply == nil {
			m.report(ctx, m.send(ctx, t, seed))
		} else {
			slots <- struct{}{}
			requests.Go(func() {
				m.report(ctx, m.send(ctx, t, seed))
				<-slots
			})
		}
		due = due.Add(interval)
		if earliest := time.Now().Add(-maxCatchUp); due.Before(earliest) {
			behind += earliest.Sub(due)
			due = earliest
		}
	}
	return behind
}

// report passes on a failure, unless an interrupt caused it.
func (m *Mock) report(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		m.listener.Failed(err)
	}
}

func (m *Mock) send(ctx context.Context, t *target, seed uint64) error {
	e, err := t.draw(seed, m.paramsOf(t.channel))
	if err != nil {
		return err
	}
	if t.reply != nil {
		return m.request(ctx, t, e)
	}
	_, err = generated.Publish(ctx, m.session.bus, &t.channel.ChannelOf, t.message.MessageOf, new(view(e.ParamsJSON())), new(m.headersOf(e)), new(view(e.Payload())), bus.WithKey(e.Key()))
	return err
}

// draw returns the event of a seed. Its id and time are new, or a broker would drop the events of a second run as repeats.
func (t *target) draw(seed uint64, params provider.Headers) (*sample.Event, error) {
	e, err := t.events.Draw(seed, params)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", t.message.Name(), err)
	}
	e.SetAttribute("id", uuid.NewString())
	e.SetAttribute("source", mockName)
	e.SetAttribute("time", time.Now().UTC().Format(time.RFC3339))
	return e, nil
}

// headersOf returns none where only bodies travel.
func (m *Mock) headersOf(e *sample.Event) view {
	if !m.session.bus.Capabilities().Headers {
		return nil
	}
	return e.HeadersJSON()
}

// request leaves the reply address and the correlation id to the bus, where the schema lets them be empty.
func (m *Mock) request(ctx context.Context, t *target, e *sample.Event) error {
	e.Clear(t.reply.Address)
	if at := t.message.Info().CorrelationID; !e.Clear(at) {
		e.Set(at, uuid.NewString())
	}
	isReply := func(info *bus.MessageInfo) bool {
		return slices.ContainsFunc(t.reply.messages, func(reply *Message) bool { return reply.Info() == info })
	}
	show := bus.OnRaw(isReply, func(_ context.Context, raw *bus.RawEvent) error {
		m.received(m.session.describe(t.reply.channel, raw, nil))
		return nil
	})
	return generated.Request(ctx, m.session.bus, &t.channel.ChannelOf, t.message.MessageOf, &t.reply.Reply, []bus.Handler{show},
		new(view(e.ParamsJSON())), new(m.headersOf(e)), new(view(e.Payload())), bus.WithKey(e.Key()))
}
