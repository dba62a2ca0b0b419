package crypto_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/evgen-dev/evgen/examples/orders/orders"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/bustest"
	"github.com/evgen-dev/evgen/runtime/crypto"
	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/jetstream/natstest"
	_ "github.com/evgen-dev/evgen/runtime/provider/kafka"
	"github.com/evgen-dev/evgen/runtime/provider/kafka/kafkatest"
)

const (
	orderID = "0b0e8d3c-6f0a-4c57-9a55-1f6d2f3c4b5a"
	marker  = "XX00SECRETMARKER"
)

func pay(t *testing.T, b *bus.Bus, tenant string) {
	t.Helper()
	payment := orders.PaymentCompleted{OrderID: orderID, Method: orders.PaymentCompletedMethod{Value: &orders.Transfer{IBAN: marker}}}
	_, err := orders.NewPublisher(b).CompletePayment(t.Context(), orders.PaymentCompletedHeaders{Tenant: tenant}, payment)
	check(t, err)
}

// careless quotes the payload in each way that a handler can fail.
func careless(_ context.Context, e orders.PaymentCompletedEvent) error {
	iban := e.Payload.Method.Value.(*orders.Transfer).IBAN
	switch e.Headers.Tenant {
	case "panic":
		panic(iban)
	case "permanent":
		return bus.Permanent(errors.New(iban))
	case "invalid":
		return &event.ValidationError{Pointer: "/" + iban, Rule: "type"}
	}
	return fmt.Errorf("account %s: %w", iban, os.ErrNotExist)
}

// errorLog is a tracer that logs the errors which it is given.
type errorLog struct{ *slog.Logger }

func (l errorLog) Publishing(context.Context, bus.Span, *event.Envelope) func(error) {
	return func(err error) { l.Info("span", "error", err) }
}

func (l errorLog) Handling(ctx context.Context, s bus.Span, e *event.Envelope) (context.Context, func(error)) {
	return ctx, l.Publishing(ctx, s, e)
}

func TestMarkerIsNowhereInTheClear(t *testing.T) {
	for name, start := range map[string]func(t *testing.T, dir string) (url string, stop func()){
		"jetstream": func(t *testing.T, dir string) (string, func()) {
			s := natstest.Run(t, natstest.WithStoreDir(dir))
			return s.URL(), s.Stop
		},
		"kafka": func(t *testing.T, dir string) (string, func()) {
			c, err := kafkatest.Start(kafkatest.Options{Dir: dir})
			check(t, err)
			t.Cleanup(c.Close)
			return c.URL(), c.Close
		},
	} {
		t.Run(name, func(t *testing.T) {
			var records bytes.Buffer
			dir, log := t.TempDir(), slog.New(slog.NewTextHandler(&records, &slog.HandlerOptions{Level: slog.LevelDebug}))
			url, stop := start(t, dir)
			b, err := orders.Connect(t.Context(), bus.URL(url), bus.WithKeys(crypto.Generate()), bus.WithLogger(log), bus.WithTracer(errorLog{log}))
			check(t, err)
			_, err = b.Subscribe(t.Context(), orders.NewMirror(b, "ledger").OnCompletePayment(careless, bus.MaxDeliver(2), bus.Backoff(0), bus.ContinueAfterDeadLetter()))
			check(t, err)
			failures := []string{"panic", "permanent", "invalid", "visible-tenant"}
			for _, tenant := range failures {
				pay(t, b, tenant)
			}
			var letters []*bus.DeadLetter
			for deadline := time.Now().Add(time.Minute); len(letters) < len(failures); time.Sleep(10 * time.Millisecond) {
				if letters, err = b.DeadLetters(bus.DeadLetterFilter{}).List(t.Context()); err != nil || time.Now().After(deadline) {
					t.Fatalf("%d letters: %v", len(letters), err)
				}
			}
			check(t, b.Close(t.Context()))
			stop()

			var listed []byte
			for _, l := range letters {
				data, err := l.MarshalBinary()
				check(t, err)
				listed = append(listed, data...)
			}
			// Each place must show something known, or the search would prove nothing.
			for _, place := range []struct{ name, content, known string }{
				{"the store", readAll(t, dir), "evgen-dead-letter/1"},
				{"the letters", string(listed), "withheld"},
				{"the log and spans", records.String(), "a handler panicked"},
			} {
				if !strings.Contains(place.content, place.known) || strings.Contains(place.content, marker) {
					t.Errorf("%s has the marker, or lacks %q", place.name, place.known)
				}
			}
		})
	}
}

