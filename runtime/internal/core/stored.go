package core

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/evgen-dev/evgen/runtime/internal/model"
	"github.com/evgen-dev/evgen/runtime/metrics"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// SendStored sends events that a [Sink] was given, in this process or another, and returns the error of each.
// An error wraps [provider.ErrUnsupported] where this bus has no place for the event.
func (b *Bus) SendStored(ctx context.Context, events []*Stored) []error {
	started := time.Now()
	limited, cancel := context.WithTimeout(ctx, b.settings.PublishTimeout)
	defer cancel()

	errs := make([]error, len(events))
	batch := make([]provider.Outgoing, 0, len(events))
	channels := make([]*model.Channel, len(events))
	found := map[Origin]storedPlace{}
	for i, e := range events {
		place, known := found[e.Origin]
		if !known || e.Origin.Address == "" {
			place = b.placeStored(limited, e)
			found[e.Origin] = place
		}
		out, err := b.outgoing(e, place)
		channels[i] = place.channel
		errs[i] = err
		if err == nil {
			batch = append(batch, out)
		}
	}

	results := b.sendStoredBatch(ctx, limited, batch)
	took := time.Since(started)
	next := 0
	for i, e := range events {
		if errs[i] == nil {
			errs[i] = results[next].Err
			b.tapStored(ctx, channels[i], &batch[next], results[next])
			next++
		}
		if errors.Is(errs[i], ErrNotTried) {
			continue
		}
		series := b.metrics.Series(metrics.Labels{Channel: e.Origin.Name, Message: e.Type})
		if errs[i] != nil {
			series.Add(metrics.PublishErrors, 1)
			continue
		}
		series.Add(metrics.Published, 1)
		series.PublishLatency.Observe(took)
	}
	return errs
}

// ErrNotTried is the error of a stored event that was not sent because those before it had used up the time.
var ErrNotTried = errors.New("earlier events used up the time")

// sendStoredBatch sends a batch within limited. Where the provider takes one event at a time, limited
// only bounds when the last may start: each gets the whole timeout, so that none fails because another was slow.
func (b *Bus) sendStoredBatch(ctx, limited context.Context, batch []provider.Outgoing) []provider.Result {
	if _, ok := b.provider.(provider.BatchPublisher); ok {
		return b.sendAll(limited, batch)
	}
	results := make([]provider.Result, len(batch))
	for i := range batch {
		if i > 0 && limited.Err() != nil {
			results[i].Err = ErrNotTried
			continue
		}
		own, cancel := context.WithTimeout(ctx, b.settings.PublishTimeout)
		results[i].Position, results[i].Err = b.provider.Publish(own, &batch[i])
		cancel()
	}
	return results
}

// storedPlace is where the events of one origin go now, or why they cannot.
type storedPlace struct {
	channel *model.Channel
	spec    *provider.Channel
	err     error
}

func (b *Bus) placeStored(ctx context.Context, e *Stored) storedPlace {
	channel := b.channelOf(e.Origin)
	if channel == nil {
		return storedPlace{err: fmt.Errorf("channel %s is in no document of this bus: %w", e.Origin.Name, provider.ErrUnsupported)}
	}
	given := ""
	if channel.Spec.Address == "" {
		given = e.Address
	}
	spec, _, err := b.place(ctx, channel, given)
	return storedPlace{channel, spec, err}
}

func (b *Bus) outgoing(e *Stored, place storedPlace) (provider.Outgoing, error) {
	out := provider.Outgoing{Message: e.Message, Channel: place.spec, Bindings: e.Bindings, DedupID: e.DedupID}
	if e.System != b.caps.System {
		return out, b.unsupported("an event that was stored for " + e.System)
	}
	if place.err != nil || place.channel.Spec.Address == e.Origin.Address || place.channel.Spec.Address == "" {
		return out, place.err
	}

	// The document has moved the channel since, and the event follows it.
	old := (&provider.Channel{Address: e.Origin.Address, Flat: e.Origin.Flat}).Template()
	values, _ := old.Match(nil, e.Address)
	var params provider.Headers
	for i, value := range values {
		params.Set(old.Params()[i].Name, value)
	}
	address, err := b.fill(place.channel.Template(), params)
	if err != nil {
		return out, fmt.Errorf("channel %s has moved to %s: %w: %w", e.Origin.Name, place.channel.Spec.Address, err, provider.ErrUnsupported)
	}
	out.Address = address
	return out, nil
}

// channelOf returns the channel that a stored event belongs to now, or nil. The
// document may have changed, so either the name or the address is enough.
func (b *shared) channelOf(o Origin) *model.Channel {
	var known []*model.Channel
	b.topology.mu.Lock()
	for _, d := range b.topology.documents {
		known = append(known, d.Channels()...)
	}
	b.topology.mu.Unlock()
	for key := range b.routes.Range {
		known = append(known, key.(routeKey).channel)
	}

	sameName := func(c *model.Channel) bool { return c.Spec.Name == o.Name && c.Document().Source() == o.Source }
	sameAddress := func(c *model.Channel) bool { return o.Address != "" && c.Spec.Address == o.Address }
	same := func(c *model.Channel) bool { return sameName(c) && c.Spec.Address == o.Address }
	for _, fits := range []func(*model.Channel) bool{same, sameAddress, sameName} {
		if i := slices.IndexFunc(known, fits); i >= 0 {
			return known[i]
		}
	}
	if !o.Plain {
		return nil
	}
	spec := provider.Channel{Name: o.Name, Address: o.Address, Transient: o.Transient, Flat: o.Flat, Storage: provider.Storage{Stream: o.Stream}}
	c := &model.Channel{Spec: spec}
	model.NewDocument(o.Source, []*model.Channel{c}, nil)
	return c
}

// tapStored tells those who watch of a stored event that has been sent.
func (b *Bus) tapStored(ctx context.Context, c *model.Channel, out *provider.Outgoing, result provider.Result) {
	taps := b.currentTaps()
	if len(taps) == 0 || result.Err != nil || result.Position.Duplicate {
		return
	}
	wire := out.Clone()
	e, err := b.Examine(c, &wire)
	if err != nil || e.Message == nil {
		return // a delete, or a message that the document no longer has
	}
	e.Position = result.Position
	e.Attempt = 1
	for _, tap := range taps {
		(*tap)(ctx, e)
	}
}

// Ping returns nil if the broker answers, or if the provider cannot tell.
func (b *Bus) Ping(ctx context.Context) error {
	pinger, ok := b.provider.(provider.Pinger)
	if !ok {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, b.settings.PublishTimeout)
	defer cancel()
	return pinger.Ping(ctx)
}

// Series returns the bus's live counters for a set of labels.
func (b *Bus) Series(l metrics.Labels) *metrics.Series { return b.metrics.Series(l) }
