package providertest

import (
	"bytes"
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/evgen-dev/evgen/runtime/provider"
)

var publishTests = []test{
	{name: "RoundTrip", run: roundTrip},
	{name: "Bodies", run: bodies},
	{name: "Headers", run: headers},
	{name: "Parameters", run: parameters},
	{name: "Dedup", run: dedup},
	{name: "ExpectStream", run: expectStream},
	{name: "ExpectSubject", run: expectSubject},
	{name: "ExpectRace", run: expectRace},
	{name: "Batch", run: batch},
	{name: "Transient", run: transient},
	{name: "Inbox", run: inbox},
	{name: "Closed", run: closed},
}

func roundTrip(f *fixture) {
	c := f.channel()
	r := f.subscribe(f.subscription(c, "g"))
	m := f.message(c, `{"n":1}`)
	m.ContentType = "application/json"
	m.Headers = provider.Headers{{Name: "tenant", Value: "acme"}}
	want := m.Clone()
	at := f.send(m)
	// The bus uses these again as soon as Publish returns.
	clear(m.Body)
	clear(m.Headers)

	got := r.next().Message()
	f.sameMessage(&got.Message, &want)
	if got.Deliveries != 1 || got.Replay {
		f.Errorf("a first delivery has Deliveries %d and Replay %t", got.Deliveries, got.Replay)
	}
	if at != (provider.Position{}) && got.Position != at {
		f.Errorf("published at %+v, delivered from %+v", at, got.Position)
	}
}

// sameMessage compares the parts that the provider claims to carry.
func (f *fixture) sameMessage(got, want *provider.Message) {
	f.Helper()
	if !bytes.Equal(got.Body, want.Body) {
		f.Errorf("body: got %d bytes %.40q, want %d bytes %.40q", len(got.Body), got.Body, len(want.Body), want.Body)
	}
	if got.Address != "" && got.Address != want.Address {
		f.Errorf("address: got %q, want %q", got.Address, want.Address)
	}
	if f.broker.Keys && got.Key != want.Key {
		f.Errorf("key: got %q, want %q", got.Key, want.Key)
	}
	if !f.caps.Headers {
		return
	}
	if got.ContentType != want.ContentType {
		f.Errorf("content type: got %q, want %q", got.ContentType, want.ContentType)
	}
	lines := func(h provider.Headers) (all []string) {
		for _, h := range h {
			if f.broker.LowersHeaders {
				h.Name = strings.ToLower(h.Name)
			}
			all = append(all, h.Name+"="+h.Value)
		}
		return sorted(all)
	}
	f.equal("headers", lines(got.Headers), lines(want.Headers))
}

func bodies(f *fixture) {
	every := make([]byte, 256)
	for i := range every {
		every[i] = byte(i)
	}
	all := []string{"", " \r\n", "żółć 日本", string(every), string(bytes.Repeat(every, 200))}
	c := f.channel()
	r := f.subscribe(f.subscription(c, "g"))
	f.publish(c, all...)
	r.expect(all...)
}

func headers(f *fixture) {
	f.need(f.caps.Headers, "headers")
	c := f.channel()
	r := f.subscribe(f.subscription(c, "g"))
	for _, h := range []struct {
		name, value string
		awkward     bool
	}{
		{"X-Mixed-case", "a: b, c=%20\"d\"", false},
		{f.caps.AttributePrefix + "subject", "żółć 日本", false},
		{"empty", "", true},
		{"padded", "  a\t", true},
		{"lines", "a\r\nInjected: b", true},
		{"binary", "\x00\xff", true},
		{"a name: odd", "a", true},
		// On NATS this one, with no body, looks like the server's own.
		{"Status", "404", true},
	} {
		m := f.message(c, "")
		m.Headers = provider.Headers{{Name: h.name, Value: h.value}}
		_, err := f.p.Publish(f.ctx, m)
		if h.awkward && err != nil && !errors.Is(err, provider.ErrOutcomeUnknown) {
			continue
		}
		f.must(err)
		d := r.next()
		f.sameMessage(&d.Message().Message, &m.Message)
		d.Ack()
	}
	f.publish(c, "end")
	r.expect("end")
}

