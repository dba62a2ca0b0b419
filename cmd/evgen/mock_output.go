package main

import (
	"cmp"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/evgen-dev/evgen/internal/live"
)

// The senders of an event.
const (
	fromMock        = "mock"
	fromApplication = "app"
)

// mockOutput prints and counts what a mock reports. It implements [live.MockListener].
type mockOutput struct {
	cmd           *cobra.Command
	asJSON, quiet bool
	// activity has a value if the application has sent something since it was last read.
	activity chan struct{}

	mu                              sync.Mutex
	rows                            table
	hasHeading                      bool
	sent, received, invalid, failed int
	// recentFailures holds the texts that were printed since recentSince.
	recentFailures map[string]bool
	recentSince    time.Time
	writeErr       error
}

func newMockOutput(cmd *cobra.Command, asJSON, quiet bool) *mockOutput {
	return &mockOutput{cmd: cmd, asJSON: asJSON, quiet: quiet, activity: make(chan struct{}, 1), rows: table{out: cmd.OutOrStdout()}}
}

// fit makes room in the table for the events of the channels.
func (o *mockOutput) fit(channels []*live.Channel) {
	for _, c := range channels {
		for _, m := range c.Messages {
			o.rows.fit(time.TimeOnly, fromMock, c.Spec.Address, m.Name(), string(live.Unchecked))
		}
	}
}

func (o *mockOutput) Sent(e live.Event) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.sent++
	if !o.quiet {
		o.writeErr = cmp.Or(o.writeErr, o.print(fromMock, e))
	}
}

func (o *mockOutput) Received(e live.Event) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.received++
	if e.Status == live.Invalid {
		o.invalid++
	}
	o.writeErr = cmp.Or(o.writeErr, o.print(fromApplication, e))
	select {
	case o.activity <- struct{}{}:
	default:
	}
}

// Failed prints each cause once in a while, since a broker that is away fails every event alike.
func (o *mockOutput) Failed(err error) {
	const pause = 10 * time.Second
	o.mu.Lock()
	defer o.mu.Unlock()
	o.failed++
	if time.Since(o.recentSince) > pause {
		o.recentFailures = map[string]bool{}
		o.recentSince = time.Now()
	}
	// The mock does not use the document's registry, so that is no remedy here.
	text := strings.Replace(err.Error(), "set schemaRegistryUrl in the server's binding, or ", "", 1)
	if !o.recentFailures[text] {
		o.recentFailures[text] = true
		fmt.Fprintln(o.cmd.ErrOrStderr(), "error:", printable(asFlags.Replace(text)))
	}
}

func (o *mockOutput) print(from string, e live.Event) error {
	if o.asJSON {
		return printJSON(o.cmd.OutOrStdout(), struct {
			From string `json:"from"`
			live.Event
		}{from, e})
	}
	if !o.hasHeading {
		o.hasHeading = true
		_ = o.rows.row("TIME", "FROM", "ADDRESS", "TYPE", "STATUS", "PAYLOAD") // the next row reports a failure
	}
	err := o.rows.row(time.Now().UTC().Format(time.TimeOnly), from, cmp.Or(e.Address, e.Channel), cmp.Or(e.Type, "?"), string(e.Status), body(e))
	if err == nil && e.Status == live.Invalid {
		err = o.rows.row("", "", "", "", "", e.Error)
	}
	return err
}

// finish prints the counts, and returns the verdict.
func (o *mockOutput) finish() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	fmt.Fprintf(o.cmd.ErrOrStderr(), "sent %d, failed %d; the application sent %d, of which %d invalid\n", o.sent, o.failed, o.received, o.invalid)
	if o.writeErr == nil && o.invalid+o.failed > 0 {
		return errReported
	}
	return o.writeErr
}
