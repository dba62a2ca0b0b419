// Package refs follows $ref among a document's files.
package refs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec/diag"
)

// The limits on all of a document's files together.
const (
	MaxFiles      = 10_000
	MaxTotalBytes = 2 * source.MaxBytes
)

var errTooMuch = fmt.Errorf("the document has more than the limit of %d files or %d MiB", MaxFiles, MaxTotalBytes>>20)

// Config says where files come from. See spec.Options.
type Config struct {
	FS        fs.FS
	Disk      bool
	Map       map[string]string
	RemoteDir string
	Fetch     func(url string) ([]byte, error)
	// IsRule reports whether a keyword of a schema constrains values. It may be nil.
	IsRule func(keyword string) bool
}

// file is one file of the document.
type file struct {
	// name is what diagnostics call the file.
	name string
	// url is set for a file that stands for a remote one, whose relative references are remote too.
	url  *url.URL
	data []byte
	// root is nil until the file is parsed, and after that if it could not be.
	root   *source.Node
	parsed bool
	// text is set once the file is read as a schema in another language.
	text *Text
	ids  map[string]*source.Node
}

// Resolver holds a document's files and what is known of their references.
type Resolver struct {
	// ProtoRoots are the folders, relative to the document, in which a Protobuf import is looked for first.
	ProtoRoots []string

	config Config
	diags  *diag.List
	main   *file
	files  map[string]*file
	order  []*file
	bytes  int

	index
	dynamicIndex
	targets  map[*source.Node]*source.Node
	ends     map[*source.Node]*source.Node
	texts    map[*source.Node]*Text
	prose    map[*source.Node]bool
	depth    int
	searched int
	merged   map[[2]*source.Node]*source.Node
	inlined  map[*source.Node]inlined
	failures map[string]error
	// kept holds what a bundle needs although nothing refers to it.
	kept []*source.Node
}

// New makes a resolver for the document called name, which is a path or a URL. Root is nil if data does not parse.
func New(name string, data []byte, config Config, diags *diag.List) *Resolver {
	r := &Resolver{
		config: config, diags: diags, files: map[string]*file{}, index: newIndex(), dynamicIndex: newDynamicIndex(),
		targets: map[*source.Node]*source.Node{}, ends: map[*source.Node]*source.Node{}, texts: map[*source.Node]*Text{},
		merged: map[[2]*source.Node]*source.Node{}, inlined: map[*source.Node]inlined{}, failures: map[string]error{},
		prose: map[*source.Node]bool{},
	}
	r.main = r.add(name, data)
	if u, err := url.Parse(name); err == nil && isRemote(u) {
		r.main.url = u
	}
	r.parse(r.main)
	return r
}

// Root returns the tree of the document's own file.
func (r *Resolver) Root() *source.Node { return r.main.root }

// key makes the spellings of one path equal, so that a file that is reached in two ways is read once.
func (r *Resolver) key(name string) string {
	if r.config.Disk {
		if abs, err := filepath.Abs(name); err == nil {
			return abs
		}
	}
	return path.Clean(name)
}

func (r *Resolver) add(name string, data []byte) *file {
	f := &file{name: name, data: data, ids: map[string]*source.Node{}}
	r.files[r.key(name)] = f
	r.order = append(r.order, f)
	r.bytes += len(data)
	return f
}

func (r *Resolver) parse(f *file) *source.Node {
	if !f.parsed {
		f.parsed = true
		f.root = source.Parse(f.name, f.data, r.diags)
		if f.root != nil {
			r.scan(f)
		}
	}
	return f.root
}

// open returns the file called name, reading it with read the first time.
func (r *Resolver) open(name string, read func(string) ([]byte, error)) (*file, error) {
	if f, ok := r.files[r.key(name)]; ok {
		return f, nil
	}
	if len(r.order) >= MaxFiles || r.bytes > MaxTotalBytes {
		return nil, errTooMuch
	}
	data, err := read(name)
	if err != nil {
		return nil, err
	}
	if r.bytes+len(data) > MaxTotalBytes {
		r.bytes += len(data) // so that no further file is read
		return nil, errTooMuch
	}
	return r.add(name, data), nil
}

// sibling returns the name of the file at a relative path from f.
func (r *Resolver) sibling(f *file, relative string) string {
	if !r.config.Disk {
		return path.Join(path.Dir(f.name), relative)
	}
	if filepath.IsAbs(relative) {
		return filepath.Clean(relative)
	}
	return filepath.Join(filepath.Dir(f.name), filepath.FromSlash(relative))
}

// readRegular refuses devices and pipes, which a reference could otherwise wait on for ever.
func (c Config) readRegular(name string) ([]byte, error) {
	if c.Disk {
		if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
			return nil, errors.New("it is not a regular file")
		}
	}
	return c.Read(name)
}

// Read returns a file's content, or enough of it to show that it is over the limit.
func (c Config) Read(name string) (data []byte, err error) {
	var f fs.File
	switch {
	case c.Disk:
		f, err = os.Open(name)
	case c.FS != nil:
		f, err = c.FS.Open(name)
	default:
		return nil, fmt.Errorf("the document was loaded without its folder, so the %w", fs.ErrNotExist)
	}
	if err == nil {
		defer f.Close()
		data, err = io.ReadAll(io.LimitReader(f, source.MaxBytes+1))
	}
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, cause.Err // the caller names the file
	}
	return data, err
}
