package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/evgen-dev/evgen/internal/live"
	"github.com/evgen-dev/evgen/runtime/bus"
)

func newDLQReplay() *cobra.Command {
	var f letterFlags
	cmd := &cobra.Command{
		Use:   "replay SPEC [ID...]",
		Short: "Give dead letters back to the groups that failed",
		Long: `Replay queues each letter's event for the group that gave up on it, and for no
other, and then removes the letter. It needs no keys. If it is interrupted, run
it again: the letters that it has not reached are still there.`,
		Example: `  evgen dlq replay asyncapi.yaml --group notifyCustomer --reason exhausted`,
		Args:    cobra.MinimumNArgs(1),
	}
	f.register(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		sel, err := f.selection(cmd, args)
		if err != nil {
			return err
		}
		var census live.Census
		err = f.withLetters(cmd, live.Reading, sel, func(letters *live.Letters) (err error) {
			census, err = letters.Census(cmd.Context())
			return err
		})
		if err != nil {
			return err
		}
		if census.Total == 0 {
			fmt.Fprintln(cmd.ErrOrStderr(), "no dead letters")
			return nil
		}
		// A group may need a new queue for its replays, so the channels that have letters get a second connection, which may create.
		sel.Channels = census.Channels
		return f.withLetters(cmd, live.Replaying, sel, func(letters *live.Letters) error {
			printGroups(cmd.ErrOrStderr(), census.ByGroup)
			p := newProgress(cmd, "replayed", "dead letter", census.Total)
			defer p.print("\n")
			_, err := letters.Counted(census).Replay(cmd.Context(), func(*bus.DeadLetter) { p.step() })
			return err
		})
	}
	return cmd
}
