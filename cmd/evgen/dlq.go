package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/evgen-dev/evgen/internal/live"
	"github.com/evgen-dev/evgen/internal/trigger"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/spec/diag"
)

func newDLQ() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dlq",
		Short: "List, show, replay and purge dead letters",
		Long: `Dlq works on the dead letters of the document's own operations and triggers. Other
services may keep letters at the same addresses, which --group and --all-groups
reach. An ID is that of a letter or of its event.`,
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
	triggers            string
	allGroups           bool
	reason              *choice
}

const anyReason = "any"

func (f *letterFlags) register(cmd *cobra.Command) {
	f.broker.register(cmd)
	flags := cmd.Flags()
	flags.StringArrayVarP(&f.channels, "channel", "c", nil, "only the channel of this `NAME` (repeatable)")
	flags.StringArrayVarP(&f.messages, "message", "m", nil, "only the message of this `NAME` (repeatable)")
	flags.StringVarP(&f.group, "group", "g", "", "only the operation, trigger or group of this `NAME`, which may be another service's")
	flags.BoolVar(&f.allGroups, "all-groups", false, "take the letters of every group, other services' too")
	flags.StringVar(&f.triggers, "triggers", "", "the document's trigger `FILE`, for triggers that set their own group")
	flags.StringVar(&f.since, "since", "", "only the letters from this `TIME` on: RFC 3339, or an age such as 1h")
	flags.StringVar(&f.until, "until", "", "only the letters before this `TIME`")
	f.reason = choiceFlag(cmd, "reason", "only the letters with this reason", anyReason,
		string(provider.ReasonMalformed), string(provider.ReasonInvalid), string(provider.ReasonUnknown), string(provider.ReasonAmbiguous),
		string(provider.ReasonUndecryptable), string(provider.ReasonPermanent), string(provider.ReasonExhausted), string(provider.ReasonCrashed))
}

func (f *letterFlags) filters() bool {
	return len(f.channels)+len(f.messages) > 0 || f.group+f.since+f.until != "" || f.reason.value != anyReason
}

// selected runs work on the letters that the flags and the arguments, SPEC [ID...], select. It creates nothing.
func (f *letterFlags) selected(cmd *cobra.Command, args []string, work func(*live.Letters) error) error {
	sel, err := f.selection(cmd, args)
	if err != nil {
		return err
	}
	return f.withLetters(cmd, live.Reading, sel, work)
}

// selection reads the document, and connects to nothing.
func (f *letterFlags) selection(cmd *cobra.Command, args []string) (sel live.Selection, err error) {
	sel.IDs = args[1:]
	if f.reason.value != anyReason {
		sel.Reason = provider.Reason(f.reason.value)
	}
	// An unset shell variable must not widen a purge to every letter.
	for _, name := range []string{"group", "since", "until"} {
		if flag := cmd.Flags().Lookup(name); flag.Changed && flag.Value.String() == "" {
			return sel, usagef("--%s is empty", name)
		}
	}
	sel.Since, err = optionalTime("--since", f.since)
	if err != nil {
		return sel, err
	}
	sel.Until, err = optionalTime("--until", f.until)
	if err != nil {
		return sel, err
	}
	if err := f.broker.open(cmd, args[0]); err != nil {
		return sel, err
	}
	sel.Groups, err = f.groups(cmd)
	if err != nil {
		return sel, err
	}
	sel.Types, err = f.broker.messageNames(f.messages)
	if err != nil {
		return sel, err
	}
	sel.Channels, err = f.broker.doc.Channels(f.broker.server, f.broker.address, f.channels...)
	if err != nil {
		return sel, usageError{err}
	}
	return sel, nil
}

func (f *letterFlags) groups(cmd *cobra.Command) (live.Groups, error) {
	var triggers []*trigger.Trigger
	if f.triggers != "" {
		var diags diag.List
		triggers = trigger.Load(f.triggers, &diags)
		if diags.HasErrors() {
			return live.Groups{}, report(cmd, &diags)
		}
	}
	switch {
	case f.allGroups && f.group != "":
		return live.GroupNamed(f.group), nil
	case f.allGroups:
		return live.EveryGroup, nil
	case f.group != "":
		return f.broker.doc.GroupsMeant(f.group, triggers), nil
	}
	return f.broker.doc.OwnGroups(triggers), nil
}

// withLetters connects, runs work, and then says what the selection did not reach.
func (f *letterFlags) withLetters(cmd *cobra.Command, purpose live.Purpose, sel live.Selection, work func(*live.Letters) error) error {
	return f.broker.connected(cmd, purpose, func(s *live.Session) error {
		letters, err := s.Letters(cmd.Context(), sel)
		if err != nil {
			return err
		}
		err = work(letters)
		out := cmd.ErrOrStderr()
		if len(letters.Absent) > 0 {
			fmt.Fprintln(out, "not on the broker yet:", printable(strings.Join(letters.Absent, ", ")))
		}
		if len(letters.LeftOut) > 0 && f.group == "" {
			fmt.Fprintln(out, "left out, as they are of groups that are not the document's; --group or --all-groups takes them:")
			printGroups(out, letters.LeftOut)
		}
		return err
	})
}

// printGroups prints a count for each group.
func printGroups(out io.Writer, counts map[string]int) {
	for _, group := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(out, "%7d  %s\n", counts[group], printable(cmp.Or(group, "(no group)")))
	}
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
