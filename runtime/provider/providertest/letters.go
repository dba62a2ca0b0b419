package providertest

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
)

var letterTests = []test{
	{name: "DeadLetterFidelity", run: letterFidelity},
	{name: "DeadLetterQueries", run: letterQueries},
	{name: "Replay", run: replay},
	{name: "ReplayBatch", run: replayBatch},
	{name: "SizeLimit", run: sizeLimit},
	{name: "DeadLetterRestart", run: letterRestart, restarts: true},
}

func (f *fixture) store() provider.DeadLetterStore {
	f.Helper()
	return optional[provider.DeadLetterStore](f, "dead letters")
}

func random(n int) []byte {
	b := make([]byte, n)
	rand.Read(b)
	return b
}

// letter returns m as a dead letter of s.
func letter(s provider.Subscription, m provider.Message, reason provider.Reason) *provider.DeadLetter {
	at := time.Date(2030, 1, 2, 3, 4, 5, 6, time.UTC)
	return &provider.DeadLetter{
		ID: hex.EncodeToString(random(16)), Channel: s.Channel.Name, Subscription: s.Address.String(), Group: s.Group,
		EventID: "event-1", Type: "order.created", Message: m, Position: provider.Position{Partition: 1, Sequence: 7},
		Reason: reason, Error: "first line\r\nsecond line ż", Attempts: 3,
		PublishedAt: at, FirstFailedAt: at.Add(time.Second), DeadAt: at.Add(time.Minute),
	}
}

func (f *fixture) letters(c *provider.Channel, q provider.DeadLetterQuery) []*provider.DeadLetter {
	f.Helper()
	q.Channels = []*provider.Channel{c}
	return collect(f, f.store().DeadLetters(f.ctx, q))
}

// holdsOnly checks that want is the channel's one dead letter, and returns it as listed.
func (f *fixture) holdsOnly(c *provider.Channel, want *provider.DeadLetter) *provider.DeadLetter {
	f.Helper()
	listed := f.letters(c, provider.DeadLetterQuery{})
	if len(listed) != 1 {
		f.Fatalf("%d dead letters are listed, want 1", len(listed))
	}
	got, err := listed[0].MarshalBinary()
	f.must(err)
	stored, err := want.MarshalBinary()
	f.must(err)
	if string(got) != string(stored) {
		f.Fatalf("the dead letter changed:\n got %.900q\nwant %.900q", got, stored)
	}
	return listed[0]
}

func letterFidelity(f *fixture) {
	store := f.store()
	c := f.channel()
	m := f.message(c, "\x00\xff\nnot JSON").Message
	m.Key = "\xfe"
	m.ContentType = "application/json"
	m.Headers = provider.Headers{{Name: "padded", Value: " a\r\n\xff"}, {Name: "empty"}}
	l := letter(f.subscription(c, "g"), m, provider.ReasonMalformed)
	f.must(store.PutDeadLetter(f.ctx, c, l))
	f.must(store.PutDeadLetter(f.ctx, c, l))
	listed := f.holdsOnly(c, l)

	f.must(store.DeleteDeadLetter(f.ctx, c, listed))
	f.must(store.DeleteDeadLetter(f.ctx, c, listed))
	if left := f.letters(c, provider.DeadLetterQuery{}); len(left) > 0 {
		f.Errorf("%d dead letters are left after the only one was deleted", len(left))
	}
}

func letterQueries(f *fixture) {
	store := f.store()
	c := f.channel()
	other := f.channel()
	expect := func(q provider.DeadLetterQuery, want ...string) {
		f.Helper()
		var got []string
		for _, l := range f.letters(c, q) {
			got = append(got, string(l.Message.Body))
		}
		f.equal("dead letters", got, want)
	}
	put := func(c *provider.Channel, group, body string, reason provider.Reason) *provider.DeadLetter {
		l := letter(f.subscription(c, group), f.message(c, body).Message, reason)
		f.must(store.PutDeadLetter(f.ctx, c, l))
		return l
	}
	expect(provider.DeadLetterQuery{})
	first := put(c, "a", "0", provider.ReasonInvalid)
	second := put(c, "b", "1", provider.ReasonExhausted)
	put(c, "a", "2", provider.ReasonExhausted)
	put(other, "a", "elsewhere", provider.ReasonInvalid)

	expect(provider.DeadLetterQuery{}, "0", "1", "2")
	expect(provider.DeadLetterQuery{Group: first.Group}, "0", "2")
	expect(provider.DeadLetterQuery{Reason: provider.ReasonExhausted}, "1", "2")
	expect(provider.DeadLetterQuery{ID: second.ID}, "1")

	// A replay deletes as it lists, and must end although its events fail again.
	for l, err := range store.DeadLetters(f.ctx, provider.DeadLetterQuery{Channels: []*provider.Channel{c}}) {
		f.must(err)
		f.must(store.DeleteDeadLetter(f.ctx, c, l))
		put(c, "a", string(l.Message.Body)+" again", provider.ReasonInvalid)
	}
	// A cluster may list from a replica that has yet to hear of the deletes.
	f.eventually("the deleted letters to go", func() bool { return len(f.letters(c, provider.DeadLetterQuery{})) <= 3 })
	expect(provider.DeadLetterQuery{}, "0 again", "1 again", "2 again")
}

