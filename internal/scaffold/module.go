package scaffold

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
)

// ToolPath is the import path of the evgen command.
const ToolPath = "github.com/evgen-dev/evgen/cmd/evgen"

// Module is what go.mod says of a folder.
type Module struct {
	// Package is the folder's import path.
	Package string
	// HasTool says that "go tool evgen" works there.
	HasTool bool
}

// FindModule reads the go.mod of dir, which need not exist yet.
func FindModule(dir string) (*Module, error) {
	root, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	for below := ""; ; root, below = filepath.Dir(root), path.Join(filepath.Base(root), below) {
		name := filepath.Join(root, "go.mod")
		data, err := os.ReadFile(name)
		switch {
		case err == nil:
			return readModule(name, data, below)
		case !errors.Is(err, fs.ErrNotExist):
			return nil, err
		case root == filepath.Dir(root):
			return nil, errors.New("there is no go.mod in the folder or above it: start with go mod init NAME")
		}
	}
}

func readModule(name string, data []byte, below string) (*Module, error) {
	file, err := modfile.Parse(name, data, nil)
	if err != nil {
		return nil, err
	}
	if file.Module == nil {
		return nil, fmt.Errorf("%s has no module line", name)
	}
	m := &Module{
		Package: path.Join(file.Module.Mod.Path, below),
		HasTool: slices.ContainsFunc(file.Tool, func(t *modfile.Tool) bool { return t.Path == ToolPath }),
	}
	return m, module.CheckImportPath(m.Package)
}

func (m *Module) serviceName() string {
	if unversioned, _, ok := module.SplitPathVersion(m.Package); ok {
		return path.Base(unversioned)
	}
	return path.Base(m.Package)
}
