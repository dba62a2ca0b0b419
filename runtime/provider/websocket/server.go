package websocket

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"

	"github.com/evgen-dev/evgen/runtime/provider"
)

var (
	// ErrPeerGone is wrapped by a publish to a connection that has ended. It wraps
	// [provider.ErrClosed].
	ErrPeerGone = fmt.Errorf("the peer's connection is %w", provider.ErrClosed)

	errSlow = errors.New("the peer is too far behind")
)

const (
	// frameOverhead makes many small messages count against [Options.SendBuffer] too.
	frameOverhead = 128
	// broadcastWait is how long a broadcast waits for its peers while other paths have any.
	broadcastWait = time.Second
)

// Server is the application's end: an [http.Handler] that accepts connections,
// and the provider of the bus that serves them. Mount it with [http.StripPrefix]
// if the server's URL has a path, and behind the middleware that authenticates.
type Server struct {
	hub
	// The hub's lock guards these.
	channels []*provider.Channel
	peers    map[string]*serverConn
	paths    map[string]map[*serverConn]struct{}
	// progress exists while a broadcast waits for its fastest peer.
	progress chan struct{}
}

// serverConn is a connection that a server accepted.
type serverConn struct {
	*socket
	// subprotocols are those that the handshake may pick.
	subprotocols []string
	// queuedBytes counts the bytes that are queued for it, and slow says that no
	// broadcast waits for it until there are none. The hub's lock guards both.
	queuedBytes int
	slow        bool
}

// NewServer returns a server with no connections.
func NewServer(o Options) *Server {
	s := &Server{peers: map[string]*serverConn{}, paths: map[string]map[*serverConn]struct{}{}}
	s.init(o)
	return s
}

// Provision tells the server its channels. From then on it refuses other paths,
// and handshakes that break a channel's binding.
func (s *Server) Provision(_ context.Context, t provider.Topology) ([]provider.Drift, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.channels = union(s.channels, t.Channels)
	return nil, nil
}

// Subscribe implements [provider.Provider].
func (s *Server) Subscribe(ctx context.Context, sub provider.Subscription, deliver func(provider.Delivery)) (provider.Consumer, error) {
	subscriber, err := s.newSubscriber(ctx, sub, deliver)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.add(subscriber)
	return subscriber, nil
}

// Peer returns the open connection with the given id.
func (s *Server) Peer(id string) (Peer, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if g := s.peers[id]; g != nil {
		return g.peer, true
	}
	return Peer{}, false
}

// ServeHTTP accepts a connection and returns when it ends.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// The peer is listed before its handshake ends, so it misses nothing that is
	// published after it has connected.
	g, status, err := s.admit(r)
	if err != nil {
		http.Error(w, err.Error(), status)
		return
	}
	defer s.remove(g)
	log := s.options.Logger.With("peer", g.peer.ID, "remote", r.RemoteAddr)
	hijacked := &hijacker{ResponseWriter: w}
	conn, err := websocket.Accept(hijacked, r, &websocket.AcceptOptions{OriginPatterns: s.options.Origins, Subprotocols: g.subprotocols})
	if err != nil {
		log.Debug("websocket handshake refused", "error", err)
		return
	}
	s.mu.Lock()
	g.peer.Subprotocol = conn.Subprotocol()
	s.mu.Unlock()
	warnDropped := sync.OnceFunc(func() { log.Warn("dropping websocket messages that nothing subscribes to") })
	err = g.run(connection{conn, &hijacked.under}, func(body []byte) {
		s.mu.Lock()
		subscribers := s.subscribers
		s.mu.Unlock()
		taken := false
		for _, sub := range subscribers {
			if sub.offer(g.peer, body) {
				taken = true
			}
		}
		if !taken {
			warnDropped()
		}
	})
	if errors.Is(err, errSlow) || errors.Is(err, websocket.ErrMessageTooBig) {
		log.Warn("websocket peer disconnected", "error", err)
	} else {
		log.Debug("websocket connection ended", "error", err)
	}
}

