package main

import (
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/evgen-dev/evgen/internal/site"
	"github.com/evgen-dev/evgen/spec/diag"
)

func newDocs() *cobra.Command {
	var sources sourceFlags
	var out, title string
	cmd := &cobra.Command{
		Use:   "docs [SPEC...] --out DIR",
		Short: "Write a static site about the applications, channels and messages",
		Long: `Docs writes a site about the documents, or about those that evgen.yaml lists: who
sends and who receives what, schemas, examples, and what travels on the wire.
The site opens from disk and loads nothing from any host. A later run replaces
the files of the last one, and leaves all others in DIR alone.`,
		Example: `  evgen docs orders.yaml billing.yaml --triggers orders.yaml=triggers.yaml --out site
  evgen docs --title "The shop's events" --out public`,
		ValidArgsFunction: completeDocuments,
	}
	sources.register(cmd)
	cmd.Flags().StringVarP(&out, "out", "o", "", "the `DIR` to write the site into")
	cmd.Flags().StringVar(&title, "title", "", "the site's `TITLE` (default: that of a single document, or \"Events\")")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if out == "" {
			return usagef("say where the site goes, as in --out site")
		}
		system, err := sources.loadSystem(cmd, args)
		if err != nil {
			return err
		}
		if len(system.Applications) == 0 {
			return usagef("name an AsyncAPI document: a folder of schemas describes no application")
		}
		var diags diag.List
		files, err := site.Build(system, title, &diags)
		if diags.HasErrors() {
			return report(cmd, &diags)
		}
		if err != nil {
			return err
		}
		if err := files.Write(out); err != nil {
			return err
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), printable(filepath.Join(out, "index.html")))
		return err
	}
	return cmd
}
