package generator

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/mod/module"

	"github.com/evgen-dev/evgen/internal/ir"
)

// Target is a document and the folder that its package goes into.
type Target struct {
	Document, Out string
	Options
}

// Complete checks the options, and sets those that follow from the folder.
func (t *Target) Complete() error {
	t.Replaces = t.Out
	if info, err := os.Stat(t.Document); err == nil && info.IsDir() {
		t.Only = ir.Types // a folder of schemas has nothing else
	}
	if t.Package == "" {
		t.Package = packageName(t.Out)
	}
	if !token.IsIdentifier(t.Package) || t.Package == "_" {
		return fmt.Errorf("%q cannot name a Go package: set one with --package, or with package in evgen.yaml", t.Package)
	}
	if !slices.Contains([]ir.Part{ir.Everything, ir.Application, ir.Mirror, ir.Types}, t.Only) {
		return fmt.Errorf("only takes %s, %s or %s, not %q", ir.Application, ir.Mirror, ir.Types, t.Only)
	}
	if t.Triggers != "" && t.Only == ir.Types {
		return fmt.Errorf("triggers need channels, which only: %s leaves out", ir.Types)
	}
	for _, importPath := range slices.Concat(slices.Sorted(maps.Values(t.Shared)), slices.Sorted(maps.Values(t.GoTypes))) {
		if err := module.CheckImportPath(importPath); err != nil {
			return err
		}
	}
	return nil
}

// packageName returns the name that the Go files in dir have, or else one made of the folder's.
func packageName(dir string) string {
	entries, _ := os.ReadDir(dir) // it need not exist yet
	for _, entry := range entries {
		name := entry.Name()
		if filepath.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") || strings.ContainsAny(name[:1], "._") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(dir, name), nil, parser.PackageClauseOnly|parser.ParseComments)
		if err == nil && !ast.IsGenerated(file) && !ignored(file) {
			return file.Name.Name
		}
	}
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	return strings.Map(func(r rune) rune {
		if r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, filepath.Base(dir))
}

// ignored reports whether a file is kept out of its folder's package, as a script for go run is.
func ignored(file *ast.File) bool {
	return slices.ContainsFunc(file.Comments, func(g *ast.CommentGroup) bool {
		return slices.ContainsFunc(g.List, func(c *ast.Comment) bool { return strings.HasPrefix(c.Text, "//go:build ignore") })
	})
}