func readAll(t *testing.T, dir string) string {
	var all strings.Builder
	check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		all.Write(data)
		return err
	}))
	return all.String()
}

func TestItFailsClosed(t *testing.T) {
	keys := keyring(t, fixtureKey)
	sealed := func(keys *crypto.Keyring, payload string) []byte {
		frame, err := keys.Seal(nil, []byte(payload), "e1", "payment.completed")
		check(t, err)
		return frame
	}
	valid := `{"orderId":"` + orderID + `","method":{"kind":"transfer","iban":"` + marker + `"}}`
	changed := sealed(keys, valid)
	changed[len(changed)-20] ^= 1
	tenant := provider.Header{Name: "tenant", Value: "acme"}
	for name, c := range map[string]struct {
		body    []byte
		headers provider.Headers
		want    string
	}{
		"no envelope":       {sealed(keys, valid), nil, "handled e1"},
		"plaintext":         {[]byte(valid), nil, "undecryptable after 1"},
		"a changed byte":    {changed, nil, "undecryptable after 1"},
		"another id":        {sealed(keys, valid), provider.Headers{{Name: "ce-id", Value: "e2"}}, "undecryptable after 1"},
		"an unknown key":    {sealed(crypto.Generate(), valid), nil, "undecryptable after 6"},
		"invalid, but ours": {sealed(keys, strings.Replace(valid, "transfer", "card", 1)), nil, "invalid after 1"},
	} {
		var got []string
		k := bustest.New(t, orders.Document, bus.WithKeys(keys))
		k.Start(orders.NewMirror(k.Bus, "ledger").OnCompletePayment(func(_ context.Context, e orders.PaymentCompletedEvent) error {
			got = append(got, "handled "+e.ID)
			return nil
		}))
		k.DeliverBytes("events.payments.completed", c.body, append(c.headers, tenant)...)
		for _, l := range bustest.DeadLetters[any](k) {
			got = append(got, fmt.Sprint(l.Reason, " after ", l.Attempts))
		}
		if !slices.Equal(got, []string{c.want}) {
			t.Errorf("%s: %q", name, got)
		}
	}
}

// keyArrives is a clock that adds a key during the wait before a retry.
type keyArrives func()

func (add keyArrives) AfterFunc(_ time.Duration, f func()) func() bool {
	add()
	return time.AfterFunc(0, f).Stop
}

func TestEventWaitsForItsKey(t *testing.T) {
	late, keys := crypto.NewKey("late"), crypto.Generate()
	frame, err := keyring(t, late).Seal(nil, []byte(`"1234"`), "e1", "pin.set")
	check(t, err)
	pinSet := bus.Define[string](bus.Def{Type: "pin.set", Encrypt: true})
	k := bustest.New(t, pinSet.Channel.Document(), bus.WithKeys(keys), bus.WithClock(keyArrives(func() { err = keys.Add(late) })))
	var got string
	k.Start(pinSet.Subscribe("cards", func(_ context.Context, e bus.Event[string, bus.None, bus.None]) error {
		got = fmt.Sprint(e.Payload, " on attempt ", e.Attempt)
		return nil
	}))
	if k.DeliverBytes("pin.set", frame); err != nil || got != "1234 on attempt 2" {
		t.Errorf("got %q, %v", got, err)
	}
}
