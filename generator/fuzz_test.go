package generator_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/evgen-dev/evgen/generator"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// FuzzGenerate holds that any file gives either code or an error with a place. It also drops one line of
// its input, which mostly leaves a document that loads with a part missing.
func FuzzGenerate(f *testing.F) {
	paths, _ := filepath.Glob("../golden/cases/*/asyncapi.yaml")
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			f.Fatal(err)
		}
		for line := range strings.Count(string(text), "\n") {
			f.Add(string(text), uint(line))
		}
	}
	f.Fuzz(func(t *testing.T, text string, drop uint) {
		lines := strings.Split(text, "\n")
		lines[drop%uint(len(lines))] = ""
		load := spec.Options{FS: fstest.MapFS{"api.yaml": {Data: []byte(strings.Join(lines, "\n"))}}}
		var diags diag.List
		files, err := generator.Generate("api.yaml", generator.Options{Package: "api", Load: load}, &diags)
		if err != nil || diags.HasErrors() == (files != nil) {
			t.Fatalf("%d files, the error %v and the diagnostics %v", len(files), err, diags.All())
		}
		for _, d := range diags.All() {
			if d.Pos.Line == 0 {
				t.Errorf("no place: %v", d)
			}
		}
	})
}
