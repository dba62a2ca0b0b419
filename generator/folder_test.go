package generator_test

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/evgen-dev/evgen/generator"
)

func TestApplyUndoesItselfAfterAFailure(t *testing.T) {
	dir := t.TempDir()
	at := func(name string) string { return filepath.Join(dir, name) }
	if err := os.CopyFS(dir, fstest.MapFS{"stale.go": {Data: []byte("old")}, "gone.go": {Data: []byte("old")}, "folder/file": {}}); err != nil {
		t.Fatal(err)
	}
	before := contents(t, dir)
	err := generator.Apply([]generator.Change{
		{Path: at("stale.go"), Old: []byte("old"), New: []byte("new")},
		{Path: at("gone.go"), Old: []byte("old")},
		{Path: at("a/b/missing.go"), New: []byte("new")},
		{Path: at("folder"), New: []byte("no file can replace a folder")},
	})
	if after := contents(t, dir); err == nil || !maps.Equal(before, after) {
		t.Errorf("Apply returned %v and turned %q into %q", err, before, after)
	}
}

// contents returns all files and folders below dir.
func contents(t *testing.T, dir string) map[string]string {
	all := map[string]string{}
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		var data []byte
		if err == nil && !entry.IsDir() {
			data, err = os.ReadFile(path)
		}
		all[path] = string(data)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return all
}
