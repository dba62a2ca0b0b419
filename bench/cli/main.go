// Command cli builds evgen and times it as a user runs it: generate, lint, diff, graph, check and docs on
// synthetic documents of two sizes and on the largest valid one of a corpus, and the compiler on what was generated.
//
//	go -C bench run ./cli [-match REGEXP] [-runs N] [-compile=false]
//
// It exits 1 if ten times the document costs more than twelve times the CPU time or the memory.
package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"text/tabwriter"

	"github.com/evgen-dev/evgen/bench/internal/must"
)

const growth, mostGrowth = 10, 12

var (
	match   = flag.String("match", "", "only the documents whose name matches this `REGEXP`")
	runs    = flag.Int("runs", 3, "take the least of this many runs of each command")
	compile = flag.Bool("compile", true, "time the compiler too, once, on the smaller documents and the corpus's")
	corpus  = flag.String("corpus", "../../shared/corpus", "a `FOLDER` of documents with an index.tsv, left out if it is absent")
)

func main() {
	flag.Parse()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "cli:", err)
		os.Exit(1)
	}
}

func run() error {
	wanted := must.Get(regexp.Compile(*match))
	dir := must.Get(os.MkdirTemp("", "evgen-bench"))
	defer os.RemoveAll(dir)
	w := workshop{dir}
	w.build()
	out := tabwriter.NewWriter(os.Stdout, 10, 0, 2, ' ', tabwriter.AlignRight)
	defer out.Flush()
	var missed []string
	for _, s := range shapes {
		if !wanted.MatchString(s.name) {
			continue
		}
		small := w.synthetic(s, s.parts, *compile)
		large := w.synthetic(s, s.parts*growth, false)
		fmt.Fprintf(out, "%s\tCPU\twall\tmemory\tCPU\twall\tmemory\tCPU\tmemory\t\n", s.name)
		fmt.Fprintf(out, "\t%d\t\t\t%d\t\t\tratio\t\t\n", s.parts, s.parts*growth)
		for i, a := range small {
			if i == len(large) {
				fmt.Fprintf(out, "%s\t%s\n", a.command, a.cells())
				break
			}
			cpu := large[i].CPU / a.CPU
			memory := large[i].PeakBytes / a.PeakBytes
			fmt.Fprintf(out, "%s\t%s%s%.1fx\t%.1fx\t\n", a.command, a.cells(), large[i].cells(), cpu, memory)
			if max(cpu, memory) > mostGrowth {
				missed = append(missed, a.command+" on "+s.name)
			}
		}
		fmt.Fprintln(out)
	}
	if path, size := largest(*corpus); path != "" && wanted.MatchString("corpus") {
		costs := w.commands(w.twin(path), path, *compile)
		fmt.Fprintf(out, "%s, %d KB, compared with a copy\ncorpus\tCPU\twall\tmemory\t\n", path, size/1000)
		for _, c := range costs {
			fmt.Fprintf(out, "%s\t%s\n", c.command, c.cells())
		}
	}
	if missed != nil {
		return fmt.Errorf("more than %dx: %s", mostGrowth, strings.Join(missed, ", "))
	}
	return nil
}

// largest returns the valid document of a corpus whose main file is the largest.
func largest(corpus string) (path string, size int64) {
	index, _ := os.ReadFile(filepath.Join(corpus, "index.tsv")) // a checkout need not have a corpus beside it
	for line := range strings.Lines(string(index)) {
		if row := strings.Split(line, "\t"); len(row) > 2 && row[2] == "valid" {
			file := filepath.Join(corpus, row[0], row[1])
			if info, err := os.Stat(file); err == nil && info.Size() > size {
				path = file
				size = info.Size()
			}
		}
	}
	return path, size
}
