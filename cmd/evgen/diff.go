package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"github.com/evgen-dev/evgen/internal/diff"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

func newDiff() *cobra.Command {
	var documents documentFlags
	cmd := &cobra.Command{
		Use:   "diff OLD NEW",
		Short: "List the changes between two documents, and fail on a breaking one",
		Long: `Diff lists what has changed on the wire, and exits 1 if a change breaks other
applications or if it cannot tell.

OLD is a file, a git revision that holds NEW, or REVISION:PATH.`,
		Example: `  evgen diff old.yaml asyncapi.yaml
  evgen diff origin/main asyncapi.yaml --format markdown`,
		Args:              cobra.ExactArgs(2),
		ValidArgsFunction: completeDocuments,
	}
	documents.register(cmd)
	format := choiceFlag(cmd, "format", "how to print the changes", "text", "markdown", "json")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		after, errAfter := documents.load(cmd, args[1])
		before, errBefore := documents.loadOld(cmd, args[0], args[1])
		if err := cmp.Or(errBefore, errAfter); err != nil {
			return err
		}
		changes := diff.Compare(before, after)
		render := map[string]func() string{"text": changes.Text, "markdown": changes.Markdown, "json": changes.JSON}[format.value]
		if _, err := fmt.Fprint(cmd.OutOrStdout(), render()); err != nil || changes.Breaking() == 0 {
			return err
		}
		return errReported
	}
	return cmd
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
