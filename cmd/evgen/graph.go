package main

import (
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/evgen-dev/evgen/generator"
	"github.com/evgen-dev/evgen/internal/graph"
	"github.com/evgen-dev/evgen/spec/diag"
)

func newGraph() *cobra.Command {
	var sources sourceFlags
	cmd := &cobra.Command{
		Use:   "graph [SPEC...]",
		Short: "Draw applications, channels, messages, triggers and dead letters, as Mermaid",
		Long: `Graph prints a Mermaid flowchart of the documents, or of those that evgen.yaml
lists. Applications meet at the channels whose address they share.`,
		Example: `  evgen graph orders.asyncapi.yaml --triggers triggers.yaml > orders.mmd
  evgen graph orders.yaml billing.yaml --triggers orders.yaml=triggers.yaml`,
		ValidArgsFunction: completeDocuments,
	}
	sources.register(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var diags diag.List
		targets, err := sources.targets(cmd, args, &diags)
		if err != nil {
			return err
		}
		applications := applicationsOf(targets, &diags)
		if diags.HasErrors() {
			return report(cmd, &diags)
		}
		text, err := graph.Draw(applications).Mermaid()
		if err == nil {
			_, err = cmd.OutOrStdout().Write(text)
		}
		return err
	}
	return cmd
}

// applicationsOf gives each document once, although several packages may be generated from it.
func applicationsOf(targets []generator.Target, diags *diag.List) (applications []graph.Application) {
	places := map[string]int{}
	for _, t := range targets {
		p := generator.Analyze(t.Document, generator.Options{Load: t.Load, Triggers: t.Triggers}, diags)
		if p == nil {
			continue
		}
		a := graph.Application{Document: p.Wire}
		if p.Triggers != nil {
			for _, r := range p.Triggers.Routes {
				a.Routes = append(a.Routes, r.Route)
			}
		}
		if i, seen := places[filepath.Clean(t.Document)]; !seen {
			places[filepath.Clean(t.Document)] = len(applications)
			applications = append(applications, a)
		} else if len(a.Routes) > 0 {
			applications[i] = a
		}
	}
	return applications
}
