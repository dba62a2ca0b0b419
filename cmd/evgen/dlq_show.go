package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evgen-dev/evgen/internal/live"
)

func newDLQShow() *cobra.Command {
	var f letterFlags
	cmd := &cobra.Command{
		Use:   "show SPEC [ID...]",
		Short: "Show dead letters with their events",
		Long: `Show prints each letter with its event, decoded and checked against the document
as it is now. So it tells whether an invalid event would pass if it were replayed.`,
		Example: `  evgen dlq show asyncapi.yaml 3f9c0a7be41d52c86b0e17aa
  evgen dlq show asyncapi.yaml --reason invalid > letters.jsonl`,
		Args: cobra.MinimumNArgs(1),
	}
	f.register(cmd)
	f.broker.registerDecrypt(cmd)
	asJSON := formatFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		show := printLetter
		if asJSON() {
			show = printJSON
		}
		return f.selected(cmd, args, func(letters *live.Letters) error {
			census, err := letters.Census(cmd.Context())
			if err != nil {
				return err
			}
			if census.Total == 0 {
				fmt.Fprintln(cmd.ErrOrStderr(), "no dead letters")
				return nil
			}
			if _, err := letters.CountWaiting(cmd.Context()); err != nil {
				return err
			}
			for l, err := range letters.Counted(census).All(cmd.Context()) {
				if err == nil {
					err = show(cmd.OutOrStdout(), letters.Open(l))
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
	}
	return cmd
}

func printLetter(w io.Writer, l live.Letter) (err error) {
	e := l.Event
	rows := table{out: w}
	rows.fit("Correlation")
	field := func(label, value string) {
		if value != "" {
			err = cmp.Or(err, rows.row(label, value))
		}
	}
	field("Letter", l.ID)
	field("Dead at", clock(l.DeadAt))
	field("Group", l.Group)
	field("Reason", fmt.Sprintf("%s, after %s", l.Reason, plural(l.Attempts, "attempt")))
	field("Error", l.Error)
	if l.Waiting > 0 {
		field("Waiting", plural(l.Waiting, "event")+" of its key, until it is replayed or purged")
	}
	field("Event", l.EventID)
	field("Type", cmp.Or(e.Type, l.Type))
	if e.Version != 0 {
		field("Version", strconv.Itoa(e.Version))
	}
	field("Time", clock(e.Time))
	field("Channel", l.Channel)
	field("Address", e.Address)
	field("Key", e.Key)
	field("Source", e.Source)
	field("Actor", strings.Trim(e.ActorType+":"+e.ActorID, ":"))
	field("Correlation", e.CorrelationID)
	field("Cause", e.CausationID)
	field("Summary", e.Summary)
	for _, name := range slices.Sorted(maps.Keys(e.Headers)) {
		field("Header", name+"="+e.Headers[name])
	}
	field("Status now", strings.TrimSuffix(string(e.Status)+": "+e.Error, ": "))
	var indented bytes.Buffer
	if json.Indent(&indented, bytes.TrimSpace(e.Payload), "", "  ") != nil {
		field("Payload", body(*e))
	}
	label := "Payload"
	for line := range strings.Lines(indented.String()) {
		field(label, strings.TrimSuffix(line, "\n"))
		label = ""
	}
	return cmp.Or(err, rows.row())
}
