// Package api_test compares the exported names of the public packages with a snapshot, so that none changes by accident.
//
// After a change that you mean:
//
//	go test ./golden/api -update
package api_test

import (
	"flag"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/evgen-dev/evgen/"

var update = flag.Bool("update", false, "rewrite the snapshots")

// snapshots are of what generated code calls, and of the rest.
var snapshots = []struct{ file, advice string }{
	{"generated.txt", "if a package that was generated earlier no longer fits, raise generated.SupportsVersion2"},
	{"public.txt", "if this breaks a documented use, give the upgrade step in CHANGELOG.md"},
}

func isForGeneratedCode(path string) bool {
	return path == "runtime/generated" || strings.HasPrefix(path, "runtime/codec") && path != "runtime/codec/confluent" || strings.HasSuffix(path, "binding")
}

func TestSnapshots(t *testing.T) {
	lines := make([][]string, len(snapshots))
	for _, p := range publicPackages(t) {
		i := 1
		if isForGeneratedCode(strings.TrimPrefix(p.Path(), module)) {
			i = 0
		}
		lines[i] = append(lines[i], describe(p)...)
	}
	for i, s := range snapshots {
		if *update {
			if err := os.WriteFile(s.file, []byte(strings.Join(lines[i], "\n")+"\n"), 0o644); err != nil {
				t.Fatal(err)
			}
			continue
		}
		text, err := os.ReadFile(s.file)
		if err != nil {
			t.Fatal(err)
		}
		before := strings.Split(strings.TrimSpace(string(text)), "\n")
		if changes := slices.Concat(only("-", before, lines[i]), only("+", lines[i], before)); len(changes) > 0 {
			t.Errorf("%s differs; %s. Then run go test ./golden/api -update\n%s", s.file, s.advice, strings.Join(changes, "\n"))
		}
	}
}

// only returns the lines of a that b lacks, each after a mark.
func only(mark string, a, b []string) []string {
	known := map[string]bool{}
	for _, line := range b {
		known[line] = true
	}
	var found []string
	for _, line := range a {
		if !known[line] {
			found = append(found, mark+" "+line)
		}
	}
	return found
}

func publicPackages(t *testing.T) []*types.Package {
	cmd := exec.CommandContext(t.Context(), "go", "list", "-export", "-deps", "-f", "{{.ImportPath}} {{.Export}}",
		module+"runtime/...", module+"spec/...", module+"generator/...", module+"templates/...")
	cmd.Stderr = t.Output()
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	exports := map[string]string{}
	var paths []string
	for line := range strings.Lines(string(out)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		exports[path] = file
		if strings.HasPrefix(path, module) && !strings.Contains(path+"/", "/internal/") {
			paths = append(paths, path)
		}
	}
	slices.Sort(paths)
	reader := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	var all []*types.Package
	for _, path := range paths {
		p, err := reader.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, p)
	}
	return all
}

// describe returns a line for each exported name of p, and for each field and method of its types.
func describe(p *types.Package) []string {
	qualify := func(other *types.Package) string {
		if other == p {
			return ""
		}
		return other.Name()
	}
	var lines []string
	add := func(format string, args ...any) {
		lines = append(lines, strings.TrimPrefix(p.Path(), module)+": "+fmt.Sprintf(format, args...))
	}
	for _, name := range p.Scope().Names() {
		object := p.Scope().Lookup(name)
		if !object.Exported() {
			continue
		}
		if _, isType := object.(*types.TypeName); !isType {
			add("%s", types.ObjectString(object, qualify))
			continue
		}
		switch t := object.Type().Underlying().(type) {
		case *types.Struct:
			add("type %s struct", types.TypeString(object.Type(), qualify))
			for field := range t.Fields() {
				if field.Exported() {
					add("field %s.%s %s", name, field.Name(), types.TypeString(field.Type(), qualify))
				}
			}
		case *types.Interface:
			add("type %s interface", types.TypeString(object.Type(), qualify))
		default:
			add("type %s %s", types.TypeString(object.Type(), qualify), types.TypeString(t, qualify))
		}
		receiver := object.Type()
		if !types.IsInterface(receiver) {
			receiver = types.NewPointer(receiver)
		}
		for method := range types.NewMethodSet(receiver).Methods() {
			if method.Obj().Exported() {
				add("method %s.%s%s", name, method.Obj().Name(), strings.TrimPrefix(types.TypeString(method.Type(), qualify), "func"))
			}
		}
	}
	return lines
}
