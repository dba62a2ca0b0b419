// Package generator runs the stages that turn an AsyncAPI document into a Go package, and keeps a folder in step with the result.
package generator

import (
	"bytes"
	"encoding/json"

	"github.com/evgen-dev/evgen/internal/emit"
	"github.com/evgen-dev/evgen/internal/ir"
	"github.com/evgen-dev/evgen/internal/lint"
	"github.com/evgen-dev/evgen/internal/trigger"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// File is a generated file.
type File = emit.File

// Options says what to generate. Only Package must be set, and that only for [Generate].
type Options struct {
	Package string
	Load    spec.Options
	Only    ir.Part
	// Operations and Tags limit the API to the operations that have one of these names or tags.
	Operations, Tags []string
	// Shared gives, by the path of a schema file or of a folder of them, the generated package that already declares their types.
	Shared map[string]string
	// Triggers is the path of a trigger file, or empty.
	Triggers string
	// GoTypes is like Shared for a package written by hand, whose types go through encoding/json.
	GoTypes map[string]string
	// Embed adds the bundled document and a handler that serves it.
	Embed bool
	// Replaces is the folder of the package's last version, or empty. To drop one of its consumer groups for
	// another is an error, unless DropGroups names the old one. A name that ends in * is a prefix.
	Replaces   string
	DropGroups []string
}

// Analyze runs every stage that can find fault with the document at path. It returns nil if diags has errors.
func Analyze(path string, opts Options, diags *diag.List) *ir.Package {
	errorsBefore := diags.Errors()
	doc := spec.Load(path, opts.Load, diags)
	var triggers []*trigger.Trigger
	if opts.Triggers != "" {
		// A file with an empty list still gives a Triggers function, so that its callers compile.
		triggers = append([]*trigger.Trigger{}, trigger.Load(opts.Triggers, diags)...)
	}
	if doc == nil {
		return nil
	}
	lint.Check(doc, diags)
	p := ir.Build(doc, ir.Options{
		Package: opts.Package, Only: opts.Only, Triggers: triggers,
		Selected: selection(doc, opts, diags), Elsewhere: share(doc, opts, diags),
	}, diags)
	if diags.Errors() == errorsBefore {
		checkGroups(p, opts, diags)
	}
	if diags.HasErrors() {
		return nil
	}
	return p
}

// Generate returns the package for the document at path, or no files if diags has errors.
// An error is a fault of evgen's, not of the document.
func Generate(path string, opts Options, diags *diag.List) ([]File, error) {
	p := Analyze(path, opts, diags)
	if p == nil {
		return nil, nil
	}
	if opts.Embed {
		bundle := spec.Bundle(path, opts.Load, diags)
		if bundle == nil {
			return nil, nil
		}
		var indented bytes.Buffer
		if err := json.Indent(&indented, bundle, "", "  "); err != nil {
			return nil, err
		}
		p.Bundle = indented.Bytes()
	}
	return emit.Files(p)
}
