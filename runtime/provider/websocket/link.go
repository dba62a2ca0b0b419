package websocket

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"time"

	"github.com/coder/websocket"
)

const (
	firstBackoff, lastBackoff = 100 * time.Millisecond, 10 * time.Second
	// idleLife is how long a link that nobody subscribes to outlives its last publish.
	idleLife = 5 * time.Minute
	// A program starts its subscriptions one by one, and the first opens the
	// connection. What the server says at once is kept for the others this long.
	greetingLife     = time.Second
	greetingMessages = 64
)

// link is a client's connection to one path, through any number of reconnects.
type link struct {
	client *client
	path   string
	target url.URL
	header http.Header

	// The hub's lock guards the rest.
	line *line
	// changed is closed and replaced when line or refused is set.
	changed chan struct{}
	// refused is why the first connection failed; down, why there is none now.
	refused, down error
	used          time.Time
	greeting      [][]byte
	greetingEnds  time.Time
	// catchUp ends once the late subscribers so far have had the greeting.
	catchUp chan struct{}
}

func (l *link) firstError() error {
	l.client.mu.Lock()
	defer l.client.mu.Unlock()
	return l.refused
}

// update changes the link under the lock and wakes those that wait for it.
func (l *link) update(change func()) {
	l.client.mu.Lock()
	defer l.client.mu.Unlock()
	change()
	close(l.changed)
	l.changed = make(chan struct{})
}

func (l *link) run() {
	c := l.client
	to, err := l.dialAny()
	if err != nil {
		l.update(func() {
			l.refused = err
			delete(c.links, l.path)
		})
		return
	}
	l.update(func() { l.greetingEnds = time.Now().Add(greetingLife) })
	for backoff := firstBackoff; ; backoff = min(2*backoff, lastBackoff) {
		if err == nil {
			began := time.Now()
			err = fmt.Errorf("websocket: lost the connection: %w", l.serve(to))
			// A server that accepts and hangs up at once is not dialled at full speed.
			if time.Since(began) > lastBackoff {
				backoff = firstBackoff
			}
		}
		if c.closing.Err() != nil || l.retire() {
			return
		}
		l.update(func() { l.down = err })
		c.options.Logger.Warn("websocket reconnecting", "host", l.target.Host, "error", err)
		if !sleep(c.closing, backoff/2+rand.N(backoff/2)) {
			return
		}
		to, err = l.dialAny()
	}
}

func (l *link) serve(to *line) error {
	l.update(func() { l.line, l.down = to, nil })
	l.client.running.Go(func() {
		for sleep(to.life, idleLife) {
			if l.retire() {
				to.conn.Close(websocket.StatusNormalClosure, "")
			}
		}
	})
	return to.run(connection{to.conn, &wire{Conn: to.spill}}, l.receive)
}

// retire forgets a link that is no longer wanted, and reports whether it is forgotten.
func (l *link) retire() bool {
	c := l.client
	c.mu.Lock()
	defer c.mu.Unlock()
	heard := slices.ContainsFunc(c.subscribers, func(s *subscriber) bool {
		_, ok := addressAt(s.address, l.path)
		return ok
	})
	if c.links[l.path] == l && !heard && time.Since(l.used) >= idleLife {
		delete(c.links, l.path)
		close(l.changed)
		l.changed = make(chan struct{})
	}
	return c.links[l.path] != l
}

func (l *link) dialAny() (to *line, err error) {
	for _, host := range l.client.hosts {
		if to, err = l.dial(host); err == nil {
			break
		}
	}
	return to, err
}

func (l *link) dial(host string) (*line, error) {
	c := l.client
	ctx, cancel := context.WithTimeout(c.closing, c.options.Timeout)
	defer cancel()
	var under net.Conn
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) { under = got.Conn }})
	target := l.target
	target.Host = host
	//nolint:bodyclose // Dial closes it.
	conn, _, err := websocket.Dial(ctx, target.String(), &websocket.DialOptions{HTTPClient: c.http, HTTPHeader: l.header, Subprotocols: c.options.Subprotocols})
	// That error quotes the URL, whose query may hold a key.
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		err = quoting.Err
	}
	if err != nil {
		return nil, fmt.Errorf("websocket: connecting to %s%s: %w", host, target.EscapedPath(), err)
	}
	return &line{socket: c.newSocket(Peer{Path: l.path}), conn: conn, spill: spillUnder(under), turn: make(chan struct{}, 1)}, nil
}

func (l *link) receive(body []byte) {
	c := l.client
	c.mu.Lock()
	subscribers, catchUp := c.subscribers, l.catchUp
	if time.Now().After(l.greetingEnds) {
		l.greeting = nil
	} else if len(l.greeting) < greetingMessages {
		l.greeting = append(l.greeting, body)
	}
	c.mu.Unlock()
	if catchUp != nil {
		<-catchUp
	}
	for _, s := range subscribers {
		s.offer(Peer{Path: l.path}, body)
	}
}

// greet gives a new subscriber what it has just missed, ahead of anything newer.
// It needs the lock.
func (l *link) greet(s *subscriber) {
	if len(l.greeting) == 0 || time.Now().After(l.greetingEnds) || l.client.closing.Err() != nil {
		return
	}
	missed, earlier, done := l.greeting, l.catchUp, make(chan struct{})
	l.catchUp = done
	l.client.running.Go(func() {
		defer close(done)
		for _, body := range missed {
			s.offer(Peer{Path: l.path}, body)
		}
		if earlier != nil {
			<-earlier
		}
	})
}
