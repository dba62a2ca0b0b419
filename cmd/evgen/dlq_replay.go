package main

import (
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
		return f.selected(cmd, args, func(letters *live.Letters) error {
			census, err := letters.Census(cmd.Context())
			if err != nil {
				return err
			}
			p := newProgress(cmd, "replayed", "dead letter", census.Total)
			defer p.print("\n")
			_, err = census.Replay(cmd.Context(), func(*bus.DeadLetter) { p.step() })
			return err
		})
	}
	return cmd
}
