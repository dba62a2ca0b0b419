package providertest

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/crypto"
	"github.com/evgen-dev/evgen/runtime/envelope"
	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// Each of these checks a guarantee where it is claimed, and the refusal where it is not.
var featureTests = []test{
	{name: "BusHeaders", run: busHeaders},
	{name: "BusEncrypted", run: busWrapped(nil, true)},
	{name: "BusStructured", run: busWrapped(envelope.Structured, false)},
	{name: "BusStructuredEncrypted", run: busWrapped(envelope.Structured, true)},
	{name: "BusFlat", run: busWrapped(envelope.Flat, false)},
	{name: "BusFlatEncrypted", run: busWrapped(envelope.Flat, true)},
	{name: "BusDedup", run: busDedup},
	{name: "BusConflict", run: busConflict},
	{name: "BusDeliverPolicies", run: busDeliverPolicies},
	{name: "BusHistory", run: busHistory},
	{name: "BusRequest", run: busRequest(false)},
	{name: "BusRequestInbox", run: busRequest(true)},
}

// granted checks that err is nil for a guarantee that is claimed, and
// ErrUnsupported for one that is not. It returns claimed.
func (f *fixture) granted(claimed bool, what string, err error) bool {
	f.Helper()
	if claimed {
		f.must(err)
	} else if !errors.Is(err, bus.ErrUnsupported) {
		f.Fatalf("%s is not claimed: got %v, want ErrUnsupported", what, err)
	}
	return claimed
}

func busHeaders(f *fixture) {
	d := f.keyed()
	var got journal[provider.Headers]
	i := f.consume(d, "g", func(ctx context.Context, _ stepEvent) error {
		got.add(bus.Received(ctx).Headers)
		return nil
	})
	sent := provider.Header{Name: "X-Tenant", Value: "żółć 100%25"}
	_, err := i.PublishRaw(f.ctx, &d.Channel.Channel, d.Message, nil, provider.Headers{sent}, []byte(`{"key":"a"}`))
	if f.granted(f.caps.Headers, "headers", err) {
		f.eventually("the event", func() bool { return got.len() > 0 })
		if f.broker.LowersHeaders {
			sent.Name = strings.ToLower(sent.Name)
		}
		if headers := got.all()[0]; !slices.Equal(headers, provider.Headers{sent}) {
			f.Errorf("got the headers %q, want only %q", headers, sent)
		}
	}
}

// busWrapped needs no headers, since the frame and these envelopes are in the body.
func busWrapped(wrapper bus.Wrapper, encrypt bool) func(*fixture) {
	return func(f *fixture) {
		d := define(f.describe(false), stepMessage(bus.Def{Type: "step.taken", Key: "/key", Encrypt: encrypt}))
		d.Channel.Wrapper = wrapper
		keys := bus.WithKeys(crypto.Generate())
		var got ledger
		var bodies journal[[]byte]
		f.instance(keys).start(d.Subscribe(groupOf(d, "g"), func(ctx context.Context, e stepEvent) error {
			bodies.add(bus.Received(ctx).Wire.Body)
			return got.handle(ctx, e)
		}))
		sent := step{Key: "a", N: 1, Text: "for your eyes only"}
		receipt := f.instance(keys).emit(d, sent, bus.WithCorrelationID("chain"))
		f.handled(&got, 1)

		e := got.all()[0]
		body := bodies.all()[0]
		if e.Payload != sent || e.ID != receipt.ID || wrapper != nil && e.CorrelationID != "chain" {
			f.Errorf("%s came as %+v", receipt.ID, e)
		}
		if bytes.Contains(body, []byte(sent.Text)) == encrypt || wrapper != nil && !bytes.Contains(body, []byte(`"chain"`)) {
			f.Errorf("the body was %q", body)
		}
	}
}

func busDedup(f *fixture) {
	d := f.keyed()
	var done ledger
	i := f.consume(d, "g", done.handle)
	id := bus.WithID(unique())
	_, err := d.Publish(f.ctx, i.Bus, step{Key: "a", N: 1}, id)
	if !f.granted(f.caps.Dedup || f.caps.Headers, "dedup", err) {
		return
	}
	if again := f.instance().emit(d, step{Key: "a", N: 1}, id); again.Duplicate != f.caps.Dedup {
		f.Errorf("the repeat gave %+v", again)
	}
	i.emit(d, step{Key: "a", N: 2})
	f.handled(&done, 1, 2)
}

func busConflict(f *fixture) {
	for _, expect := range []func(uint64) bus.PublishOption{bus.WithExpectedSequence, bus.WithExpectedSubjectSequence} {
		d := f.keyed()
		i := f.instance()
		first, err := d.Publish(f.ctx, i.Bus, step{Key: "a"}, expect(0))
		if !f.granted(f.caps.Expect, "an expected sequence", err) {
			continue
		}
		_, err = d.Publish(f.ctx, i.Bus, step{Key: "a"}, expect(0))
		if _, ok := errors.AsType[*bus.ConflictError](err); !ok {
			f.Errorf("a stale sequence: got %v, want a conflict", err)
		}
		i.emit(d, step{Key: "a"}, expect(first.Sequence))
	}
}

