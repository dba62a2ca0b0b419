package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dave/jennifer/jen"
	"github.com/santhosh-tekuri/jsonschema/v5"

	"github.com/evgen-dev/evgen/bench/internal/must"
	"github.com/evgen-dev/evgen/internal/emit/typegen"
	"github.com/evgen-dev/evgen/internal/ir/naming"
	"github.com/evgen-dev/evgen/internal/ir/types"
	"github.com/evgen-dev/evgen/runtime/codec"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// A corpus holds other people's documents, so their code is generated for one run and never stored.

// corpusPicks is how many of a corpus's documents are timed.
const corpusPicks = 6

// pick is a named schema of a corpus document, with payloads that it accepts.
type pick struct {
	path     string
	schema   *spec.Schema
	payloads []string
}

// picks goes by a rule, so that nobody chooses the schemas: the one with the most payload
// text in each document, of documents spaced evenly through the index.
func picks(corpus string) (picked []pick) {
	var all []pick
	for line := range strings.Lines(string(must.Get(os.ReadFile(filepath.Join(corpus, "index.tsv"))))) {
		row := strings.Split(line, "\t")
		var verdicts []struct {
			Message string
			Payload json.RawMessage
			Valid   bool
		}
		if data, err := os.ReadFile(filepath.Join(corpus, "verdicts", row[0]+".json")); err != nil || json.Unmarshal(data, &verdicts) != nil {
			continue
		}
		path := filepath.Join(corpus, row[0], row[1])
		most := 0
		var best pick
		for _, m := range spec.Load(path, spec.Options{}, &diag.List{}).Messages {
			p := pick{path: path, schema: m.Payload}
			size := 0
			for _, v := range verdicts {
				if v.Valid && v.Message == m.Name && v.Payload[0] == '{' {
					p.payloads = append(p.payloads, string(v.Payload))
					size += len(v.Payload)
				}
			}
			if size > most && m.Payload != nil && m.Payload.Name != "" {
				if _, err := compileList(must.Get(os.ReadFile(path)), m.Payload.Name); err == nil { // jsonschema is given one file
					best = p
					most = size
				}
			}
		}
		if most > 0 {
			all = append(all, best)
		}
	}
	for i := range min(corpusPicks, len(all)) {
		picked = append(picked, all[(2*i+1)*len(all)/(2*corpusPicks)])
	}
	return picked
}

// writeCorpusShapes writes the Go source that adds a shape for each pick.
func writeCorpusShapes(corpus, source string) {
	var diags diag.List
	builder := types.NewBuilder(naming.NewScope(), &diags)
	file := jen.NewFile("main")
	picked := picks(corpus)
	var lists []*types.Type
	for i, p := range picked {
		lists = append(lists, builder.Root(&spec.Schema{Types: spec.TypeArray, Items: p.schema}, fmt.Sprint("Corpus", i), "a list"))
		fmt.Printf("corpus%d is a list of %s from %s\n", i, p.schema.Name, p.path)
	}
	set := builder.Finish()
	must.Do(diags.Err())
	typegen.Types(file, set)
	typegen.Codecs(file, set)
	file.Func().Id("init").Params().BlockFunc(func(g *jen.Group) {
		for i, p := range picked {
			g.Id("addCorpusShape").Types(jen.Id(plainType(lists[i].Elem, nil))).Call(jen.Lit(fmt.Sprint("corpus", i)),
				typegen.Codec(lists[i]), jen.Lit(p.path), jen.Lit(p.schema.Name), jen.Id(fmt.Sprintf("%#v", p.payloads)))
		}
	})
	must.Do(file.Save(source))
}

// plainType spells out the type that a user of the peers would write. Inside holds the types around it.
func plainType(t *types.Type, inside []*types.Type) string {
	t = t.Underlying()
	if slices.Contains(inside, t) {
		return "any"
	}
	inside = append(inside, t)
	switch t.Kind {
	case types.Bool:
		return "bool"
	case types.Int, types.Uint:
		return "int64"
	case types.Float, types.Number:
		return "float64"
	case types.String, types.Time, types.Bytes: // to leave a time as text favours the peers
		return "string"
	case types.List:
		return "[]" + plainType(t.Elem, inside)
	case types.Map:
		return "map[string]" + plainType(t.Elem, inside)
	case types.Struct, types.Union:
		if !slices.ContainsFunc(t.Variants, func(v *types.Type) bool { return v.Kind != types.Struct }) {
			return plainStruct(t, inside)
		}
	}
	return "any"
}

// plainStruct gives a union the fields of all its variants.
func plainStruct(t *types.Type, inside []*types.Type) string {
	var fields strings.Builder
	owners := append([]*types.Type{t}, t.Variants...)
	for i, key := range t.Keys() {
		field := owners[slices.IndexFunc(owners, func(o *types.Type) bool { return o.Field(key) != nil })].Field(key)
		if !field.Required || t.Kind == types.Union {
			key += ",omitempty"
		}
		fmt.Fprintf(&fields, "F%d %s `json:%q`;", i, plainType(field.Type, inside), key)
	}
	return "struct{" + fields.String() + "}"
}

// addCorpusShape is called by the generated file. It leaves out payloads with undeclared keys, which only evgen would keep.
//
//nolint:unused // its caller exists only for one run
func addCorpusShape[Plain, T any](name string, ours codec.Codec[T], path, schema string, payloads []string) {
	var items [][]byte
	for _, payload := range payloads {
		strict := json.NewDecoder(strings.NewReader(payload))
		strict.DisallowUnknownFields()
		if strict.Decode(new(Plain)) == nil {
			var list T
			must.Do(ours.Decode([]byte("["+payload+"]"), &list))
			inOrder := must.Get(ours.Append(nil, &list))
			items = append(items, inOrder[1:len(inOrder)-1])
		}
	}
	if len(items) == 0 {
		fmt.Println(name, "is left out: the peers' type holds none of its payloads")
		return
	}
	shapes = append(shapes, newShape[[]Plain](name, ours,
		func() (*jsonschema.Schema, error) { return compileList(must.Get(os.ReadFile(path)), schema) },
		func(r *rand.Rand, n int) []byte {
			return fmt.Appendf(nil, "[%s]", bytes.Join(list(n, func() []byte { return items[r.IntN(len(items))] }), []byte(",")))
		}))
}

func compileList(document []byte, schema string) (*jsonschema.Schema, error) {
	return compile(document, `{"type": "array", "items": `+reference(schema)+`}`)
}
