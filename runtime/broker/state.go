package broker

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/provider"
)

const stateVersion = 1

// state is what a [Store] holds.
type state struct {
	Version       int                        `json:"version"`
	Triggers      []json.RawMessage          `json:"triggers,omitempty"`
	Subscriptions map[string]json.RawMessage `json:"subscriptions,omitempty"`
}

// savedTrigger spells out what it takes from other packages, so that a change there cannot change the format.
type savedTrigger struct {
	Name          string               `json:"name"`
	Filter        Filter               `json:"filter"`
	From          []string             `json:"from,omitempty"`
	Sink          savedSink            `json:"sink"`
	DeadLetter    savedSink            `json:"deadLetter,omitzero"`
	Decrypt       bool                 `json:"decrypt,omitempty"`
	MaxHops       int                  `json:"maxHops,omitempty"`
	Group         string               `json:"group,omitempty"`
	Deliver       provider.StartPolicy `json:"deliver,omitempty"`
	Sequence      uint64               `json:"sequence,omitempty"`
	Time          time.Time            `json:"time,omitzero"`
	MaxDeliver    int                  `json:"maxDeliver,omitempty"`
	Backoff       []time.Duration      `json:"backoff,omitempty"`
	AckWait       time.Duration        `json:"ackWait,omitempty"`
	MaxAckPending int                  `json:"maxAckPending,omitempty"`
	Concurrency   int                  `json:"concurrency,omitempty"`
	Discard       bool                 `json:"discardDeadLetters,omitempty"`
	Continue      bool                 `json:"continueAfterDeadLetter,omitempty"`
	Unordered     bool                 `json:"unordered,omitempty"`
	SkipUnknown   bool                 `json:"skipUnknown,omitempty"`
	RateLimit     float64              `json:"rateLimit,omitempty"`
	OutageLimit   time.Duration        `json:"outageLimit,omitempty"`
}

type savedSink struct {
	Named   Named    `json:"named,omitempty"`
	Webhook *Webhook `json:"webhook,omitempty"`
	Log     *Log     `json:"log,omitempty"`
}

func newSavedSink(sink Sink) (savedSink, error) {
	switch s := sink.(type) {
	case nil:
		return savedSink{}, nil
	case Named:
		return savedSink{Named: s}, nil
	case Webhook:
		if s.Transport == nil {
			return savedSink{Webhook: &s}, nil
		}
	case Log:
		if s.Logger == nil {
			return savedSink{Log: &s}, nil
		}
	}
	return savedSink{}, fmt.Errorf("this %T cannot be saved: put it in Config.Sinks and use broker.Named", sink)
}

func (s savedSink) sink() Sink {
	switch {
	case s.Named != "":
		return s.Named
	case s.Webhook != nil:
		return *s.Webhook
	case s.Log != nil:
		return *s.Log
	}
	return nil
}

func encodeTrigger(t Trigger) ([]byte, error) {
	sink, err := newSavedSink(t.Sink)
	if err != nil {
		return nil, err
	}
	deadLetter, err := newSavedSink(t.DeadLetter)
	if err != nil {
		return nil, err
	}
	d := t.Delivery
	return json.Marshal(savedTrigger{
		t.Name, t.Filter, t.From, sink, deadLetter, t.Decrypt, t.MaxHops, d.Group, d.Start.Policy, d.Start.Sequence, d.Start.Time,
		d.MaxDeliver, d.Backoff, d.AckWait, d.MaxAckPending, d.Concurrency, d.DiscardDeadLetters,
		d.ContinueAfterDeadLetter, d.Unordered, d.SkipUnknown, d.RateLimit, d.OutageLimit,
	})
}

