package bus_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"unicode/utf8"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/bustest"
	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/memory"
)

func refusing(context.Context, orderEvent) error { return bus.Permanent(errDown) }

func TestDeadLetterHandler(t *testing.T) {
	for name, c := range map[string]struct {
		result        func(call int32) error
		calls, stored int
	}{
		"takes it":          {func(int32) error { return nil }, 1, 0},
		"takes it later":    {func(n int32) error { return map[int32]error{1: errDown}[n] }, 2, 0},
		"always fails":      {func(int32) error { return errDown }, 6, 1},
		"refuses for good":  {func(int32) error { return bus.Permanent(errDown) }, 1, 1},
		"panics every time": {func(int32) error { panic("no") }, 6, 1},
	} {
		t.Run(name, func(t *testing.T) {
			var calls atomic.Int32
			s := newShop()
			k := s.kit(t, bus.WithDeadLetterHandler(bus.DeadLetterFunc(func(ctx context.Context, l *bus.DeadLetter) error {
				if e := bus.Received(ctx); e.ID != l.EventID || e.Message != s.created {
					t.Errorf("event = %+v", e)
				}
				return c.result(calls.Add(1))
			})))
			k.Start(s.onCreated(refusing))
			ok(s.create(t.Context(), k.Bus, order{}))(t)
			if stored := len(bustest.DeadLetters[any](k)); stored != c.stored || int(calls.Load()) != c.calls {
				t.Errorf("%d calls, and %d in the broker", calls.Load(), stored)
			}
		})
	}
}

// fullStore refuses dead letters until it is told otherwise.
type fullStore struct {
	*memory.Provider
	refusals atomic.Int32
	open     atomic.Bool
}

func (f *fullStore) PutDeadLetter(ctx context.Context, c *provider.Channel, l *provider.DeadLetter) error {
	if !f.open.Load() {
		f.refusals.Add(1)
		return errDown
	}
	return f.Provider.PutDeadLetter(ctx, c, l)
}

func TestEventIsAckedOnlyOnceItsLetterIsStored(t *testing.T) {
	s, store := newShop(), &fullStore{Provider: memory.New()}
	b := newBus(t, store)
	ok(b.Subscribe(t.Context(), s.onCreated(refusing, bus.Backoff(0))))(t)
	ok(s.create(t.Context(), b, order{}))(t)
	eventually(t, "a second refusal", func() bool { return store.refusals.Load() >= 2 })
	if lag := only(t, ok(b.Stats(t.Context()))(t).Groups).Lag; lag != 1 {
		t.Fatalf("lag = %d", lag)
	}
	store.open.Store(true)
	check(t, store.Broker().WaitIdle(t.Context()))
	only(t, ok(b.DeadLetters(bus.DeadLetterFilter{}).List(t.Context()))(t))
}

func TestSelectAndPurge(t *testing.T) {
	s, ctx := newShop(), t.Context()
	k := s.kit(t)
	k.Start(s.onCreated(refusing), s.onCreated(failing, bus.Group("audit")), s.onCreated(refusing, bus.Group("kept"), bus.DeadLettersTo(new(bus.MemoryDeadLetters))))
	ok(s.create(ctx, k.Bus, order{}))(t)
	k.Wait()
	for filter, want := range map[bus.DeadLetterFilter]int{
		{}: 3, {Channel: "orders", Type: "order.created"}: 3, {Type: "order.paid"}: 0,
		{Group: "audit"}: 1, {Group: "kept"}: 1, {Reason: provider.ReasonPermanent}: 2, {ID: "00"}: 0,
	} {
		if n := ok(k.Bus.DeadLetters(filter).Count(ctx))(t); n != want {
			t.Errorf("%+v counts %d, want %d", filter, n, want)
		}
	}
	_, err := k.Bus.DeadLetters(bus.DeadLetterFilter{Channel: "ordres"}).Purge(ctx)
	wantError(t, err, "no channel ordres")
	if n := ok(k.Bus.DeadLetters(bus.DeadLetterFilter{Reason: provider.ReasonPermanent}).Purge(ctx))(t); n != 2 || only(t, bustest.DeadLetters[any](k)).Group != "audit" {
		t.Errorf("purged %d", n)
	}
}

