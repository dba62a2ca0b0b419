package main

import (
	"bufio"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evgen-dev/evgen/internal/live"
	"github.com/evgen-dev/evgen/runtime/bus"
)

func newDLQPurge() *cobra.Command {
	var (
		f        letterFlags
		yes, all bool
	)
	cmd := &cobra.Command{
		Use:   "purge SPEC [ID...]",
		Short: "Delete dead letters for good",
		Long: `Purge counts the letters by group, asks, and then deletes those that it counted.
One that arrives meanwhile is kept.`,
		Example: `  evgen dlq purge asyncapi.yaml --reason malformed --until 720h`,
		Args:    cobra.MinimumNArgs(1),
	}
	f.register(cmd)
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	cmd.Flags().BoolVar(&all, "all", false, "let --yes stand with no ID and no filter")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		// A script's list of ids may turn out empty.
		if yes && !all && len(args) == 1 && !f.filters() {
			return usagef("with no ID and no filter this would delete every dead letter unasked: pass --all if that is meant")
		}
		return f.selected(cmd, args, func(letters *live.Letters) error {
			census, err := letters.Census(cmd.Context())
			if err != nil {
				return err
			}
			printGroups(cmd.ErrOrStderr(), census.ByGroup)
			if census.Total > 0 && !yes && !confirm(cmd, census) {
				return errors.New("nothing was purged: answer y, or pass --yes")
			}
			p := newProgress(cmd, "purged", "dead letter", census.Total)
			defer p.print("\n")
			if census.Total == 0 {
				return nil
			}
			_, err = letters.Counted(census).Purge(cmd.Context(), func(*bus.DeadLetter) { p.step() })
			return err
		})
	}
	return cmd
}

func confirm(cmd *cobra.Command, census live.Census) bool {
	out := cmd.ErrOrStderr()
	fmt.Fprintf(out, "Delete %s for good? [y/N] ", plural(census.Total, "dead letter"))
	line, err := await(cmd.Context(), func() ([]byte, error) { return bufio.NewReader(cmd.InOrStdin()).ReadBytes('\n') })
	if err != nil || !isTerminal(cmd.InOrStdin()) {
		fmt.Fprintln(out)
	}
	word := strings.ToLower(strings.TrimSpace(string(line)))
	return word == "y" || word == "yes"
}
