// Command codec times generated codecs beside other JSON libraries and prints
// how many times faster they are. Run it from bench/ as
//
//	go run ./codec [-corpus ../../shared/corpus]
//
// Times are the CPU time of one core, so they include garbage collection and bear
// other load well. The libraries take turns, and the best round of each counts.
package main

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"flag"
	"io"
	"maps"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v5"
	"gopkg.in/yaml.v3"

	"github.com/evgen-dev/evgen/bench/internal/measure"
)

//go:generate go -C ../.. tool evgen generate bench/codec/payloads.asyncapi.yaml --out bench/codec/payloads

//go:embed payloads.asyncapi.yaml
var document []byte

var (
	match   = flag.String("match", "", "time only the rows that match this regular expression, such as 'decode order 1500'")
	rounds  = flag.Int("rounds", 7, "rounds for each library")
	round   = flag.Duration("round", 20*time.Millisecond, "length of a round")
	variety = flag.Uint64("variety", 16, "different payloads in a row, so that it does not time one well-learnt path")
	corpus  = flag.String("corpus", "", "also time some schemas of the corpus in this folder")
	profile = flag.String("cpuprofile", "", "time evgen alone and write its profile to this file")
)

func main() {
	flag.Parse()
	if len(ogenCodecs) == 0 {
		rerun(*corpus)
		return
	}
	runtime.GOMAXPROCS(1) // else idle cores collect garbage and spin, which counts as CPU time
	defer measure.Profile(*profile)()
	r := report{wanted: regexp.MustCompile(*match)}
	r.heading()
	for _, s := range shapes {
		for _, size := range []int{small, medium, large} {
			texts := sync.OnceValue(func() [][]byte { return s.texts(size) })
			r.row(decode, s.name, size, "", func() libraries { return s.decoders(texts()) })
			r.row(decode, s.name, size, "reversed", func() libraries { return s.decoders(respell(texts(), reversed)) })
			r.row(encode, s.name, size, "", func() libraries { return s.encoders(texts()) })
			if size == medium {
				r.row(decodeSpaced, s.name, size, "spaced", func() libraries { return s.decoders(respell(texts(), spaced)) })
			}
			if size == small && s.catalogDecoders != nil {
				r.row(decodeByCatalog, s.name, size, "catalog", func() libraries { return s.catalogDecoders(texts()) })
				r.row(encodeByCatalog, s.name, size, "catalog", func() libraries { return s.catalogEncoders(texts()) })
			}
		}
	}
	for _, s := range keywordShapes {
		r.row(decodeKeyword, s.name, medium, "", func() libraries { return s.decoders(s.texts(medium)) })
		r.row(encodeKeyword, s.name, medium, "", func() libraries { return s.encoders(s.texts(medium)) })
	}
	r.summary()
}

// The sizes of payloads, in bytes.
const (
	small  = 300
	medium = 1500
	large  = 30000
)

// best returns each library's nanoseconds for one payload.
func best(all libraries) map[library]float64 {
	names := slices.Sorted(maps.Keys(all))
	repeats := make([]int, len(names))
	for i, name := range names {
		all[name]() // some compile on first use
		const trials = 4
		cpu := max(repeat(all[name], trials).CPU, float64(time.Microsecond))
		repeats[i] = 1 + int(float64(*round)*trials/cpu)
	}
	runtime.GC() // or one that is under way slows a library that allocates nothing, for as long as it is timed
	costs := measure.Best(*rounds, len(names), func(i int) measure.Cost {
		return repeat(all[names[i]], repeats[i]).Per(repeats[i] * int(*variety))
	})
	ns := map[library]float64{}
	for i, cost := range costs {
		ns[names[i]] = cost.CPU
	}
	return ns
}

func repeat(run func(), times int) measure.Cost {
	return measure.Func(func() {
		for range times {
			run()
		}
	})
}

// compile compiles a schema that refers to those of a document.
func compile(document []byte, schema string) (*jsonschema.Schema, error) {
	var tree any
	yamlErr := yaml.Unmarshal(document, &tree)
	text, jsonErr := json.Marshal(tree)
	compiler := jsonschema.NewCompiler()
	compiler.Draft = jsonschema.Draft7
	compiler.AssertFormat = true
	compiler.LoadURL = func(url string) (io.ReadCloser, error) { return nil, errors.New(url + " is outside the document") }
	if err := errors.Join(yamlErr, jsonErr,
		compiler.AddResource("document.json", bytes.NewReader(text)), compiler.AddResource("schema.json", strings.NewReader(schema))); err != nil {
		return nil, err
	}
	return compiler.Compile("schema.json")
}

func reference(schema string) string {
	return `{"$ref": "document.json#/components/schemas/` + schema + `"}`
}