func parameters(f *fixture) {
	c := f.channel("region")
	all := f.subscribe(f.subscription(c, "g"))
	// The same group on another address is another position.
	narrow := f.subscription(c, "g")
	var err error
	narrow.Address, err = narrow.Address.Narrow("region", "eu", f.caps.Reserved)
	f.must(err)
	eu := f.subscribe(narrow)

	f.send(f.message(c, "us", "us"))
	m := f.message(c, "eu", "eu")
	f.send(m)
	all.expectSet("us", "eu")
	f.sameMessage(&eu.next().Message().Message, &m.Message)
	eu.expectNothing()
}

func dedup(f *fixture) {
	f.need(f.caps.Dedup, "dedup")
	c := f.channel("region")
	r := f.subscribe(f.subscription(c, "g"))
	m := f.message(c, "once", "eu")
	first := f.send(m)
	second := f.send(m)
	if first.Duplicate || !second.Duplicate || first.Sequence != second.Sequence {
		f.Errorf("one id was published at %+v and then at %+v", first, second)
	}
	f.send(f.message(c, "once", "eu"))
	elsewhere := f.message(c, "elsewhere", "us")
	elsewhere.DedupID = m.DedupID
	f.send(elsewhere)
	f.send(f.message(c, "end", "eu"))
	r.expect("once", "once", "elsewhere", "end")
}

func (f *fixture) expecting(c *provider.Channel, scope provider.ExpectScope, sequence uint64, body string, params ...string) *provider.Outgoing {
	m := f.message(c, body, params...)
	m.Expect = provider.Expect{Scope: scope, Sequence: sequence}
	return m
}

func (f *fixture) conflicts(m *provider.Outgoing, actual uint64) {
	f.Helper()
	_, err := f.p.Publish(f.ctx, m)
	conflict, ok := errors.AsType[*provider.ConflictError](err)
	if !ok || conflict.Expect != m.Expect || conflict.Actual != actual && conflict.Actual != 0 {
		f.Fatalf("expecting %+v where the last sequence is %d: got %v", m.Expect, actual, err)
	}
}

func expectStream(f *fixture) {
	f.need(f.caps.Expect, "expected sequence")
	c := f.channel("id")
	r := f.subscribe(f.subscription(c, "g"))
	first := f.expecting(c, provider.ExpectStream, 0, "first", "a")
	at := f.send(first)
	stale := f.expecting(c, provider.ExpectStream, 0, "second", "b")
	f.conflicts(stale, at.Sequence)
	if again := f.send(first); !again.Duplicate || again.Sequence != at.Sequence {
		f.Errorf("a stored publish at %+v was tried again and gave %+v", at, again)
	}
	// A refused publish has not used up its id.
	stale.Expect.Sequence = at.Sequence
	f.send(stale)
	f.sameMessage(&r.next().Message().Message, &first.Message)
	r.expect("second")
}

func expectSubject(f *fixture) {
	f.need(f.caps.Expect, "expected sequence")
	c := f.channel("id")
	a := f.send(f.expecting(c, provider.ExpectSubject, 0, "", "a"))
	b := f.send(f.expecting(c, provider.ExpectSubject, 0, "", "b"))
	f.conflicts(f.expecting(c, provider.ExpectSubject, 0, "", "a"), a.Sequence)
	f.conflicts(f.expecting(c, provider.ExpectSubject, b.Sequence, "", "a"), a.Sequence)
	f.send(f.expecting(c, provider.ExpectSubject, a.Sequence, "", "a"))
}

func expectRace(f *fixture) {
	f.need(f.caps.Expect, "expected sequence")
	c := f.channel()
	var writers sync.WaitGroup
	var won atomic.Int32
	for range 8 {
		m := f.expecting(c, provider.ExpectSubject, 0, "")
		writers.Go(func() {
			_, err := f.p.Publish(f.ctx, m)
			if err == nil {
				won.Add(1)
			} else if _, ok := errors.AsType[*provider.ConflictError](err); !ok {
				f.Errorf("a writer lost with %v, not with a conflict", err)
			}
		})
	}
	writers.Wait()
	if won.Load() != 1 {
		f.Errorf("%d writers of one sequence succeeded", won.Load())
	}
}

