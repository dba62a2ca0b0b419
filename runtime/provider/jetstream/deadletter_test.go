package jetstream_test

import (
	"context"
	"encoding/json"
	"iter"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	natsjs "github.com/nats-io/nats.go/jetstream"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/provider"
)

func (w *world) letter(id, body string) *provider.DeadLetter {
	return &provider.DeadLetter{
		ID: id, Channel: w.orders.Name, Subscription: w.orders.Address, Group: "billing", Reason: provider.ReasonInvalid,
		Message: provider.Message{Address: "orders.eu", Body: []byte(body)},
	}
}

func (w *world) letters() (all []*provider.DeadLetter) {
	w.Helper()
	for l, err := range w.p.DeadLetters(w.ctx, provider.DeadLetterQuery{Channels: []*provider.Channel{w.orders}}) {
		check(w, err)
		all = append(all, l)
	}
	return all
}

func TestLargeLetterLeavesNoPieces(t *testing.T) {
	w := newWorld(t, func(o *server.Options) { o.MaxPayload = 4096 })
	body := strings.Repeat("x", 4096)
	l := w.letter("0a", body)
	l.Error = strings.Repeat("e", 4096)
	check(t, w.p.PutDeadLetter(w.ctx, w.orders, l))
	check(t, w.p.PutDeadLetter(w.ctx, w.orders, l))
	equal(t, "letters", len(w.letters()), 1)
	check(t, w.p.Replay(w.ctx, w.orders, w.letters()[0]))
	check(t, w.p.DeleteDeadLetter(w.ctx, w.orders, l))
	w.subscribe(w.p, w.group()).expect(body)
	w.eventually("an empty companion", func() bool {
		info, err := w.stream("ORDERS_EVGEN").Info(w.ctx)
		return err == nil && info.State.Msgs == 0
	})
}

func TestReplayOnCoreNATS(t *testing.T) {
	w := newWorld(t)
	w.orders.Transient = true
	r := w.subscribe(w.p, w.group())
	check(t, w.p.PutDeadLetter(w.ctx, w.orders, w.letter("0a", "again")))
	check(t, w.p.Replay(w.ctx, w.orders, w.letters()[0]))
	r.expect("again")
}

func TestDamagedLetterDoesNotHideOthers(t *testing.T) {
	w := newWorld(t)
	check(t, w.p.PutDeadLetter(w.ctx, w.orders, w.letter("01", "")))
	_, err := w.js.Publish(w.ctx, "_EVGEN.ORDERS.dead.02", []byte("junk"))
	check(t, err)
	check(t, w.p.PutDeadLetter(w.ctx, w.orders, w.letter("03", "")))
	var got []string
	for l, err := range w.p.DeadLetters(w.ctx, provider.DeadLetterQuery{Channels: []*provider.Channel{w.orders}}) {
		if err != nil {
			got = append(got, err.Error())
		} else {
			got = append(got, l.ID)
		}
	}
	equal(t, "listed", got, []string{"01", "nats: _EVGEN.ORDERS.dead.02: not an evgen dead letter", "03"})
}

// restore stores the messages of a fixture, with the companion as the first release made it.
func (w *world) restore(fixture string) {
	data, err := os.ReadFile(fixture)
	check(w, err)
	var stored []struct {
		Subject, Body string
		Header        nats.Header
	}
	check(w, json.Unmarshal(data, &stored))
	w.provision(w.orders)
	w.createStream(natsjs.StreamConfig{
		Name: "ORDERS_EVGEN", Subjects: []string{"_EVGEN.ORDERS.>"}, MaxMsgsPerSubject: 1, Metadata: map[string]string{"evgen.format": "1"},
	})
	for _, m := range stored {
		_, err := w.js.PublishMsg(w.ctx, &nats.Msg{Subject: m.Subject, Header: m.Header, Data: []byte(m.Body)})
		check(w, err)
	}
}

func TestLettersOfEachLayoutAreReplayedAndDeleted(t *testing.T) {
	for _, fixture := range []string{"format1.json", "format1-by-group.json"} {
		t.Run(fixture, func(t *testing.T) {
			w := newWorld(t)
			w.restore("testdata/" + fixture)
			byID, err := collect(w.p.DeadLetters(w.ctx, provider.DeadLetterQuery{Channels: []*provider.Channel{w.orders}, ID: "0a"}))
			check(t, err)
			equal(t, "letters", []int{len(byID), len(w.letters())}, []int{1, 1})
			check(t, w.p.Replay(w.ctx, w.orders, byID[0]))
			check(t, w.p.DeleteDeadLetter(w.ctx, w.orders, byID[0]))
			equal(t, "letters left", len(w.letters()), 0)
			r := w.subscribe(w.p, w.group())
			for string(r.next().Message().Body) != "first second" {
			}
			equal(t, "allow_direct", w.stream("ORDERS_EVGEN").CachedInfo().Config.AllowDirect, true)
		})
	}
}

// collect returns the values up to the first error.
func collect[T any](all iter.Seq2[T, error]) (values []T, err error) {
	for v, err := range all {
		if err != nil {
			return values, err
		}
		values = append(values, v)
	}
	return values, nil
}

func TestReadsFormat1(t *testing.T) {
	w := newWorld(t)
	w.restore("testdata/format1.json")
	equal(t, "letter in pieces", string(w.letters()[0].Message.Body), "first second")

	got := map[string]provider.Headers{}
	for _, d := range w.subscribe(w.p, w.group(ordered)).hold(2) {
		got[string(d.Message().Body)] = d.Message().Headers
	}
	equal(t, "deliveries", got, map[string]provider.Headers{"event": {{Name: "a b", Value: " a\n"}}, "replayed": nil})
}

func TestCoreLettersStayInMemoryWhereTheServerHasNoPlace(t *testing.T) {
	for name, noCreate := range map[string]bool{"no JetStream": false, "no creation": true} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, func(o *server.Options) { o.JetStream = noCreate })
			b := bus.New(w.dial(func(c *provider.Config) { c.NoCreate = noCreate }), bus.WithLogger(quiet))
			defer func() { check(t, b.Close(w.ctx)) }()
			ping := bus.Define[int](bus.Def{Type: "ping"})
			ping.Channel.Spec.Transient = true
			var calls atomic.Int32
			_, err := b.Subscribe(w.ctx, ping.Subscribe("g", func(context.Context, bus.Event[int, bus.None, bus.None]) error {
				if calls.Add(1) == 1 {
					return bus.Permanent(os.ErrInvalid)
				}
				return nil
			}))
			check(t, err)
			_, err = ping.Publish(w.ctx, b, 1)
			check(t, err)
			w.eventually("a letter to replay", func() bool {
				n, err := b.DeadLetters(bus.DeadLetterFilter{}).Replay(w.ctx)
				check(t, err)
				return n == 1
			})
			w.eventually("the replay", func() bool { return calls.Load() == 2 })
		})
	}
}
