package schema_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/evgen-dev/evgen/runtime/event"
	"github.com/evgen-dev/evgen/runtime/schema"
)

// document returns an AsyncAPI document with the given entries under components.messages.
func document(messages ...string) []byte {
	return []byte("asyncapi: 3.0.0\ninfo: {title: Shop, version: '1'}\ncomponents:\n  messages:\n    " + strings.Join(messages, "\n    ") + "\n")
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

func TestValidateByNameAndVersion(t *testing.T) {
	r := schema.New()
	must(t, r.AddDocument(document(
		`v2: {name: paid, payload: {required: [cents]}, x-evgen: {version: 2}}`,
		`v1: {name: paid, payload: {required: [euros]}, x-evgen: {version: 1}}`,
		`plain: {payload: {type: integer}}`,
		`ping: {}`,
		`avro: {payload: {schemaFormat: 'application/vnd.apache.avro;version=1.9.0', schema: {type: record, name: A, fields: []}}}`)))

	if got := fmt.Sprint(r.Types(), r.Versions("paid"), r.Versions("plain")); got != "[avro paid ping plain] [1 2] [0]" {
		t.Errorf("the registry holds %s", got)
	}
	must(t, r.ValidatePayload("paid", []byte(`{"cents": 1}`)))
	must(t, r.ValidateEvent("paid", 1, []byte(`{"euros": 1}`)))
	must(t, r.ValidateEvent("plain", 7, []byte(`1`)))
	must(t, r.ValidatePayload("ping", []byte(`not JSON`)))
	must(t, r.ValidateEvent("avro", 0, []byte(`{}`)))

	v, _ := errors.AsType[*event.ValidationError](r.ValidatePayload("paid", []byte(`{"euros": 1}`)))
	if v == nil || v.Pointer != "/cents" || v.Rule != "required" {
		t.Errorf("an old payload against the latest version: %v", v)
	}
	wantError(t, r.ValidatePayload("plain", []byte(`1 2`)), "syntax")
	for _, c := range []struct{ got, want error }{
		{r.ValidatePayload("refunded", nil), schema.ErrUnknown},
		{r.ValidateEvent("paid", 3, []byte(`{"cents": 1}`)), schema.ErrUnknown},
		{r.ValidatePayload("avro", []byte(`{}`)), schema.ErrForeign},
	} {
		if !errors.Is(c.got, c.want) {
			t.Errorf("got %v, want %v", c.got, c.want)
		}
	}
}

func TestMessagesThatShareAName(t *testing.T) {
	const text = `
asyncapi: 3.0.0
info: {title: Shop, version: '1'}
channels:
  a: {address: a, messages: {update: {payload: {type: integer}}}}
  b: {address: b, messages: {update: {payload: {type: %s}}}}`
	r := schema.New()
	must(t, r.AddDocument(fmt.Appendf(nil, text, "boolean")))
	wantError(t, r.ValidatePayload("update", []byte(`1`)), "pass CHANNEL/update")
	must(t, r.ValidatePayload("a/update", []byte(`1`)))
	wantError(t, r.ValidatePayload("b/update", []byte(`1`)), "type")
	must(t, r.ValidateEvent("update", 0, []byte(`1`)))
	must(t, r.ValidateEvent("update", 0, []byte(`true`)))
	wantError(t, r.ValidateEvent("update", 0, []byte(`"a"`)), "type")

	must(t, r.AddDocument(fmt.Appendf(nil, text, "[boolean, 'null']")))
	must(t, r.ValidatePayload("b/update", []byte(`null`)))
}

func TestRegisterChecksCompatibility(t *testing.T) {
	const base = `{type: object, required: [n], properties: {n: {type: integer, maximum: 10}}}`
	modes := []schema.Compatibility{schema.Backward, schema.Forward, schema.Full, schema.None}
	for _, c := range []struct {
		change, next string
		passes       []schema.Compatibility
	}{
		{"optional field", strings.Replace(base, "{n:", "{note: {type: string}, n:", 1), modes},
		{"wider", strings.Replace(base, "10", "20", 1), []schema.Compatibility{schema.Backward, schema.None}},
		{"narrower", strings.Replace(base, "10", "5", 1), []schema.Compatibility{schema.Forward, schema.None}},
		{"other type", strings.Replace(base, "integer", "string", 1), []schema.Compatibility{schema.None}},
	} {
		for _, mode := range modes {
			// Which is the newer one goes by the versions, not by the order of arrival.
			for _, order := range [][]int{{1, 2}, {2, 1}} {
				r, schemas := schema.New(schema.WithCompatibility(mode)), map[int]string{1: base, 2: c.next}
				must(t, r.Register("count", order[0], []byte(schemas[order[0]])))
				err := r.Register("count", order[1], []byte(schemas[order[1]]))
				_, refused := errors.AsType[*schema.CompatibilityError](err)
				if refused == slices.Contains(c.passes, mode) || refused == (len(r.Versions("count")) == 2) {
					t.Errorf("%s, %s, %v: got %v, and the versions %v", c.change, mode, order, err, r.Versions("count"))
				}
			}
		}
	}
}

func TestEveryEarlierVersionCounts(t *testing.T) {
	r := schema.New(schema.WithCompatibility(schema.None, "free"))
	for _, name := range []string{"held", "free"} {
		must(t, r.Register(name, 1, []byte(`{properties: {a: {type: string}}}`)))
		must(t, r.Register(name, 2, []byte(`{properties: {}}`)))
	}
	third := []byte(`{properties: {a: {type: integer}}}`)
	wantError(t, r.Register("held", 3, third), "version 3 of held", "/a: version 1 allows")
	must(t, r.Register("free", 3, third))
}

func TestRegisterRefuses(t *testing.T) {
	r := schema.New()
	must(t, r.Register("a", 1, []byte(`{"type": "string", "pattern": "^a"}`)))
	must(t, r.Register("a", 1, []byte("description: The same rules.\npattern: ^a\ntype: string")))
	wantError(t, r.Register("a", 1, []byte(`{type: string}`)), "has another schema already")
	wantError(t, r.Register("a", 2, []byte(`{type: string, pattern: '^(a|b)'}`)), "cannot tell")
	wantError(t, r.Register("b", 1, []byte(`{type: strng}`)), "b.v1:1:8")
	wantError(t, r.Register("b", 1, []byte(`{pattern: '('}`)), "pattern")
	wantError(t, r.Register("b", 1, nil), "b.v1:1:1")
	wantError(t, r.Register("b", 1, []byte(`{$ref: schema_test.go}`)), "schema_test.go")
	wantError(t, r.Register("", 1, []byte(`{}`)), "needs an event type")
	if got := r.Types(); !slices.Equal(got, []string{"a"}) {
		t.Errorf("the registry holds %v", got)
	}
}

func TestALaterDocument(t *testing.T) {
	const (
		v1 = `v1: {name: paid, payload: {required: [euros]}, x-evgen: {version: 1}}`
		v2 = `v2: {name: paid, payload: {required: [cents]}, x-evgen: {version: 2}}`
	)
	r := schema.New()
	must(t, r.AddDocument(document(v1, `size: {payload: {maximum: 1}}`)))

	wantError(t, r.AddDocument(document(v2, `size: {payload: {maximum: 2}}`)), "version 2 of paid")
	wantError(t, r.ValidatePayload("size", []byte(`2`)), "maximum")

	for range 2 {
		must(t, r.AddDocument(document(v1, v2, `size: {payload: {maximum: 2}}`)))
	}
	must(t, r.ValidatePayload("size", []byte(`2`)))
	wantError(t, r.AddDocument(document(`size: {payload: {maximum: 0}}`)), "size is not compatible")
}

func TestRegisterWhileValidating(t *testing.T) {
	r := schema.New()
	must(t, r.Register("n", 1, []byte(`{maximum: 1}`)))
	var wg sync.WaitGroup
	for v := 2; v <= 20; v++ {
		wg.Go(func() {
			err := errors.Join(r.Register("n", v, fmt.Appendf(nil, `{maximum: %d}`, v)), r.ValidateEvent("n", v, fmt.Append(nil, v)))
			if err != nil || r.ValidateEvent("n", 1, []byte(`2`)) == nil {
				t.Errorf("version %d: %v", v, err)
			}
		})
	}
	wg.Wait()
	if got := r.Versions("n"); len(got) != 20 {
		t.Errorf("the versions are %v", got)
	}
}

func TestPayloadsThatAreNotJSON(t *testing.T) {
	r := schema.New()
	must(t, r.AddDocument(document(
		`state: {contentType: text/plain, payload: {type: string, enum: [on, off]}}`,
		`photo: {contentType: image/png, payload: {type: string, format: binary}}`)))
	must(t, r.ValidatePayload("state", []byte(`on`)))
	wantError(t, r.ValidatePayload("state", []byte(`"on"`)), "enum")
	must(t, r.ValidatePayload("photo", []byte{0x89, 0}))
	wantError(t, r.AddDocument(document(`state: {payload: {type: string, enum: [on, off]}}`)), "another kind of payload")
}

func TestAFirstVersionThatStatesNoneKeepsItsSchema(t *testing.T) {
	r := schema.New()
	must(t, r.AddDocument([]byte(`{asyncapi: 3.0.0, info: {title: T, version: '1'}, channels: {c: {address: c, messages: {
		old: {name: paid, payload: {type: integer}}, new: {name: paid, payload: {type: string}, x-evgen: {version: 2}}}}}}`)))
	must(t, r.ValidateEvent("paid", 0, []byte(`1`)))
	must(t, r.ValidatePayload("paid", []byte(`"a"`)))
	must(t, r.ValidatePayload("c/old", []byte(`1`)))
	wantError(t, r.ValidatePayload("c/new", []byte(`1`)), "type")
}
