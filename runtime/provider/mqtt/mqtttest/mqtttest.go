// Package mqtttest runs the installed Mosquitto on loopback, for tests.
package mqtttest

import (
	"fmt"
	"os/user"
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/runtime/provider/internal/daemon"
)

const baseConfig = `user %s
listener %s 127.0.0.1
allow_anonymous true
persistence true
persistence_location %s/
max_queued_messages 0
set_tcp_nodelay true
`

// Server is a Mosquitto with a port and a store of its own.
type Server struct{ daemon *daemon.Server }

// Run starts a server that ends with the test. Where Mosquitto is not installed
// it skips the test, or fails it if the variable CI is set.
func Run(t testing.TB, config ...string) *Server {
	t.Helper()
	s, err := Start(config...)
	daemon.Require(t, err)
	t.Cleanup(s.Close)
	return s
}

// Start starts a server that keeps sessions over a restart and does not bound
// their queues. Each config is a further line of mosquitto.conf.
func Start(config ...string) (*Server, error) {
	// Started by root, Mosquitto would become a user that cannot write the store.
	me, err := user.Current()
	if err != nil {
		return nil, err
	}
	text := func(d *daemon.Server) string {
		return fmt.Sprintf(baseConfig, me.Username, d.Port, d.Dir) + strings.Join(config, "\n") + "\n"
	}
	d, err := daemon.NewServer(text, "mosquitto", "mosquitto", "/usr/sbin/mosquitto")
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

// URL returns the server's address, which a restart keeps.
func (s *Server) URL() string { return "mqtt://127.0.0.1:" + s.daemon.Port }

// Stop shuts the server down and keeps its store.
func (s *Server) Stop() { s.daemon.Process.Stop() }

// Restart stops the server if it runs, and starts it on the same port and store.
func (s *Server) Restart() error {
	s.Stop()
	return s.daemon.Launch("-c")
}

// Close ends the server and removes its store.
func (s *Server) Close() { s.daemon.Close() }
