package websocket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/coder/websocket"

	"github.com/evgen-dev/evgen/runtime/internal/web"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
	"github.com/evgen-dev/evgen/runtime/provider/websocket/wsbinding"
)

const (
	// idleLife is how long a link that nobody subscribes to outlives its last publish.
	idleLife = 5 * time.Minute
	// A program starts its subscriptions one by one, and the first opens the
	// connection. What the server says at once is kept for the others this long.
	greetingLife     = time.Second
	greetingMessages = 64
)

var errLinkStopped = errors.New("the link has stopped")

// link is a client's connection to one path, through any number of reconnects.
type link struct {
	client *client
	path   string
	// channels share the path, so the handshake must suit them all.
	channels []*provider.Channel

	// dialed is closed after the first handshake, once either conns or dialErr is set.
	dialed  chan struct{}
	conns   *providerkit.Keeper[*clientConn]
	dialErr error
	// readerDone is closed when the latest connection has handed over its last message.
	readerDone chan struct{}

	// The hub's lock guards the rest.

	// failure says why the link is not connected now.
	failure      error
	lastUsed     time.Time
	greeting     [][]byte
	greetingEnds time.Time
	// catchUp is closed once the late subscribers so far have had the greeting.
	catchUp chan struct{}
}

// run keeps the link connected until it is idle or the client closes.
func (l *link) run() {
	c := l.client
	log := c.options.Logger.With("provider", "websocket", "host", c.hosts[0])
	l.conns, l.dialErr = providerkit.KeepMonitored(c.closing, log, l.report, l.connect)
	if l.dialErr != nil {
		c.mu.Lock()
		delete(c.links, l.path)
		c.mu.Unlock()
		close(l.dialed)
		return
	}
	close(l.dialed)
	for providerkit.Sleep(c.closing, idleLife) {
		if l.removeIfIdle() {
			l.conns.Stop().conn.Close(websocket.StatusNormalClosure, "")
			return
		}
	}
	// The connection says goodbye by itself when the client closes.
	l.conns.Stop()
}

// get waits for a live connection. It fails at once if the first handshake did.
func (l *link) get(ctx context.Context) (*clientConn, error) {
	// Look before waiting: the bus's context starts a timer when it is first asked for Done.
	select {
	case <-l.dialed:
	default:
		select {
		case <-l.dialed:
		case <-ctx.Done():
			return nil, l.notConnected(ctx.Err())
		}
	}
	if l.dialErr != nil {
		return nil, l.dialErr
	}
	if conn := l.conns.Current(); conn.life.Err() == nil {
		return conn, nil
	}
	conn, err := l.conns.Get(ctx)
	if errors.Is(err, provider.ErrClosed) {
		return nil, errLinkStopped
	}
	if err != nil {
		return nil, l.notConnected(err)
	}
	return conn, nil
}

func (l *link) notConnected(cause error) error {
	return fmt.Errorf("websocket: no connection to %s: %w", l.client.hosts[0], cause)
}

// report passes the state of the connection on to Ping, and to the subscribers that depend on it.
func (l *link) report(status provider.Status) {
	if status.Err != nil {
		status.Err = l.notConnected(status.Err)
	}
	status.Part += " to " + l.path
	c := l.client
	c.mu.Lock()
	l.failure = status.Err
	subscribers := c.subscribers
	c.mu.Unlock()
	for _, s := range subscribers {
		if s.Monitor != nil && l.feeds(s) {
			s.Monitor(status)
		}
	}
}

func (l *link) feeds(s *subscriber) bool {
	_, ok := addressAt(s.Address, l.path)
	return ok
}

// removeIfIdle takes a link that nothing uses out of its client, and reports whether it did.
func (l *link) removeIfIdle() bool {
	c := l.client
	c.mu.Lock()
	defer c.mu.Unlock()
	if slices.ContainsFunc(c.subscribers, l.feeds) || time.Since(l.lastUsed) < idleLife {
		return false
	}
	delete(c.links, l.path)
	return true
}