func (s *savedTrigger) trigger() Trigger {
	return Trigger{
		Name: s.Name, Filter: s.Filter, From: s.From, Sink: s.Sink.sink(), DeadLetter: s.DeadLetter.sink(), Decrypt: s.Decrypt, MaxHops: s.MaxHops,
		Delivery: bus.Delivery{
			Group: s.Group, Start: provider.Start{Policy: s.Deliver, Sequence: s.Sequence, Time: s.Time}, MaxDeliver: s.MaxDeliver,
			Backoff: s.Backoff, AckWait: s.AckWait, MaxAckPending: s.MaxAckPending, Concurrency: s.Concurrency, DiscardDeadLetters: s.Discard,
			ContinueAfterDeadLetter: s.Continue, Unordered: s.Unordered, SkipUnknown: s.SkipUnknown, RateLimit: s.RateLimit, OutageLimit: s.OutageLimit,
		},
	}
}

// savedFilter is a subscription's filter, ready to run and to save.
type savedFilter struct {
	matcher *Matcher
	json    []byte
}

func newSavedFilter(f Filter) (s savedFilter, err error) {
	s.matcher, err = f.Compile()
	if err == nil {
		s.json, err = json.Marshal(f)
	}
	return s, err
}

// decode refuses an unknown key: a filter that lost a condition would match too much.
func decode[T any](data []byte) (v T, err error) {
	d := json.NewDecoder(bytes.NewReader(data))
	d.DisallowUnknownFields()
	d.UseNumber()
	err = d.Decode(&v)
	return v, err
}

// restore returns the table of routes and of what the store holds.
func (b *Broker) restore(ctx context.Context, routes []*route) (_ *table, err error) {
	if b.store == nil {
		return newTable(routes, nil), nil
	}
	b.stored, err = b.store.Load(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		return newTable(routes, nil), nil
	} else if err != nil {
		return nil, err
	}
	var head struct{ Version int }
	if err := json.Unmarshal(b.stored, &head); err != nil {
		return nil, fmt.Errorf("the state is damaged: %w", err)
	}
	if head.Version != stateVersion {
		return nil, fmt.Errorf("the state has format version %d, and this program reads version %d", head.Version, stateVersion)
	}
	s, err := decode[state](b.stored)
	if err != nil {
		return nil, fmt.Errorf("the state is damaged: %w", err)
	}
	var triggers []Trigger
	for i, raw := range s.Triggers {
		saved, err := decode[savedTrigger](raw)
		if err != nil {
			return nil, fmt.Errorf("the state is damaged in trigger %d: %w", i+1, err)
		}
		triggers = append(triggers, saved.trigger())
	}
	filters := map[string]savedFilter{}
	for name, raw := range s.Subscriptions {
		f, err := decode[Filter](raw)
		if err == nil {
			filters[name], err = newSavedFilter(f)
		}
		if err != nil {
			return nil, fmt.Errorf("the state is damaged in subscription %q: %w", name, err)
		}
	}
	routes, err = b.extend(routes, triggers, true)
	return newTable(routes, filters), err
}

// commit saves t and makes it the broker's table.
func (b *Broker) commit(ctx context.Context, t *table) error {
	if b.store != nil {
		if err := b.save(ctx, t); err != nil {
			return fmt.Errorf("save the triggers: %w", err)
		}
	}
	b.table.Store(t)
	return nil
}

func (b *Broker) save(ctx context.Context, t *table) error {
	s := state{Version: stateVersion, Subscriptions: map[string]json.RawMessage{}}
	for _, r := range t.routes {
		if r.saved != nil {
			s.Triggers = append(s.Triggers, r.saved)
		}
	}
	for name, f := range t.filters {
		s.Subscriptions[name] = f.json
	}
	data, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		return err
	}
	data = append(data, '\n')
	switch current, err := b.store.Load(ctx); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case len(current) == 0, !bytes.Equal(current, b.stored) && !bytes.Equal(current, b.offered):
		return errors.New("the stored state was damaged or changed by another program since it was read, and is left as it is")
	default:
		b.stored = current
	}
	b.offered = data
	return b.store.Save(ctx, data)
}
