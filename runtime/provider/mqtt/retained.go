package mqtt

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// shelf reads retained messages. MQTT does not say when the last has come, so
// it publishes a marker to itself and takes what arrives before that.
type shelf struct {
	// turn is held for the length of a reading, and guards readings.
	turn     chan struct{}
	marker   string
	readings int

	mu     sync.Mutex
	found  map[string][]byte
	mark   string
	marked chan struct{}
}

func (s *shelf) collect(p *packet) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.found == nil:
	case p.retain:
		s.found[p.Address] = p.Body
	case p.Address == s.marker && string(p.Body) == s.mark:
		s.found = nil
		close(s.marked)
	}
}

// retained returns the retained messages that match filter, by topic.
func (p *publisher) retained(ctx context.Context, filter string) (map[string][]byte, error) {
	select {
	case p.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	var found map[string][]byte
	// A reading runs to its end even if the caller leaves, or its rest would fall into the next.
	err := providerkit.Await(ctx, func() (err error) {
		defer func() { <-p.turn }()
		ctx, cancel := context.WithTimeout(p.Context(), providerkit.SetupTimeout)
		defer cancel()
		found, err = p.read(ctx, filter)
		return err
	})
	if err != nil {
		return nil, err
	}
	return found, nil
}

func (p *publisher) read(ctx context.Context, filter string) (map[string][]byte, error) {
	if p.readings == 0 {
		if err := p.subscribe(ctx, p.marker, 0, retainedNever); err != nil {
			return nil, err
		}
	}
	p.readings++
	found, mark, marked := map[string][]byte{}, strconv.Itoa(p.readings), make(chan struct{})
	p.mu.Lock()
	p.found, p.mark, p.marked = found, mark, marked
	p.mu.Unlock()
	err := p.subscribe(ctx, filter, 0, retainedAlways)
	if err == nil {
		err = p.awaitMark(ctx, mark, marked)
	}
	return found, errors.Join(err, p.unsubscribe(ctx, filter))
}

// awaitMark sends the marker until it comes back. A broker drops it with the rest when its queue is full.
func (p *publisher) awaitMark(ctx context.Context, mark string, marked <-chan struct{}) error {
	for range 20 {
		if err := p.publish(ctx, &packet{Message: provider.Message{Address: p.marker, Body: []byte(mark)}, qos: 1}); err != nil {
			return fmt.Errorf("topic %s: %w", p.marker, err)
		}
		select {
		case <-marked:
			return nil
		case <-time.After(250 * time.Millisecond):
		}
	}
	return fmt.Errorf("topic %s: the broker passes nothing on", p.marker)
}

// retain stores body at topic, or with none clears the topic.
func (c connection) retain(ctx context.Context, topic string, body []byte) error {
	return c.publish(ctx, &packet{Message: provider.Message{Address: topic, Body: body}, qos: 1, retain: true})
}
