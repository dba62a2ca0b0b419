package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/evgen-dev/evgen/internal/live"
)

func newDLQList() *cobra.Command {
	var f letterFlags
	cmd := &cobra.Command{
		Use:   "list SPEC [ID...]",
		Short: "List dead letters, without their payloads",
		Example: `  evgen dlq list asyncapi.yaml --group notifyCustomer --since 24h
  evgen dlq list asyncapi.yaml | jq -r .error | sort | uniq -c`,
		Args: cobra.MinimumNArgs(1),
	}
	f.register(cmd)
	asJSON := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return f.selected(cmd, args, func(letters *live.Letters) error {
			rows := [][]string{{"ID", "DEAD AT", "CHANNEL", "GROUP", "TYPE", "REASON", "ATTEMPTS", "ERROR"}}
			out, count := table{out: cmd.OutOrStdout()}, 0
			// Rows are aligned a page at a time, so that any number fits in memory.
			const page = 1000
			flush := func() (err error) {
				for _, cells := range rows {
					out.fit(cells...)
				}
				for _, cells := range rows {
					err = cmp.Or(err, out.row(cells...))
				}
				rows = slices.Delete(rows, 0, len(rows))
				return err
			}
			for l, err := range letters.All(cmd.Context()) {
				if err != nil {
					return err
				}
				if count++; asJSON() {
					err = printJSON(cmd.OutOrStdout(), live.Summary(l))
				} else if rows = append(rows, []string{
					l.ID, clock(l.DeadAt), l.Channel, l.Group, cmp.Or(l.Type, "?"), string(l.Reason), strconv.Itoa(l.Attempts), l.Error,
				}); len(rows) == page {
					err = flush()
				}
				if err != nil {
					return err
				}
			}
			if count == 0 {
				fmt.Fprintln(cmd.ErrOrStderr(), "no dead letters")
			}
			if count == 0 || asJSON() {
				return nil
			}
			return flush()
		})
	}
	return cmd
}
