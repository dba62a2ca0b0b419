package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/evgen-dev/evgen/generator"
	"github.com/evgen-dev/evgen/internal/ir"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

type generateFlags struct {
	documentFlags
	target          generator.Target
	shared, goTypes []string
	config          string
	check           bool
}

func newGenerate() *cobra.Command {
	var f generateFlags
	cmd := &cobra.Command{
		Use:   "generate [SPEC --out DIR]",
		Short: "Write the Go package for a document",
		Long: `Generate writes one Go package straight into DIR. It replaces or removes only
files that it wrote, and changes nothing if it fails. It refuses to drop a consumer
group of the package in DIR for a new one, which would handle old events again.

SPEC may be a folder of JSON Schema files, whose types other packages then take
with --shared. With no SPEC it generates every package that evgen.yaml lists.`,
		Example: `  evgen generate orders.asyncapi.yaml --out orders
  evgen generate orders.asyncapi.yaml --out orders --check

  //go:generate go tool evgen generate orders.asyncapi.yaml --out orders`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeDocuments,
		RunE: func(cmd *cobra.Command, args []string) error {
			targets, err := f.targets(cmd, args)
			if err != nil {
				return err
			}
			return generate(cmd, targets, f.check)
		},
	}
	f.register(cmd)
	flags := cmd.Flags()
	t := &f.target
	flags.StringVarP(&t.Out, "out", "o", "", "write the package into `DIR`")
	flags.StringVarP(&t.Package, "package", "p", "", "the package's `NAME` (default: that of the Go files in DIR, or of DIR)")
	flags.StringVar(&t.Triggers, "triggers", "", "compile the triggers or Knative manifests in `FILE`")
	flags.BoolVar(&f.check, "check", false, "write nothing; list what is stale and exit 1")
	flags.StringVar((*string)(&t.Only), "only", "", "generate one `PART`: application, mirror or types")
	flags.StringSliceVar(&t.Operations, "operation", nil, "generate the API only for the operations with these `NAMES`")
	flags.StringSliceVar(&t.Tags, "tag", nil, "generate the API only for the operations with these `TAGS`")
	flags.StringArrayVar(&f.shared, "shared", nil, "take the types of a schema file or folder from a generated package, as `PATH=IMPORT` (repeatable)")
	flags.StringArrayVar(&f.goTypes, "go-types", nil, "like --shared for a package written by hand, as `PATH=IMPORT` (repeatable)")
	flags.BoolVar(&t.Embed, "embed", false, "add the bundled document and an http.Handler that serves it")
	flags.StringArrayVar(&t.DropGroups, "drop-group", nil, "let a new consumer group replace the one called `NAME`, or all that start with NAME* (repeatable)")
	flags.StringVar(&f.config, "config", generator.ConfigFile, "with no SPEC, generate the packages that `FILE` lists")
	cobra.CheckErr(cmd.MarkFlagDirname("out"))
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("only", cobra.FixedCompletions(
		[]cobra.Completion{string(ir.Application), string(ir.Mirror), string(ir.Types)}, cobra.ShellCompDirectiveNoFileComp)))
	return cmd
}

func (f *generateFlags) targets(cmd *cobra.Command, args []string) ([]generator.Target, error) {
	t := f.target
	var err error
	t.Load, err = f.options(cmd)
	if err != nil {
		return nil, err
	}
	if len(args) == 0 {
		return f.configured(cmd, t.Load)
	}
	if cmd.Flags().Changed("config") {
		return nil, errConfigAndSpec
	}
	t.Document = args[0]
	if t.Out == "" {
		return nil, usagef("--out is missing: name the folder of the generated package")
	}
	t.Shared, err = pairs("--shared", "PATH=IMPORT", f.shared)
	if err != nil {
		return nil, err
	}
	t.GoTypes, err = pairs("--go-types", "PATH=IMPORT", f.goTypes)
	if err != nil {
		return nil, err
	}
	if err := t.Complete(); err != nil {
		return nil, usageError{err}
	}
	return []generator.Target{t}, nil
}

// configured returns the targets of the configuration file, to which only the flags of reading apply.
func (f *generateFlags) configured(cmd *cobra.Command, load spec.Options) ([]generator.Target, error) {
	var misplaced error
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if !slices.Contains([]string{"check", "config", "drop-group", "fetch", "ref-map"}, flag.Name) {
			misplaced = usagef("--%s needs a SPEC; without one, %s holds the settings", flag.Name, f.config)
		}
	})
	if misplaced != nil {
		return nil, misplaced
	}
	var diags diag.List
	targets, err := readConfig(cmd, f.config, load, &diags)
	for i := range targets {
		targets[i].DropGroups = f.target.DropGroups
	}
	return targets, cmp.Or(err, report(cmd, &diags))
}

// generate writes nothing unless every target is sound.
func generate(cmd *cobra.Command, targets []generator.Target, check bool) error {
	var changes []generator.Change
	var findings error
	for _, t := range targets {
		var diags diag.List
		files, err := generator.Generate(t.Document, t.Options, &diags)
		if reported := report(cmd, &diags); reported != nil {
			findings = reported
			continue
		}
		if err != nil {
			return fmt.Errorf("%s: %w", t.Document, err)
		}
		more, err := generator.Compare(t.Out, files)
		if err != nil {
			return err
		}
		changes = append(changes, more...)
	}
	switch {
	case findings != nil || len(changes) == 0:
		return findings
	case !check:
		holdSignals(cmd)
		return generator.Apply(changes)
	}
	var stale strings.Builder
	for _, c := range changes {
		fmt.Fprintf(&stale, "\n  %s: %s", c.Path, c.State)
	}
	return fmt.Errorf("the generated code is out of date; run this again without --check%s", &stale)
}
