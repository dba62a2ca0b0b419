package main

import (
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/evgen-dev/evgen/generator"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// sourceFlags are the flags of a command that reads what generate reads, for any number of documents.
type sourceFlags struct {
	documentFlags
	triggers []string
	config   string
}

func (f *sourceFlags) register(cmd *cobra.Command) {
	f.documentFlags.register(cmd)
	cmd.Flags().StringArrayVar(&f.triggers, "triggers", nil, "the document's trigger `FILE`; with several documents, SPEC=FILE (repeatable)")
	cmd.Flags().StringVar(&f.config, "config", generator.ConfigFile, "with no SPEC, take the documents that `FILE` lists")
}

func (f *sourceFlags) targets(cmd *cobra.Command, documents []string, diags *diag.List) ([]generator.Target, error) {
	load, err := f.options(cmd)
	switch {
	case err != nil:
		return nil, err
	case len(documents) == 0 && len(f.triggers) > 0:
		return nil, usagef("--triggers needs a SPEC")
	case len(documents) == 0:
		return readConfig(cmd, f.config, load, diags)
	case cmd.Flags().Changed("config"):
		return nil, errConfigAndSpec
	}
	targets := make([]generator.Target, len(documents))
	for i, document := range documents {
		targets[i].Document = document
		targets[i].Load = load
	}
	for _, file := range f.triggers {
		i := slices.IndexFunc(documents, func(document string) bool { return strings.HasPrefix(file, document+"=") })
		switch {
		case i >= 0:
			file = strings.TrimPrefix(file, documents[i]+"=")
		case len(documents) == 1:
			i = 0
		default:
			return nil, usagef("say which document the triggers belong to, as in --triggers %s=%s", documents[0], file)
		}
		if targets[i].Triggers != "" {
			return nil, usagef("%s can have only one trigger file", documents[i])
		}
		targets[i].Triggers = file
	}
	return targets, nil
}

var errConfigAndSpec = usagef("--config lists the documents, so it goes without SPEC")

// readConfig returns the targets of the configuration file, to which the flags of reading are added.
func readConfig(cmd *cobra.Command, path string, load spec.Options, diags *diag.List) ([]generator.Target, error) {
	targets, err := generator.ReadConfig(path, diags)
	if errors.Is(err, fs.ErrNotExist) && !cmd.Flags().Changed("config") {
		return nil, usagef("name a document, or list it in %s", path)
	}
	if err != nil || diags.HasErrors() {
		return nil, err
	}
	for i := range targets {
		targets[i].Load.Fetch = load.Fetch
		maps.Copy(targets[i].Load.Map, load.Map)
	}
	return targets, nil
}
