package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
)

// The files of a script in which its running mock's output is.
const mockStdout, mockStderr = "mock.out", "mock.err"

// startMock is the script command "mock ARGS...". It starts evgen mock, and returns once that is watching.
func startMock(ts *testscript.TestScript, _ bool, args []string) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	ts.Defer(cancel)
	create := func(name string) *os.File {
		file, err := os.Create(ts.MkAbs(name))
		ts.Check(err)
		ts.Defer(func() { _ = file.Close() }) // the mock has written it
		return file
	}
	cmd := exec.CommandContext(ctx, "evgen", append([]string{"mock", "--url", ts.Getenv("URL")}, args...)...)
	cmd.Dir = ts.MkAbs(".")
	cmd.Stdout = create(mockStdout)
	cmd.Stderr = create(mockStderr)
	ts.Check(cmd.Start())
	stageOf(ts).mock = cmd
	awaitMatches(ts, mockStderr, "; watching ", 1)
}

// mocked is "mocked PATTERN N". It waits until the running mock has printed N lines that match.
func mocked(ts *testscript.TestScript, _ bool, args []string) {
	n, err := strconv.Atoi(args[1])
	ts.Check(err)
	awaitMatches(ts, mockStdout, args[0], n)
}

func awaitMatches(ts *testscript.TestScript, file, pattern string, n int) {
	re, err := regexp.Compile(pattern)
	ts.Check(err)
	for deadline := time.Now().Add(patience); len(re.FindAllString(ts.ReadFile(file), n)) < n; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			ts.Fatalf("the mock printed\n%s%s", ts.ReadFile(mockStdout), ts.ReadFile(mockStderr))
		}
	}
}

// interrupt is "interrupt CODE". It presses Ctrl-C on the running mock, which must exit with CODE, and prints its output.
func interrupt(ts *testscript.TestScript, _ bool, args []string) {
	cmd := stageOf(ts).mock
	ts.Check(cmd.Process.Signal(os.Interrupt))
	_ = cmd.Wait() // the exit code tells
	fmt.Fprint(ts.Stdout(), ts.ReadFile(mockStdout))
	fmt.Fprint(ts.Stderr(), ts.ReadFile(mockStderr))
	if code := cmd.ProcessState.ExitCode(); strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// outage stops NATS until the running mock has reported a failure, and then waits until the mock sends again.
func outage(ts *testscript.TestScript, _ bool, _ []string) {
	server := stageOf(ts).server.(natsServer)
	server.Stop()
	awaitMatches(ts, mockStderr, "(?m)^error: ", 1)
	sent := strings.Count(ts.ReadFile(mockStdout), "\n")
	ts.Check(server.Restart())
	awaitMatches(ts, mockStdout, "\n", sent+1)
}

// expand is "expand FILE". It puts the script's $URL and $REGISTRY into the file.
func expand(ts *testscript.TestScript, _ bool, args []string) {
	values := strings.NewReplacer("${URL}", ts.Getenv("URL"), "${REGISTRY}", ts.Getenv("REGISTRY"))
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(values.Replace(ts.ReadFile(args[0]))), 0o600))
}
