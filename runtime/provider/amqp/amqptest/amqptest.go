// Package amqptest runs the installed RabbitMQ on loopback, for tests.
package amqptest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/runtime/provider/internal/daemon"
)

const protocolHeader = "AMQP\x00\x00\x09\x01"

// Server is a RabbitMQ node with ports, a store and an Erlang port mapper of its own.
type Server struct {
	program, dir, port string
	env                []string
	mapper, node       *daemon.Process
}

// Require takes the error of [Start]. Where RabbitMQ is not installed it skips
// the test, or fails it if the variable CI is set. Any other error fails it.
func Require(t testing.TB, err error) {
	t.Helper()
	daemon.Require(t, err)
}

// Start starts a node, which takes seconds: share it among a package's tests.
// Each config is a further line of rabbitmq.conf.
func Start(config ...string) (*Server, error) {
	// Debian's script on the PATH switches user and writes to the system's directories.
	program, err := daemon.Find("rabbitmq-server", "/usr/lib/rabbitmq/bin/rabbitmq-server", "rabbitmq-server")
	if err != nil {
		return nil, err
	}
	s := &Server{program: program}
	if s.dir, err = os.MkdirTemp("", "amqptest"); err != nil {
		return nil, err
	}
	if err := s.start(config); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Server) start(config []string) error {
	epmd, err := daemon.Find("rabbitmq-server", "epmd")
	if err != nil {
		return err
	}
	ports, err := daemon.FreePorts(3)
	if err != nil {
		return err
	}
	s.port = ports[0]
	for name, text := range map[string]string{
		"rabbitmq.conf": "listeners.tcp.1 = 127.0.0.1:" + s.port + "\n" + strings.Join(config, "\n") + "\n",
		"plugins":       "[].\n",
		"env.conf":      "",
	} {
		if err := os.WriteFile(s.path(name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	s.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + s.dir, "LANG=C.UTF-8",
		"ERL_EPMD_ADDRESS=127.0.0.1", "ERL_EPMD_PORT=" + ports[1],
		"RABBITMQ_NODENAME=rabbit@localhost", "RABBITMQ_DIST_PORT=" + ports[2],
		"RABBITMQ_CONFIG_FILE=" + s.path("rabbitmq.conf"), "RABBITMQ_CONF_ENV_FILE=" + s.path("env.conf"),
		"RABBITMQ_ADVANCED_CONFIG_FILE=" + s.path("advanced.config"), "RABBITMQ_ENABLED_PLUGINS_FILE=" + s.path("plugins"),
		"RABBITMQ_MNESIA_BASE=" + s.path("store"), "RABBITMQ_LOG_BASE=" + s.dir, "RABBITMQ_LOGS=-",
		// With this the script becomes the node, so that signals reach it.
		"RABBITMQ_ALLOW_INPUT=true",
		// Schedulers that spin while idle would starve the test.
		"RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=-noinput -start_epmd false -kernel inet_dist_use_interface {127,0,0,1} +sbwt none +sbwtdcpu none +sbwtdio none" +
			// A retry that falls due while the node starts is otherwise sent again only after three minutes.
			" -rabbit dead_letter_worker_publisher_confirm_timeout 5000",
	}
	if s.mapper, err = daemon.Start(s.command(epmd), s.path("log"), ports[1], ""); err != nil {
		return err
	}
	return s.Restart()
}

func (s *Server) path(name string) string { return filepath.Join(s.dir, name) }

func (s *Server) command(program string) *exec.Cmd {
	cmd := exec.Command(program)
	cmd.Dir, cmd.Env = s.dir, s.env
	return cmd
}

// URL returns the node's address, which a restart keeps. It accepts RabbitMQ's default user.
func (s *Server) URL() string { return "amqp://127.0.0.1:" + s.port }

// Stop shuts the node down and keeps its store.
func (s *Server) Stop() { s.node.Stop() }

// Kill ends the node as a crash would, and keeps its store.
func (s *Server) Kill() { s.node.Kill() }

// Restart stops the node if it runs, and starts it on the same port and store.
func (s *Server) Restart() (err error) {
	s.Stop()
	s.node, err = daemon.Start(s.command(s.program), s.path("log"), s.port, protocolHeader)
	return err
}

// Close ends the node and its port mapper, and removes its store.
func (s *Server) Close() {
	s.node.Kill()
	s.mapper.Kill()
	_ = os.RemoveAll(s.dir) // at worst a temporary directory stays
}
