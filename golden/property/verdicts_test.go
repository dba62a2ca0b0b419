package property_test

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"github.com/evgen-dev/evgen/internal/oracle"
	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// verdicts is an entry of testdata/verdicts.yaml.
type verdicts struct {
	Name     string
	Settings map[string]string
	Schemas  yaml.Node
	Valid    []string
	// Decoded gives, for payloads that are valid and do not come back unchanged, what generated code says of them.
	Decoded map[string]string
	// Invalid gives, for each payload, the pointer and the rule of its error.
	Invalid map[string]string
}

// load returns the first of the entry's schemas, as a document would give it.
func (v *verdicts) load(t *testing.T) *spec.Schema {
	t.Helper()
	document, err := yaml.Marshal(map[string]any{
		"asyncapi": "3.0.0", "info": map[string]string{"title": v.Name, "version": "1"},
		"x-evgen": v.Settings, "components": map[string]any{"schemas": withoutAliases(&v.Schemas)},
	})
	if err != nil {
		t.Fatal(err)
	}
	var diags diag.List
	doc := spec.LoadBytes("api.yaml", document, spec.Options{}, &diags)
	if len(diags.All()) > 0 {
		t.Fatalf("%s: %v", v.Name, diags.All())
	}
	first := slices.IndexFunc(doc.Schemas, func(s *spec.Schema) bool { return s.Name == v.Schemas.Content[0].Value })
	return doc.Schemas[first]
}

// withoutAliases returns a copy of n that needs no anchor from outside.
func withoutAliases(n *yaml.Node) *yaml.Node {
	plain := *cmp.Or(n.Alias, n)
	plain.Anchor = ""
	plain.Content = slices.Clone(plain.Content)
	for i, child := range plain.Content {
		plain.Content[i] = withoutAliases(child)
	}
	return &plain
}

// TestKnownVerdicts holds both generated code and the oracle to verdicts that were worked out from the rules.
func TestKnownVerdicts(t *testing.T) {
	data, err := os.ReadFile("testdata/verdicts.yaml")
	if err != nil {
		t.Fatal(err)
	}
	var entries []*verdicts
	if err := yaml.Unmarshal(data, &entries); err != nil {
		t.Fatal(err)
	}
	var trials []*trial
	for i, v := range entries {
		tr := &trial{seed: uint64(i), model: v.load(t)}
		if tr.oracle, err = oracle.Compile(tr.model); err != nil {
			t.Fatal(err)
		}
		for _, payload := range v.Valid {
			tr.payloads = append(tr.payloads, []byte(payload))
		}
		for _, payload := range slices.Concat(slices.Collect(maps.Keys(v.Invalid)), slices.Collect(maps.Keys(v.Decoded))) {
			tr.payloads = append(tr.payloads, []byte(payload))
		}
		trials = append(trials, tr)
	}
	lines := answers(t, trials)
	for i, tr := range trials {
		for _, payload := range tr.payloads {
			entries[i].check(t, tr, payload, lines[0])
			lines = lines[1:]
		}
	}
}

func (v *verdicts) check(t *testing.T, tr *trial, payload []byte, answer string) {
	t.Helper()
	if want, ok := v.Decoded[string(payload)]; ok {
		if err := tr.oracle.Validate(payload); err != nil || !strings.HasPrefix(answer, want) {
			t.Errorf("%s: %s: generated code says %q and the oracle %v, want %q", v.Name, payload, answer, err, want)
		}
		return
	}
	want, invalid := v.Invalid[string(payload)]
	if !invalid {
		if why := tr.disagreement(payload, answer); why != "" || !strings.HasPrefix(answer, "valid ") {
			t.Errorf("%s: %s: %s\n%s", v.Name, payload, answer, why)
		}
		return
	}
	if !strings.HasPrefix(answer, "invalid "+want+": ") {
		t.Errorf("%s: %s: generated code says %q, want %q", v.Name, payload, answer, want)
	}
	refusal, _ := errors.AsType[*event.ValidationError](tr.oracle.Validate(payload))
	if refusal == nil || strings.TrimSpace(refusal.Pointer+" "+refusal.Rule) != want {
		t.Errorf("%s: %s: the oracle says %v, want %q", v.Name, payload, refusal, want)
	}
}