func TestProviderWithNoStoreKeepsLettersInMemory(t *testing.T) {
	s, got := newShop(), new(list[orderEvent])
	b := newBus(t, bare(provider.Capabilities{Headers: true, AttributePrefix: "ce-"}))
	var mended atomic.Bool
	ok(b.Subscribe(t.Context(), s.onCreated(func(ctx context.Context, e orderEvent) error {
		if !mended.Load() {
			return refusing(ctx, e)
		}
		return got.add(ctx, e)
	})))(t)
	ok(s.create(t.Context(), b, order{}))(t)
	letters := b.DeadLetters(bus.DeadLetterFilter{})
	eventually(t, "a letter", func() bool { return ok(letters.Count(t.Context()))(t) == 1 })
	mended.Store(true)
	ok(letters.Replay(t.Context()))(t)
	eventually(t, "handled", func() bool { return len(got.all()) == 1 })
	if n := ok(letters.Count(t.Context()))(t); n != 0 {
		t.Errorf("%d left", n)
	}
}

func TestErrorTextIsBounded(t *testing.T) {
	s := newShop()
	k := s.kit(t)
	k.Start(s.onCreated(func(context.Context, orderEvent) error {
		return bus.Permanent(errors.New(strings.Repeat("€", 1<<20)))
	}))
	ok(s.create(t.Context(), k.Bus, order{}))(t)
	if text := only(t, bustest.DeadLetters[order](k)).Error; len(text) > 1024 || len(text) < 1000 || !utf8.ValidString(text) {
		t.Errorf("%d bytes", len(text))
	}
}

// batchingStore queues replays in batches, and refuses one letter.
type batchingStore struct {
	*memory.Provider
	refused string
	queued  *[]string
}

var errRefusedReplay = errors.New("refused")

func (s batchingStore) ReplayBatch(_ context.Context, _ *provider.Channel, letters []*provider.DeadLetter) []error {
	errs := make([]error, len(letters))
	for i, l := range letters {
		if l.ID == s.refused {
			errs[i] = errRefusedReplay
			continue
		}
		*s.queued = append(*s.queued, l.ID)
	}
	return errs
}

func TestAFailedBatchOfReplaysKeepsWhatWasNotQueued(t *testing.T) {
	const letters = 1000
	var queued []string
	store := batchingStore{memory.New(), "0300", &queued}
	b := bus.New(store)
	defer b.Close(t.Context())
	channel := &bus.Channel{Spec: provider.Channel{Name: "c", Address: "c"}}
	err := b.Prepare(t.Context(), generated.NewDocument("app", []*bus.Channel{channel}, nil))
	for i := range letters {
		l := &bus.DeadLetter{ID: fmt.Sprintf("%04d", i), Channel: "c", Subscription: "c", Group: "g"}
		l.Message.Key = fmt.Sprint(i % 70)
		err = errors.Join(err, store.PutDeadLetter(t.Context(), &channel.Spec, l))
	}
	if err != nil {
		t.Fatal(err)
	}
	all := b.DeadLetters(bus.DeadLetterFilter{})
	n, err := all.Replay(t.Context())
	if !errors.Is(err, errRefusedReplay) || !strings.Contains(err.Error(), store.refused) {
		t.Errorf("error = %v", err)
	}
	if slices.Contains(queued, "0370") {
		t.Error("a letter was queued ahead of the refused one of its key")
	}
	left, _ := all.Count(t.Context())
	if n != len(queued) || n < 300 || n >= letters-1 || left != letters-n || !slices.IsSorted(queued) {
		t.Errorf("%d were replayed, %d were queued and %d are left", n, len(queued), left)
	}
}

// interruptedStore ends the caller's context as soon as an event is queued.
type interruptedStore struct {
	*memory.Provider
	interrupt context.CancelFunc
}

func (s interruptedStore) Replay(ctx context.Context, c *provider.Channel, l *provider.DeadLetter) error {
	defer s.interrupt()
	return s.Provider.Replay(ctx, c, l)
}

func TestAnInterruptedReplayKeepsNoLetterThatItQueued(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	store := interruptedStore{memory.New(), interrupt}
	b, channel := bus.New(store), &bus.Channel{Spec: provider.Channel{Name: "c", Address: "c"}}
	defer b.Close(t.Context())
	err := b.Prepare(ctx, generated.NewDocument("app", []*bus.Channel{channel}, nil))
	for _, id := range []string{"a", "b", "c"} {
		err = errors.Join(err, store.PutDeadLetter(ctx, &channel.Spec, &bus.DeadLetter{ID: id, Channel: "c", Subscription: "c", Group: "g"}))
	}
	if err != nil {
		t.Fatal(err)
	}
	letters := b.DeadLetters(bus.DeadLetterFilter{})
	n, err := letters.Replay(ctx)
	if left, _ := letters.Count(t.Context()); n != 1 || left != 2 || !errors.Is(err, context.Canceled) {
		t.Errorf("%d were replayed and %d are left: %v", n, left, err)
	}
}
