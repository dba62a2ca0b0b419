package live

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/amqp"
	"github.com/evgen-dev/evgen/spec"
)

// subscribe starts to read the channels on which the application sends.
func (m *Mock) subscribe(ctx context.Context) error {
	var subs []bus.Subscription
	var watched []*watchPlan
	for _, w := range m.watches {
		name := w.channel.Spec.Name
		group := bus.Observe()
		switch isQueue := m.isQueue(w.channel); {
		case isQueue && w.isReceived:
			m.note("channel %s is not watched: it is a queue, whose messages the application receives itself", name)
			continue
		case isQueue:
			m.note("channel %s is a queue, so the mock takes its messages", name)
			group = bus.Group(mockName)
		}
		watcher := &watcher{Mock: m, plan: w, earlier: watched}
		subs = append(subs, watcher.subscription(group))
		watched = append(watched, w)
	}
	m.watches = watched
	_, err := m.session.bus.Subscribe(ctx, subs...)
	return err
}

// isQueue reports whether reading a channel takes its messages from other readers.
func (m *Mock) isQueue(c *Channel) bool {
	switch m.session.bus.Capabilities().System {
	case "rabbitmq":
		return !amqp.Observable(&c.Spec)
	case "nats":
		return c.Spec.Storage.Retention == string(spec.RetainWorkQueue)
	}
	return false
}

// watcher reads one channel for a mock.
type watcher struct {
	*Mock
	plan *watchPlan
	// earlier are the channels that print an event first, where addresses overlap.
	earlier []*watchPlan
}

func (w *watcher) subscription(group bus.SubscribeOption) bus.Subscription {
	c := w.plan.channel
	wantsNoReply := func(info *bus.MessageInfo) bool { return w.plan.requests[w.document.byInfo[info]] == nil }
	handlers := []bus.Handler{bus.OnRaw(wantsNoReply, func(_ context.Context, raw *bus.RawEvent) error {
		w.show(raw, nil)
		return nil
	})}
	for request, reply := range w.plan.requests {
		answer := func(ctx context.Context, _ bus.Event[view, view, view]) (generated.Answer, error) {
			raw := bus.Received(ctx)
			if isOwn := w.show(raw, nil); isOwn {
				return generated.Answer{}, nil
			}
			return w.answer(raw, reply)
		}
		handlers = append(handlers, generated.OnRequest(&c.ChannelOf, request.MessageOf, &reply.Reply, answer))
	}
	opts := []bus.SubscribeOption{group, bus.DeadLettersTo(bus.DeadLetterFunc(w.refused)), bus.MaxDeliver(1), bus.Concurrency(1)}
	caps := w.session.bus.Capabilities()
	if !w.isQueue(c) && slices.Contains(caps.Starts, provider.StartNew) {
		opts = append(opts, bus.DeliverNew())
	}
	for _, p := range w.paramsOf(c) {
		if caps.Directed && slices.Contains(c.paramNames(), p.Name) {
			opts = append(opts, bus.Where(p.Name, p.Value))
		}
	}
	return bus.Subscribe(&bus.Operation{Name: c.Spec.Name, Channel: &c.Channel}, handlers, opts...)
}

// show prints an event that has been opened, or has failed to with err. It leaves out one that is printed
// elsewhere, and one that the mock has sent itself.
func (w *watcher) show(raw *bus.RawEvent, err error) (isOwn bool) {
	c := w.plan.channel
	if w.own.take(c, raw) {
		return true
	}
	isSeen := slices.ContainsFunc(w.earlier, func(other *watchPlan) bool { return other.channel.sees(c, raw) })
	isReply := raw.Message != nil && w.replyOnly[w.document.byInfo[raw.Message.Info()]]
	if !isSeen && !isReply {
		w.received(w.session.describe(c, raw, err))
	}
	return false
}

// refused is given an event that cannot be read or is invalid, or a request whose reply could not be sent.
func (w *watcher) refused(_ context.Context, l *bus.DeadLetter) error {
	raw, err := w.session.bus.Examine(&w.plan.channel.Channel, &l.Message)
	raw.Position = l.Position
	raw.Time = l.PublishedAt
	if w.session.describe(w.plan.channel, raw, err).Status == Valid {
		w.listener.Failed(fmt.Errorf("could not answer %s: %s", raw.Type, l.Error))
	} else {
		w.show(raw, err)
	}
	return nil
}

// answer draws a reply that has the request's correlation id, and its other ids. The messages that may answer take turns.
func (w *watcher) answer(request *bus.RawEvent, reply *replyPlan) (generated.Answer, error) {
	n := reply.answered.Add(1) - 1
	t := reply.answers[n%uint64(len(reply.answers))]
	seed := rand.NewPCG(w.config.Seed, n+1).Uint64()
	e, err := t.draw(seed, request.Params())
	if err != nil {
		return generated.Answer{}, bus.Permanent(bus.Disclose(err))
	}
	// An id may not leave an encrypted request in a reply that is not.
	mayEcho := !request.Message.Info().Encrypt || t.message.Info().Encrypt
	if payload, err := request.Message.JSON(request.Payload); err == nil && mayEcho {
		e.Echo(payload)
	}
	own := request.Message.Info().CorrelationID.Read(request.Message, request.Headers, request.Payload)
	if at := t.message.Info().CorrelationID; !e.Set(at, cmp.Or(own, request.Wire.CorrelationID, request.ID)) {
		e.Clear(at)
	}
	return generated.NewAnswer(t.message.MessageOf, new(w.headersOf(e)), new(view(e.Payload()))), nil
}
