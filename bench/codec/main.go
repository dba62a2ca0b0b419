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
	"fmt"
	"io"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v5"
	"gopkg.in/yaml.v3"

	"github.com/evgen-dev/evgen/bench/internal/measure"
	"github.com/evgen-dev/evgen/bench/internal/must"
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
	if *corpus != "" {
		rerunWithCorpus(*corpus)
		return
	}
	runtime.GOMAXPROCS(1) // else idle cores collect garbage and spin, which counts as CPU time
	defer measure.Profile(*profile)()
	wanted := regexp.MustCompile(*match)
	var validated, decodes, encodes []float64
	fmt.Printf("%-32s %8s %6s %8s %8s %7s %11s %7s\n", "ns for each payload", "evgen", "allocs", "sonic", "goccy", "ratio", "json+schema", "ratio")
	for _, s := range shapes {
		schema := must.Get(s.schema())
		for _, size := range []int{300, 1500, 30000} {
			for _, order := range []string{"", "reversed"} {
				if name := fmt.Sprint("decode ", s.name, " ", size, " ", order); wanted.MatchString(name) {
					texts := s.texts(size)
					for i := 0; order != "" && i < len(texts); i++ {
						texts[i] = reversed(texts[i])
					}
					unvalidated, validating := row(name, s.decoders(texts, schema))
					decodes = append(decodes, unvalidated)
					validated = append(validated, validating)
				}
			}
			if name := fmt.Sprint("encode ", s.name, " ", size, " "); wanted.MatchString(name) {
				unvalidated, _ := row(name, s.encoders(s.texts(size)))
				encodes = append(encodes, unvalidated)
			}
		}
	}
	fmt.Println()
	summarise("decode against encoding/json with jsonschema", validated, 40)
	summarise("decode against the faster of sonic and goccy", decodes, 1.2)
	summarise("encode against the faster of sonic and goccy", encodes, 1)
}

func summarise(what string, ratios []float64, target float64) {
	if len(ratios) == 0 || *profile != "" {
		return
	}
	slices.Sort(ratios)
	short, _ := slices.BinarySearch(ratios, target)
	fmt.Printf("%s: worst %.2fx, median %.2fx, best %.2fx; %d of %d rows reach %vx\n",
		what, ratios[0], ratios[len(ratios)/2], ratios[len(ratios)-1], len(ratios)-short, len(ratios), target)
}

// row times and prints one line, and returns evgen's lead over the peers that do not validate and the one that does.
func row(name string, libraries []func()) (unvalidated, validating float64) {
	if *profile != "" {
		fmt.Printf("%-32s %8.0f\n", name, best(libraries[:1])[0])
		return 0, 0
	}
	ns := best(libraries)
	unvalidated = min(ns[1], ns[2]) / ns[0]
	fmt.Printf("%-32s %8.0f %6.1f %8.0f %8.0f %6.2fx", name, ns[0], testing.AllocsPerRun(5, libraries[0])/float64(*variety), ns[1], ns[2], unvalidated)
	if len(ns) > 3 {
		validating = ns[3] / ns[0]
		fmt.Printf(" %11.0f %6.1fx", ns[3], validating)
	}
	fmt.Println()
	return unvalidated, validating
}

// best returns each library's nanoseconds for one payload.
func best(libraries []func()) []float64 {
	repeats := make([]int, len(libraries))
	for i, run := range libraries {
		run() // some compile on first use
		const trials = 4
		cpu := max(repeat(run, trials).CPU, float64(time.Microsecond))
		repeats[i] = 1 + int(float64(*round)*trials/cpu)
	}
	runtime.GC() // or one that is under way slows a library that allocates nothing, for as long as it is timed
	costs := measure.Best(*rounds, len(libraries), func(i int) measure.Cost {
		return repeat(libraries[i], repeats[i]).Per(repeats[i] * int(*variety))
	})
	var ns []float64
	for _, cost := range costs {
		ns = append(ns, cost.CPU)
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
