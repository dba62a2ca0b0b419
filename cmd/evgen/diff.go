package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/evgen-dev/evgen/internal/check"
	"github.com/evgen-dev/evgen/internal/diff"
	"github.com/evgen-dev/evgen/internal/system"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

func newDiff() *cobra.Command {
	var (
		sources sourceFlags
		review  reviewFlags
	)
	cmd := &cobra.Command{
		Use:   "diff OLD NEW [OTHER...]",
		Short: "List the changes between two documents, and fail on a breaking one",
		Long: `Diff lists what has changed on the wire, and exits 1 if a change breaks other
applications or if it cannot tell.

OLD is a file, a git revision that holds NEW, or REVISION:PATH.

Given the other applications' documents, as OTHER or with --config, it names those
that the change breaks, and the order in which to deploy.`,
		Example: `  evgen diff old.yaml asyncapi.yaml
  evgen diff origin/main asyncapi.yaml --format markdown
  evgen diff origin/main orders.yaml billing.yaml shipping.yaml`,
		Args:              cobra.MinimumNArgs(2),
		ValidArgsFunction: completeDocuments,
	}
	sources.register(cmd)
	config := cmd.Flags().Lookup("config")
	config.Usage = "take the other applications' documents from `FILE`, such as evgen.yaml"
	config.DefValue = ""
	review.register(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		withOthers := len(args) > 2 || config.Changed
		if !withOthers && len(sources.triggers) > 0 {
			return usagef("--triggers needs the other applications' documents")
		}
		waivers, err := review.waivers(cmd)
		if err != nil {
			return err
		}
		after, errAfter := sources.load(cmd, args[1])
		before, errBefore := sources.loadOld(cmd, args[0], args[1])
		if err := cmp.Or(errBefore, errAfter); err != nil {
			return err
		}
		if !withOthers {
			result := check.Diff(before, after, waivers)
			return review.print(cmd, result, result.Breaks())
		}
		changed, others, err := sources.loadAround(cmd, args, after)
		if err != nil {
			return err
		}
		// The trigger file is the new document's, so what does not fit the old one is left out.
		old := system.Describe(changed.File, before, new(diag.List))
		result := check.DiffAmong(old, changed, others, waivers)
		return review.print(cmd, result, result.Breaks())
	}
	return cmd
}

// loadAround returns the application of NEW, and the others. A pattern such as *.yaml may name OLD and NEW among them.
func (f *sourceFlags) loadAround(cmd *cobra.Command, args []string, after *spec.Document) (*system.Application, []*system.Application, error) {
	var documents []string
	if len(args) > 2 {
		documents = args[1:]
	}
	var diags diag.List
	files, err := f.files(cmd, documents, &diags)
	if err != nil {
		return nil, nil, err
	}
	own := system.File{Document: args[1]}
	var rest []system.File
	for _, file := range files {
		switch {
		case sameFile(file.Document, args[1]):
			own.Triggers = cmp.Or(own.Triggers, file.Triggers)
		case !sameFile(file.Document, args[0]):
			rest = append(rest, file)
		}
	}
	changed := system.Describe(own, after, &diags)
	others := system.Load(rest, &diags)
	if others == nil {
		return nil, nil, report(cmd, &diags)
	}
	if len(others.Applications) == 0 {
		return nil, nil, usagef("none of the documents is another application's")
	}
	return changed, others.Applications, nil
}

func sameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}

// loadOld is load for a name that is a git revision unless it is a file.
func (f *documentFlags) loadOld(cmd *cobra.Command, name, current string) (*spec.Document, error) {
	// A branch may have the name of a folder.
	if info, err := os.Stat(name); err == nil && !info.IsDir() || errors.Is(err, fs.ErrPermission) {
		return f.load(cmd, name)
	}
	opts, err := f.options(cmd)
	if err != nil {
		return nil, err
	}
	var diags diag.List
	doc, err := diff.LoadRevision(cmd.Context(), name, current, opts, &diags)
	if err != nil {
		return nil, fmt.Errorf("%s is neither a file nor a git revision: %w", name, err)
	}
	if diags.HasErrors() {
		return nil, report(cmd, &diags)
	}
	return doc, nil
}
