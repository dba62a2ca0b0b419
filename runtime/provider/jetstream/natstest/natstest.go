// Package natstest runs a NATS server or cluster with JetStream inside the calling process,
// for tests and examples. It listens on loopback only and needs nothing installed.
package natstest

import (
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

const startTimeout = time.Minute

// Server is an embedded NATS server. Its methods are safe for concurrent use.
type Server struct {
	url string

	mu      sync.Mutex
	options *server.Options
	running *server.Server
	tempDir string
	closed  bool
}

// Option changes the settings that a server starts with. Write your own for
// TLS, users or limits.
type Option func(*server.Options)

// WithStoreDir keeps the streams in dir, which outlives [Server.Close].
// By default they are in a temporary directory.
func WithStoreDir(dir string) Option {
	return func(o *server.Options) { o.StoreDir = dir }
}

// Start runs a server on a free port and returns once it accepts clients.
func Start(options ...Option) (*Server, error) {
	s := &Server{options: &server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, NoSigs: true, NoLog: true,
	}}
	for _, apply := range options {
		apply(s.options)
	}
	if s.options.StoreDir == "" {
		dir, err := os.MkdirTemp("", "natstest-")
		if err != nil {
			return nil, fmt.Errorf("natstest: %w", err)
		}
		s.tempDir = dir
		s.options.StoreDir = dir
	}
	if err := s.start(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.url = s.running.ClientURL()
	s.options.Port = s.running.Addr().(*net.TCPAddr).Port
	return s, nil
}

// TB is the part of [testing.TB] that [Run] uses.
type TB interface {
	Helper()
	Cleanup(func())
	Fatal(args ...any)
}

// Run is [Start] for a test: it fails the test on an error, and closes the
// server when the test ends.
func Run(t TB, options ...Option) *Server {
	t.Helper()
	s, err := Start(options...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Fatal(err)
		}
	})
	return s
}

// URL returns the address for clients. It stays the same through restarts.
func (s *Server) URL() string { return s.url }

// Stop shuts the server down and keeps its streams, as in an outage.
func (s *Server) Stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stop()
}

// Restart stops the server if it runs, and starts it on the same port and streams.
func (s *Server) Restart() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return errors.New("natstest: the server is closed")
	}
	s.stop()
	return s.start()
}

// Close stops the server for good and removes its temporary directory.
func (s *Server) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stop()
	s.closed = true
	return os.RemoveAll(s.tempDir)
}

func (s *Server) start() error {
	srv, err := server.NewServer(s.options.Clone())
	if err != nil {
		return fmt.Errorf("natstest: %w", err)
	}
	log := &fatalLog{}
	srv.SetLogger(log, false, false)
	s.running = srv
	srv.Start()
	err = log.first()
	if err == nil && !srv.ReadyForConnections(startTimeout) {
		err = errors.New("the server did not become ready")
	}
	if err != nil {
		s.stop()
		return fmt.Errorf("natstest: %w", err)
	}
	return nil
}

func (s *Server) stop() {
	if s.running != nil {
		s.running.Shutdown()
		s.running.WaitForShutdown()
		s.running = nil
	}
}
