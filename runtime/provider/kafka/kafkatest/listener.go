package kafkatest

import (
	"net"
	"sync"
)

// listen works around a fault of kfake. It starts a member's session timeout only
// if the member is still connected when its join is answered. One that was killed
// while it waited would stay in the group, and keep its partitions, for ever.
func listen(network, address string) (net.Listener, error) {
	l, err := net.Listen(network, address)
	if err != nil {
		return nil, err
	}
	return listener{l}, nil
}

type listener struct{ net.Listener }

func (l listener) Accept() (net.Conn, error) {
	accepted, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	c := &patientConn{Conn: accepted}
	c.answered.L = &c.mu
	return c, nil
}

// patientConn reports its end only once its last request has been answered.
type patientConn struct {
	net.Conn
	mu              sync.Mutex
	answered        sync.Cond
	pending, closed bool
}

func (c *patientConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.pending = c.pending || n > 0
	for err != nil && c.pending && !c.closed {
		c.answered.Wait()
	}
	return n, err
}

func (c *patientConn) Write(p []byte) (int, error) {
	c.mu.Lock()
	c.pending = false
	c.mu.Unlock()
	c.answered.Broadcast()
	return c.Conn.Write(p)
}

func (c *patientConn) Close() error {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	c.answered.Broadcast()
	return c.Conn.Close()
}
