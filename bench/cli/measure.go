package main

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// cost is what a command took, with the processes that it started.
type cost struct {
	command   string
	cpu, wall time.Duration
	// memory is the peak resident size in bytes.
	memory int64
}

func (c cost) cells() string {
	return fmt.Sprintf("%.2f s\t%.2f s\t%d MB\t", c.cpu.Seconds(), c.wall.Seconds(), c.memory/1e6)
}

func measure(name string, cmd *exec.Cmd) (cost, error) {
	var complaints bytes.Buffer
	cmd.Stderr = &complaints
	start := time.Now()
	err := cmd.Run()
	// A diff that finds a breaking change exits 1 too, but reports no error.
	if cmd.ProcessState == nil || err != nil && (name != "diff" || strings.Contains(complaints.String(), "error") || cmd.ProcessState.ExitCode() != 1) {
		return cost{}, fmt.Errorf("%s: %w\n%s", cmd, err, &complaints)
	}
	state := cmd.ProcessState
	memory := state.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS != "darwin" {
		memory *= 1024
	}
	return cost{name, state.UserTime() + state.SystemTime(), time.Since(start), memory}, nil
}

// workshop is a temporary folder with a build of evgen.
type workshop struct{ dir string }

func (w workshop) evgen() string { return filepath.Join(w.dir, "evgen") }

// goCommand runs in evgen's own module, which has all that generated code imports.
func goCommand(args ...string) *exec.Cmd {
	return exec.Command("go", append([]string{"-C", ".."}, args...)...)
}

func (w workshop) build() error {
	_, err := measure("build", goCommand("build", "-o", w.evgen(), "./cmd/evgen"))
	return err
}

func (w workshop) synthetic(s shape, n int, compile bool) ([]cost, error) {
	var paths [2]string
	for edition := range paths {
		dir := filepath.Join(w.dir, fmt.Sprintf("%s-%d-%d", s.name, n, edition))
		if err := os.Mkdir(dir, 0o700); err != nil {
			return nil, err
		}
		for name, text := range s.files(n, edition) {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
				return nil, err
			}
		}
		paths[edition] = filepath.Join(dir, "api.yaml")
	}
	return w.commands(paths[0], paths[1], compile)
}

func (w workshop) commands(old, document string, compile bool) (costs []cost, err error) {
	out := filepath.Join(w.dir, "events")
	for _, args := range [][]string{{"lint", document}, {"diff", old, document}, {"graph", document}, {"generate", document, "--out", out}} {
		var least cost
		for i := range max(*runs, 1) {
			if err := os.RemoveAll(out); err != nil {
				return nil, err
			}
			c, err := measure(args[0], exec.Command(w.evgen(), args...))
			if err != nil {
				return nil, err
			}
			if i == 0 {
				least = c
			}
			least = cost{c.command, min(least.cpu, c.cpu), min(least.wall, c.wall), min(least.memory, c.memory)}
		}
		costs = append(costs, least)
	}
	if !compile {
		return costs, nil
	}
	c, err := compileAlone(out)
	return append(costs, c), err
}

// compileAlone times the compiler on a package whose imports are built already.
func compileAlone(dir string) (cost, error) {
	// No cache has a package with this file.
	if err := os.WriteFile(filepath.Join(dir, "fresh.go"), []byte("package events // "+rand.Text()+"\n"), 0o600); err != nil {
		return cost{}, err
	}
	files, err := filepath.Glob(filepath.Join(dir, "*.go"))
	if err != nil {
		return cost{}, err
	}
	imports, err := goCommand(slices.Concat([]string{"list", "-f", `{{join .Imports " "}}`}, files)...).Output()
	if err != nil {
		return cost{}, fmt.Errorf("go list: %w", err)
	}
	if _, err := measure("build", goCommand(append([]string{"build"}, strings.Fields(string(imports))...)...)); err != nil {
		return cost{}, err
	}
	return measure("compile", goCommand(append([]string{"build"}, files...)...))
}
