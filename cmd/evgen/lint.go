package main

import (
	"github.com/spf13/cobra"

	"github.com/evgen-dev/evgen/generator"
	"github.com/evgen-dev/evgen/spec/diag"
)

func newLint() *cobra.Command {
	var sources sourceFlags
	cmd := &cobra.Command{
		Use:   "lint [SPEC...]",
		Short: "Report every problem that generate would, and write nothing",
		Long: `Lint reports all of a document's problems in one run, each with its place and its
fix. It exits 1 if there is an error.

With no SPEC it checks every package that evgen.yaml lists.`,
		Example: `  evgen lint orders.asyncapi.yaml --triggers triggers.yaml
  evgen lint orders.asyncapi.yaml --strict --format json`,
		ValidArgsFunction: completeDocuments,
	}
	sources.register(cmd)
	format := choiceFlag(cmd, "format", "how to print the problems (json goes to standard output)", "text", "json")
	strict := cmd.Flags().Bool("strict", false, "exit 1 on a warning too")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var all diag.List
		targets, err := sources.targets(cmd, args, &all)
		if err != nil {
			return err
		}
		for _, t := range targets {
			generator.Analyze(t.Document, t.Options, &all)
		}
		if format.value == "text" {
			all.Print(cmd.ErrOrStderr())
		} else if err := all.WriteJSON(cmd.OutOrStdout()); err != nil {
			return err
		}
		if all.HasErrors() || *strict && len(all.All()) > 0 {
			return errReported
		}
		return nil
	}
	return cmd
}
