package spec_test

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

const (
	v2 = "asyncapi: 2.6.0\ninfo: {title: T, version: '1'}\n"
	v3 = "asyncapi: 3.0.0\ninfo: {title: T, version: '1'}\n"
)

// folder holds the document as api.yaml, and the other files given as name and content.
func folder(document string, others ...string) spec.Options {
	files := fstest.MapFS{"api.yaml": {Data: []byte(document)}}
	for pair := range slices.Chunk(others, 2) {
		files[pair[0]] = &fstest.MapFile{Data: []byte(pair[1])}
	}
	return spec.Options{FS: files}
}

// load returns a document that must have no problem at all.
func load(t *testing.T, document string, others ...string) *spec.Document {
	t.Helper()
	var diags diag.List
	doc := spec.Load("api.yaml", folder(document, others...), &diags)
	if all := diags.All(); len(all) > 0 {
		t.Fatal(all)
	}
	return doc
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func names(messages []*spec.Message) string {
	var all []string
	for _, m := range messages {
		all = append(all, m.Name)
	}
	return strings.Join(all, " ")
}

// dump lists all that a model says, a value a line, but for where it was written.
func dump(doc *spec.Document) []string {
	var lines []string
	numbers := map[any]int{}
	var walk func(name string, v reflect.Value)
	walk = func(name string, v reflect.Value) {
		if v.IsZero() {
			return
		}
		switch x := v.Interface().(type) {
		case diag.Pos:
			return
		case *source.Node:
			lines = append(lines, name+"="+string(x.JSON()))
			return
		case time.Time:
			lines = append(lines, name+"="+x.String())
			return
		}
		switch v.Kind() {
		case reflect.Pointer:
			if n, ok := numbers[v.Interface()]; ok {
				lines = append(lines, fmt.Sprintf("%s=#%d", name, n))
				return
			}
			numbers[v.Interface()] = len(numbers)
			lines = append(lines, name+":")
			walk(name, v.Elem())
		case reflect.Struct:
			for field, value := range v.Fields() {
				if name := v.Type().Name() + "." + field.Name; name != "Schema.Node" && name != "Schema.index" && name != "ForeignSchema.File" {
					walk(name, value)
				}
			}
		case reflect.Slice:
			for _, item := range v.Seq2() {
				walk(name, item)
			}
		case reflect.Map:
			keys := v.MapKeys()
			slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
			for _, key := range keys {
				walk(name+"."+key.String(), v.MapIndex(key))
			}
		default:
			lines = append(lines, fmt.Sprintf("%s=%v", name, v))
		}
	}
	walk("", reflect.ValueOf(doc))
	return lines
}

func sameModel(t *testing.T, got, want *spec.Document) {
	t.Helper()
	a, b := append(dump(got), "the end"), append(dump(want), "the end")
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			t.Fatalf("the models differ after %q:\ngot  %.300s\nwant %.300s", a[max(0, i-3):i], a[i], b[i])
		}
	}
}

// checkBundle loads a document's bundle with no other file at hand.
func checkBundle(t *testing.T, path string, opts spec.Options, want *spec.Document) []byte {
	t.Helper()
	var diags diag.List
	bundle := spec.Bundle(path, opts, &diags)
	got := spec.LoadBytes("bundle.json", bundle, spec.Options{}, &diags)
	if err := diags.Err(); err != nil {
		t.Fatal(err)
	}
	sameModel(t, got, want)
	return bundle
}
