// Package redistest runs the installed Redis on loopback, for tests.
package redistest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider/internal/daemon"
)

// Server is a Redis with a port and a store of its own.
type Server struct {
	program, dir, port string
	process            *daemon.Process
}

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
	program, err := daemon.Find("redis-server", "redis-server")
	if err != nil {
		return nil, err
	}
	ports, err := daemon.FreePorts(1)
	if err != nil {
		return nil, err
	}
	s := &Server{program: program, port: ports[0]}
	s.dir, err = os.MkdirTemp("", "redistest")
	if err != nil {
		return nil, err
	}
	text := fmt.Sprintf("bind 127.0.0.1\nport %s\ndir %q\nsave \"\"\nappendonly yes\nappendfsync always\n%s\n", s.port, s.dir, strings.Join(config, "\n"))
	err = os.WriteFile(filepath.Join(s.dir, "redis.conf"), []byte(text), 0o600)
	if err == nil {
		err = s.Restart()
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Host returns the server's host and port, which a restart keeps.
func (s *Server) Host() string { return "127.0.0.1:" + s.port }

// URL returns the server's address.
func (s *Server) URL() string { return "redis://" + s.Host() }

// Kill ends the server as a crash would, and keeps its store.
func (s *Server) Kill() { s.process.Kill() }

// Restart kills the server if it runs, and returns once it has loaded its store again, on the same port.
func (s *Server) Restart() (err error) {
	s.Kill()
	log := filepath.Join(s.dir, "log")
	_ = os.Remove(log) // there is none at the first start
	s.process, err = daemon.Start(exec.Command(s.program, filepath.Join(s.dir, "redis.conf")), log, s.port, "")
	if err != nil {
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
func (s *Server) Close() {
	s.Kill()
	_ = os.RemoveAll(s.dir) // at worst a temporary directory stays
}
