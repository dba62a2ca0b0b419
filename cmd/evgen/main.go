// Evgen generates typed Go publishers, consumers and validators from AsyncAPI documents.
//
// Run "evgen help" for its commands. It exits 0 on success, 1 on a finding and 2 on a wrong call.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
)

const (
	exitFinding   = 1
	exitWrongCall = 2
)

// errReported ends a command that has already printed its findings.
var errReported = errors.New("findings were reported")

// usageError is a wrong call that only the command itself can notice.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func main() { os.Exit(run()) }

func run() int {
	root := newRoot()
	// Cobra returns its own complaints as plain errors. They are those that come before a command starts.
	started := false
	markStart(root, &started)
	cmd, err := root.ExecuteC()
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errReported):
		return exitFinding
	case !started || errors.As(err, new(usageError)):
		fmt.Fprintf(os.Stderr, "evgen: %v\nRun '%s --help' for usage.\n", err, cmd.CommandPath())
		return exitWrongCall
	}
	fmt.Fprintln(os.Stderr, "evgen:", err)
	return exitFinding
}

// holdSignals is for work that must end in order. From here on, a first signal ends the command's context and only a
// second the process. Until then one is enough, since reading and comparing documents watch no context.
func holdSignals(cmd *cobra.Command) {
	ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)
	cmd.SetContext(ctx)
}

func markStart(cmd *cobra.Command, started *bool) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*started = true
			return run(cmd, args)
		}
	}
	for _, sub := range cmd.Commands() {
		markStart(sub, started)
	}
}
