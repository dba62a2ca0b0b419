package websocket

import (
	"bufio"
	"net"
	"net/http"
	"sync"
)

// corkLimit is how many bytes are gathered for one system call.
const corkLimit = 32 << 10

var corkBuffers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, corkLimit) }}

// corkConn is the network connection under a WebSocket. The library writes each
// message by itself; while it is corked, those writes are joined.
type corkConn struct {
	net.Conn
	mu sync.Mutex
	// buffer is nil unless it is corked, so an idle peer holds no buffer.
	buffer *bufio.Writer
}

func (w *corkConn) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.buffer != nil {
		return w.buffer.Write(p)
	}
	return w.Conn.Write(p)
}

func (w *corkConn) cork() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.buffer = corkBuffers.Get().(*bufio.Writer)
	w.buffer.Reset(w.Conn)
}

func (w *corkConn) uncork() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	err := w.buffer.Flush()
	w.buffer.Reset(nil)
	corkBuffers.Put(w.buffer)
	w.buffer = nil
	return err
}

// hijacker puts a corkConn under the connection that a handshake takes over.
type hijacker struct {
	http.ResponseWriter
	under corkConn
}

func (t *hijacker) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	// Gin sends no status until it is told to.
	if gin, ok := t.ResponseWriter.(interface{ WriteHeaderNow() }); ok {
		gin.WriteHeaderNow()
	}
	conn, buffers, err := http.NewResponseController(t.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	t.under.Conn = conn
	return &t.under, bufio.NewReadWriter(buffers.Reader, bufio.NewWriter(&t.under)), buffers.Flush()
}
