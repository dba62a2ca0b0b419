package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/evgen-dev/evgen/internal/live"
	"github.com/evgen-dev/evgen/runtime/provider"
)

type tailCommand struct {
	broker   brokerFlags
	asJSON   func() bool
	params   namedValues
	messages []string
	from     string
	count    uint
	idle     time.Duration
}

func newTail() *cobra.Command {
	var t tailCommand
	cmd := &cobra.Command{
		Use:   "tail SPEC [CHANNEL...]",
		Short: "Print events as they pass, decoded and checked",
		Long: `Tail prints the events of the channels, or of all of them, until it is interrupted.
It takes nothing from any consumer group, and creates nothing: a channel that the
broker does not have yet is watched once it does. It exits 1 if an event was invalid.`,
		Example: `  evgen tail asyncapi.yaml orders --param region=eu
  evgen tail asyncapi.yaml --from 1h --idle 2s | jq 'select(.status == "invalid")'`,
		Args: cobra.MinimumNArgs(1),
		RunE: t.run,
	}
	t.broker.register(cmd)
	t.broker.registerDecrypt(cmd)
	t.asJSON = formatFlag(cmd)
	flags := cmd.Flags()
	flags.VarP(&t.params, "param", "p", "only the addresses with this parameter (repeatable)")
	flags.StringArrayVarP(&t.messages, "message", "m", nil, "only the message of this `NAME` (repeatable)")
	flags.StringVar(&t.from, "from", "new", "`START` at new, all, last, lastPerSubject, a sequence, a time or an age such as 1h")
	flags.UintVarP(&t.count, "count", "n", 0, "stop after `N` events")
	flags.DurationVar(&t.idle, "idle", 0, "stop when no event has come for this long")
	return cmd
}

func (t *tailCommand) run(cmd *cobra.Command, args []string) (err error) {
	tail := live.Tail{Params: provider.Headers(t.params)}
	tail.Start, err = live.ParseStart(t.from)
	if err != nil {
		return usagef("--from: %w", err)
	}
	if err := t.broker.open(cmd, args[0]); err != nil {
		return err
	}
	tail.Types, err = t.broker.messageNames(t.messages)
	if err != nil {
		return err
	}
	tail.Channels, err = t.broker.doc.Channels(t.broker.server, t.broker.address, args[1:]...)
	if err == nil {
		err = tail.Narrow()
	}
	if err != nil {
		return usageError{err}
	}
	return t.broker.connected(cmd, live.Reading, func(s *live.Session) error {
		ctx, stop := context.WithCancel(cmd.Context())
		defer stop()
		watch, err := s.Tail(ctx, tail)
		if err != nil {
			return err
		}
		status := "watching " + plural(len(tail.Channels), "channel")
		if len(watch.Absent) > 0 {
			status += "; not on the broker yet: " + strings.Join(watch.Absent, ", ")
		}
		fmt.Fprintln(cmd.ErrOrStderr(), printable(status))
		return t.follow(cmd, watch, t.printer(cmd, tail.Channels))
	})
}

func (t *tailCommand) follow(cmd *cobra.Command, watch *live.Watch, show func(live.Event) error) (verdict error) {
	for seen := uint(0); t.count == 0 || seen < t.count; seen++ {
		var idle <-chan time.Time
		if t.idle > 0 {
			idle = time.After(t.idle)
		}
		select {
		case e := <-watch.Events:
			if err := show(e); err != nil {
				return err
			}
			if e.Status == live.Invalid {
				verdict = errReported
			}
		case err := <-watch.Failed:
			return err
		case <-idle:
			return verdict
		case <-cmd.Context().Done():
			return verdict
		}
	}
	return verdict
}

func (t *tailCommand) printer(cmd *cobra.Command, channels []*live.Channel) func(live.Event) error {
	if t.asJSON() {
		return func(e live.Event) error { return printJSON(cmd.OutOrStdout(), e) }
	}
	rows := table{out: cmd.OutOrStdout()}
	for _, c := range channels {
		for _, m := range c.Messages {
			rows.fit(clock(time.Now()), c.Spec.Address, m.Name(), string(live.Unchecked))
		}
	}
	_ = rows.row("TIME", "ADDRESS", "TYPE", "STATUS", "PAYLOAD") // the first event reports a broken pipe
	return func(e live.Event) error {
		err := rows.row(cmp.Or(clock(e.Time), clock(time.Now())), cmp.Or(e.Address, e.Channel), cmp.Or(e.Type, "?"), string(e.Status), body(e))
		if err == nil && e.Status == live.Invalid {
			err = rows.row("", "", "", "", e.Error)
		}
		return err
	}
}

// body returns an event's payload on one line.
func body(e live.Event) string {
	switch {
	case e.Status == live.Unchecked:
		return "(" + strings.TrimPrefix(e.Error, "decrypt: ") + ": pass --keys)"
	case e.Withheld:
		return "(withheld: pass --decrypt)"
	case e.Bytes != nil:
		return "base64:" + base64.StdEncoding.EncodeToString(e.Bytes)
	case e.Payload != nil:
		var line bytes.Buffer
		_ = json.Compact(&line, e.Payload) // it is valid JSON
		return line.String()
	}
	return e.Text
}
