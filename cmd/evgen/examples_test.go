package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var directive = regexp.MustCompile(`(?m)^//go:generate go tool evgen (generate.*)$`)

// TestExamplesAreCurrent runs each go:generate line of the examples with --check.
func TestExamplesAreCurrent(t *testing.T) {
	paths, _ := filepath.Glob("../../examples/*/*.go")
	lines := 0
	for _, path := range paths {
		code, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range directive.FindAllStringSubmatch(string(code), -1) {
			lines++
			cmd := exec.Command("evgen", append(strings.Fields(match[1]), "--check")...)
			cmd.Dir = filepath.Dir(path)
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Errorf("%s: %v; run go generate ./examples/...\n%s", path, err, out)
			}
		}
	}
	if lines == 0 {
		t.Error("no example has a go:generate line")
	}
}