func busDeliverPolicies(f *fixture) {
	d := f.keyed()
	var earlier ledger
	i := f.consume(d, "earlier", earlier.handle)
	before := time.Now().Add(-time.Hour)
	i.emit(d, step{Key: "a", N: 1})
	second := i.emit(d, step{Key: "a", N: 2})
	f.handled(&earlier, 1, 2)

	policies := []struct {
		name   provider.StartPolicy
		option bus.SubscribeOption
		want   []int
		got    *ledger
	}{
		{name: provider.StartAll, option: bus.DeliverAll(), want: []int{1, 2, 3}},
		{name: provider.StartNew, option: bus.DeliverNew(), want: []int{3}},
		{name: provider.StartLast, option: bus.DeliverLast(), want: []int{2, 3}},
		{name: provider.StartLastPerSubject, option: bus.DeliverLastPerSubject(), want: []int{2, 3}},
		{name: provider.StartSequence, option: bus.DeliverFromSequence(second.Sequence), want: []int{2, 3}},
		{name: provider.StartTime, option: bus.DeliverFromTime(before), want: []int{1, 2, 3}},
	}
	for n, p := range policies {
		got := new(ledger)
		_, err := f.instance().Subscribe(f.ctx, d.Subscribe(groupOf(d, string(p.name)), got.handle, p.option))
		if f.granted(slices.Contains(f.caps.Starts, p.name), "deliver: "+string(p.name), err) {
			policies[n].got = got
		}
	}
	i.emit(d, step{Key: "a", N: 3})
	for _, p := range policies {
		if p.got != nil {
			f.handled(p.got, p.want...)
		}
	}
}

func busHistory(f *fixture) {
	d := f.keyed()
	i := f.instance()
	_, keeps := f.p.Provider.(provider.Historian)
	if keeps {
		i.emit(d, step{Key: "a", N: 1})
		i.emit(d, step{Key: "a", N: 2})
	}
	var read ledger
	var failure error
	for e, err := range generated.History(f.ctx, i.Bus, []bus.Handler{generated.Case[*stepEvent](d.Channel, d.Message)}) {
		failure = errors.Join(failure, err)
		if err == nil {
			read.add(e.(stepEvent))
		}
	}
	if f.granted(keeps, "history", failure) && !slices.Equal(read.numbers(), []int{1, 2}) {
		f.Errorf("the history is %v", read.numbers())
	}
}

func correlated(name string) *generated.MessageOf[step, bus.None] {
	m := stepMessage(bus.Def{Type: name})
	m.Spec.CorrelationID = bus.Location{In: bus.InPayload, Path: []string{"ref"}}
	return m
}

func busRequest(inbox bool) func(*fixture) {
	return func(f *fixture) {
		replyChannel := f.describe(true)
		if inbox {
			optional[provider.Inboxer](f, "inbox")
			f.need(f.caps.Headers, "headers")
			replyChannel.Address = ""
		}
		asks := define(f.describe(true), correlated("step.asked"))
		answers := define(replyChannel, correlated("step.answered"))
		reply := &generated.Reply{Channel: &answers.Channel.Channel}
		const unanswered = 99
		respond := generated.OnRequest(asks.Channel, asks.Message, reply, func(_ context.Context, e stepEvent) (generated.Answer, error) {
			if e.Payload.N == unanswered {
				return generated.Answer{}, nil
			}
			return generated.NewAnswer(answers.Message, nil, &step{N: 2 * e.Payload.N}), nil
		})
		op := &bus.Operation{Name: "answer", Channel: &asks.Channel.Channel}
		f.instance().start(bus.Subscribe(op, []bus.Handler{respond}, bus.Group(groupOf(asks, "g"))))

		ask := func(i *instance, n int, opts ...bus.PublishOption) (got *stepEvent, err error) {
			into := []bus.Handler{generated.Into(answers.Channel, answers.Message, &got)}
			err = generated.Request(f.ctx, i.Bus, asks.Channel, asks.Message, reply, into, nil, nil, &step{N: n}, opts...)
			return got, err
		}
		// Requests of two programs are in flight together, and each gets its own reply.
		requesters := []*instance{f.instance(), f.instance()}
		var asking sync.WaitGroup
		for n := range 10 {
			asking.Go(func() {
				if got, err := ask(requesters[n%2], n); err != nil || got.Payload.N != 2*n {
					f.Errorf("request %d: got %+v and %v", n, got, err)
				}
			})
		}
		asking.Wait()
		if _, err := ask(requesters[0], unanswered, bus.WithTimeout(glance)); !errors.Is(err, context.DeadlineExceeded) {
			f.Errorf("a request with no reply: got %v, want the deadline's error", err)
		}
	}
}
