package diff

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
)

// Revision is the files of a git commit, read without touching the work tree.
// Its names are paths from the top of the repository.
type Revision struct {
	// Name is the revision as it was given, and Document the document's name in it.
	Name, Document string

	git    func(stdin string, args ...string) ([]byte, error)
	commit string
}

// OpenRevision reads git's own notation: REV:PATH, with PATH from the top of the
// repository unless it starts with ./ or ../. A bare REV means the file current.
func OpenRevision(ctx context.Context, notation, current string) (*Revision, error) {
	name, document, hasPath := strings.Cut(notation, ":")
	dir := "."
	if !hasPath {
		dir, document = filepath.Dir(current), filepath.Base(current)
	}
	r := &Revision{Name: name, Document: path.Clean(document), git: func(stdin string, args ...string) ([]byte, error) {
		cmd := exec.CommandContext(ctx, "git", args...)
		cmd.Dir, cmd.Stdin = dir, strings.NewReader(stdin)
		out, err := cmd.Output()
		if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
			err = fmt.Errorf("git: %s", bytes.TrimSpace(bytes.TrimPrefix(exit.Stderr, []byte("fatal:"))))
		}
		return out, err
	}}
	prefix, err := r.git("", "rev-parse", "--show-prefix")
	if err != nil {
		return nil, err
	}
	if !hasPath || strings.HasPrefix(document, "./") || strings.HasPrefix(document, "../") {
		r.Document = path.Join(strings.TrimSuffix(string(prefix), "\n"), document)
	}
	commit, err := r.git("", "rev-parse", "--verify", "--quiet", "--end-of-options", name+"^{commit}")
	if err != nil {
		return nil, fmt.Errorf("git has no commit %q; a shallow clone may need to fetch it", name)
	}
	r.commit = string(bytes.TrimSpace(commit))
	return r, nil
}

// Open returns a file of the commit, through any symbolic links within it.
func (r *Revision) Open(name string) (fs.File, error) {
	out, err := r.git(r.commit+":"+path.Clean(filepath.ToSlash(name))+"\n", "cat-file", "--batch=%(objecttype)", "--follow-symlinks")
	if err != nil {
		return nil, err
	}
	content, ok := bytes.CutPrefix(out, []byte("blob\n"))
	if !ok {
		return nil, fmt.Errorf("%w in %s", fs.ErrNotExist, r.Name)
	}
	return blob{bytes.NewReader(bytes.TrimSuffix(content, []byte("\n")))}, nil
}

type blob struct{ io.Reader }

func (blob) Stat() (fs.FileInfo, error) { return nil, errors.ErrUnsupported }
func (blob) Close() error               { return nil }

// Locate rewrites the old places in a report as REV:PATH.
func (r *Revision) Locate(report Report) {
	for i := range report {
		if old := &report[i].Old; old.File != "" {
			old.File = r.Name + ":" + old.File
		}
	}
}