func batch(f *fixture) {
	publisher := optional[provider.BatchPublisher](f, "batch publish")
	c := f.channel()
	r := f.subscribe(f.subscription(c, "g"))
	var messages []provider.Outgoing
	for i := range 200 {
		messages = append(messages, *f.message(c, strconv.Itoa(i)))
	}
	results := publisher.PublishBatch(f.ctx, messages)
	if len(results) != len(messages) {
		f.Fatalf("%d results for %d messages", len(results), len(messages))
	}
	for i, result := range results {
		f.must(result.Err)
		d := r.next()
		if at := result.Position; body(d) != strconv.Itoa(i) || at != (provider.Position{}) && at != d.Message().Position {
			f.Fatalf("message %d was published at %+v; %q came from %+v", i, at, body(d), d.Message().Position)
		}
		d.Ack()
	}
}

func transient(f *fixture) {
	c := f.describe(true)
	f.provision(f.p, c)
	member := f.subscribe(f.subscription(c, "g"))
	watcher := f.subscribe(f.subscription(c, ""))
	f.publish(c, "a", "b")
	member.expect("a", "b")
	watcher.expect("a", "b")
}

func inbox(f *fixture) {
	inboxer := optional[provider.Inboxer](f, "inbox")
	requests := f.describe(true)
	f.provision(f.p, requests)
	responder := f.subscribe(f.subscription(requests, "g"))
	open := func() (string, *reader) {
		r := &reader{f: f}
		address, consumer, err := inboxer.Inbox(f.ctx, r.delivered.add)
		f.must(err)
		f.closer("inbox", consumer.Close)
		return address, r
	}
	address, mine := open()
	_, other := open()

	m := f.message(requests, "ping")
	m.ReplyTo = address
	m.CorrelationID = "request-1"
	f.send(m)
	request := responder.next().Message()
	if f.caps.Headers && (request.ReplyTo != address || request.CorrelationID != m.CorrelationID) {
		f.Fatalf("the request came with ReplyTo %q and CorrelationID %q", request.ReplyTo, request.CorrelationID)
	}
	_, err := responder.p.Publish(f.ctx, &provider.Outgoing{
		Channel: &provider.Channel{Name: "replies", Transient: true}, Reply: true, DedupID: unique(),
		Message: provider.Message{Address: address, CorrelationID: m.CorrelationID, Body: []byte("pong")},
	})
	f.must(err)
	if reply := mine.next().Message(); string(reply.Body) != "pong" || f.caps.Headers && reply.CorrelationID != m.CorrelationID {
		f.Errorf("the reply came as %q with CorrelationID %q", reply.Body, reply.CorrelationID)
	}
	other.expectNothing()
}

func closed(f *fixture) {
	c := f.channel()
	ended, cancel := context.WithCancel(f.ctx)
	cancel()
	if _, err := f.p.Publish(ended, f.message(c, "late")); !errors.Is(err, context.Canceled) {
		f.Errorf("Publish with an ended context: got %v", err)
	}
	pinger, pings := f.p.Provider.(provider.Pinger)
	if pings {
		f.must(pinger.Ping(f.ctx))
	}

	f.p.close()
	if _, err := f.p.Publish(f.ctx, f.message(c, "late")); !errors.Is(err, provider.ErrClosed) {
		f.Errorf("Publish after Close: got %v, want ErrClosed", err)
	}
	if _, err := f.p.Subscribe(f.ctx, f.subscription(c, "g"), func(provider.Delivery) {}); !errors.Is(err, provider.ErrClosed) {
		f.Errorf("Subscribe after Close: got %v, want ErrClosed", err)
	}
	if pings && pinger.Ping(f.ctx) == nil {
		f.Error("Ping succeeded after Close")
	}
}
