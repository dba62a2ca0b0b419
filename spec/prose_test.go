package spec_test

import (
	"fmt"
	"testing"

	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

func TestProseMayBeInAnotherFile(t *testing.T) {
	document := channel(`description: {$ref: notes.md}, messages: {m: {
		summary: {$ref: 'texts.yaml#/short'}, description: {$ref: notes.md}, traits: [{description: {$ref: notes.md}}],
		payload: {properties: {description: {description: {$ref: notes.md}}}}}}`)
	files := []string{"notes.md", "# Notes: a: b\r\n", "texts.yaml", "short: In short."}
	doc := load(t, document, files...)
	m := doc.Messages[0]
	equal(t, "the prose",
		[]string{doc.Channels[0].Description, m.Summary, m.Description, m.Payload.Property("description").Description},
		[]string{"# Notes: a: b", "In short.", "# Notes: a: b", "# Notes: a: b"})
	checkBundle(t, "api.yaml", folder(document, files...), doc)
}

func TestProseThatCannotBeReadIsOnlyAWarning(t *testing.T) {
	for _, ref := range []string{"gone.md", "#/gone", "#/info", "notes.md#part", "urn:example:notes"} {
		var diags diag.List
		doc := spec.Load("api.yaml", folder(channel("description: {$ref: '"+ref+"'}"), "notes.md", "text"), &diags)
		if all := diags.All(); len(all) != 1 || diags.HasErrors() || all[0].Fix == "" || doc.Channels[0].Description != "" {
			t.Errorf("%s: got %v, want one warning with a fix", ref, all)
		}
	}
}

func TestPathsFromTheRootOfASiteCanBeMapped(t *testing.T) {
	for from, to := range map[string]string{"/v1/seat.json": "site/v1/seat.json", "/v1": "site/v1", "/": "site"} {
		opts := folder(payload("{$ref: '/v1/seat.json#/definitions/Seat'}"),
			"site/v1/seat.json", `{"definitions": {"Seat": {"$ref": "number.json"}}}`, "site/v1/number.json", `{"type": "integer"}`)
		opts.Map = map[string]string{from: to}
		var diags diag.List
		doc := spec.Load("api.yaml", opts, &diags)
		equal(t, from, fmt.Sprint(diags.All(), " ", doc.Messages[0].Payload.Types), "[] integer")
	}
}
