package interop_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/generator"
	// Importing the providers makes a change to one void this test's cached result.
	_ "github.com/evgen-dev/evgen/runtime/provider/amqp"
	_ "github.com/evgen-dev/evgen/runtime/provider/mqtt"
	_ "github.com/evgen-dev/evgen/runtime/provider/websocket"
	"github.com/evgen-dev/evgen/spec/diag"
)

const corpus = "../../../shared/corpus"

// public lists the documents of the corpus that are run, by the name of their package.
var public = map[string]string{
	"lights":       "asyncapi__spec__v3-streetlights-mqtt/*.yml",
	"lights2":      "asyncapi__spec__v2-streetlights-mqtt/*.yml",
	"rpcclient":    "asyncapi__spec__v3-rpc-client/*.yml",
	"rpcserver":    "asyncapi__spec__v3-rpc-server/*.yml",
	"kraken":       "asyncapi__spec__v3-kraken-websocket-request-reply-multiple-channels/*.yml",
	"krakenfilter": "asyncapi__spec__v3-kraken-websocket-request-reply-message-filter-in-reply/*.yml",
	"gemini":       "asyncapi__spec__v3-websocket-gemini/*.yml",
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// generate writes the package of a document, and lays it over testdata/NAME.
func generate(t *testing.T, overlay map[string]string, name, document string) {
	var diags diag.List
	files, err := generator.Generate(document, generator.Options{Package: name}, &diags)
	if err != nil {
		t.Fatalf("%s: %v\n%v", document, err, diags.Err())
	}
	dir := t.TempDir()
	for _, f := range files {
		path := filepath.Join(dir, f.Name)
		if err := os.WriteFile(path, f.Content, 0o600); err != nil {
			t.Fatal(err)
		}
		overlay[filepath.Join("testdata", name, f.Name)] = path
	}
}

func TestGeneratedCode(t *testing.T) {
	must(os.ReadDir("testdata")) // so that a change there voids the cached result too
	overlay, overlayFile := map[string]string{}, filepath.Join(t.TempDir(), "overlay.json")
	generate(t, overlay, "plant", "testdata/plant.asyncapi.yaml")
	cmd := exec.CommandContext(t.Context(), "go", "test", "-v", "-count=1", "-vet=off", "-overlay", overlayFile, "./testdata")
	if _, err := os.Stat(corpus); err == nil {
		for name, pattern := range public {
			generate(t, overlay, name, must(filepath.Glob(filepath.Join(corpus, pattern)))[0])
		}
		cmd.Args = append(cmd.Args, "-tags", "corpus")
	} else {
		t.Run("public documents", func(t *testing.T) { t.Skip("there is no corpus at", corpus) })
	}
	if err := os.WriteFile(overlayFile, must(json.Marshal(map[string]any{"Replace": overlay})), 0o600); err != nil {
		t.Fatal(err)
	}
	out, err := cmd.CombinedOutput()
	if t.Logf("%s", out); err != nil {
		t.Fatal(err)
	}
	if strings.Contains(string(out), "--- SKIP") {
		t.Skip("a program is missing; the output above says how to get it")
	}
}
