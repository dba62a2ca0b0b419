package websocket

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/coder/websocket"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

var errSilent = errors.New("the peer answers no ping")

// framesPerFlush bounds the messages that are written before their senders hear of it.
const framesPerFlush = 128

// connection is a WebSocket and what is under it.
type connection struct {
	*websocket.Conn
	under *corkConn
}

// frame is a message on its way out.
type frame struct {
	kind websocket.MessageType
	body []byte
	// done is called once it has left a socket's queue, written or not.
	done func()
}

// kindOf picks text wherever that is right, since a browser hands a binary
// message to its script as a Blob.
func kindOf(m *provider.Message) websocket.MessageType {
	media, _, _ := strings.Cut(strings.ToLower(m.ContentType), ";")
	textual := media == "" || strings.HasPrefix(media, "text/")
	for _, suffix := range []string{"json", "xml", "yaml"} {
		textual = textual || strings.HasSuffix(strings.TrimSpace(media), suffix)
	}
	if textual && utf8.Valid(m.Body) {
		return websocket.MessageText
	}
	return websocket.MessageBinary
}

// socket is one connection. A server's messages are written by its own
// goroutine, so neither a slow peer nor a publisher's deadline affects anyone else.
type socket struct {
	hub  *hub
	peer Peer
	life context.Context
	end  context.CancelCauseFunc

	mu    sync.Mutex
	queue []frame
	wake  chan struct{}

	// reads rises before and after each message is passed on, so it is odd while
	// the connection is not being read.
	reads atomic.Uint64
}

func (h *hub) newSocket(p Peer) *socket {
	s := &socket{hub: h, peer: p, wake: make(chan struct{}, 1)}
	s.life, s.end = context.WithCancelCause(h.killed)
	return s
}

// send queues f, and reports false if the connection has ended.
func (s *socket) send(f frame) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() != nil {
		return false
	}
	s.queue = append(s.queue, f)
	select {
	case s.wake <- struct{}{}:
	default:
	}
	return true
}

func (s *socket) take() []frame {
	s.mu.Lock()
	defer s.mu.Unlock()
	frames := s.queue
	s.queue = nil
	return frames
}

// abandon ends the socket and fails what is still queued.
func (s *socket) abandon(cause error) {
	s.end(cause)
	for _, f := range s.take() {
		f.done()
	}
}

// run serves conn until it ends, and returns why it did.
func (s *socket) run(conn connection, receive func(body []byte)) error {
	// Given a context that can end, the library would watch it anew for each frame.
	defer context.AfterFunc(s.life, func() { conn.under.Close() })()
	o := &s.hub.options
	conn.SetReadLimit(int64(o.MaxMessageSize))
	var parts sync.WaitGroup
	parts.Go(func() {
		cause := s.write(conn)
		s.abandon(cause)
		conn.CloseNow() //nolint:errcheck // It has failed or was closed already.
	})
	parts.Go(func() { s.ping(conn) })
	if o.OnConnect != nil {
		s.hub.running.Go(func() { o.OnConnect(s.life, s.peer) })
	}
	var buffer bytes.Buffer
	for {
		body, err := readMessage(conn, &buffer)
		if err != nil {
			s.end(err)
			break
		}
		s.reads.Add(1)
		receive(body)
		s.reads.Add(1)
	}
	parts.Wait()
	return context.Cause(s.life)
}

func (s *socket) write(conn connection) error {
	timeout := s.hub.options.Timeout
	late := time.AfterFunc(timeout, func() { s.end(fmt.Errorf("the peer took no message for %v", timeout)) })
	late.Stop()
	for {
		select {
		case <-s.life.Done():
			return nil
		case <-s.wake:
			s.flush(conn, late)
		case <-s.hub.closing.Done():
			s.flush(conn, late)
			conn.Close(websocket.StatusGoingAway, "")
			return net.ErrClosed
		}
	}
}

func (s *socket) flush(conn connection, late *time.Timer) {
	defer late.Stop()
	for frames := range slices.Chunk(s.take(), framesPerFlush) {
		if len(frames) > 1 {
			conn.under.cork()
		}
		var err error
		for i := 0; i < len(frames) && err == nil; i++ {
			late.Reset(s.hub.options.Timeout)
			err = conn.Write(context.Background(), frames[i].kind, frames[i].body)
		}
		if len(frames) > 1 {
			err = errors.Join(err, conn.under.uncork())
		}
		if err != nil {
			s.end(err)
		}
		for _, f := range frames {
			f.done()
		}
	}
}

func (s *socket) ping(conn connection) {
	interval := s.hub.options.PingInterval
	for providerkit.Sleep(s.life, interval) {
		before := s.reads.Load()
		ctx, cancel := context.WithTimeout(s.life, interval)
		err := conn.Ping(ctx)
		cancel()
		// The pong may be queued behind messages that slow handlers have yet to take.
		if err != nil && before%2 == 0 && before == s.reads.Load() {
			s.end(errSilent)
		}
	}
}

// readMessage returns the next message in memory of its own size. The library's Read allocates several times that for a small one.
func readMessage(conn connection, buffer *bytes.Buffer) ([]byte, error) {
	const largestKept = 4 << 10
	_, message, err := conn.Reader(context.Background())
	if err != nil {
		return nil, err
	}
	buffer.Reset()
	_, err = buffer.ReadFrom(message)
	body := bytes.Clone(buffer.Bytes())
	if buffer.Cap() > largestKept {
		*buffer = bytes.Buffer{}
	}
	return body, err
}
