package jetstream_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync"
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

// cutOffCounter counts the lines of a log which say that the server closed the connection.
type cutOffCounter struct{ atomic.Int64 }

func (c *cutOffCounter) Write(line []byte) (int, error) {
	if bytes.Contains(line, []byte("connection lost")) && bytes.Contains(line, []byte("EOF")) {
		c.Add(1)
	}
	return len(line), nil
}

// Together, the groups could ask for more than the 64 MB that the server queues for a client.
func TestBacklogOfManyGroupsFitsTheConnection(t *testing.T) {
	requireServers(t)
	w := newWorld(t)
	var delay atomic.Int64
	var cutOff cutOffCounter
	p := w.dial(func(c *provider.Config) {
		c.Hosts = []string{w.proxy(&delay)}
		c.Logger = slog.New(slog.NewTextHandler(&cutOff, nil))
	})
	h := w.health()
	const groups, events = 20, 32
	var reached [groups]atomic.Uint64
	for i := range groups {
		s := w.group(ordered, h.watch)
		s.Group = fmt.Sprint("group", i)
		_, err := p.Subscribe(w.ctx, s, func(d provider.Delivery) {
			reached[i].Store(max(reached[i].Load(), d.Message().Position.Sequence))
			go d.Ack()
		})
		check(t, err)
	}
	delay.Store(int64(time.Hour))
	h.awaitFailing("connection", "the server has sent nothing")
	for range events {
		w.publish(strings.Repeat("x", 256<<10))
	}
	delay.Store(int64(100 * time.Millisecond))
	for i := range groups {
		w.eventually("the last event", func() bool { return reached[i].Load() == events })
	}

	var reading sync.WaitGroup
	for range groups {
		reading.Go(func() {
			for _, err := range p.History(w.ctx, w.orders, w.orders.Template(), provider.Start{}) {
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	reading.Wait()
	equal(t, "clients cut off", cutOff.Load(), 0)
}

func TestMessageAboveAGroupsShareOfTheConnection(t *testing.T) {
	w := newWorld(t)
	for _, name := range numbers(1, 20) {
		w.subscribe(w.p, w.group(func(s *provider.Subscription) { s.Group = name }))
	}
	r := w.subscribe(w.p, w.group(ordered))
	bodies := []string{"1", strings.Repeat("2", 1_000_000), "3", "4"}
	w.publish(bodies...)
	r.expect(bodies...)
}
