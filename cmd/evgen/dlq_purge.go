package main

import (
	"bufio"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evgen-dev/evgen/generator/live"
	"github.com/evgen-dev/evgen/runtime/bus"
)

func newDLQPurge() *cobra.Command {
	var (
		f   letterFlags
		yes bool
	)
	cmd := &cobra.Command{
		Use:   "purge SPEC [ID...]",
		Short: "Delete dead letters for good",
		Long: `Purge counts the letters, asks, and then deletes those that it counted. One that
arrives meanwhile is kept.`,
		Example: `  evgen dlq purge asyncapi.yaml --reason malformed --until 720h`,
		Args:    cobra.MinimumNArgs(1),
	}
	f.register(cmd)
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return f.selected(cmd, args, func(letters *live.Letters) error {
			census, err := letters.Census(cmd.Context())
			if err != nil {
				return err
			}
			if census.Total > 0 && !yes && !confirm(cmd, census) {
				return errors.New("nothing was purged: answer y, or pass --yes")
			}
			p := newProgress(cmd, "purged", "dead letter", census.Total)
			defer p.print("\n")
			_, err = census.Purge(cmd.Context(), func(*bus.DeadLetter) { p.step() })
			return err
		})
	}
	return cmd
}

func confirm(cmd *cobra.Command, census live.Census) bool {
	out := cmd.ErrOrStderr()
	for _, group := range slices.Sorted(maps.Keys(census.ByGroup)) {
		fmt.Fprintf(out, "%7d  %s\n", census.ByGroup[group], printable(group))
	}
	fmt.Fprintf(out, "Delete %s for good? [y/N] ", plural(census.Total, "dead letter"))
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n') // no answer is no
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case word := <-answer:
		if !isTerminal(cmd.InOrStdin()) {
			fmt.Fprintln(out)
		}
		return word == "y" || word == "yes"
	case <-cmd.Context().Done():
		fmt.Fprintln(out)
		return false
	}
}
