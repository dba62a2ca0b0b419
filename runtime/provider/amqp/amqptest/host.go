package amqptest

import (
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/evgen-dev/evgen/runtime/provider/internal/daemon"
)

// erlangFlags apply to every Erlang process, the helpers that a node starts included.
// They keep distribution on loopback, and keep idle schedulers from spinning.
const erlangFlags = "-start_epmd false -kernel inet_dist_use_interface {127,0,0,1} " +
	"+S 2:2 +SDcpu 1:1 +SDio 4 +sbwt none +sbwtdcpu none +sbwtdio none"

// installation says where RabbitMQ's scripts and Erlang's programs are.
type installation struct {
	scripts, erlang string
}

func findSystem() (installation, error) {
	// Debian's script on the PATH switches user and writes to the system's directories.
	server, err := daemon.Find("rabbitmq-server", "/usr/lib/rabbitmq/bin/rabbitmq-server", "rabbitmq-server")
	if err != nil {
		return installation{}, err
	}
	epmd, err := daemon.Find("rabbitmq-server", "epmd")
	if err != nil {
		return installation{}, err
	}
	return installation{scripts: filepath.Dir(server), erlang: filepath.Dir(epmd)}, nil
}

func findVersion4() (installation, error) {
	prefix, err := daemon.Installed("rabbitmq")
	if err != nil {
		return installation{}, err
	}
	return installation{scripts: filepath.Join(prefix, "lib", "rabbitmq", "sbin"), erlang: filepath.Join(prefix, "bin")}, nil
}

// host is what the nodes of a cluster share: a directory, a cookie and an Erlang port mapper.
type host struct {
	installation
	dir    string
	env    []string
	mapper *daemon.Process
}

func newHost(find func() (installation, error)) (*host, error) {
	found, err := find()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "amqptest")
	if err != nil {
		return nil, err
	}
	h := &host{installation: found, dir: dir}
	if err := h.startMapper(); err != nil {
		h.close()
		return nil, err
	}
	return h, nil
}

func (h *host) startMapper() error {
	if err := os.WriteFile(filepath.Join(h.dir, ".erlang.cookie"), []byte(rand.Text()), 0o400); err != nil {
		return err
	}
	ports, err := daemon.FreePorts(1)
	if err != nil {
		return err
	}
	h.env = []string{
		"PATH=" + h.erlang + string(os.PathListSeparator) + os.Getenv("PATH"),
		"HOME=" + h.dir,
		"LANG=C.UTF-8",
		"ERL_EPMD_ADDRESS=127.0.0.1",
		"ERL_EPMD_PORT=" + ports[0],
		"ERL_ZFLAGS=" + erlangFlags,
	}
	epmd := exec.Command(filepath.Join(h.erlang, "epmd"))
	epmd.Env = h.env
	h.mapper, err = daemon.Start(epmd, filepath.Join(h.dir, "epmd.log"), ports[0], "")
	return err
}

func (h *host) close() {
	h.mapper.Kill()
	_ = os.RemoveAll(h.dir) // at worst a temporary directory stays
}
