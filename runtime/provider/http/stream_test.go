package http_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
	webhooks "github.com/evgen-dev/evgen/runtime/provider/http"
)

// follower is a client's subscription to the feed.
type follower struct {
	t        *testing.T
	ctx      context.Context
	bodies   chan string
	statuses chan provider.Status
}

func follow(t *testing.T, address string, options webhooks.Options) *follower {
	f := &follower{t, deadline(t), make(chan string, 1024), make(chan provider.Status, 1024)}
	client := dial(options, address)
	t.Cleanup(func() { check(client.Close(context.Background())) })
	s := provider.Subscription{Channel: feed, Address: feed.Template(), Monitor: func(s provider.Status) { f.statuses <- s }}
	must(client.Subscribe(f.ctx, s, func(d provider.Delivery) {
		f.bodies <- string(d.Message().Body)
		d.Ack()
	}))
	return f
}

func (f *follower) expect(bodies ...string) {
	f.t.Helper()
	for _, want := range bodies {
		select {
		case got := <-f.bodies:
			if got != want {
				f.t.Fatalf("got %.40q, want %.40q", got, want)
			}
		case <-f.ctx.Done():
			f.t.Fatalf("%.40q never came", want)
		}
	}
}

func (f *follower) await(kind provider.StatusKind) error {
	f.t.Helper()
	for {
		select {
		case s := <-f.statuses:
			if s.Kind == kind {
				return s.Err
			}
		case <-f.ctx.Done():
			f.t.Fatalf("no report of kind %d came", kind)
		}
	}
}

func publish(server *webhooks.Server, address string, bodies ...string) {
	for _, body := range bodies {
		must(server.Publish(context.Background(), &provider.Outgoing{Channel: feed, Message: provider.Message{Address: address, Body: []byte(body)}}))
	}
}

// gate lets a test cut a server's readers off, and keep them away.
type gate struct {
	server *webhooks.Server
	open   atomic.Pointer[context.Context]
}

func (g *gate) letIn() (cut func()) {
	ctx, cancel := context.WithCancel(context.Background())
	g.open.Store(&ctx)
	return cancel
}

func (g *gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	ctx := *g.open.Load()
	if ctx.Err() != nil {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	g.server.ServeHTTP(w, r.WithContext(ctx))
}

func TestAReaderThatComesBackMissesNothingOrIsTold(t *testing.T) {
	g := &gate{server: newServer(t, webhooks.Options{StreamBuffer: 1000})}
	cut := g.letIn()
	f := follow(t, listen(t, g), webhooks.Options{})
	publish(g.server, "/feed", "1")
	f.expect("1")

	cut()
	_ = f.await(provider.StatusFailing)
	publish(g.server, "/feed", "2", "3")
	publish(g.server, "/other", "not for this reader")
	cut = g.letIn()
	f.expect("2", "3")
	_ = f.await(provider.StatusWorking)

	cut()
	_ = f.await(provider.StatusFailing)
	large := strings.Repeat("x", 600)
	publish(g.server, "/feed", "dropped"+large, "kept"+large)
	defer g.letIn()()
	if err := f.await(provider.StatusMissed); err == nil {
		t.Error("the loss has no cause")
	}
	f.expect("kept" + large)
}

func get(t *testing.T, address string) io.Reader {
	response := must(http.DefaultClient.Do(must(http.NewRequestWithContext(deadline(t), http.MethodGet, address, nil)))) //nolint:bodyclose // It is closed below, and must hides that from the linter.
	t.Cleanup(func() { response.Body.Close() })
	return response.Body
}

func TestAReaderThatStallsHoldsUpNoOther(t *testing.T) {
	server := newServer(t, webhooks.Options{StreamBuffer: 1 << 20, Timeout: time.Hour})
	address := listen(t, server)
	stalled := get(t, address+"/feed")
	f := follow(t, address, webhooks.Options{})
	const events, size = 128, 256 << 10
	body := strings.Repeat("x", size)
	for range events {
		publish(server, "/feed", body)
		f.expect(body)
	}
	if read := must(io.Copy(io.Discard, stalled)); read >= events*size {
		t.Errorf("the server kept all %d bytes for a reader that had stalled", read)
	}
}

func TestAnIdleStreamHasHeartbeats(t *testing.T) {
	server := newServer(t, webhooks.Options{Heartbeat: time.Millisecond})
	lines := bufio.NewScanner(get(t, listen(t, server)+"/feed"))
	for beats := 0; beats < 3; {
		if !lines.Scan() {
			t.Fatal(lines.Err())
		}
		if strings.HasPrefix(lines.Text(), "id: ") {
			beats++
		}
	}
}

// script answers each connection with the next text, and then with 204. It notes each Last-Event-ID.
func script(t *testing.T, hang bool, texts ...string) (address string, lastIDs chan string) {
	lastIDs = make(chan string, len(texts)+1)
	var connections atomic.Int64
	return listen(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		lastIDs <- r.Header.Get("Last-Event-ID")
		n := connections.Add(1)
		if n > int64(len(texts)) {
			w.WriteHeader(http.StatusNoContent)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
		fmt.Fprint(w, texts[n-1])
		if hang {
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done()
		}
	})), lastIDs
}

func TestAnotherServersStream(t *testing.T) {
	address, lastIDs := script(t, false,
		"\ufeffdata:a\r\ndata:  b\r\n\r\n: comment\n\nretry: 1\rid: 7\rdata\r\rid: 8\ndata: cut short\n",
		"event: update\nunknown: field\ndata: c\n\n")
	f := follow(t, address, webhooks.Options{})
	f.expect("a\n b", "", "c")
	_ = f.await(provider.StatusFailed)
	if got := []string{<-lastIDs, <-lastIDs, <-lastIDs}; strings.Join(got, ",") != ",7,7" {
		t.Errorf("the connections had the ids %q", got)
	}
}

func TestAStreamWhoseHeartbeatStopsIsOpenedAgain(t *testing.T) {
	address, _ := script(t, true, "heartbeat: 1\n\n", "data: again\n\n")
	follow(t, address, webhooks.Options{}).expect("again")
}

func TestAnEventPastTheLimitEndsTheSubscription(t *testing.T) {
	address, _ := script(t, true, strings.Repeat("data: "+strings.Repeat("x", 1000)+"\n", 100))
	err := follow(t, address, webhooks.Options{MaxMessageSize: 1}).await(provider.StatusFailed)
	if !errors.Is(err, provider.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}
