package mqtt

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// errNoAccess says that the broker keeps this user from a service's topics.
var errNoAccess = errors.New("this user may not use evgen's own topics")

// probeLasts is how long the outcome of a probe is believed, so that a changed ACL needs no restart.
const probeLasts = time.Minute

// accessError is the failure of a first use of a service's topics, on a connection that was accepted.
type accessError struct{ error }

// serviceConns holds a client's connection for each service that it has worked for.
type serviceConns struct {
	mu      sync.Mutex
	entries map[service]*serviceEntry
	// own holds the services of the groups that the program has declared or run.
	own map[service]bool
	// permissions is keyed by the root that was probed.
	permissions map[string]permission
	closed      bool
}

func newServiceConns() *serviceConns {
	return &serviceConns{entries: map[service]*serviceEntry{}, own: map[service]bool{}, permissions: map[string]permission{}}
}

type serviceEntry struct {
	// lock is held while the fields below are used.
	lock     chan struct{}
	conn     *serviceConn
	denial   error
	deniedAt time.Time
	// confined is set once a group of the service runs without its topics.
	confined bool
}

func (s *serviceConns) entry(name service) (*serviceEntry, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, provider.ErrClosed
	}
	if s.entries[name] == nil {
		s.entries[name] = &serviceEntry{lock: make(chan struct{}, 1)}
	}
	return s.entries[name], nil
}

func (s *serviceConns) addOwn(name service) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.own[name] = true
}

func (s *serviceConns) ownNames() []service {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.own))
}

func (s *serviceConns) close(ctx context.Context) {
	s.mu.Lock()
	s.closed = true
	entries := s.entries
	s.entries = nil
	s.mu.Unlock()
	for _, e := range entries {
		select {
		case e.lock <- struct{}{}:
			e.closeAndUnlock(ctx)
		case <-ctx.Done():
			go func() {
				e.lock <- struct{}{}
				e.closeAndUnlock(ctx)
			}()
		}
	}
}

func (e *serviceEntry) closeAndUnlock(ctx context.Context) {
	if e.conn != nil {
		e.conn.close(ctx)
	}
	<-e.lock
}

// service returns a live connection for a service's topics, or an error that wraps [errNoAccess].
func (c *client) service(ctx context.Context, name service) (*serviceConn, error) {
	return c.serviceOrConfine(ctx, name, false)
}

// serviceOrConfine is service for a group that, with confine set, will run even without its
// topics. From then on a refusal wraps [provider.ErrUnsupported] too, which tells the bus not to
// wait for stored events that the group cannot have.
func (c *client) serviceOrConfine(ctx context.Context, name service, confine bool) (*serviceConn, error) {
	e, err := c.services.entry(name)
	if err != nil {
		return nil, err
	}
	select {
	case e.lock <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	defer func() { <-e.lock }()
	if e.conn != nil && e.conn.Context().Err() == nil {
		return e.conn, nil
	}
	if time.Since(e.deniedAt) >= probeLasts {
		e.conn, err = c.openService(ctx, name)
		if !errors.Is(err, errNoAccess) {
			e.confined = e.confined && err != nil
			return e.conn, err
		}
		e.denial = err
		e.deniedAt = time.Now()
	}
	e.confined = e.confined || confine
	if e.confined {
		return nil, fmt.Errorf("%w: %w", provider.ErrUnsupported, e.denial)
	}
	return nil, e.denial
}

// openService finds out whether the user may use a service's topics, and what the broker retains.
func (c *client) openService(ctx context.Context, name service) (*serviceConn, error) {
	witness, err := c.publishers.Get(ctx)
	if err != nil {
		return nil, err
	}
	// A broker of MQTT 3.1.1 that retains nothing says so by cutting the connection. Once could be chance.
	const probeTries = 2
	for try := 0; ; try++ {
		s, err := c.connectService(ctx, name)
		if errors.As(err, new(accessError)) {
			s, err = c.connectService(ctx, name) // once could be chance
		}
		if errors.As(err, new(accessError)) && witness.roundTrip(ctx) == nil {
			return nil, fmt.Errorf("%w (%w): allow it %s+/%s/#, or give the URL another prefix", errNoAccess, err, c.prefix, name)
		}
		if err != nil {
			return nil, err
		}
		if try == probeTries {
			return s, nil
		}
		level, err := s.probeRetention(ctx)
		if err == nil {
			s.setRetention(level)
			return s, nil
		}
		refused := s.wasRefused(ctx, err, witness)
		s.close(ctx)
		if !refused {
			return nil, err
		}
	}
}

// wasRefused reports whether err means that the broker turned a request down: it said so, or it
// cut this connection and not that of the witness.
func (s *serviceConn) wasRefused(ctx context.Context, err error, witness *connection) bool {
	if errors.Is(err, errRefused) {
		return true
	}
	return err != nil && s.roundTrip(ctx) != nil && witness.roundTrip(ctx) == nil
}

// ifAllowed runs f, which uses topics that the user need not have a right to, and reports
// whether it had. f gets a connection of its own, so that a refusal disturbs no other work.
func (c *client) ifAllowed(ctx context.Context, name service, f func(*serviceConn) error) (bool, error) {
	allowed, err := c.tryRight(ctx, name, f)
	if allowed || err != nil {
		return allowed, err
	}
	return c.tryRight(ctx, name, f) // many brokers refuse by cutting the connection, and once could be chance
}

func (c *client) tryRight(ctx context.Context, name service, f func(*serviceConn) error) (bool, error) {
	witness, err := c.publishers.Get(ctx)
	if err != nil {
		return false, err
	}
	s, err := c.connectService(ctx, name)
	if err != nil {
		return false, err
	}
	defer s.close(ctx)
	err = f(s)
	if s.wasRefused(ctx, err, witness) {
		return false, nil
	}
	return err == nil, err
}

// permission is the outcome of a probe.
type permission struct {
	allowed  bool
	probedAt time.Time
}

// mayUse reports whether the user may both write and read under root, which ends with a slash.
func (c *client) mayUse(ctx context.Context, name service, root string) (bool, error) {
	c.services.mu.Lock()
	known := c.services.permissions[root]
	c.services.mu.Unlock()
	if time.Since(known.probedAt) < probeLasts {
		return known.allowed, nil
	}
	allowed, err := c.probe(ctx, name, root+"probe/"+randomToken())
	if err != nil {
		return false, err
	}
	c.services.mu.Lock()
	defer c.services.mu.Unlock()
	c.services.permissions[root] = permission{allowed: allowed, probedAt: time.Now()}
	return allowed, nil
}

func (c *client) probe(ctx context.Context, name service, topic string) (bool, error) {
	return c.ifAllowed(ctx, name, func(s *serviceConn) error {
		return s.watch(ctx, []string{topic}, func(ctx context.Context) error {
			if err := s.publish(ctx, newPacket(topic, []byte("probe"), false)); err != nil {
				return err
			}
			received, err := s.flush(ctx)
			if err == nil && len(received) == 0 {
				return errRefused
			}
			return err
		})
	})
}
