package mqtt

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

const (
	markerTries    = 20
	markerInterval = 250 * time.Millisecond
	// maxKept bounds the subscriptions that are kept for the next reading.
	maxKept = 2048
)

// serviceConn is a connection for the work on one service's own topics. It is not the
// publishing connection, because many brokers cut one that tries what it may not.
type serviceConn struct {
	*connection
	// markerTopic is where it publishes to itself. MQTT does not say when the last
	// retained message has come, so it takes what arrives before such a marker.
	markerTopic string
	// retention is what the broker does with retained messages.
	retention retention
	// watching is a lock that is held for the length of a watch.
	watching chan struct{}
	// kept holds the topics that stay subscribed between watches, and keepLimit bounds them. RabbitMQ writes
	// to disk for each subscription that comes or goes, but not for one that is repeated. watching guards both.
	kept      map[string]bool
	keepLimit int
	// refusesAloud is set on MQTT 5, where a broker says that it has turned a publish down.
	refusesAloud bool
	// lookingUp is held for the length of a lookup.
	lookingUp sync.Mutex
	// listed holds the directories in which the service is known to be.
	listed sync.Map

	mu sync.Mutex
	// wanted is nil unless a watch runs. It is true for each of its filters.
	wanted   map[string]bool
	received []*packet
	marker   string
	// nextLookup is the one that further topics may still join, or nil.
	nextLookup *lookup
	// markerBack is closed when marker has come back.
	markerBack chan struct{}
}

// retention is how far a broker supports retained messages.
type retention int

const (
	retainsNothing retention = iota
	// retainsByName is for brokers that send them only to filters with no wildcard, such as RabbitMQ and AWS IoT.
	retainsByName
	retainsFully
)

// connectService fails if the user may not use the service's topics.
func (c *client) connectService(ctx context.Context, name service) (*serviceConn, error) {
	s := &serviceConn{markerTopic: c.branch(syncBranch, name) + randomToken(), watching: make(chan struct{}, 1), kept: map[string]bool{}, refusesAloud: c.v5}
	var err error
	s.connection, err = c.connect(ctx, c.connectOptions(s.receive))
	if err != nil {
		return nil, err
	}
	err = s.withLock(ctx, func(ctx context.Context) error {
		if err := s.subscribe(ctx, filter{topic: s.markerTopic}); err != nil {
			return err
		}
		_, err := s.flush(ctx)
		return err
	})
	if err != nil {
		s.close(ctx)
		return nil, accessError{err}
	}
	return s, nil
}

// probeRetention retains a message for a moment, and sees which filters get it.
func (s *serviceConn) probeRetention(ctx context.Context) (retention, error) {
	if !s.retains {
		return retainsNothing, nil
	}
	probe := newPacket(s.markerTopic+"/probe", []byte("probe"), true)
	probe.expiry = time.Hour // in case that the process dies before it is cleared
	if err := s.publish(ctx, probe); err != nil {
		return retainsNothing, err
	}
	level := retainsFully
	found, err := s.retained(ctx, s.markerTopic+"/+")
	if err == nil && len(found) == 0 {
		level = retainsByName
		found, err = s.retained(ctx, probe.Address)
	}
	if len(found) == 0 {
		level = retainsNothing
	}
	return level, errors.Join(err, s.retain(ctx, probe.Address, nil))
}

func (s *serviceConn) receive(p *packet) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case p.Address != s.markerTopic:
		// Only topics with no wildcard are kept subscribed, so their names tell them from a watch's own.
		if s.wanted != nil && (s.wanted[p.Address] || s.retention != retainsByName) {
			s.received = append(s.received, p)
		}
	case string(p.Body) == s.marker && s.markerBack != nil:
		close(s.markerBack)
		s.markerBack = nil
	}
}

func (s *serviceConn) takeReceived() []*packet {
	s.mu.Lock()
	defer s.mu.Unlock()
	received := s.received
	s.received = nil
	return received
}

// setRetention is called once, before the connection is shared.
func (s *serviceConn) setRetention(r retention) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.retention = r
	if r == retainsByName {
		s.keepLimit = maxKept
	}
}

func (s *serviceConn) setWanted(wanted map[string]bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.wanted = wanted
	s.received = nil
}

// withLock runs f by itself. f runs to its end even if the caller leaves, or its messages would reach the next one.
func (s *serviceConn) withLock(ctx context.Context, f func(context.Context) error) error {
	select {
	case s.watching <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	return providerkit.Await(ctx, func() error {
		defer func() { <-s.watching }()
		ctx, cancel := context.WithTimeout(s.Context(), providerkit.SetupTimeout)
		defer cancel()
		return f(ctx)
	})
}

// watch runs f while it is subscribed to the topics. f gets their messages from flush.
func (s *serviceConn) watch(ctx context.Context, topics []string, f func(context.Context) error) error {
	filters := make([]filter, len(topics))
	wanted := map[string]bool{}
	for i, topic := range topics {
		filters[i].topic = topic
		wanted[topic] = true
	}
	return s.withLock(ctx, func(ctx context.Context) error {
		s.setWanted(wanted)
		defer s.setWanted(nil)
		err := s.subscribe(ctx, filters...)
		maps.Copy(s.kept, wanted)
		if errors.Is(err, errRefused) && len(s.kept) > len(wanted) {
			// The broker may allow only so many subscriptions, so keep none from now on.
			s.keepLimit = 0
			if s.trimKept(ctx, 0) == nil {
				err = s.subscribe(ctx, filters...)
				maps.Copy(s.kept, wanted)
			}
		}
		if err == nil {
			err = f(ctx)
		}
		return errors.Join(err, s.trimKept(ctx, s.keepLimit))
	})
}

// trimKept unsubscribes from arbitrary topics until limit are left.
func (s *serviceConn) trimKept(ctx context.Context, limit int) error {
	var surplus []string
	for topic := range s.kept {
		if len(s.kept) <= limit {
			break
		}
		delete(s.kept, topic)
		surplus = append(surplus, topic)
	}
	return s.unsubscribe(ctx, surplus...)
}

// flush returns all that the broker has had for this connection since the last call.
func (s *serviceConn) flush(ctx context.Context) ([]*packet, error) {
	marker := randomToken()
	back := make(chan struct{})
	s.mu.Lock()
	s.marker = marker
	s.markerBack = back
	s.mu.Unlock()
	// A broker drops the marker with the rest when its queue is full.
	for range markerTries {
		if err := s.publish(ctx, newPacket(s.markerTopic, []byte(marker), false)); err != nil {
			return nil, fmt.Errorf("topic %s: %w", s.markerTopic, err)
		}
		select {
		case <-back:
			return s.takeReceived(), nil
		case <-time.After(markerInterval):
		}
	}
	return nil, fmt.Errorf("topic %s: the broker passes nothing on", s.markerTopic)
}

// retained returns the retained messages that match the filters, by topic.
func (s *serviceConn) retained(ctx context.Context, filters ...string) (map[string][]byte, error) {
	found := map[string][]byte{}
	err := s.watch(ctx, filters, func(ctx context.Context) error {
		received, err := s.flush(ctx)
		for _, p := range received {
			if p.retain {
				found[p.Address] = p.Body
			}
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return found, nil
}
