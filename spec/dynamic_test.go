package spec_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

func TestAnchorTakenOverInAnotherFile(t *testing.T) {
	const draft = "$schema: 'https://json-schema.org/draft/2020-12/schema'"
	document := v3 + "components: {schemas: {Strict: {$ref: strict.yaml}, Loose: {$ref: tree.yaml}}}"
	files := []string{
		"strict.yaml", "{" + draft + ", $dynamicAnchor: node, $ref: tree.yaml, required: [next]}",
		"tree.yaml", "{" + draft + ", $dynamicAnchor: node, properties: {next: {$dynamicRef: '#node'}, note: {$ref: note.yaml}}}",
		"note.yaml", "{" + draft + ", type: string}",
	}
	doc := load(t, document, files...)
	named := map[string]*spec.Schema{}
	for _, s := range doc.Schemas {
		named[s.Name] = s
	}
	strict := named["Strict"]
	loose := named["Loose"]
	copied := strict.AllOf[0]
	equal(t, "next of Strict is Strict", copied.Property("next").Schema.AllOf[0] == strict, true)
	equal(t, "next of Loose is Loose", loose.Property("next").Schema.AllOf[0] == loose, true)
	equal(t, "they share the note", copied.Property("note").Schema == loose.Property("note").Schema, true)
	equal(t, "the file of the copy", copied.Pos.File, "strict.yaml")
	checkBundle(t, "api.yaml", folder(document, files...), doc)
}

func TestFolderHasReferencesThatChangeTheirTarget(t *testing.T) {
	dir := t.TempDir()
	for name, text := range map[string]string{
		"page":   "properties: {item: {$dynamicRef: '#item'}}, $defs: {item: {$dynamicAnchor: item}}",
		"alias":  "$ref: page.yaml",
		"filled": "$ref: page.yaml, required: [item]",
		"words":  "$ref: page.yaml, $defs: {word: {$dynamicAnchor: item, type: string}}",
	} {
		text = "{$schema: 'https://json-schema.org/draft/2020-12/schema', " + text + "}"
		if err := os.WriteFile(filepath.Join(dir, name+".yaml"), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	var diags diag.List
	var got []string
	for _, s := range spec.Load(dir, spec.Options{}, &diags).Schemas {
		got = append(got, s.Name)
	}
	equal(t, "diagnostics", len(diags.All()), 0)
	equal(t, "schemas", got, []string{"filled", "item", "page", "word", "words"})
}
