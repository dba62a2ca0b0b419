package generator

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/evgen-dev/evgen/internal/emit"
)

// State is how a file in a folder differs from what is generated.
type State string

// The states.
const (
	Missing  State = "missing"
	Stale    State = "stale"
	Obsolete State = "no longer generated"
)

// Change is what it takes to bring one file up to date.
type Change struct {
	Path  string
	State State
	// Old is nil for a missing file, and New for an obsolete one.
	Old, New []byte
}

// Compare returns the changes that make dir hold files. Only files that evgen wrote are among them:
// another one that is in the way is an error.
func Compare(dir string, files []File) ([]Change, error) {
	present, err := generatedFiles(dir)
	if err != nil {
		return nil, err
	}
	var changes []Change
	for _, f := range files {
		path := filepath.Join(dir, f.Name)
		old, ours := present[f.Name]
		delete(present, f.Name)
		switch {
		case !ours && exists(path):
			return nil, fmt.Errorf("%s was not written by evgen, so it is not replaced: move it, or generate into another folder", path)
		case !ours:
			changes = append(changes, Change{path, Missing, nil, f.Content})
		case !bytes.Equal(normalized(old), f.Content):
			changes = append(changes, Change{path, Stale, old, f.Content})
		}
	}
	for name, old := range present {
		changes = append(changes, Change{filepath.Join(dir, name), Obsolete, old, nil})
	}
	slices.SortFunc(changes, func(a, b Change) int { return cmp.Compare(a.Path, b.Path) })
	return changes, nil
}

// generatedFiles returns, by name, the files in dir that evgen wrote. The folder need not exist.
func generatedFiles(dir string) (map[string][]byte, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	files := map[string][]byte{}
	for _, entry := range entries {
		if !entry.Type().IsRegular() || filepath.Ext(entry.Name()) != ".go" {
			continue
		}
		content, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return nil, err
		}
		if bytes.HasPrefix(normalized(content), []byte(emit.Header+"\n")) {
			files[entry.Name()] = content
		}
	}
	return files, nil
}

// normalized undoes what tools do to a file: git may check it out with CRLF, and an editor may add a byte order mark.
func normalized(content []byte) []byte {
	return bytes.ReplaceAll(bytes.TrimPrefix(content, []byte("\ufeff")), []byte("\r\n"), []byte("\n"))
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Apply makes all of the changes or, if it fails, none.
func Apply(changes []Change) (err error) {
	var undo []func() error
	defer func() {
		for _, step := range slices.Backward(undo) {
			if err != nil {
				err = errors.Join(err, step())
			}
		}
	}()
	// Everything is written beside its place first, so that a full disk shows before a file is touched.
	staged := make([]string, len(changes))
	for i, c := range changes {
		if c.New == nil {
			continue
		}
		if err := makeFolder(filepath.Dir(c.Path), &undo); err != nil {
			return err
		}
		// The go command ignores a name that starts with a dot.
		staged[i] = filepath.Join(filepath.Dir(c.Path), fmt.Sprintf(".%s.%d", filepath.Base(c.Path), os.Getpid()))
		undo = append(undo, func() error { return removeIfPresent(staged[i]) })
		if err := os.WriteFile(staged[i], c.New, 0o666); err != nil {
			return err
		}
	}
	for i, c := range changes {
		if c.New == nil {
			err = os.Remove(c.Path)
		} else {
			err = os.Rename(staged[i], c.Path)
		}
		if err != nil {
			return err
		}
		undo = append(undo, c.revert)
	}
	return nil
}

func (c Change) revert() error {
	if c.Old == nil {
		return os.Remove(c.Path)
	}
	return os.WriteFile(c.Path, c.Old, 0o666)
}

// makeFolder is [os.MkdirAll] that notes how to remove what it makes.
func makeFolder(dir string, undo *[]func() error) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makeFolder(filepath.Dir(dir), undo); err != nil {
		return err
	}
	err := os.Mkdir(dir, 0o777)
	if err == nil {
		*undo = append(*undo, func() error { return os.Remove(dir) })
	} else if errors.Is(err, fs.ErrExist) { // another run made it meanwhile
		return nil
	}
	return err
}

func removeIfPresent(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
