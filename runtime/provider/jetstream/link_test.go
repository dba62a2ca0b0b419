package jetstream_test

import (
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// proxy forwards to the world's server, and delays all bytes each way.
func (w *world) proxy(delay *atomic.Int64) (host string) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	check(w, err)
	w.Cleanup(func() { l.Close() })
	type chunk struct {
		data []byte
		due  time.Time
	}
	forward := func(from, to net.Conn) {
		queue := make(chan chunk, 1<<12)
		defer close(queue)
		go func() {
			defer to.Close()
			for c := range queue {
				if providerkit.Sleep(w.ctx, time.Until(c.due)) {
					_, _ = to.Write(c.data) // the other direction notices
				}
			}
		}()
		for {
			data := make([]byte, 4096)
			n, err := from.Read(data)
			if err != nil {
				return
			}
			queue <- chunk{data[:n], time.Now().Add(time.Duration(delay.Load()))}
		}
	}
	go func() {
		for near, err := l.Accept(); err == nil; near, err = l.Accept() {
			if far, err := net.Dial("tcp", strings.TrimPrefix(w.url, "nats://")); err == nil {
				go forward(near, far)
				go forward(far, near)
			}
		}
	}()
	return l.Addr().String()
}

func TestSilentServerIsLeft(t *testing.T) {
	w := newWorld(t)
	var delay atomic.Int64
	h := w.health()
	w.subscribe(w.dial(func(c *provider.Config) { c.Hosts = []string{w.proxy(&delay)} }), w.group(transient, h.watch))
	delay.Store(int64(time.Hour))
	h.awaitFailing("connection", "the server has sent nothing for 5s")
	delay.Store(0)
	h.awaitWorking()
}

func TestOrderedGroupWorksOnASlowLink(t *testing.T) {
	w := newWorld(t)
	var delay atomic.Int64
	r := w.subscribe(w.dial(func(c *provider.Config) { c.Hosts = []string{w.proxy(&delay)} }), w.group(ordered, brief))
	// The round trip is above half of the lease that a fast link would have.
	delay.Store(int64(300 * time.Millisecond))
	for _, body := range numbers(1, 5) {
		w.publish(body)
		r.expect(body)
	}
}