func (s *Server) admit(r *http.Request) (g *serverConn, status int, err error) {
	path := root + strings.TrimPrefix(r.URL.Path, root)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closing.Err() != nil {
		return nil, http.StatusServiceUnavailable, errors.New("the server is shutting down")
	}
	if status, err := checkHandshake(s.channels, path, r); err != nil {
		return nil, status, err
	}
	g = &serverConn{socket: s.newSocket(Peer{ID: rand.Text(), Path: path, Request: r})}
	g.subprotocols = acceptable(s.options.Subprotocols, channelsAt(s.channels, path), r)
	if s.paths[path] == nil {
		s.paths[path] = map[*serverConn]struct{}{}
	}
	s.peers[g.peer.ID] = g
	s.paths[path][g] = struct{}{}
	s.running.Add(1)
	return g, 0, nil
}

func (s *Server) remove(g *serverConn) {
	g.abandon(ErrPeerGone)
	s.mu.Lock()
	delete(s.peers, g.peer.ID)
	delete(s.paths[g.peer.Path], g)
	if len(s.paths[g.peer.Path]) == 0 {
		delete(s.paths, g.peer.Path)
	}
	s.signalProgress()
	s.mu.Unlock()
	s.running.Done()
}

// Publish queues the message for the connection that [provider.Message.Peer]
// names, or else for all at its address, which may be none. A broadcast keeps
// pace with the fastest of them, unless that holds up the peers of other paths.
func (s *Server) Publish(ctx context.Context, m *provider.Outgoing) (provider.Position, error) {
	f, err := s.frame(ctx, m)
	if err != nil {
		return provider.Position{}, err
	}
	f.body = slices.Clone(f.body)
	if m.Peer == "" {
		return provider.Position{}, s.broadcast(ctx, pathOf(m.Address), f)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if g := s.peers[m.Peer]; g == nil || !s.queue(g, f) {
		return provider.Position{}, fmt.Errorf("websocket: %w", ErrPeerGone)
	}
	return provider.Position{}, nil
}

func (s *Server) broadcast(ctx context.Context, path string, f frame) error {
	var overdue <-chan time.Time
	for {
		progress := s.tryBroadcast(path, f)
		if progress == nil {
			return nil
		}
		if overdue == nil {
			overdue = time.Tick(broadcastWait)
		}
		select {
		case <-progress:
		case <-overdue:
			s.stopWaiting(path)
		case <-ctx.Done():
			return fmt.Errorf("websocket: every peer is behind: %w", ctx.Err())
		}
	}
}

// tryBroadcast returns nil once f is queued, or else a channel to wait on.
// Without that wait, a burst would overrun even the peers that read at full speed.
func (s *Server) tryBroadcast(path string, f frame) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	ready := true
	for g := range s.paths[path] {
		if g.slow {
			continue
		}
		ready = g.queuedBytes <= s.options.SendBuffer/16
		if ready {
			break
		}
	}
	if !ready {
		if s.progress == nil {
			s.progress = make(chan struct{})
		}
		return s.progress
	}
	for g := range s.paths[path] {
		s.queue(g, f)
	}
	return nil
}

// stopWaiting lets broadcasts run ahead of the peers at path, if their publisher
// may have others to serve.
func (s *Server) stopWaiting(path string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.paths) > 1 {
		for g := range s.paths[path] {
			g.slow = g.queuedBytes > 0
		}
	}
}

// queue reports whether g is still connected. It and signalProgress need the lock.
func (s *Server) queue(g *serverConn, f frame) bool {
	size := len(f.body) + frameOverhead
	if g.queuedBytes > 0 && g.queuedBytes+size > s.options.SendBuffer {
		g.end(errSlow)
	}
	f.done = func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		g.queuedBytes -= size
		g.slow = g.slow && g.queuedBytes > 0
		s.signalProgress()
	}
	if !g.send(f) {
		return false
	}
	g.queuedBytes += size
	return true
}

func (s *Server) signalProgress() {
	if s.progress != nil {
		close(s.progress)
		s.progress = nil
	}
}
