package types

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evgen-dev/evgen/internal/ir/naming"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// asksNothing reports whether t is raw because its schema takes any value, with or without null.
func asksNothing(t *Type) bool {
	if t.Kind != Raw || t.Rest == nil {
		return t.Kind == Raw
	}
	rest := *t.Rest
	rest.Kinds = 0
	return isEmpty(rest) && t.JSONKinds&notNull == notNull
}

// TestFewShapesStayRaw counts each distinct schema that the payloads and headers of real documents use.
func TestFewShapesStayRaw(t *testing.T) {
	const corpus = "../../../../shared/corpus"
	index, err := os.ReadFile(filepath.Join(corpus, "index.tsv"))
	if err != nil {
		t.Skip("the corpus is not beside the checkout")
	}
	var shaped, raw, impossible int
	for line := range strings.Lines(string(index)) {
		row := strings.Split(line, "\t")
		if row[2] != "valid" {
			continue
		}
		var diags diag.List
		b := NewBuilder(naming.NewScope(), &diags)
		for _, m := range spec.Load(filepath.Join(corpus, row[0], row[1]), spec.Options{}, &diags).Messages {
			b.Root(m.Payload, m.Name, "a payload")
			b.Root(m.Headers, m.Name, "headers")
		}
		for _, typ := range reachable(b.roots) {
			switch {
			case asksNothing(typ) || typ.Underlying() != typ || typ.Kind == Box:
				continue
			case typ.Kind == Raw && typ.JSONKinds == 0:
				impossible++
			case typ.Kind == Raw || typ.Kind == List && typ.Rest != nil && typ.Rest.Tuple != nil:
				raw++
				t.Log(row[0], typ.path())
			}
			shaped++
		}
	}
	t.Logf("of %d schemas that declare a shape, %d stay raw JSON, and %d more because they accept no value", shaped, raw, impossible)
	if (raw+impossible)*100 >= 2*shaped {
		t.Error("that is 2% or more")
	}
}
