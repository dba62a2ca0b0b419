package main

import (
	"cmp"
	"fmt"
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
		return f.selected(cmd, args, func(letters *live.Letters) error { return listLetters(cmd, letters, asJSON()) })
	}
	return cmd
}

func listLetters(cmd *cobra.Command, letters *live.Letters, asJSON bool) error {
	behindNoLetter, err := letters.CountWaiting(cmd.Context())
	if err != nil {
		return err
	}
	rows := letterTable{table: table{out: cmd.OutOrStdout()}}
	show := rows.add
	if asJSON {
		show = func(l live.Letter) error { return printJSON(cmd.OutOrStdout(), l) }
	}
	count := 0
	for l, err := range letters.All(cmd.Context()) {
		if err == nil {
			err = show(letters.Summary(l))
		}
		if err != nil {
			return err
		}
		count++
	}
	if err := rows.flush(); err != nil {
		return err
	}
	if count == 0 {
		fmt.Fprintln(cmd.ErrOrStderr(), "no dead letters")
	}
	if len(behindNoLetter) > 0 {
		fmt.Fprintln(cmd.ErrOrStderr(), "events that wait behind a long retry, or are being released:")
		printGroups(cmd.ErrOrStderr(), behindNoLetter)
	}
	return nil
}

// letterTable aligns its rows a page at a time, so that any number fits in memory.
type letterTable struct {
	table
	started bool
	page    [][]string
}

func (t *letterTable) add(l live.Letter) error {
	const pageSize = 1000
	if !t.started {
		t.started = true
		t.page = [][]string{{"ID", "DEAD AT", "CHANNEL", "GROUP", "TYPE", "REASON", "ATTEMPTS", "WAITING", "ERROR"}}
	}
	t.page = append(t.page, []string{
		l.ID, clock(l.DeadAt), l.Channel, l.Group, cmp.Or(l.Type, "?"), string(l.Reason), strconv.Itoa(l.Attempts), strconv.Itoa(l.Waiting), l.Error,
	})
	if len(t.page) < pageSize {
		return nil
	}
	return t.flush()
}

func (t *letterTable) flush() error {
	for _, cells := range t.page {
		t.fit(cells...)
	}
	for _, cells := range t.page {
		if err := t.row(cells...); err != nil {
			return err
		}
	}
	t.page = nil
	return nil
}
