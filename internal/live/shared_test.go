package live_test

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/internal/live"
	"github.com/evgen-dev/evgen/runtime/schema"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// TestPublicVerdicts holds the commands and the registry to the verdicts of other validators.
func TestPublicVerdicts(t *testing.T) {
	const corpus = "../../../shared/corpus"
	index, err := os.ReadFile(filepath.Join(corpus, "index.tsv"))
	if err != nil {
		t.Skip("no ../shared folder with public documents")
	}
	documents, payloads := 0, 0
	for line := range strings.Lines(string(index)) {
		row := strings.Split(line, "\t")
		if row[2] != "valid" {
			continue
		}
		documents++
		t.Run(row[0], func(t *testing.T) {
			path := filepath.Join(corpus, row[0], row[1])
			var diags diag.List
			doc := live.Load(path, spec.Options{}, &diags)
			registry, err := schema.Load(t.Context(), path)
			if err := errors.Join(diags.Err(), err); err != nil {
				t.Fatal(err)
			}
			var verdicts []struct {
				Message string
				Payload json.RawMessage
				Valid   bool
			}
			if data, err := os.ReadFile(filepath.Join(corpus, "verdicts", row[0]+".json")); err == nil {
				must(0, json.Unmarshal(data, &verdicts))
			}
			for _, v := range verdicts {
				payloads++
				_, byTool := must(doc.Message(v.Message, "")).Decode(v.Payload)
				if byRegistry := registry.ValidatePayload(v.Message, v.Payload); v.Valid != (byTool == nil) || v.Valid != (byRegistry == nil) {
					t.Errorf("%s %s: valid is %t, but got %v and %v", v.Message, v.Payload, v.Valid, byTool, byRegistry)
				}
			}
		})
	}
	t.Logf("%d documents, %d payloads", documents, payloads)
}
