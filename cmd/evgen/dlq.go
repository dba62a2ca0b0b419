package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/evgen-dev/evgen/internal/live"
	"github.com/evgen-dev/evgen/runtime/provider"
)

func newDLQ() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dlq",
		Short: "List, show, replay and purge dead letters",
		Long: `Dlq works on the dead letters that the broker holds for a document's channels,
whether an operation or a trigger gave up on them. An ID is that of a letter or
of its event.`,
		Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return usagef("dlq needs a command: list, show, replay or purge")
		},
	}
	cmd.AddCommand(newDLQList(), newDLQShow(), newDLQReplay(), newDLQPurge())
	return cmd
}

// letterFlags are the flags by which every dlq command selects letters.
type letterFlags struct {
	broker              brokerFlags
	channels, messages  []string
	group, since, until string
	reason              *choice
}

const anyReason = "any"

func (f *letterFlags) register(cmd *cobra.Command) {
	f.broker.register(cmd)
	flags := cmd.Flags()
	flags.StringArrayVarP(&f.channels, "channel", "c", nil, "only the channel of this `NAME` (repeatable)")
	flags.StringArrayVarP(&f.messages, "message", "m", nil, "only the message of this `NAME` (repeatable)")
	flags.StringVarP(&f.group, "group", "g", "", "only the group, operation or trigger of this `NAME`")
	flags.StringVar(&f.since, "since", "", "only the letters from this `TIME` on: RFC 3339, or an age such as 1h")
	flags.StringVar(&f.until, "until", "", "only the letters before this `TIME`")
	f.reason = choiceFlag(cmd, "reason", "only the letters with this reason", anyReason,
		string(provider.ReasonMalformed), string(provider.ReasonInvalid), string(provider.ReasonUnknown), string(provider.ReasonAmbiguous),
		string(provider.ReasonUndecryptable), string(provider.ReasonPermanent), string(provider.ReasonExhausted), string(provider.ReasonCrashed))
}

func (f *letterFlags) filters() bool {
	return len(f.channels)+len(f.messages) > 0 || f.group+f.since+f.until != "" || f.reason.value != anyReason
}

// selected runs work on the letters that the flags and the arguments, SPEC [ID...], select.
func (f *letterFlags) selected(cmd *cobra.Command, args []string, work func(*live.Letters) error) (err error) {
	sel := live.Selection{IDs: args[1:], Group: f.group}
	if f.reason.value != anyReason {
		sel.Reason = provider.Reason(f.reason.value)
	}
	// An unset shell variable must not widen a purge to every letter.
	for _, name := range []string{"group", "since", "until"} {
		if flag := cmd.Flags().Lookup(name); flag.Changed && flag.Value.String() == "" {
			return usagef("--%s is empty", name)
		}
	}
	if sel.Since, err = optionalTime("--since", f.since); err != nil {
		return err
	}
	if sel.Until, err = optionalTime("--until", f.until); err != nil {
		return err
	}
	if err := f.broker.open(cmd, args[0]); err != nil {
		return err
	}
	if sel.Types, err = f.broker.messageNames(f.messages); err != nil {
		return err
	}
	if sel.Channels, err = f.broker.doc.Channels(f.broker.server, f.broker.address, f.channels...); err != nil {
		return usageError{err}
	}
	return f.broker.connected(cmd, func(s *live.Session) error {
		letters, err := s.Letters(cmd.Context(), sel)
		if err != nil {
			return err
		}
		return work(letters)
	})
}

func optionalTime(flag, text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	t, err := live.ParseTime(text)
	if err != nil {
		return t, usagef("%s: %w", flag, err)
	}
	return t, nil
}
