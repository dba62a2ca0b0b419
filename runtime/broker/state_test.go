package broker_test

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/evgen-dev/evgen/runtime/broker"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// fixture is state of format version 1, which every later release must read.
const fixture = "testdata/state.v1.json"

var saved = []broker.Trigger{
	{
		Name: "large", From: []string{"orders"}, Sink: broker.Named("park"), DeadLetter: broker.Log{Level: slog.LevelError, Payload: true}, Decrypt: true, MaxHops: 4,
		Filter: broker.Filter{
			Category: broker.Exact("orders"), Type: broker.Prefix("order."), Source: broker.Suffix("shop"), Entity: broker.Exact("order"), Action: broker.Exact("created"),
			SubjectPrefix: "orders.", Subject: "*.eu", Headers: map[string]broker.Match{"tenant": {}}, Attributes: map[string]broker.Match{"actortype": broker.Exact("user")},
			Data: map[string]broker.Condition{"total": {Min: "1000", Max: "1e9"}, "id": broker.In(json.Number("9007199254740993"), "x", true, nil), "note": {Absent: true}},
			All:  []broker.Filter{{}}, Any: []broker.Filter{{Subject: ">"}}, Not: &broker.Filter{Source: broker.Exact("/replay")},
		},
		Delivery: bus.Delivery{
			Group: "g", Start: provider.Start{Policy: provider.StartTime, Sequence: 7, Time: time.Unix(1e9, 0).UTC()}, MaxDeliver: 3,
			Backoff: []time.Duration{time.Second}, AckWait: time.Minute, MaxAckPending: 9, Concurrency: 2, DiscardDeadLetters: true,
		},
	},
	{
		Name: "hook", Filter: isCreated, Delivery: bus.Delivery{Start: provider.Start{Policy: provider.StartNew}},
		Sink: broker.Webhook{URL: "http://127.0.0.1/in", Headers: map[string]string{"A": "b"}, Env: true, Timeout: time.Second, MaxRetryAfter: time.Minute, Structured: true},
	},
}

func config(s broker.Store) broker.Config {
	return broker.Config{Store: s, Sinks: map[string]broker.Sink{"park": new(recorder)}, Triggers: []broker.Trigger{{Name: "own", Sink: discard}}}
}

func TestStateIsWrittenAsTheFixture(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "state.json")
	for _, store := range []broker.Store{new(broker.MemoryStore), broker.FileStore(path)} {
		b := must(broker.New(t.Context(), config(store)))
		check(t, b.Add(t.Context(), append(slices.Clip(saved), broker.Trigger{Name: "gone", Sink: broker.Log{}})...))
		check(t, b.SetFilter(t.Context(), "notify", broker.Filter{Data: map[string]broker.Condition{"total": {Min: "5"}}}))
		check(t, b.Remove(t.Context(), "gone"))
		if got := must(store.Load(t.Context())); string(got) != string(must(os.ReadFile(fixture))) {
			t.Errorf("a %T holds\n%s", store, got)
		}
	}
	if files := must(os.ReadDir(filepath.Dir(path))); len(files) != 1 {
		t.Error("the folder holds", files)
	}
}

func TestStateIsRestored(t *testing.T) {
	c := config(broker.FileStore(fixture))
	r := newRig(t, nil)
	b := must(broker.New(t.Context(), c))
	want := slices.Clone(saved)
	want[0].Sink, want[1].MaxHops = c.Sinks["park"], broker.DefaultMaxHops
	if got := b.Triggers(); !reflect.DeepEqual(got[1:], want) {
		t.Errorf("got\n%+v, want\n%+v", got[1:], want)
	}
	totals := make(chan int, 2)
	handler := broker.On(created, func(_ context.Context, e orderEvent) error { totals <- e.Payload.Total; return nil })
	must(r.bus.Subscribe(t.Context(), bus.Subscribe(&bus.Operation{Channel: orders}, []bus.Handler{handler}, bus.Group("g"), b.Filter("notify"))))
	r.publish(created, "us", order{ID: "1", Total: 4})
	r.publish(created, "us", order{ID: "1", Total: 5})
	if total := <-totals; total != 5 {
		t.Error("the subscription's filter let through", total)
	}
}

func TestDamagedStateIsAnErrorAndStays(t *testing.T) {
	good := string(must(os.ReadFile(fixture)))
	for text, want := range map[string]string{
		"":                 "damaged",
		good[:len(good)/2]: "damaged",
		good + "}":         "damaged",
		"null":             "version 0",
		strings.Replace(good, `"version": 1`, `"version": 2`, 1): "version 2",
		strings.Replace(good, `"category"`, `"catogery"`, 1):     `trigger 1: json: unknown field "catogery"`,
		strings.Replace(good, `"min": 5`, `"min": true`, 1):      `subscription "notify"`,
		strings.Replace(good, `"park"`, `"lost"`, 1):             `has no "lost"`,
	} {
		path := filepath.Join(t.TempDir(), "state.json")
		running := must(broker.New(t.Context(), config(broker.FileStore(path))))
		check(t, os.WriteFile(path, []byte(text), 0o600))
		_, err := broker.New(t.Context(), config(broker.FileStore(path)))
		wantError(t, err, want)
		wantError(t, err, path)
		wantError(t, running.Add(t.Context(), saved[1]), "left as it is")
		if string(must(os.ReadFile(path))) != text || len(running.Triggers()) != 1 {
			t.Errorf("%s: the file or the broker changed", want)
		}
	}
}

// flaky is a store whose saves report an error, though they take effect.
type flaky struct {
	broker.MemoryStore
	err error
}

func (f *flaky) Save(ctx context.Context, state []byte) error {
	return errors.Join(f.MemoryStore.Save(ctx, state), f.err)
}

func TestOnlyWhatIsSavedIsAdded(t *testing.T) {
	store := &flaky{err: errors.New("timeout")}
	b := must(broker.New(t.Context(), config(store)))
	wantError(t, b.Add(t.Context(), broker.Trigger{Name: "code", Sink: discard}), "use broker.Named")
	wantError(t, b.Add(t.Context(), saved[1]), "timeout")
	store.err = nil
	check(t, b.Add(t.Context(), saved[1]))
}
