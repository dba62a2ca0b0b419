// Package child runs a part of the calling program in a process of its own,
// which can be killed, and whose CPU time is apart from its parent's.
package child

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
)

const roleVariable = "EVGEN_BENCH_ROLE"

// Serve runs main and exits if this process was started in that role, and
// otherwise returns. main should return once its standard input has ended.
func Serve(role string, main func(args []string) error) {
	if os.Getenv(roleVariable) != role {
		return
	}
	if err := main(os.Args[1:]); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", role, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// Process is a running child. Its input ends with its parent, so none is left behind.
type Process struct {
	cmd    *exec.Cmd
	in     io.WriteCloser
	out    *bufio.Reader
	exited chan struct{}
	// exitErr is set when exited closes.
	exitErr error
}

// Start runs this program again in a role. What it prints on standard error goes to log.
func Start(role string, log io.Writer, args ...string) (*Process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	p := &Process{cmd: exec.Command(self, args...), exited: make(chan struct{})}
	p.cmd.Env = append(os.Environ(), roleVariable+"="+role)
	p.cmd.Stderr = log
	dieWithParent(p.cmd)
	p.in, err = p.cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := p.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	p.out = bufio.NewReader(out)
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		p.exitErr = p.cmd.Wait()
		close(p.exited)
	}()
	return p, nil
}

// PID returns the process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Ask sends the child a line and returns the next one that it prints.
func (p *Process) Ask(question string) (string, error) {
	_, err := fmt.Fprintln(p.in, question)
	if err == nil {
		question, err = p.out.ReadString('\n')
	}
	if err != nil {
		return "", fmt.Errorf("child process %d does not answer: %w", p.PID(), err)
	}
	return strings.TrimSpace(question), nil
}

// Answer is the child's side of [Process.Ask]. It returns when the parent stops the child, or dies.
func Answer(answer func(question string) any) {
	for questions := bufio.NewScanner(os.Stdin); questions.Scan(); {
		fmt.Println(answer(questions.Text()))
	}
}

// Signal sends a signal, unless the child has exited.
func (p *Process) Signal(s os.Signal) { _ = p.cmd.Process.Signal(s) }

// Exited reports whether the child has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Wait returns how the child exits.
func (p *Process) Wait() error {
	<-p.exited
	return p.exitErr
}

// Stop ends the child's input, and returns how it exits.
func (p *Process) Stop() error {
	_ = p.in.Close() // a child that is gone already is reported by Wait
	return p.Wait()
}

// Kill sends SIGKILL and waits.
func (p *Process) Kill() {
	p.Signal(os.Kill)
	<-p.exited
}

// PeakMemory returns the largest resident size of a running child, in bytes. It needs Linux.
func (p *Process) PeakMemory() (int, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID()))
	if err != nil {
		return 0, err
	}
	_, value, _ := strings.Cut(string(status), "VmHWM:")
	var kib int
	_, err = fmt.Sscan(value, &kib)
	return kib << 10, err
}

// Killed reports whether an error of [Process.Wait] says that SIGKILL ended the child.
func Killed(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.Sys().(syscall.WaitStatus).Signal() == syscall.SIGKILL
}
