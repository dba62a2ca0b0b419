package main

import (
	"cmp"
	"fmt"
	"os/exec"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evgen-dev/evgen/generator"
	"github.com/evgen-dev/evgen/internal/scaffold"
	"github.com/evgen-dev/evgen/spec/diag"
)

func newInit() *cobra.Command {
	var documents documentFlags
	cmd := &cobra.Command{
		Use:   "init [SPEC]",
		Short: "Start a service: a document, its package, a main with handlers, and a test",
		Long: `Init starts a service in a Go module, from SPEC or from a starter document that it
writes as asyncapi.yaml. It never overwrites, and writes nothing if it fails.`,
		Example: `  evgen init
  evgen init api/orders.yaml --dir cmd/worker`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeDocuments,
	}
	documents.register(cmd)
	dir := cmd.Flags().String("dir", ".", "put the service into `DIR`")
	cobra.CheckErr(cmd.MarkFlagDirname("dir"))
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		load, err := documents.options(cmd)
		if err != nil {
			return err
		}
		module, err := scaffold.FindModule(*dir)
		if err != nil {
			return err
		}
		command, next := invocation(module)
		var diags diag.List
		changes, err := scaffold.Plan(module, scaffold.Options{Dir: *dir, Document: strings.Join(args, ""), Load: load, Command: command}, &diags)
		if err := cmp.Or(report(cmd, &diags), err); err != nil {
			return err
		}
		holdSignals(cmd)
		if err := generator.Apply(changes); err != nil {
			return err
		}
		var out strings.Builder
		for _, c := range changes {
			fmt.Fprintln(&out, "wrote", c.Path)
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s\nNext: %s\n", &out, next)
		return err
	}
	return cmd
}

// invocation returns how go generate is to run evgen in a module, and what the user is to run next.
func invocation(m *scaffold.Module) (command, next string) {
	next = "go generate ./... && go mod tidy && go test ./..."
	if m.HasTool {
		return "go tool evgen", next
	}
	if _, err := exec.LookPath("evgen"); err == nil {
		return "evgen", next
	}
	return "go tool evgen", "go mod edit -tool " + scaffold.ToolPath + " && go mod tidy && " + next
}
