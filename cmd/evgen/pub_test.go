package main

import (
	"errors"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/evgen-dev/evgen/internal/live"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/spec/diag"
)

func TestLinesStopAfterAPartThatFails(t *testing.T) {
	var lines []live.Input
	for i := range 20 {
		lines = append(lines, live.Input{Pos: diag.Pos{File: "in", Line: i + 1, Column: 1}})
	}
	var complaints strings.Builder
	cmd, shown := new(cobra.Command), 0
	cmd.SetErr(&complaints)
	err := publishLines(cmd, lines, func(bus.Receipt) error { shown++; return nil }, func(part []live.Input) ([]bus.Outcome, error) {
		outcomes := make([]bus.Outcome, len(part))
		for i, in := range part {
			if in.Pos.Line == 5 {
				outcomes[i].Err = errors.New("too large")
			}
		}
		return outcomes, nil
	})
	const want = "6 of 20 lines were published: all up to line 7, but for those named above"
	if err == nil || err.Error() != want || shown != 6 || complaints.String() != "in:5:1: error: too large\n" {
		t.Errorf("%d shown; %v; %s", shown, err, &complaints)
	}
}
