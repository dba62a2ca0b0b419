package jetstream_test

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"pgregory.net/rapid"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream/subject"
)

func TestFullStreamRefusesRatherThanDrops(t *testing.T) {
	w := newWorld(t)
	w.orders.Storage.MaxMessages = 2
	w.publish("1", "2")
	_, err := w.p.Publish(w.ctx, w.message("3"))
	wantError(t, err, "maximum messages")
	if errors.Is(err, provider.ErrOutcomeUnknown) {
		t.Error("a refusal was reported as an unknown outcome")
	}
	equal(t, "stored", w.history(w.orders), numbers(1, 2))
}

func TestOneIDOnTwoChannelsOfAStream(t *testing.T) {
	w := newWorld(t)
	created, paid := &provider.Channel{Address: "shop.created"}, &provider.Channel{Address: "shop.paid"}
	w.provision(created, paid)
	for i, c := range []*provider.Channel{created, paid, created} {
		at := w.send(&provider.Outgoing{Channel: c, DedupID: "order-1", Message: provider.Message{Address: c.Address}})
		equal(t, "position", at, provider.Position{Sequence: uint64(i%2 + 1), Duplicate: i == 2})
	}
}

func TestRepeatedExpectationFindsItsOwnMessage(t *testing.T) {
	for name, scope := range map[string]provider.ExpectScope{"stream": provider.ExpectStream, "subject": provider.ExpectSubject} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			m, rival := w.message("mine"), w.message("rival")
			m.Expect.Scope, rival.Expect.Scope = scope, scope
			w.send(m)
			w.publish("later")
			equal(t, "repeat", w.send(m), provider.Position{Sequence: 1, Duplicate: true})
			_, err := w.p.Publish(w.ctx, rival)
			conflict, _ := errors.AsType[*provider.ConflictError](err)
			equal(t, "conflict", conflict, &provider.ConflictError{Expect: rival.Expect, Actual: 2})
		})
	}
}

// publishDuring sends one key's messages in a batch, and runs trouble once some are stored.
func (w *world) publishDuring(p provider.BatchPublisher, n int, trouble func()) {
	w.provision(w.orders)
	batch := make([]provider.Outgoing, n)
	for i := range batch {
		batch[i] = *w.message(strconv.Itoa(i + 1))
		batch[i].Key = "one"
	}
	var results []provider.Result
	var publishing sync.WaitGroup
	publishing.Go(func() { results = p.PublishBatch(w.ctx, batch) })
	w.eventually("the first messages", func() bool { return w.stream("ORDERS").CachedInfo().State.Msgs > 0 })
	trouble()
	publishing.Wait()
	for i, r := range results {
		equal(w.T, "result", r, provider.Result{Position: provider.Position{Sequence: uint64(i + 1)}})
	}
	equal(w.T, "stored", w.history(w.orders), numbers(1, n))
}

func TestBatchThroughARestart(t *testing.T) {
	t.Run("own connection", func(t *testing.T) {
		w := newWorld(t)
		w.publishDuring(w.p, 10_000, func() { check(t, w.srv.Restart()) })
	})
	t.Run("connection with a reconnect buffer", func(t *testing.T) {
		w := newWorld(t)
		p, _ := w.mortal()
		w.publishDuring(p, 2000, func() { check(t, w.srv.Restart()) })
	})
}

func TestUnknownOutcomeIsToldFromRefusal(t *testing.T) {
	w := newWorld(t)
	publish := func() error {
		ctx, cancel := context.WithTimeout(w.ctx, 500*time.Millisecond)
		defer cancel()
		_, err := w.p.Publish(ctx, w.message("1"))
		return err
	}
	// A subscriber that never answers stands for a stream whose ack is lost.
	_, err := w.nc.SubscribeSync("orders.eu")
	check(t, errors.Join(err, w.nc.Flush()))
	if err := publish(); !errors.Is(err, provider.ErrOutcomeUnknown) || !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("unanswered: got %v", err)
	}
	w.srv.Stop()
	w.eventually("the outage", func() bool { return w.p.Ping(w.ctx) != nil })
	if err := publish(); errors.Is(err, provider.ErrOutcomeUnknown) || !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("never sent: got %v", err)
	}
}

