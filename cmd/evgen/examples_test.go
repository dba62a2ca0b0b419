package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var directive = regexp.MustCompile(`(?m)^//go:generate go (?:-C (\S+) )?tool evgen (generate.*)$`)

func TestExamplesAreCurrent(t *testing.T) { checkGenerated(t, "examples") }

func TestBenchmarksAreCurrent(t *testing.T) { checkGenerated(t, "bench") }

// checkGenerated runs each go:generate line of the programs in a folder with --check.
func checkGenerated(t *testing.T, folder string) {
	paths, _ := filepath.Glob("../../" + folder + "/*/*.go")
	lines := 0
	for _, path := range paths {
		code, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range directive.FindAllStringSubmatch(string(code), -1) {
			lines++
			cmd := exec.Command("evgen", append(strings.Fields(match[2]), "--check")...)
			cmd.Dir = filepath.Join(filepath.Dir(path), match[1])
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Errorf("%s: %v; run go -C %s generate ./...\n%s", path, err, folder, out)
			}
		}
	}
	if lines == 0 {
		t.Errorf("no program in %s has a go:generate line", folder)
	}
}
