package main

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/evgen-dev/evgen/internal/ir/routing"
	"github.com/evgen-dev/evgen/internal/live"
	"github.com/evgen-dev/evgen/spec/diag"
)

type statusCommand struct {
	broker           brokerFlags
	asJSON           func() bool
	channels, groups []string
	triggers         string
}

func newStatus() *cobra.Command {
	var s statusCommand
	cmd := &cobra.Command{
		Use:   "status SPEC",
		Short: "Show each group's lag, waiting keys and dead letters",
		Long: `Status prints a row for each consumer group of the application, on each of its channels.
It creates nothing, and the groups need not be running. It exits 1 if a figure
could not be read.`,
		Example: `  evgen status asyncapi.yaml --triggers triggers.yaml
  evgen status asyncapi.yaml | jq 'select(.lag > 1000 or .deadLetters > 0)'`,
		Args: cobra.ExactArgs(1),
		RunE: s.run,
	}
	s.broker.register(cmd)
	s.asJSON = formatFlag(cmd)
	flags := cmd.Flags()
	flags.StringArrayVarP(&s.channels, "channel", "c", nil, "only the channel of this `NAME` (repeatable)")
	flags.StringArrayVarP(&s.groups, "group", "g", nil, "only the operation, trigger or group of this `NAME` (repeatable)")
	flags.StringVar(&s.triggers, "triggers", "", "show the groups of this trigger `FILE` too")
	return cmd
}

func (s *statusCommand) run(cmd *cobra.Command, args []string) error {
	if err := s.broker.open(cmd, args[0]); err != nil {
		return err
	}
	routes, err := s.broker.routes(cmd, s.triggers)
	if err != nil {
		return err
	}
	channels, err := s.broker.doc.Channels(s.broker.server, s.broker.address, s.channels...)
	if err != nil {
		return usageError{err}
	}
	members, err := s.members(channels, routes)
	if err != nil {
		return err
	}
	return s.broker.connected(cmd, live.Reading, func(session *live.Session) error {
		groups, err := session.Status(cmd.Context(), channels, members)
		if err != nil {
			return err
		}
		if err := s.print(cmd, groups); err != nil {
			return err
		}
		return reportUnread(cmd, groups)
	})
}

// routes reads a trigger file of the document that open has read. With no path it returns none.
func (f *brokerFlags) routes(cmd *cobra.Command, path string) ([]*routing.Route, error) {
	if path == "" {
		return nil, nil
	}
	var diags diag.List
	routes := f.doc.Routes(path, &diags)
	if diags.HasErrors() {
		return nil, report(cmd, &diags)
	}
	return routes, nil
}

func (s *statusCommand) members(channels []*live.Channel, routes []*routing.Route) ([]live.Member, error) {
	own := s.broker.doc.Members(channels, routes)
	if len(s.groups) == 0 && len(own) == 0 {
		return nil, usagef("the application has no consumer group on these channels: pass --triggers, or --group with --channel")
	}
	if len(s.groups) == 0 {
		return own, nil
	}
	var members []live.Member
	for _, name := range s.groups {
		meant, known := live.MembersMeant(name, own, channels)
		// A broker counts all events as the lag of a group that it has never seen, which would hide a typing error.
		if name == "" || !known && len(s.channels) == 0 {
			return nil, usagef("%q is no receiving operation, trigger or group of the application: for any other group, pass its --channel", name)
		}
		members = append(members, meant...)
	}
	return members, nil
}

func (s *statusCommand) print(cmd *cobra.Command, groups []live.GroupStatus) error {
	if s.asJSON() {
		for _, g := range groups {
			if err := printJSON(cmd.OutOrStdout(), g); err != nil {
				return err
			}
		}
		return nil
	}
	rows := [][]string{{"GROUP", "ADDRESS", "LAG", "WAITING KEYS", "WAITING EVENTS", "DEAD LETTERS", "NOTE"}}
	for _, g := range groups {
		rows = append(rows, statusRow(g))
	}
	out := table{out: cmd.OutOrStdout()}
	for _, cells := range rows {
		out.fit(cells...)
	}
	for _, cells := range rows {
		if err := out.row(cells...); err != nil {
			return err
		}
	}
	return nil
}

func statusRow(g live.GroupStatus) []string {
	lag := "-"
	if g.Lag != nil {
		lag = strconv.FormatUint(*g.Lag, 10)
	}
	counts := []string{"?", "?", "?"}
	if g.LetterCounts != nil {
		counts = []string{strconv.Itoa(g.WaitingKeys), strconv.Itoa(g.WaitingEvents), strconv.Itoa(g.DeadLetters)}
	}
	return slices.Concat([]string{g.Group, g.Address, lag}, counts, []string{statusNote(g)})
}

func statusNote(g live.GroupStatus) string {
	switch {
	case g.Error != "":
		return "could not be read"
	case g.SetAside != nil:
		return fmt.Sprintf("%d dead or waiting; telling them apart needs the right to write", *g.SetAside)
	case g.Absent:
		return "not on the broker yet"
	case g.DeadLetters > 0:
		return "oldest dead letter " + clock(g.OldestDeadLetter)
	}
	return ""
}

func reportUnread(cmd *cobra.Command, groups []live.GroupStatus) (verdict error) {
	for _, g := range groups {
		if g.Error != "" {
			fmt.Fprintln(cmd.ErrOrStderr(), printable(fmt.Sprintf("error: group %s at %s: %s", g.Group, g.Address, g.Error)))
			verdict = errReported
		}
	}
	return verdict
}