func TestSubscribersReplyIsNoAck(t *testing.T) {
	w := newWorld(t)
	w.provision(w.orders)
	_, err := w.nc.Subscribe("orders.eu", func(m *nats.Msg) { _ = m.Respond([]byte(`{"error":{"description":"no"}}`)) })
	check(t, errors.Join(err, w.nc.Flush()))
	w.publish(numbers(1, 2000)...)
}

func TestPlainHeadersTravelPlain(t *testing.T) {
	w := newWorld(t)
	m := w.message(`{}`)
	m.DedupID, m.ContentType = "id", "application/json"
	m.Headers = provider.Headers{{Name: "ce-subject", Value: "Zoë, 100% é"}, {Name: "Status", Value: "paid"}, {Name: "note", Value: " a\n"}}
	w.send(m)
	stored, err := w.stream("ORDERS").GetMsg(w.ctx, 1)
	check(t, err)
	equal(t, "headers", stored.Header, nats.Header{
		"Content-Type": {"application/json"}, "Nats-Msg-Id": {"id@orders.eu"},
		"ce-subject": {"Zoë, 100% é"}, "Status": {"paid"}, "note": {"=?evgen1?IGEK"},
	})
}

func TestAnyHeaderArrivesUnchanged(t *testing.T) {
	w := newWorld(t)
	r := w.subscribe(w.p, w.group())
	text := rapid.Map(rapid.SliceOfN(rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{
		" ", "\r\n", "\xff", ":", "Status", "404", "Content-Type", "Nats-Rollup", "Nats-Msg-Id", "Evgen-Reply-To", "Evgen-B64-", "=?evgen1?", "QQ",
	})), 0, 2), func(parts []string) string { return strings.Join(parts, "") })
	rapid.Check(t, func(t *rapid.T) {
		m := w.message("")
		m.Headers = provider.Headers{{Name: text.Draw(t, "name"), Value: text.Draw(t, "value")}}
		m.CorrelationID = text.Draw(t, "correlation")
		w.send(m)
		d := r.next()
		defer d.Ack()
		if in := d.Message(); len(in.Headers) != 1 || in.Headers[0] != m.Headers[0] || in.CorrelationID != m.CorrelationID {
			t.Fatalf("got %q and %q", in.Headers, in.CorrelationID)
		}
	})
}

func TestParameterCannotReshapeASubject(t *testing.T) {
	w := newWorld(t)
	c := &provider.Channel{Address: "lights/{id}"}
	for _, value := range []string{"a.b", "*", ">", "a b"} {
		_, err := c.Template().Fill([]string{value}, w.p.Capabilities().Reserved)
		wantError(t, err, "shape")
	}
}

func TestALongAddressLeavesTheConnectionOpen(t *testing.T) {
	w := newWorld(t)
	long := "orders." + strings.Repeat("x", 5000)
	for _, transient := range []bool{true, false} {
		w.orders.Transient = transient
		w.provision(w.orders)
		for _, m := range []provider.Message{{Address: long}, {Address: "orders.eu", ReplyTo: long}} {
			_, err := w.p.Publish(w.ctx, &provider.Outgoing{Channel: w.orders, Message: m})
			wantError(t, err, "longer than")
		}
		_, err := w.p.Subscribe(w.ctx, w.group(func(s *provider.Subscription) { s.Address = provider.Literal(long) }), nil)
		wantError(t, err, "longer than")

		m := w.message("1")
		m.Address = long[:subject.MaxLength]
		r := w.subscribe(w.p, w.group(func(s *provider.Subscription) { s.Address, s.Group = provider.Literal(m.Address), long }))
		w.send(m)
		r.expect("1")
	}
}
