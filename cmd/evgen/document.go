package main

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// documentFlags are the flags of every command that reads a document.
type documentFlags struct {
	refMap []string
	fetch  bool
}

func (f *documentFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.refMap, "ref-map", nil, "read a remote $ref from a local file or folder, as `URL=PATH` (repeatable)")
	cmd.Flags().BoolVar(&f.fetch, "fetch", false, "download missing remote $refs into remote-refs beside the document")
}

func (f *documentFlags) options(cmd *cobra.Command) (spec.Options, error) {
	refMap, err := pairs("--ref-map", "URL=PATH", f.refMap)
	opts := spec.Options{Map: refMap}
	if f.fetch {
		opts.Fetch = spec.Download(cmd.Context())
	}
	return opts, err
}

// pairs reads the values of a flag that are of the form KEY=VALUE.
func pairs(flag, form string, values []string) (map[string]string, error) {
	all := map[string]string{}
	for _, pair := range values {
		// A key that is a URL may hold an equals sign too.
		i := strings.LastIndexByte(pair, '=')
		if i <= 0 || i == len(pair)-1 {
			return nil, usagef("%s %q is not of the form %s", flag, pair, form)
		}
		all[pair[:i]] = pair[i+1:]
	}
	return all, nil
}

// load reads a document for a command that only uses it, and so prints diagnostics only if there are errors.
func (f *documentFlags) load(cmd *cobra.Command, path string) (*spec.Document, error) {
	opts, err := f.options(cmd)
	if err != nil {
		return nil, err
	}
	var diags diag.List
	doc := spec.Load(path, opts, &diags)
	if diags.HasErrors() {
		return nil, report(cmd, &diags)
	}
	return doc, nil
}

// report prints diagnostics, and returns errReported if any is an error.
func report(cmd *cobra.Command, diags *diag.List) error {
	diags.Print(cmd.ErrOrStderr())
	if diags.HasErrors() {
		return errReported
	}
	return nil
}

// completeDocuments offers the files that can be documents.
func completeDocuments(*cobra.Command, []string, string) ([]cobra.Completion, cobra.ShellCompDirective) {
	return []cobra.Completion{"yaml", "yml", "json"}, cobra.ShellCompDirectiveFilterFileExt
}
