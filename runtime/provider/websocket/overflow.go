package websocket

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"os"
	"sync"
	"time"
)

// overflowAfter is how long a write may block its caller.
const overflowAfter = 5 * time.Millisecond

// overflowConn is a client's connection, below any TLS. A write that is cut short
// ruins a WebSocket, so a publisher could not both write for itself and leave at
// its deadline. Here what the network does not take at once passes to a goroutine.
type overflowConn struct {
	net.Conn
	timeout time.Duration

	mu   sync.Mutex
	rest []byte
	// drained is nil unless that goroutine runs, and is closed when it ends.
	drained chan struct{}
	failure error
}

// overflowUnder looks through the TLS of a server, and that of a proxy.
func overflowUnder(conn net.Conn) *overflowConn {
	if secure, ok := conn.(*tls.Conn); ok {
		return overflowUnder(secure.NetConn())
	}
	return conn.(*overflowConn)
}

func (s *overflowConn) Write(p []byte) (n int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.drained == nil {
		n, err = s.writeWithin(overflowAfter, p)
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
		s.drained = make(chan struct{})
		go s.drain()
	}
	s.rest = append(s.rest, p[n:]...)
	return len(p), nil
}

func (s *overflowConn) writeWithin(d time.Duration, p []byte) (int, error) {
	_ = s.SetWriteDeadline(time.Now().Add(d)) // fails only on a closed socket, as the write then does
	return s.Conn.Write(p)
}

func (s *overflowConn) drain() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.rest) > 0 && s.failure == nil {
		rest := s.rest
		s.rest = nil
		s.mu.Unlock()
		_, err := s.writeWithin(s.timeout, rest)
		s.mu.Lock()
		s.failure = err
		if err != nil {
			s.Close()
		}
	}
	close(s.drained)
	s.drained = nil
}

// flush returns once all that was written has reached the network.
func (s *overflowConn) flush(ctx context.Context) error {
	for {
		s.mu.Lock()
		drained := s.drained
		failure := s.failure
		s.mu.Unlock()
		if drained == nil {
			return failure
		}
		select {
		case <-drained:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
