// Package mqtttest runs the installed Mosquitto on loopback, for tests.
package mqtttest

import (
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/runtime/provider/internal/daemon"
)

// Server is a Mosquitto with a port and a store of its own.
type Server struct {
	program, dir, port string
	process            *daemon.Process
}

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
	program, err := daemon.Find("mosquitto", "mosquitto", "/usr/sbin/mosquitto")
	if err != nil {
		return nil, err
	}
	ports, err := daemon.FreePorts(1)
	if err != nil {
		return nil, err
	}
	// Started by root, Mosquitto would become a user that cannot write the store.
	me, err := user.Current()
	if err != nil {
		return nil, err
	}
	s := &Server{program: program, port: ports[0]}
	s.dir, err = os.MkdirTemp("", "mqtttest")
	if err != nil {
		return nil, err
	}
	text := fmt.Sprintf(`user %s
listener %s 127.0.0.1
allow_anonymous true
persistence true
persistence_location %s/
max_queued_messages 0
set_tcp_nodelay true
%s
`, me.Username, s.port, s.dir, strings.Join(config, "\n"))
	if err = os.WriteFile(filepath.Join(s.dir, "mosquitto.conf"), []byte(text), 0o600); err == nil {
		err = s.Restart()
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// URL returns the server's address, which a restart keeps.
func (s *Server) URL() string { return "mqtt://127.0.0.1:" + s.port }

// Stop shuts the server down and keeps its store.
func (s *Server) Stop() { s.process.Stop() }

// Restart stops the server if it runs, and starts it on the same port and store.
func (s *Server) Restart() (err error) {
	s.Stop()
	cmd := exec.Command(s.program, "-c", filepath.Join(s.dir, "mosquitto.conf"))
	s.process, err = daemon.Start(cmd, filepath.Join(s.dir, "log"), s.port, "")
	return err
}

// Close ends the server and removes its store.
func (s *Server) Close() {
	s.process.Kill()
	_ = os.RemoveAll(s.dir) // at worst a temporary directory stays
}