// connect opens a connection and starts to read it.
func (l *link) connect(ctx context.Context) (*clientConn, error) {
	c := l.client
	first := l.readerDone == nil
	if !first {
		// The last connection's messages go first.
		select {
		case <-l.readerDone:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	conn, err := l.dialAny(ctx)
	if err != nil {
		return nil, err
	}
	if first {
		c.mu.Lock()
		l.greetingEnds = time.Now().Add(greetingLife)
		c.mu.Unlock()
	}
	done := make(chan struct{})
	l.readerDone = done
	c.running.Go(func() {
		defer close(done)
		_ = conn.run(connection{conn.conn, &corkConn{Conn: conn.out}}, l.receive) // the keeper reads the cause from the context
	})
	return conn, nil
}

func (l *link) dialAny(ctx context.Context) (conn *clientConn, err error) {
	h, err := l.handshake(ctx)
	if err != nil {
		return nil, fmt.Errorf("websocket: %w", err)
	}
	for _, host := range l.client.hosts {
		conn, err = l.dial(ctx, host, h)
		if err == nil {
			break
		}
	}
	return conn, err
}

// handshake is made anew for each connection, since a token expires.
func (l *link) handshake(ctx context.Context) (handshake, error) {
	c := l.client
	ctx, cancel := context.WithTimeout(ctx, providerkit.SetupTimeout)
	defer cancel()
	var h handshake
	h.query, h.header = web.Additions(c.config)
	secrets, err := c.config.CurrentCredentials(ctx)
	if err != nil {
		return h, err
	}
	if err := web.AddCredentials(h.query, h.header, c.config, secrets); err != nil {
		return h, err
	}
	h.offer(c.options.Subprotocols)
	for _, channel := range l.channels {
		if err := h.complete(wsbinding.Of(channel)); err != nil {
			return h, fmt.Errorf("channel %s: %w", channel.Name, err)
		}
	}
	return h, nil
}

func (l *link) url(host string, query url.Values) *url.URL {
	target := *l.client.config.URL
	target.Scheme = scheme(l.client.config)
	target.Host = host
	target.RawQuery = query.Encode()
	target.Fragment = ""
	if l.path != root {
		target.Path = strings.TrimSuffix(target.Path, "/") + l.path
		target.RawPath = ""
	}
	target.Path = cmp.Or(target.Path, root)
	return &target
}

func (l *link) dial(ctx context.Context, host string, h handshake) (*clientConn, error) {
	c := l.client
	ctx, cancel := context.WithTimeout(ctx, c.options.Timeout)
	defer cancel()
	var under net.Conn
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) { under = got.Conn }})
	target := l.url(host, h.query)
	//nolint:bodyclose // Dial closes it.
	conn, _, err := websocket.Dial(ctx, target.String(), &websocket.DialOptions{HTTPClient: c.http, HTTPHeader: h.header, Subprotocols: offered(h.header)})
	// That error quotes the URL, whose query may hold a key.
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		err = quoting.Err
	}
	if err != nil {
		return nil, fmt.Errorf("websocket: connecting to %s%s: %w", host, target.EscapedPath(), err)
	}
	socket := c.newSocket(Peer{Path: l.path, Subprotocol: conn.Subprotocol()})
	return &clientConn{socket: socket, conn: conn, out: overflowUnder(under), writing: make(chan struct{}, 1)}, nil
}

func (l *link) receive(body []byte) {
	c := l.client
	c.mu.Lock()
	subscribers := c.subscribers
	catchUp := l.catchUp
	switch {
	case l.greetingEnds.IsZero():
	case time.Now().After(l.greetingEnds):
		l.greeting = nil
		l.greetingEnds = time.Time{}
	case len(l.greeting) < greetingMessages:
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
	missed := l.greeting
	earlier := l.catchUp
	done := make(chan struct{})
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
