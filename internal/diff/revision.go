package diff

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"

	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// LoadRevision is spec.Load for a document in a git commit, which it reads without touching the work tree.
//
// The notation is git's: REV:PATH, with PATH from the top of the repository unless it starts with ./ or ../.
// A bare REV means the file at current. Places name their files REV:/PATH.
func LoadRevision(ctx context.Context, notation, current string, opts spec.Options, diags *diag.List) (*spec.Document, error) {
	name, document, hasPath := strings.Cut(notation, ":")
	r := &revision{ctx: ctx, name: name, dir: "."}
	if !hasPath {
		r.dir = filepath.Dir(current)
	}
	top, err := r.git("", "rev-parse", "--show-toplevel")
	if err != nil {
		return nil, err
	}
	commit, err := r.git("", "rev-parse", "--verify", "--quiet", "--end-of-options", name+"^{commit}")
	if err != nil {
		return nil, fmt.Errorf("git has no commit %q; a shallow clone may need to fetch it", name)
	}
	r.top = string(top)
	r.commit = string(commit)
	switch {
	case !hasPath:
		document = r.locate(current)
	case strings.HasPrefix(document, "./"), strings.HasPrefix(document, "../"):
		document = r.locate(document)
	default:
		document = path.Join(r.root(), document)
	}
	if !strings.HasPrefix(document, r.root()) {
		return nil, fmt.Errorf("%s is outside the repository", document)
	}
	mapped := map[string]string{}
	for url, local := range opts.Map {
		mapped[url] = r.locate(local)
	}
	opts.FS = r
	opts.Map = mapped
	return spec.Load(document, opts, diags), nil
}

// revision holds the files of a commit below root, and those of the disk by their absolute paths.
type revision struct {
	ctx                    context.Context
	name, dir, top, commit string
}

func (r *revision) root() string { return r.name + ":/" }

// locate returns the name of a path on disk: its place in the commit, if it is within the repository.
func (r *revision) locate(local string) string {
	local, _ = filepath.Abs(local)
	if dir, err := filepath.EvalSymlinks(filepath.Dir(local)); err == nil {
		local = filepath.Join(dir, filepath.Base(local))
	}
	if inside, err := filepath.Rel(r.top, local); err == nil && filepath.IsLocal(inside) {
		return r.root() + filepath.ToSlash(inside)
	}
	return filepath.ToSlash(local)
}

// git returns a command's output less its last line end.
func (r *revision) git(stdin string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(r.ctx, "git", args...)
	cmd.Dir = r.dir
	cmd.Stdin = strings.NewReader(stdin)
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		err = fmt.Errorf("git: %s", bytes.TrimSpace(bytes.TrimPrefix(exit.Stderr, []byte("fatal:"))))
	}
	return bytes.TrimSuffix(out, []byte("\n")), err
}

// Open follows symbolic links within the commit.
func (r *revision) Open(name string) (fs.File, error) {
	inside, ok := strings.CutPrefix(name, r.root())
	if !ok && filepath.IsAbs(name) {
		return os.Open(name)
	}
	if !ok {
		return nil, errors.New("it is outside the repository")
	}
	out, err := r.git(r.commit+":"+inside+"\n", "cat-file", "--batch=%(objecttype)", "--follow-symlinks")
	if err != nil {
		return nil, err
	}
	content, ok := bytes.CutPrefix(out, []byte("blob\n"))
	if !ok {
		return nil, fmt.Errorf("%w in %s", fs.ErrNotExist, r.name)
	}
	return blob{bytes.NewReader(content)}, nil
}

type blob struct{ io.Reader }

func (blob) Stat() (fs.FileInfo, error) { return nil, errors.ErrUnsupported }
func (blob) Close() error               { return nil }
