package main

import (
	"github.com/spf13/cobra"

	"github.com/evgen-dev/evgen/internal/system"
	"github.com/evgen-dev/evgen/spec/diag"
)

// files returns the documents and their trigger files, or those of the configuration file if no document is named.
func (f *sourceFlags) files(cmd *cobra.Command, documents []string, diags *diag.List) ([]system.File, error) {
	targets, err := f.targets(cmd, documents, diags)
	var files []system.File
	for _, t := range targets {
		files = append(files, system.File{Document: t.Document, Triggers: t.Triggers, Load: t.Load})
	}
	return files, err
}

// loadSystem reads the files as one system, and prints diagnostics only if there are errors.
func (f *sourceFlags) loadSystem(cmd *cobra.Command, documents []string) (*system.System, error) {
	var diags diag.List
	files, err := f.files(cmd, documents, &diags)
	if err != nil {
		return nil, err
	}
	s := system.Load(files, &diags)
	if s == nil {
		return nil, report(cmd, &diags)
	}
	return s, nil
}
