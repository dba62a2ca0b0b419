package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/evgen-dev/evgen/bench/chaos/steps"
	"github.com/evgen-dev/evgen/bench/internal/must"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// The document's channels. Only the first promises an order.
const (
	keyedChannel = "keyed"
	plainChannel = "plain"
)

const (
	maxBatchEvents = 1000
	maxBatchBytes  = 8 << 20
)

// forgery publishes any bytes as a step, as a program that does not validate would.
var forgery = func() bus.Definition[string] {
	d := bus.Define[string](bus.Def{Type: "step.keyed", Address: "chaos.keyed"})
	d.Message.Payload.Append = func(dst []byte, body *string) ([]byte, error) { return append(dst, *body...), nil }
	return d
}()

// publisher publishes and reads dead letters, from the harness's own process.
type publisher struct {
	t    *trial
	bus  *bus.Bus
	next atomic.Int64
}

// connect returns a bus that ends with the trial.
func (t *trial) connect(url string) *bus.Bus {
	var b *bus.Bus
	t.require("the publisher to connect", func() bool {
		var err error
		b, err = steps.Connect(t.ctx, bus.URL(url), bus.WithLogger(t.log))
		if err != nil {
			t.log.Warn("the publisher could not connect", "error", err)
			t.sleep(500 * time.Millisecond)
		}
		return err == nil
	})
	t.cleanup(func() { _ = b.Close(t.ctx) }) // ctx has ended by then, so this waits for nothing
	return b
}

// event returns the next event. Its number is its id.
func (p *publisher) event(key string, f fate) steps.Step {
	return steps.Step{Key: key, Number: p.next.Add(1) - 1, Fate: string(f)}
}

// events returns the next n events, which are healthy and take turns at a number of keys.
func (p *publisher) events(n, keys int) []steps.Step {
	events := make([]steps.Step, n)
	for i := range events {
		events[i] = p.event("", healthy)
		events[i].Key = fmt.Sprint("key-", int(events[i].Number)%keys)
	}
	return events
}

// publish returns once the broker has confirmed each event. What fails is sent again under the same id.
func (p *publisher) publish(events ...steps.Step) {
	for len(events) > 0 {
		size := batchSize(events)
		p.publishBatch(events[:size])
		events = events[size:]
	}
}

// batchSize returns how many of the events go together. A batch has no key twice,
// so that repeating a part of it cannot reorder a key.
func batchSize(events []steps.Step) int {
	keys := map[string]bool{}
	bytes := 0
	for i, e := range events {
		if keys[e.Key] || i == maxBatchEvents || bytes >= maxBatchBytes {
			return i
		}
		keys[e.Key] = true
		bytes += len(e.Padding)
	}
	return len(events)
}

func (p *publisher) publishBatch(events []steps.Step) {
	deadline := time.Now().Add(p.t.patience)
	for {
		var err error
		events, err = p.try(events)
		if err == nil {
			return
		}
		p.t.log.Warn("a publish failed", "events", len(events), "error", err)
		if time.Now().After(deadline) {
			panic(fmt.Errorf("publishing has failed for %v: %w", p.t.patience, err))
		}
		p.t.sleep(100 * time.Millisecond)
	}
}

// try sends each event once, and returns those that failed with one of their errors.
func (p *publisher) try(events []steps.Step) (unconfirmed []steps.Step, failure error) {
	note := func(e steps.Step, err error) {
		if err != nil {
			unconfirmed = append(unconfirmed, e)
			failure = err
			return
		}
		p.t.ledger.record(entry{Action: confirmed, Number: int(e.Number), Key: e.Key, Fate: fate(e.Fate)})
	}
	generated := steps.NewPublisher(p.bus)
	send := generated.SendKeyed
	sendBatch := generated.SendKeyedBatch
	if p.t.channel == plainChannel {
		send = generated.SendPlain
		sendBatch = generated.SendPlainBatch
	}
	ctx := p.t.ctx
	var batch []bus.Outgoing[steps.Step, bus.None, bus.None]
	for _, e := range events {
		id := bus.WithID(strconv.FormatInt(e.Number, 10))
		var err error
		switch {
		case fate(e.Fate) == malformed:
			_, err = forgery.Publish(ctx, p.bus, `{"key":`, id, bus.WithKey(e.Key))
		case fate(e.Fate) == invalid:
			_, err = forgery.Publish(ctx, p.bus, fmt.Sprintf(`{"key":%q,"number":-1}`, e.Key), id, bus.WithKey(e.Key))
		case len(events) == 1:
			_, err = send(ctx, e, id)
		default:
			batch = append(batch, bus.Outgoing[steps.Step, bus.None, bus.None]{Payload: e, Options: []bus.PublishOption{id}})
			continue
		}
		note(e, err)
	}
	outcomes, _ := sendBatch(ctx, batch) // the error sums up the outcomes
	for i, outcome := range outcomes {
		note(batch[i].Payload, outcome.Err)
	}
	return unconfirmed, failure
}

// flow publishes single events from four goroutines, each with keys of its own and a rest
// between events. The function that stops it returns the longest wait for a confirmation.
func (p *publisher) flow(rest time.Duration) (stop func() time.Duration) {
	const keysEach = 25
	flowing, cancel := context.WithCancel(p.t.ctx)
	var longest [4]time.Duration
	var waits []func()
	for g := range longest {
		waits = append(waits, p.t.background(func() {
			for i := 0; providerkit.Sleep(flowing, rest); i++ {
				from := time.Now()
				p.publish(p.event(fmt.Sprintf("flow-%d-%d", g, i%keysEach), healthy))
				longest[g] = max(longest[g], time.Since(from))
			}
		}))
	}
	return func() time.Duration {
		cancel()
		for _, wait := range waits {
			wait()
		}
		return slices.Max(longest[:]).Round(time.Millisecond)
	}
}

// letters reads the dead letters.
func (p *publisher) letters(ctx context.Context) (letters, error) {
	ctx, cancel := context.WithTimeout(ctx, p.t.patience)
	defer cancel()
	list, err := p.bus.DeadLetters(bus.DeadLetterFilter{}).List(ctx)
	dead := letters{}
	for _, l := range list {
		dead[numberOf(l)] = l.Reason
	}
	return dead, err
}

// numberOf returns the number of a letter's event, or -1 if it has none.
func numberOf(l *bus.DeadLetter) int {
	number, err := strconv.Atoi(l.EventID)
	if err != nil {
		return -1
	}
	return number
}

// keepPurging purges the dead letters every few seconds, so that the events behind them
// move on. Each is first recorded in the ledger, to be judged with the rest.
func (p *publisher) keepPurging() (stop func()) {
	recorded := p.bus.DeadLetters(bus.DeadLetterFilter{}).Where(func(l *bus.DeadLetter) bool {
		p.t.ledger.record(entry{Action: purged, Number: numberOf(l), Reason: l.Reason})
		return true
	})
	purging, cancel := context.WithCancel(p.t.ctx)
	wait := p.t.background(func() {
		for providerkit.Sleep(purging, 2*time.Second) {
			ctx, cancel := context.WithTimeout(p.t.ctx, p.t.patience/2)
			if _, err := recorded.Purge(ctx); err != nil {
				p.t.log.Warn("a purge failed", "error", err)
			}
			cancel()
		}
	})
	return func() {
		cancel()
		wait()
	}
}

func (p *publisher) deadCount() int { return len(must.Get(p.letters(p.t.ctx))) }
