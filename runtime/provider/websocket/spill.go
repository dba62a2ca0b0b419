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

// spillAfter is how long a write may block its caller.
const spillAfter = 5 * time.Millisecond

// spill is a client's connection, below any TLS. A write that is cut short
// ruins a WebSocket, so a publisher could not both write for itself and leave at
// its deadline. Here what the network does not take at once passes to a goroutine.
type spill struct {
	net.Conn
	timeout time.Duration

	mu   sync.Mutex
	rest []byte
	// emptied is nil unless that goroutine runs, and is closed when it ends.
	emptied chan struct{}
	failure error
}

// spillUnder looks through the TLS of a server, and that of a proxy.
func spillUnder(conn net.Conn) *spill {
	if secure, ok := conn.(*tls.Conn); ok {
		return spillUnder(secure.NetConn())
	}
	return conn.(*spill)
}

func (s *spill) Write(p []byte) (n int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.emptied == nil {
		if n, err = s.writeWithin(spillAfter, p); !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
		s.emptied = make(chan struct{})
		go s.empty()
	}
	s.rest = append(s.rest, p[n:]...)
	return len(p), nil
}

func (s *spill) writeWithin(d time.Duration, p []byte) (int, error) {
	_ = s.SetWriteDeadline(time.Now().Add(d)) // fails only on a closed socket, as the write then does
	return s.Conn.Write(p)
}

func (s *spill) empty() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.rest) > 0 && s.failure == nil {
		rest := s.rest
		s.rest = nil
		s.mu.Unlock()
		_, err := s.writeWithin(s.timeout, rest)
		s.mu.Lock()
		if s.failure = err; err != nil {
			s.Close()
		}
	}
	close(s.emptied)
	s.emptied = nil
}

// await returns once all that was written has reached the network.
func (s *spill) await(ctx context.Context) error {
	for {
		s.mu.Lock()
		emptied, failure := s.emptied, s.failure
		s.mu.Unlock()
		if emptied == nil {
			return failure
		}
		select {
		case <-emptied:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
