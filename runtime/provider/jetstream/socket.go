package jetstream

import (
	"fmt"
	"net"
	"sync/atomic"
	"time"
)

const (
	// pingInterval makes sure that a live server has something to say.
	pingInterval = time.Second
	// silentIntervals is how many of those may pass without a byte from the server.
	silentIntervals = 5
)

var errSilentServer = fmt.Errorf("the server has sent nothing for %v", silentIntervals*pingInterval)

// watchedSocket closes itself when the server falls silent, so that the client
// moves to another. The client's own limit on unanswered pings would also cut a
// slow link, on which the answers wait behind messages.
type watchedSocket struct {
	net.Conn
	// heard is set by each read. closed and silent say why the socket has ended.
	heard, closed, silent atomic.Bool
}

func watchSocket(conn net.Conn) *watchedSocket {
	s := &watchedSocket{Conn: conn}
	s.checkLater(0)
	return s
}

// checkLater counts intervals and reads no clock, so a pause of this process is not taken for silence.
func (s *watchedSocket) checkLater(quietIntervals int) {
	time.AfterFunc(pingInterval, func() {
		heard := s.heard.Swap(false)
		switch {
		case s.closed.Load():
		case heard:
			s.checkLater(0)
		case quietIntervals+1 < silentIntervals:
			s.checkLater(quietIntervals + 1)
		default:
			s.silent.Store(true)
			_ = s.Close() // the next read reports it
		}
	})
}

func (s *watchedSocket) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	if err != nil && s.silent.Load() {
		return n, errSilentServer
	}
	s.heard.Store(true)
	return n, err
}

func (s *watchedSocket) Close() error {
	s.closed.Store(true)
	return s.Conn.Close()
}
