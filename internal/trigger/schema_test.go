package trigger_test

import (
	"encoding/json"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/internal/trigger"
	"github.com/evgen-dev/evgen/spec/diag"
)

const schemaPath = "../../docs/triggers.schema.json"

func everything(t *testing.T) (file map[string]any) {
	data, err := os.ReadFile("testdata/everything.yaml")
	if err == nil {
		err = json.Unmarshal(source.Parse("everything.yaml", data, new(diag.List)).JSON(), &file)
	}
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// mutate calls try with each value within v replaced, each key removed, and a key added to each object.
func mutate(v any, path string, try func(what string)) {
	others := []any{nil, true, -1.5, "", "word", []any{}, []any{"word"}, []any{[]any{}}, map[string]any{}, map[string]any{"unknown": []any{}}}
	replace := func(path string, old any, set func(any)) {
		for _, other := range others {
			set(other)
			text, _ := json.Marshal(other)
			try(path + " = " + string(text))
		}
		set(old)
		mutate(old, path, try)
	}
	switch v := v.(type) {
	case []any:
		for i, item := range v {
			replace(path+"/[]", item, func(x any) { v[i] = x })
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			old := v[key]
			delete(v, key)
			try(path + "/" + key + " removed")
			replace(path+"/"+key, old, func(x any) { v[key] = x })
		}
		v["unknown"] = "word"
		try(path + "/unknown added")
		delete(v, "unknown")
	}
}

func TestTheSchemaAgreesWithTheReader(t *testing.T) {
	schema, file := jsonschema.MustCompile(schemaPath), everything(t)
	accepted := map[bool]int{}
	try := func(what string) {
		var diags diag.List
		data, _ := json.Marshal(file)
		trigger.Read("t.json", data, &diags)
		err := schema.Validate(file)
		if accepted[err == nil]++; (err != nil) != diags.HasErrors() {
			t.Errorf("%s: the schema says %v, and the reader %v", what, err, diags.Err())
		}
	}
	if try("the file itself"); accepted[true] != 1 {
		t.Fatal("the file is refused")
	}
	if mutate(file, "", try); accepted[true] < 100 || accepted[false] < 100 {
		t.Error("the changes are one-sided:", accepted)
	}
}

// With the test above, this shows that the reader knows every key of the schema, and the schema every key that the reader offers.
func TestEverythingHasEveryKey(t *testing.T) {
	file := everything(t)
	text, _ := json.Marshal(file)
	has := func(key, from string) {
		if !strings.Contains(string(text), `"`+key+`":`) {
			t.Errorf("everything.yaml lacks the key %s of the %s", key, from)
		}
	}
	data, _ := os.ReadFile(schemaPath)
	var walk func(*source.Node)
	walk = func(n *source.Node) {
		for _, key := range n.Get("properties").Keys() {
			has(key, "schema")
		}
		for _, m := range n.Entries() {
			walk(m.Value)
		}
		for _, item := range n.Elements() {
			walk(item)
		}
	}
	walk(source.Parse(schemaPath, data, new(diag.List)))

	offered := 0
	mutate(file, "", func(what string) {
		if !strings.HasSuffix(what, "added") {
			return
		}
		var diags diag.List
		data, _ := json.Marshal(file)
		trigger.Read("t.json", data, &diags)
		for _, d := range diags.All() {
			if keys, ok := strings.CutPrefix(d.Fix, "use one of: "); ok {
				for _, key := range regexp.MustCompile(`[$\w]+`).FindAllString(keys, -1) {
					has(key, "reader")
					offered++
				}
			}
		}
	})
	if offered < 50 {
		t.Error("the reader offered only", offered)
	}
}
