package websocket

import (
	"bufio"
	"net"
	"net/http"
	"sync"
)

// corkLimit is how many bytes are gathered for one system call.
const corkLimit = 32 << 10

var gatherers = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, corkLimit) }}

// wire is the network connection under a WebSocket. The library writes each
// message by itself; while the wire is corked, those writes are joined.
type wire struct {
	net.Conn
	mu sync.Mutex
	// gathered is nil unless it is corked, so an idle peer holds no buffer.
	gathered *bufio.Writer
}

func (w *wire) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.gathered != nil {
		return w.gathered.Write(p)
	}
	return w.Conn.Write(p)
}

func (w *wire) cork() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.gathered = gatherers.Get().(*bufio.Writer)
	w.gathered.Reset(w.Conn)
}

func (w *wire) uncork() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	err := w.gathered.Flush()
	w.gathered.Reset(nil)
	gatherers.Put(w.gathered)
	w.gathered = nil
	return err
}

// tap puts a wire under the connection that a handshake takes over.
type tap struct {
	http.ResponseWriter
	wire wire
}

func (t *tap) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	// Gin sends no status until it is told to.
	if gin, ok := t.ResponseWriter.(interface{ WriteHeaderNow() }); ok {
		gin.WriteHeaderNow()
	}
	conn, buffers, err := http.NewResponseController(t.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	t.wire.Conn = conn
	return &t.wire, bufio.NewReadWriter(buffers.Reader, bufio.NewWriter(&t.wire)), buffers.Flush()
}
