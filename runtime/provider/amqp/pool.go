package amqp

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rabbitmq/amqp091-go"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// poolSize is how many connections a client's consumers open before they start to share them.
const poolSize = 16

// pool holds the connections on which a client consumes. They never publish, so no alarm blocks them.
type pool struct {
	client *client

	mu    sync.Mutex
	conns map[*pooledConn]struct{}
}

// connRequest says which connections a session can use.
type connRequest struct {
	// queue names what it consumes. A lock belongs to a connection, so two sessions of one queue never share.
	queue     string
	heartbeat time.Duration
	// alone asks for a connection that no other session will use.
	alone bool
}

// pooledConn is a connection with its sessions. It ends with the last of them.
type pooledConn struct {
	// request is that of its first session.
	request connRequest
	// queues names those of its sessions. It is guarded by the pool's lock.
	queues map[string]bool
	// dialed is closed once the fields below are set, or the dial has failed.
	dialed chan struct{}

	connection
	lease *providerkit.Lease
}

// acquire returns a connection, which the caller must release.
func (p *pool) acquire(ctx context.Context, r connRequest) (*pooledConn, error) {
	for {
		conn, isNew := p.reserve(r)
		if isNew {
			err := conn.dial(ctx, p.client)
			if err != nil {
				p.remove(conn)
			}
			close(conn.dialed)
			return conn, err
		}
		select {
		case <-conn.dialed:
		case <-ctx.Done():
			go func() {
				<-conn.dialed
				p.release(ctx, conn, r.queue)
			}()
			return nil, ctx.Err()
		}
		if conn.lease != nil {
			return conn, nil
		}
	}
}

// reserve adds the request's queue to the connection that has the fewest, or to a new one that is yet to be dialed.
func (p *pool) reserve(r connRequest) (conn *pooledConn, isNew bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	usable := 0
	for other := range p.conns {
		if !other.takes(r) {
			continue
		}
		usable++
		if conn == nil || len(other.queues) < len(conn.queues) {
			conn = other
		}
	}
	isNew = usable < poolSize
	if isNew {
		conn = &pooledConn{request: r, queues: map[string]bool{}, dialed: make(chan struct{})}
		p.conns[conn] = struct{}{}
	}
	conn.queues[r.queue] = true
	return conn, isNew
}

func (c *pooledConn) takes(r connRequest) bool {
	return !c.lost() && !r.alone && !c.request.alone && c.request.heartbeat == r.heartbeat && !c.queues[r.queue]
}

// lost reports whether the connection has been open, and has ended.
func (c *pooledConn) lost() bool {
	select {
	case <-c.dialed:
		return c.lease != nil && c.lease.Err() != nil
	default:
		return false
	}
}

// release takes a session's queue off the connection, and closes that if it was the last.
func (p *pool) release(ctx context.Context, conn *pooledConn, queue string) {
	p.mu.Lock()
	delete(conn.queues, queue)
	unused := len(conn.queues) == 0
	if unused {
		delete(p.conns, conn)
	}
	p.mu.Unlock()
	if unused && conn.lease != nil {
		conn.close(ctx)
	}
}

func (p *pool) remove(conn *pooledConn) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.conns, conn)
}

// abort ends the connections of sessions that are still on their way out.
func (p *pool) abort() {
	p.mu.Lock()
	conns := slices.Collect(maps.Keys(p.conns))
	p.mu.Unlock()
	for _, conn := range conns {
		<-conn.dialed
		if conn.lease != nil {
			conn.Abort(provider.ErrClosed)
		}
	}
}

// dial connects, and ties the lease to round trips. An answer proves that the broker has heard from this
// process since the request was sent, and so will keep the connection for two more heartbeats.
// They have a channel of their own, so that they do not wait behind deliveries.
func (c *pooledConn) dial(ctx context.Context, client *client) error {
	conn, err := client.connect(ctx, "consumer", c.request.heartbeat)
	if err != nil {
		return err
	}
	c.connection = conn
	heartbeat := conn.amqp.Config.Heartbeat
	sent := time.Now()
	var ch *amqp091.Channel
	err = conn.Within(ctx, func() (err error) {
		ch, err = conn.amqp.Channel()
		return err
	})
	if err != nil {
		conn.Abort(err)
		return err
	}
	c.lease = providerkit.NewLease(conn.Context(), sent.Add(2*heartbeat))
	go func() {
		roundTrip := func(context.Context) error { return ch.Qos(0, 0, false) }
		err := c.lease.KeepRenewed(heartbeat/4, 2*heartbeat, roundTrip)
		if err != nil {
			conn.Abort(err)
		}
	}()
	context.AfterFunc(c.lease, func() {
		if cause := context.Cause(c.lease); errors.Is(cause, providerkit.ErrLeaseExpired) {
			conn.Abort(cause)
		}
	})
	return nil
}
