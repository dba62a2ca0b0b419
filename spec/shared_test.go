package spec_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/generator"
	"github.com/evgen-dev/evgen/internal/lint"
	"github.com/evgen-dev/evgen/internal/oracle"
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
			lint.Check(doc, &diags)
			if err := diags.Err(); err != nil {
				t.Fatal(err)
			}
			checkBundle(t, path, spec.Options{}, doc)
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

// TestTCK gives the figures in docs/documents.md.
func TestTCK(t *testing.T) {
	var valid, doubted, invalid, refused, warned int
	err := filepath.WalkDir(shared(t, "suites", "asyncapi-tck"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		var diags diag.List
		generator.Analyze(path, generator.Options{}, &diags) // all that evgen lint does
		switch name := entry.Name(); {
		case strings.HasPrefix(name, "valid"):
			valid++
			if err := diags.Err(); err != nil {
				t.Error(err)
			} else if len(diags.All()) > 0 {
				doubted++
			}
		case strings.HasPrefix(name, "invalid"):
			invalid++
			if diags.HasErrors() {
				refused++
			} else if len(diags.All()) > 0 {
				warned++
			} else {
				t.Errorf("%s: no problem found", path)
			}
		}
		return nil
	})
	if err != nil || valid == 0 || invalid == 0 {
		t.Fatalf("%d valid and %d invalid files: %v", valid, invalid, err)
	}
	t.Logf("valid: %d, of which %d get a warning; invalid: %d, of which %d get an error and %d a warning", valid, doubted, invalid, refused, warned)
}

func TestReferencesOfTheJSONSchemaSuite(t *testing.T) {
	data, err := os.ReadFile(shared(t, "suites", "json-schema-draft7", "ref.json"))
	if err != nil {
		t.Fatal(err)
	}
	var groups []struct {
		Description string
		Schema      json.RawMessage
		Tests       []struct {
			Data  json.RawMessage
			Valid bool
		}
	}
	if err := json.Unmarshal(data, &groups); err != nil {
		t.Fatal(err)
	}
	for _, group := range groups {
		if strings.Contains(string(group.Schema), "http://json-schema.org") {
			continue
		}
		t.Run(group.Description, func(t *testing.T) {
			var diags diag.List
			opts := folder(payload("{$ref: s.json}"), "s.json", string(group.Schema))
			doc := spec.Load("api.yaml", opts, &diags)
			checkBundle(t, "api.yaml", opts, doc)
			validator, err := oracle.Compile(doc.Messages[0].Payload)
			if err != nil {
				t.Fatal(err)
			}
			for _, test := range group.Tests {
				equal(t, string(test.Data), validator.Validate(test.Data) == nil, test.Valid)
			}
		})
	}
}