func replay(f *fixture) {
	store := f.store()
	c := f.channel("region")
	s := f.subscription(c, "failed")
	s.Ordered = f.caps.Order
	failed := f.subscribe(s)
	bystander := f.subscribe(f.subscription(c, "bystander"))
	m := f.message(c, "again", "eu").Message
	m.ContentType = "text/plain"
	m.Headers = provider.Headers{{Name: "tenant", Value: "acme"}}
	l := letter(s, m, provider.ReasonExhausted)
	f.must(store.PutDeadLetter(f.ctx, c, l))
	arrives := func(r *reader) {
		d := r.next()
		f.sameMessage(&d.Message().Message, &m)
		if !d.Message().Replay {
			f.Error("a replayed message is not marked as one")
		}
		d.Ack()
	}

	f.must(store.Replay(f.ctx, c, f.holdsOnly(c, l)))
	arrives(failed)
	failed.quit()

	// A second replay is not taken for a repeat of the first, and waits for the group.
	f.must(store.Replay(f.ctx, c, f.holdsOnly(c, l)))
	failed = f.subscribe(s)
	arrives(failed)

	f.send(f.message(c, "end", "eu"))
	failed.expect("end")
	bystander.expect("end")
	bystander.expectNothing()
}

// replayBatch uses a store as the bus does for many letters: replays in order, and deletes side by side.
func replayBatch(f *fixture) {
	store := f.store()
	batcher := optional[provider.BatchReplayer](f, "batches of replays")
	c := f.channel()
	s := f.subscription(c, "failed")
	s.Ordered = f.caps.Order
	f.subscribe(s).quit()
	var bodies []string
	for i := range 40 {
		bodies = append(bodies, strconv.Itoa(i))
		f.must(store.PutDeadLetter(f.ctx, c, letter(s, f.message(c, bodies[i]).Message, provider.ReasonExhausted)))
	}
	listed := f.letters(c, provider.DeadLetterQuery{})
	errs := batcher.ReplayBatch(f.ctx, c, listed)
	if len(errs) != len(bodies) {
		f.Fatalf("%d letters gave %d results", len(bodies), len(errs))
	}
	f.must(errors.Join(errs...))

	var deleting sync.WaitGroup
	for i, l := range listed {
		deleting.Go(func() { errs[i] = store.DeleteDeadLetter(f.ctx, c, l) })
	}
	deleting.Wait()
	f.must(errors.Join(errs...))
	f.eventually("the letters to go", func() bool { return len(f.letters(c, provider.DeadLetterQuery{})) == 0 })
	f.subscribe(s).expect(bodies...)
}

// largest finds the largest body that publish accepts, and returns it.
func (f *fixture) largest(publish func(body []byte) error) []byte {
	f.Helper()
	f.need(f.broker.MaxMessageSize > 0, "size limit")
	// Random bytes do not compress.
	body := random(f.broker.MaxMessageSize * 2)
	fits := 0
	over := len(body)
	for size := over; over-fits > 1; size = (fits + over) / 2 {
		switch err := publish(body[:size]); {
		case errors.Is(err, provider.ErrTooLarge):
			over = size
		case err != nil:
			f.Fatalf("publishing %d bytes: got %v, want success or ErrTooLarge", size, err)
		default:
			fits = size
		}
	}
	if fits < f.broker.MaxMessageSize/2 || fits == len(body) {
		f.Fatalf("the largest body has %d bytes, and MaxMessageSize is %d", fits, f.broker.MaxMessageSize)
	}
	return body[:fits]
}

func sizeLimit(f *fixture) {
	c := f.channel()
	s := f.subscription(c, "g")
	r := f.subscribe(s)
	largest := f.largest(func(body []byte) error {
		_, err := f.p.Publish(f.ctx, f.message(c, string(body)))
		return err
	})
	d := r.next()
	for ; body(d) != string(largest); d = r.next() {
		d.Ack()
	}
	d.Ack()

	if store, ok := f.p.Provider.(provider.DeadLetterStore); ok {
		l := letter(s, d.Message().Message, provider.ReasonInvalid)
		l.Error = strings.Repeat("e", 1024)
		f.must(store.PutDeadLetter(f.ctx, c, l))
		f.must(store.Replay(f.ctx, c, f.holdsOnly(c, l)))
		r.expect(string(largest))
	}
}

func letterRestart(f *fixture) {
	store := f.store()
	f.need(f.broker.Restart != nil, "restart")
	c := f.channel()
	s := f.subscription(c, "g")
	f.subscribe(s).quit()
	l := letter(s, f.message(c, "kept").Message, provider.ReasonPermanent)
	f.must(store.PutDeadLetter(f.ctx, c, l))
	f.must(store.Replay(f.ctx, c, l))
	f.p.close()

	f.restart()
	f.p = f.connect()
	f.provision(f.p, c)
	f.holdsOnly(c, l)
	f.subscribe(s).expect("kept")
}
