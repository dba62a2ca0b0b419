// Package redistest runs the installed Redis on loopback, for tests.
package redistest

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider/internal/daemon"
)

// Server is a Redis with a port and a store of its own.
type Server struct{ daemon *daemon.Server }

// Run starts a server that ends with the test. Where Redis is not installed
// it skips the test, or fails it if the variable CI is set.
func Run(t testing.TB, config ...string) *Server {
	t.Helper()
	s, err := Start(config...)
	daemon.Require(t, err)
	t.Cleanup(s.Close)
	return s
}

// RunClusterNode is [Run] for a lone node of Redis Cluster.
func RunClusterNode(t testing.TB) *Server {
	t.Helper()
	ports, err := daemon.FreePorts(1)
	daemon.Require(t, err)
	return Run(t, "cluster-enabled yes", "cluster-port "+ports[0])
}

// Start starts a server that keeps each write through a crash. Each config is a further line of redis.conf.
func Start(config ...string) (*Server, error) {
	text := func(d *daemon.Server) string {
		return fmt.Sprintf("bind 127.0.0.1\nport %s\ndir %q\nsave \"\"\nappendonly yes\nappendfsync always\n%s\n", d.Port, d.Dir, strings.Join(config, "\n"))
	}
	d, err := daemon.NewServer(text, "redis-server", "redis-server")
	if err != nil {
		return nil, err
	}
	s := &Server{d}
	if err := s.Restart(); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Host returns the server's host and port, which a restart keeps.
func (s *Server) Host() string { return "127.0.0.1:" + s.daemon.Port }

// URL returns the server's address.
func (s *Server) URL() string { return "redis://" + s.Host() }

// Kill ends the server as a crash would, and keeps its store.
func (s *Server) Kill() { s.daemon.Process.Kill() }

// Restart kills the server if it runs, and returns once it has loaded its store again, on the same port.
func (s *Server) Restart() (err error) {
	s.Kill()
	log := s.daemon.LogFile()
	_ = os.Remove(log) // there is none at the first start
	if err := s.daemon.Launch(); err != nil {
		return err
	}
	// Redis listens while it loads, and refuses commands.
	var text []byte
	for start := time.Now(); time.Since(start) < time.Minute; time.Sleep(10 * time.Millisecond) {
		text, err = os.ReadFile(log)
		if err != nil || strings.Contains(string(text), "Ready to accept connections") {
			return err
		}
	}
	return fmt.Errorf("redis-server did not get ready:\n%s", text)
}

// Close ends the server and removes its store.
func (s *Server) Close() { s.daemon.Close() }
