package main

import (
	"github.com/spf13/cobra"

	"github.com/evgen-dev/evgen/generator"
	"github.com/evgen-dev/evgen/spec/diag"
)

func newLint() *cobra.Command {
	var documents documentFlags
	cmd := &cobra.Command{
		Use:   "lint SPEC...",
		Short: "Report every problem that generate would, and write nothing",
		Long: `Lint reports all of a document's problems in one run, each with its place and its
mend. It exits 1 if there is an error.`,
		Example: `  evgen lint orders.asyncapi.yaml
  evgen lint orders.asyncapi.yaml --strict --format json`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: completeDocuments,
	}
	documents.register(cmd)
	format := choiceFlag(cmd, "format", "text goes to standard error, and json to standard output", "text", "json")
	strict := cmd.Flags().Bool("strict", false, "exit 1 on a warning too")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		load, err := documents.options(cmd)
		if err != nil {
			return err
		}
		var all diag.List
		for _, path := range args {
			generator.Analyze(path, generator.Options{Load: load}, &all)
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
