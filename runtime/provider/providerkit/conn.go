// Package providerkit holds the parts that providers share: a consumer that keeps
// its connection and its bounds, leases, listings, drift, and a socket that never
// blocks its writers. It is for those who write a provider.
package providerkit

import (
	"bufio"
	"context"
	"errors"
	"net"
	"sync"
	"time"
)

// backlogLimit is how many unsent bytes make [Conn.Room] wait.
const backlogLimit = 1 << 20

// ErrLost is the cause of a connection that ended for no better known reason.
var ErrLost = errors.New("connection lost")

// Conn is a socket whose writes are queued and sent by one goroutine. The
// clients write small frames under locks that no context can break: queueing
// lets a caller leave on time when the broker stops reading, and joins many
// frames into one system call.
type Conn struct {
	net.Conn
	in   *bufio.Reader
	ctx  context.Context
	end  context.CancelCauseFunc
	wake chan struct{}
	done chan struct{}

	mu    sync.Mutex
	out   []byte
	taken chan struct{} // closed when out is next handed to the socket; nil if nobody waits
}

func newConn(socket net.Conn) *Conn {
	c := &Conn{Conn: socket, in: bufio.NewReaderSize(socket, 32<<10), wake: make(chan struct{}, 1), done: make(chan struct{})}
	c.ctx, c.end = context.WithCancelCause(context.Background())
	go c.send()
	return c
}

// Context ends when the connection does.
func (c *Conn) Context() context.Context { return c.ctx }

// Within runs f, and closes the connection if ctx ends first.
func (c *Conn) Within(ctx context.Context, f func() error) error {
	stop := context.AfterFunc(ctx, func() { c.Abort(ctx.Err()) })
	err := f()
	if !stop() {
		return ctx.Err()
	}
	return err
}

func (c *Conn) Read(p []byte) (int, error) { return c.in.Read(p) }

// Write queues p whole.
func (c *Conn) Write(p []byte) (int, error) {
	if c.ctx.Err() != nil {
		return 0, net.ErrClosed
	}
	c.mu.Lock()
	c.out = append(c.out, p...)
	c.mu.Unlock()
	wake(c.wake)
	return len(p), nil
}

// Room waits until the queue is short or the connection has ended.
func (c *Conn) Room(ctx context.Context) error {
	for {
		c.mu.Lock()
		if len(c.out) < backlogLimit {
			c.mu.Unlock()
			return ctx.Err()
		}
		if c.taken == nil {
			c.taken = make(chan struct{})
		}
		taken := c.taken
		c.mu.Unlock()
		select {
		case <-taken:
		case <-c.ctx.Done():
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (c *Conn) send() {
	defer close(c.done)
	defer c.Conn.Close()
	var batch []byte
	for last := false; !last; {
		select {
		case <-c.wake:
		case <-c.ctx.Done():
			last = true
		}
		batch = c.takeQueued(batch)
		if len(batch) == 0 {
			continue
		}
		if _, err := c.Conn.Write(batch); err != nil {
			c.end(err)
			return
		}
	}
}

// takeQueued returns the queued bytes, and reuses spare for those that come next.
func (c *Conn) takeQueued(spare []byte) []byte {
	if cap(spare) > 2*backlogLimit {
		spare = nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	queued := c.out
	c.out = spare[:0]
	if c.taken != nil {
		close(c.taken)
		c.taken = nil
	}
	return queued
}

// Close gives what is queued a moment to leave, then closes the socket.
func (c *Conn) Close() error {
	_ = c.SetWriteDeadline(time.Now().Add(time.Second)) // fails only on a closed socket
	c.end(ErrLost)
	<-c.done
	return nil
}

// Abort closes the socket at once.
func (c *Conn) Abort(cause error) {
	c.end(cause)
	_ = c.SetDeadline(time.Unix(1, 0)) // fails only on a closed socket
	<-c.done
}
