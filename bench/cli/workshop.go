package main

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/bench/internal/measure"
	"github.com/evgen-dev/evgen/bench/internal/must"
)

// result is what one command took.
type result struct {
	command string
	measure.Cost
}

func (r result) cells() string {
	return fmt.Sprintf("%.2f s\t%.2f s\t%d MB\t", r.CPU/1e9, r.Wall/1e9, int(r.PeakBytes/1e6))
}

// execute runs a command that must succeed.
func execute(cmd *exec.Cmd) measure.Cost {
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	cost, err := measure.Command(cmd)
	// A diff or a check that finds a breaking change exits 1 too, but reports no error.
	compares := cmd.Args[1] == "diff" || cmd.Args[1] == "check"
	breakingChange := compares && cmd.ProcessState.ExitCode() == 1 && !strings.Contains(complaints.String(), "error")
	if err != nil && !breakingChange {
		panic(fmt.Errorf("%s: %w\n%s", cmd, err, &complaints))
	}
	return cost
}

// workshop is a temporary folder with a build of evgen.
type workshop struct{ dir string }

func (w workshop) evgen() string { return filepath.Join(w.dir, "evgen") }

// goCommand runs in evgen's own module, which has all that generated code imports.
func goCommand(args ...string) *exec.Cmd {
	return exec.Command("go", append([]string{"-C", ".."}, args...)...)
}

func (w workshop) build() { execute(goCommand("build", "-o", w.evgen(), "./cmd/evgen")) }

func (w workshop) synthetic(s shape, n int, compile bool) []result {
	var paths [2]string
	for edition := range paths {
		dir := filepath.Join(w.dir, fmt.Sprintf("%s-%d-%d", s.name, n, edition))
		must.Do(os.Mkdir(dir, 0o700))
		for name, text := range s.files(n, edition) {
			text = strings.Replace(text, "title: Synthetic", fmt.Sprint("title: Edition ", edition), 1)
			must.Do(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		}
		paths[edition] = filepath.Join(dir, "api.yaml")
	}
	return w.commands(paths[0], paths[1], compile)
}

// twin returns the path of a copy of a document, since check takes one file for one application.
func (w workshop) twin(document string) string {
	dir := filepath.Join(w.dir, "twin")
	must.Do(os.CopyFS(dir, os.DirFS(filepath.Dir(document))))
	return filepath.Join(dir, filepath.Base(document))
}

func (w workshop) commands(old, document string, compile bool) []result {
	out := filepath.Join(w.dir, "events")
	// The compiler needs the output of generate, so that comes last.
	commands := [][]string{
		{"lint", document}, {"diff", old, document}, {"graph", document},
		{"check", old, document}, // as two applications
		{"docs", document, "--out", out}, {"generate", document, "--out", out},
	}
	costs := measure.Best(*runs, len(commands), func(i int) measure.Cost {
		must.Do(os.RemoveAll(out))
		return execute(exec.Command(w.evgen(), commands[i]...))
	})
	var results []result
	for i, cost := range costs {
		results = append(results, result{commands[i][0], cost})
	}
	if compile {
		results = append(results, result{"compile", compileAlone(out)})
	}
	return results
}

// compileAlone times the compiler on a package whose imports are built already.
func compileAlone(dir string) measure.Cost {
	// No cache has a package with this file.
	must.Do(os.WriteFile(filepath.Join(dir, "fresh.go"), []byte("package events // "+rand.Text()+"\n"), 0o600))
	files := must.Get(filepath.Glob(filepath.Join(dir, "*.go")))
	imports := must.Get(goCommand(slices.Concat([]string{"list", "-f", `{{join .Imports " "}}`}, files)...).Output())
	execute(goCommand(append([]string{"build"}, strings.Fields(string(imports))...)...))
	return execute(goCommand(append([]string{"build"}, files...)...))
}
