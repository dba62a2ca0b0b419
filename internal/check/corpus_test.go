package check_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/internal/check"
	"github.com/evgen-dev/evgen/internal/system"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// A document and its mirror agree on every schema. All that may be amiss is that a receiver cannot tell messages apart.
func TestRealDocumentsFitTheirMirrors(t *testing.T) {
	const corpus = "../../../shared/corpus"
	index, err := os.ReadFile(filepath.Join(corpus, "index.tsv"))
	if err != nil {
		t.Skip("the corpus is not beside the checkout")
	}
	opposite := map[spec.Action]spec.Action{spec.Send: spec.Receive, spec.Receive: spec.Send}
	var documents, links, passed int
	for line := range strings.Lines(string(index)) {
		row := strings.Split(line, "\t")
		if row[2] != "valid" {
			continue
		}
		var diags diag.List
		path := filepath.Join(corpus, row[0], row[1])
		doc := spec.Load(path, spec.Options{}, &diags)
		mirror := spec.Load(path, spec.Options{}, &diags)
		if diags.HasErrors() {
			continue
		}
		mirror.Title = "Mirror"
		mirror.ID = ""
		for _, op := range mirror.Operations {
			op.Action = opposite[op.Action]
		}
		report := check.Check(system.New([]*system.Application{system.Describe(system.File{}, doc, &diags), system.Describe(system.File{}, mirror, &diags)}))
		documents++
		links += report.Links
		if !report.Fails(false) {
			passed++
		}
		for _, f := range report.Findings {
			if f.Severity != check.Warning && f.Kind != "ambiguous" && f.Kind != "group" {
				t.Errorf("%s: %s %s %s %s: %s", row[0], f.Severity, f.Kind, f.Channel, f.Message, f.Text)
			} else {
				t.Logf("%s: %s %s %s %s: %s %s", row[0], f.Severity, f.Kind, f.Channel, f.Message, f.Text, f.Example)
			}
		}
	}
	t.Logf("%d of %d documents pass, with %d links", passed, documents, links)
	if links < documents {
		t.Error("too few links were found")
	}
}
