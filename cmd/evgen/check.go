package main

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/evgen-dev/evgen/internal/check"
	"github.com/evgen-dev/evgen/spec/diag"
)

func newCheck() *cobra.Command {
	var (
		sources sourceFlags
		review  reviewFlags
	)
	cmd := &cobra.Command{
		Use:   "check [SPEC...]",
		Short: "Prove that each application accepts all that the others send it",
		Long: `Check matches the documents by what is on the wire, and exits 1 if a receiver
refuses something that a sender may send, or if it cannot tell. It needs no broker.

With no SPEC it checks the documents that evgen.yaml lists.`,
		Example: `  evgen check orders.yaml billing.yaml shipping.yaml
  evgen check */asyncapi.yaml --format github`,
		ValidArgsFunction: completeDocuments,
	}
	sources.register(cmd)
	review.register(cmd)
	strict := cmd.Flags().Bool("strict", false, "exit 1 on a warning too")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		waivers, err := review.waivers(cmd)
		if err != nil {
			return err
		}
		system, err := sources.loadSystem(cmd, args)
		if err != nil {
			return err
		}
		if len(system.Applications) < 2 {
			return usagef("check compares applications, so it needs two documents or more; evgen lint checks one")
		}
		result := check.Check(system)
		result.Waive(waivers)
		return review.print(cmd, result, result.Fails(*strict))
	}
	return cmd
}

// reviewFlags are the flags of the commands whose findings are reviewed in a pull request.
type reviewFlags struct {
	format     *choice
	waiverFile string
}

func (f *reviewFlags) register(cmd *cobra.Command) {
	f.format = choiceFlag(cmd, "format", "how to print the result", "text", "markdown", "json", "github")
	cmd.Flags().StringVar(&f.waiverFile, "waivers", check.WaiverFile, "accept the reviewed findings that `FILE` lists")
}

func (f *reviewFlags) waivers(cmd *cobra.Command) (check.Waivers, error) {
	var diags diag.List
	waivers, err := check.ReadWaivers(f.waiverFile, &diags)
	switch {
	case errors.Is(err, fs.ErrNotExist) && !cmd.Flags().Changed("waivers"):
		return waivers, nil
	case err != nil:
		return waivers, fmt.Errorf("cannot read the waivers: %w", err)
	}
	return waivers, report(cmd, &diags)
}

// reviewable is a result in each of the formats.
type reviewable interface {
	Text() string
	Markdown() string
	JSON() string
	GitHub() string
}

func (f *reviewFlags) print(cmd *cobra.Command, result reviewable, fails bool) error {
	formats := map[string]func() string{"text": result.Text, "markdown": result.Markdown, "json": result.JSON, "github": result.GitHub}
	_, err := fmt.Fprint(cmd.OutOrStdout(), formats[f.format.value]())
	if err == nil && fails {
		return errReported
	}
	return err
}
