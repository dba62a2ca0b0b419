package amqptest

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/runtime/provider/internal/daemon"
)

const protocolHeader = "AMQP\x00\x00\x09\x01"

// Server is a RabbitMQ node with ports and a store of its own.
type Server struct {
	host *host
	// ownsHost is set for a node that is not part of a cluster.
	ownsHost           bool
	name, dir          string
	amqpPort, mqttPort string
	env                []string
	process            *daemon.Process
}

type nodeOptions struct {
	config []string
	mqtt   bool
	// seed names the node whose cluster this one joins.
	seed string
}

func (h *host) startNode(name string, options nodeOptions) (*Server, error) {
	ports, err := daemon.FreePorts(3)
	if err != nil {
		return nil, err
	}
	s := &Server{host: h, name: name + "@localhost", dir: filepath.Join(h.dir, name), amqpPort: ports[0]}
	if options.mqtt {
		s.mqttPort = ports[1]
	}
	if err := s.writeConfig(options); err != nil {
		return nil, err
	}
	s.env = slices.Concat(h.env, []string{
		"RABBITMQ_NODENAME=" + s.name,
		"RABBITMQ_DIST_PORT=" + ports[2],
		"RABBITMQ_CONFIG_FILE=" + s.path("rabbitmq.conf"),
		"RABBITMQ_CONF_ENV_FILE=" + s.path("env.conf"),
		"RABBITMQ_ADVANCED_CONFIG_FILE=" + s.path("advanced.config"),
		"RABBITMQ_ENABLED_PLUGINS_FILE=" + s.path("plugins"),
		"RABBITMQ_MNESIA_BASE=" + s.path("store"),
		"RABBITMQ_LOG_BASE=" + s.dir,
		"RABBITMQ_LOGS=-",
		// With this the script becomes the node, so that signals reach it.
		"RABBITMQ_ALLOW_INPUT=true",
		// A retry that falls due while the node starts is otherwise sent again only after three minutes.
		"RABBITMQ_SERVER_ADDITIONAL_ERL_ARGS=-noinput -rabbit dead_letter_worker_publisher_confirm_timeout 5000",
	})
	if err := s.Restart(); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Server) writeConfig(options nodeOptions) error {
	lines := []string{"listeners.tcp.1 = " + s.Host()}
	plugins := "[]."
	if options.mqtt {
		plugins = "[rabbitmq_mqtt]."
		lines = append(lines, "mqtt.listeners.tcp.1 = 127.0.0.1:"+s.mqttPort)
	}
	if options.seed != "" {
		lines = append(lines,
			"cluster_formation.peer_discovery_backend = classic_config",
			"cluster_formation.classic_config.nodes.1 = "+options.seed,
			"cluster_formation.classic_config.nodes.2 = "+s.name)
	}
	lines = append(lines, options.config...)
	if err := os.Mkdir(s.dir, 0o700); err != nil {
		return err
	}
	files := map[string]string{"rabbitmq.conf": strings.Join(lines, "\n"), "plugins": plugins, "env.conf": ""}
	for name, text := range files {
		if err := os.WriteFile(s.path(name), []byte(text+"\n"), 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (s *Server) path(name string) string { return filepath.Join(s.dir, name) }

func (s *Server) command(script string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.host.scripts, script), args...)
	cmd.Dir = s.dir
	cmd.Env = s.env
	return cmd
}

// Name returns the node's Erlang name, as rabbitmqctl prints it.
func (s *Server) Name() string { return s.name }

// Host returns the node's host and AMQP port, which a restart keeps.
func (s *Server) Host() string { return "127.0.0.1:" + s.amqpPort }

// URL returns the node's AMQP address. It accepts RabbitMQ's default user.
func (s *Server) URL() string { return "amqp://" + s.Host() }

// MQTTURL returns the MQTT address of a node from [StartMQTT]. It accepts anonymous clients.
func (s *Server) MQTTURL() string { return "mqtt://127.0.0.1:" + s.mqttPort }

// Ctl runs rabbitmqctl against the node, and returns what it printed. Each call takes a second or so.
func (s *Server) Ctl(args ...string) (string, error) {
	out, err := s.command("rabbitmqctl", append([]string{"--silent"}, args...)...).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("rabbitmqctl %s: %w: %s", strings.Join(args, " "), err, out)
	}
	return string(out), nil
}

// Stop shuts the node down and keeps its store.
func (s *Server) Stop() { s.process.Stop() }

// Kill ends the node as a crash would, and keeps its store.
func (s *Server) Kill() { s.process.Kill() }

// Restart stops the node if it runs, and starts it on the same ports and store.
func (s *Server) Restart() (err error) {
	s.Stop()
	// The AMQP listener is the last to open, after those of the plugins.
	s.process, err = daemon.Start(s.command("rabbitmq-server"), s.path("log"), s.amqpPort, protocolHeader)
	return err
}

// Close ends the node. Outside a cluster it also ends the port mapper and removes the store.
func (s *Server) Close() {
	s.Kill()
	if s.ownsHost {
		s.host.close()
	}
}
