// Package daemon runs an installed broker as a child process, for tests.
package daemon

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"
)

// patience is long because brokers start slowly on a busy machine.
const patience = 3 * time.Minute

// Find returns the first of the names or paths that is a program. Its error
// wraps [exec.ErrNotFound] and names the package to install.
func Find(debianPackage string, names ...string) (string, error) {
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s: %w; install it, on Debian with `apt-get install %s`", filepath.Base(names[0]), exec.ErrNotFound, debianPackage)
}

// Require fails the test on err. A missing program only skips it, unless CI is set.
func Require(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, exec.ErrNotFound) && os.Getenv("CI") == "" {
		t.Cleanup(func() {
			if t.Skipped() {
				noticeSkip(t.Name(), err)
			}
		})
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
}

// The system gives out ports from 32768 up, so another test's server could get
// one of those while a broker is starting or restarting.
const firstPort, endPort = 12000, 32768

// claims keeps open, until the process ends, a UDP socket with the number of each port that
// it was given. So no other test picks that port while its broker is starting or down.
var claims sync.Map

// FreePorts returns n different loopback ports that nothing listens on.
func FreePorts(n int) ([]string, error) {
	var ports []string
	for len(ports) < n {
		port := strconv.Itoa(firstPort + rand.N(endPort-firstPort))
		claim, err := net.ListenPacket("udp", "127.0.0.1:"+port)
		if errors.Is(err, syscall.EADDRINUSE) {
			continue
		} else if err != nil {
			return nil, err
		}
		claims.Store(port, claim)
		if !answers(port, "") {
			ports = append(ports, port)
		}
	}
	return ports, nil
}

// answers reports whether the port takes a connection, and answers hello if there is one.
func answers(port, hello string) bool {
	conn, err := net.Dial("tcp", "127.0.0.1:"+port)
	if err != nil {
		return false
	}
	defer conn.Close()
	if hello != "" {
		_, err = io.WriteString(conn, hello)
		err = errors.Join(err, conn.SetReadDeadline(time.Now().Add(5*time.Second)))
		if err == nil {
			_, err = conn.Read(make([]byte, 1))
		}
	}
	return err == nil
}

// Process is a running broker. No goroutine watches it, so a leak check may run beside it.
type Process struct{ cmd *exec.Cmd }

// Start runs cmd with its output in the file log, and waits until it listens on the
// loopback port and answers hello, if that is not empty.
func Start(cmd *exec.Cmd, log, port, hello string) (*Process, error) {
	out, err := os.OpenFile(log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer out.Close()
	// The broker never writes to this pipe: its end is the broker's.
	ended, alive, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer ended.Close()
	cmd.Stdout = out
	cmd.Stderr = out
	cmd.ExtraFiles = []*os.File{alive}
	dieWithParent(cmd)
	if err := errors.Join(cmd.Start(), alive.Close()); err != nil {
		return nil, err
	}
	p := &Process{cmd}
	for start := time.Now(); time.Since(start) < patience; {
		if answers(port, hello) {
			return p, nil
		}
		if err := ended.SetReadDeadline(time.Now().Add(20 * time.Millisecond)); err != nil {
			break
		}
		if _, err := ended.Read(make([]byte, 1)); !errors.Is(err, os.ErrDeadlineExceeded) {
			break
		}
	}
	p.Kill()
	text, _ := os.ReadFile(log)
	return nil, fmt.Errorf("%s did not start:\n%s", cmd.Path, text[max(0, len(text)-4000):])
}

// Stop asks the process to shut down, and waits. A nil or ended process is left alone.
func (p *Process) Stop() { p.signal(syscall.SIGTERM) }

// Kill ends the process as a crash would.
func (p *Process) Kill() { p.signal(os.Kill) }

func (p *Process) signal(s os.Signal) {
	if p == nil || p.cmd.Process.Signal(s) != nil {
		return
	}
	defer time.AfterFunc(patience, func() { _ = p.cmd.Process.Kill() }).Stop()
	_ = p.cmd.Wait() // the status is the signal's
}
