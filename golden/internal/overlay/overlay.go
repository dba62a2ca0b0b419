// Package overlay runs tests that import packages which are generated for the run.
package overlay

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/evgen-dev/evgen/generator"
	"github.com/evgen-dev/evgen/spec/diag"
)

// Overlay maps the paths of generated files below testdata to where they really are.
type Overlay map[string]string

// Generate writes the package of a document, and lays it over testdata/NAME.
func (o Overlay) Generate(t *testing.T, name, document string) {
	t.Helper()
	var diags diag.List
	files, err := generator.Generate(document, generator.Options{Package: name}, &diags)
	if err != nil || diags.HasErrors() {
		t.Fatalf("%s: %v\n%v", document, err, diags.Err())
	}
	for _, f := range files {
		o[filepath.Join("testdata", name, f.Name)] = Write(t, f.Name, f.Content)
	}
}

// Test runs the tests in testdata, logs their output and returns it.
func (o Overlay) Test(t *testing.T, flags ...string) string {
	t.Helper()
	if _, err := os.ReadDir("testdata"); err != nil { // reading it makes a change there void the cached result
		t.Fatal(err)
	}
	replacements, _ := json.Marshal(map[string]Overlay{"Replace": o}) // strings cannot fail
	cmd := exec.CommandContext(t.Context(), "go", "test", "-v", "-count=1", "-vet=off", "-overlay", Write(t, "overlay.json", replacements), "./testdata")
	cmd.Args = append(cmd.Args, flags...)
	out, err := cmd.CombinedOutput()
	t.Logf("%s", out)
	if err != nil {
		t.Fatal(err)
	}
	return string(out)
}

// Write writes a file that lasts as long as the test, and returns its path.
func Write(t *testing.T, name string, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
