// Package scaffold makes the first files of a service: its document, its generated package, a main, handlers and a test.
package scaffold

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing/fstest"

	"github.com/evgen-dev/evgen/generator"
	"github.com/evgen-dev/evgen/internal/emit"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
	"github.com/evgen-dev/evgen/templates"
)

const (
	defaultDocument = "asyncapi.yaml"
	packageName     = "events"
)

// Options says where a service goes and what it starts from.
type Options struct {
	Dir string
	// Document is the path of an existing one. Without it, Dir's asyncapi.yaml is used, or written.
	Document string
	Load     spec.Options
	// Command is how the go:generate line runs evgen.
	Command string
}

// Plan returns the files of a new service in a module, for [generator.Apply]. None of them exists yet.
// It returns no files if diags has errors.
func Plan(m *Module, opts Options, diags *diag.List) ([]generator.Change, error) {
	if err := checkVacant(opts.Dir); err != nil {
		return nil, err
	}
	s := &templates.Service{Name: m.serviceName(), Events: path.Join(m.Package, packageName)}
	files := map[string][]byte{}
	starter := false
	if opts.Document == "" {
		opts.Document = filepath.Join(opts.Dir, defaultDocument)
		_, err := os.Lstat(opts.Document)
		starter = errors.Is(err, fs.ErrNotExist)
	}
	var err error
	s.Generate, err = generateLine(opts)
	if err != nil {
		return nil, err
	}
	if starter {
		files[defaultDocument], err = s.StarterDocument()
		if err != nil {
			return nil, err
		}
		opts.Document = defaultDocument
		opts.Load.FS = fstest.MapFS{defaultDocument: {Data: files[defaultDocument]}}
	}
	p := generator.Analyze(opts.Document, generator.Options{Package: packageName, Load: opts.Load}, diags)
	if p == nil {
		return nil, nil
	}
	if err := describe(s, p); err != nil {
		return nil, err
	}
	written, err := s.GoFiles(starter)
	if err != nil {
		return nil, err
	}
	maps.Copy(files, written)
	generated, err := emit.Files(p)
	if err != nil {
		return nil, err
	}
	for _, f := range generated {
		files[filepath.Join(packageName, f.Name)] = f.Content
	}
	var changes []generator.Change
	for _, name := range slices.Sorted(maps.Keys(files)) {
		changes = append(changes, generator.Change{Path: filepath.Join(opts.Dir, name), State: generator.Missing, New: files[name]})
	}
	return changes, nil
}

// checkVacant refuses any Go file, since one of another name would clash with the new ones all the same.
func checkVacant(dir string) error {
	for _, dir := range []string{dir, filepath.Join(dir, packageName)} {
		entries, err := os.ReadDir(dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		for _, entry := range entries {
			if strings.EqualFold(filepath.Ext(entry.Name()), ".go") {
				return fmt.Errorf("%s exists, and init writes only where there is no Go code: name another folder, as in --dir cmd/worker",
					filepath.Join(dir, entry.Name()))
			}
		}
	}
	return nil
}

// generateLine returns what follows //go:generate, which runs in the service's folder.
func generateLine(opts Options) (string, error) {
	document, err := relative(opts.Dir, opts.Document)
	if err != nil {
		return "", err
	}
	if strings.HasPrefix(document, "-") {
		document = "./" + document
	}
	words := []string{opts.Command, "generate", word(document), "--out", packageName}
	for _, url := range slices.Sorted(maps.Keys(opts.Load.Map)) {
		local, err := relative(opts.Dir, opts.Load.Map[url])
		if err != nil {
			return "", err
		}
		words = append(words, "--ref-map", word(url+"="+local))
	}
	return strings.Join(words, " "), nil
}

// word keeps go generate from splitting or expanding an argument.
func word(argument string) string {
	argument = strings.ReplaceAll(argument, "$", "${DOLLAR}")
	if quoted := strconv.Quote(argument); strings.Contains(argument, " ") || len(quoted) != len(argument)+2 {
		return quoted
	}
	return argument
}

// relative returns the way from dir to target, with slashes.
func relative(dir, target string) (string, error) {
	from, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	to, err := filepath.Abs(target)
	if err != nil {
		return "", err
	}
	way, err := filepath.Rel(from, to)
	return filepath.ToSlash(way), err
}
