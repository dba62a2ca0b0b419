// Package child runs a part of the calling program in a process of its own,
// which can be killed, and whose CPU time is apart from its parent's.
package child

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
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
	cmd *exec.Cmd
	in  io.WriteCloser
	out *bufio.Reader
}

// Start runs this program again in a role. What it prints on standard error goes to log.
func Start(role string, log io.Writer, args ...string) (*Process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	p := &Process{cmd: exec.Command(self, args...)}
	p.cmd.Env, p.cmd.Stderr = append(os.Environ(), roleVariable+"="+role), log
	if p.in, err = p.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	out, err := p.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	p.out = bufio.NewReader(out)
	return p, p.cmd.Start()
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

// Stop ends the child's input, and returns how it exits.
func (p *Process) Stop() error {
	_ = p.in.Close() // a child that is gone already is reported by Wait
	return p.cmd.Wait()
}

// Kill sends SIGKILL and waits. It returns an error if the child had ended by itself.
func (p *Process) Kill() error {
	_ = p.cmd.Process.Kill()
	if _ = p.cmd.Wait(); p.cmd.ProcessState.Exited() {
		return fmt.Errorf("child process %d ended by itself: %s", p.PID(), p.cmd.ProcessState)
	}
	return nil
}
