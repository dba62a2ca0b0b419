package compare

import (
	"bytes"
	"errors"
	"flag"
	"go/format"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/diff"

	"github.com/evgen-dev/evgen/generator"
	"github.com/evgen-dev/evgen/spec/diag"
)

var update = flag.Bool("update", false, "rewrite the golden output")

func TestCases(t *testing.T) {
	dirs, err := filepath.Glob("../cases/*")
	if err != nil || len(dirs) == 0 {
		t.Fatal("no cases:", err)
	}
	for _, dir := range dirs {
		t.Run(filepath.Base(dir), func(t *testing.T) {
			t.Chdir(dir)
			changes := generate(t)
			if *update {
				check(t, generator.Apply(changes))
				return
			}
			for _, c := range changes {
				t.Errorf("%s is %s; if that is meant, run with -update\n%s", c.Path, c.State, diff.Diff("want", c.Old, "got", c.New))
			}
		})
	}
}

// generate returns how the working folder differs from what its case gives.
func generate(t *testing.T) []generator.Change {
	var diags diag.List
	targets, err := generator.ReadConfig(generator.ConfigFile, &diags)
	if errors.Is(err, fs.ErrNotExist) {
		targets = []generator.Target{{Document: "asyncapi.yaml", Out: "."}}
		err = targets[0].Complete()
	}
	check(t, errors.Join(err, diags.Err()))

	files, err := generator.Generate(targets[0].Document, targets[0].Options, &diags)
	check(t, err)
	for _, f := range files {
		if formatted, err := format.Source(f.Content); err != nil || !bytes.Equal(formatted, f.Content) {
			t.Errorf("gofmt changes %s (%v)", f.Name, err)
		}
	}
	changes, err := generator.Compare(".", files)
	check(t, err)

	var printed bytes.Buffer
	diags.Print(&printed)
	if want, _ := os.ReadFile("diagnostics.txt"); !bytes.Equal(want, printed.Bytes()) { // a case with none has no file
		changes = append(changes, generator.Change{Path: "diagnostics.txt", State: generator.Stale, Old: want, New: printed.Bytes()})
	}
	return changes
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
