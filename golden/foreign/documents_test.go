package foreign_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/avro"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/evgen-dev/evgen/generator"
	"github.com/evgen-dev/evgen/internal/emit"
	"github.com/evgen-dev/evgen/internal/ir/foreign"
	"github.com/evgen-dev/evgen/spec/diag"
)

func TestAwkwardSchemas(t *testing.T) {
	roundTrip(t, must(filepath.Glob("testdata/*.yaml")))
}

func TestCorpus(t *testing.T) {
	const corpus = "../../../shared/corpus"
	index, err := os.ReadFile(filepath.Join(corpus, "index.tsv"))
	if err != nil {
		t.Skip("there is no corpus at", corpus)
	}
	var documents []string
	for line := range strings.Lines(string(index)) {
		if row := strings.Split(line, "\t"); row[2] == "valid" && (strings.Contains(row[5], "avro") || strings.Contains(row[5], "protobuf")) {
			documents = append(documents, filepath.Join(corpus, row[0], row[1]))
		}
	}
	roundTrip(t, documents)
}

// trial is a payload on its way through testdata/roundtrip.
type trial struct {
	Catalog, Message int
	Payload          []byte
	Failure          string

	name string
	// same reports whether a payload holds the value that was sent.
	same func([]byte) bool
}

func newTrial(p *foreign.Payload, r *rand.Rand) trial {
	if p.Avro != nil {
		sent := appendAvro(nil, p.Avro.Root, r, 0)
		if p.Encoding != foreign.Binary {
			schema, value := avro.MustParse(p.Avro.Text, avro.WithLaxNames(avro.JavaNaming)), new(any)
			must(schema.Decode(sent, value, avro.TaggedUnions()))
			opts := map[foreign.Encoding][]avro.Opt{foreign.OwnJSON: {avro.TaggedUnions()}}[p.Encoding]
			sent = must(schema.EncodeJSON(*value, opts...))
		}
		return trial{Payload: sent, same: func(got []byte) bool { return bytes.Equal(got, sent) }}
	}
	write, read, sent := proto.Marshal, proto.Unmarshal, dynamicpb.NewMessage(p.Protobuf.Message)
	if fill(sent, r, 0); p.Encoding != foreign.Binary {
		write, read = protojson.Marshal, protojson.Unmarshal
	}
	return trial{Payload: must(write(sent)), same: func(got []byte) bool {
		m := sent.New().Interface()
		return read(got, m) == nil && proto.Equal(m, sent)
	}}
}

// roundTrip compiles the documents' packages, and has each Avro and Protobuf message give back what it is given.
func roundTrip(t *testing.T, documents []string) {
	t.Parallel()
	dir, overlay, r := t.TempDir(), map[string]string{}, rand.New(rand.NewPCG(1, 2))
	add := func(name string, content []byte) {
		path := filepath.Join(dir, fmt.Sprint(len(overlay)))
		overlay[filepath.Join("testdata/roundtrip", name)] = path
		check(os.WriteFile(path, content, 0o600))
	}
	var trials []trial
	imports, catalogs := "", ""
	for i, document := range documents {
		var diags diag.List
		name := fmt.Sprint("p", i)
		p := generator.Analyze(document, generator.Options{Package: name}, &diags)
		if p == nil {
			t.Fatal(diags.Err())
		}
		for _, f := range must(emit.Files(p)) {
			add(filepath.Join(name, f.Name), f.Content)
		}
		imports += "import \"github.com/evgen-dev/evgen/golden/foreign/testdata/roundtrip/" + name + "\"\n"
		catalogs += name + ".Catalog, "
		for j, m := range p.Wire.Messages {
			for n := 0; m.Foreign != nil && n < 50; n++ {
				one := newTrial(m.Foreign, r)
				one.Catalog, one.Message, one.name = i, j, document+": "+m.Info.Name
				trials = append(trials, one)
			}
		}
	}
	add("catalogs.go", []byte("package main\nimport \"github.com/evgen-dev/evgen/runtime/bus\"\n"+imports+"var catalogs = []*bus.Catalog{"+catalogs+"}"))
	check(os.WriteFile(filepath.Join(dir, "overlay"), must(json.Marshal(object{"Replace": overlay})), 0o600))

	cmd := exec.CommandContext(t.Context(), "go", "run", "-overlay", filepath.Join(dir, "overlay"), "./testdata/roundtrip")
	cmd.Stdin, cmd.Stderr = bytes.NewReader(must(json.Marshal(trials))), t.Output()
	out, err := cmd.Output()
	var answers []trial
	if err != nil || json.Unmarshal(out, &answers) != nil || len(answers) != len(trials) || len(trials) == 0 {
		t.Fatalf("%d answers to %d payloads: %v", len(answers), len(trials), err)
	}
	failed := map[string]bool{}
	for i, sent := range trials {
		if got := answers[i]; !failed[sent.name] && (got.Failure != "" || !sent.same(got.Payload)) {
			failed[sent.name] = true
			t.Errorf("%s: %s\nsent %q\ngot  %q", sent.name, got.Failure, sent.Payload, got.Payload)
		}
	}
	t.Logf("%d documents, %d payloads", len(documents), len(trials))
}
