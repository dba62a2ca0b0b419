package spec_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// shared returns a path in the folder of public documents beside the checkout, and skips the test without it.
func shared(t *testing.T, parts ...string) string {
	t.Helper()
	path := filepath.Join(append([]string{"..", "..", "shared"}, parts...)...)
	if _, err := os.Stat(path); err != nil {
		t.Skip("no ../shared folder with public documents")
	}
	return path
}

func TestValidCorpusDocumentsLoad(t *testing.T) {
	index, err := os.ReadFile(shared(t, "corpus", "index.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(index)) {
		row := strings.Split(line, "\t")
		if row[2] != "valid" {
			continue
		}
		t.Run(row[0], func(t *testing.T) {
			path := shared(t, "corpus", row[0], row[1])
			var diags diag.List
			doc := spec.Load(path, spec.Options{}, &diags)
			if err := diags.Err(); err != nil {
				t.Fatal(err)
			}
			names := map[string]int{}
			for _, m := range doc.Messages {
				names[m.Name]++
			}
			var verdicts []struct{ Message string }
			if data, err := os.ReadFile(filepath.Join(shared(t, "corpus", "verdicts"), row[0]+".json")); err == nil {
				if err := json.Unmarshal(data, &verdicts); err != nil {
					t.Fatal(err)
				}
			}
			for _, v := range verdicts {
				if names[v.Message] != 1 {
					t.Fatalf("%d messages are called %q", names[v.Message], v.Message)
				}
			}
		})
	}
}
