package refs

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

// DefaultRemoteDir is the folder, beside the document, that holds the copies of remote files.
const DefaultRemoteDir = "remote-refs"

var (
	errNotFetched = errors.New("remote files are not fetched by default")
	errMapped     = errors.New("it is mapped")
)

func isRemote(u *url.URL) bool { return u.Scheme == "http" || u.Scheme == "https" }

// remote returns the file that stands for u: a mapped one, a saved copy or, if allowed, a download.
func (r *Resolver) remote(u *url.URL) (*file, error) {
	if name, ok := r.mapped(u.String()); ok {
		f, err := r.open(name, r.config.readRegular)
		if err != nil {
			return nil, fmt.Errorf("%w to %s: %w", errMapped, name, err)
		}
		return f, nil
	}
	if r.main.url != nil && *u == *r.main.url {
		return r.main, nil
	}
	if err, failed := r.failures[u.String()]; failed {
		return nil, err
	}
	name := u.Redacted()
	if r.config.Disk || r.config.FS != nil {
		name = r.copyName(u)
	}
	f, err := r.open(name, func(name string) ([]byte, error) { return r.copyOf(u, name) })
	if err != nil {
		r.failures[u.String()] = err
		return nil, err
	}
	f.url = u
	return f, nil
}

// mapped applies the longest entry of Map that is the address itself or a folder above it.
func (r *Resolver) mapped(address string) (string, bool) {
	name := ""
	longest := -1
	for prefix, local := range r.config.Map {
		rest, ok := strings.CutPrefix(address, prefix)
		if !ok || len(prefix) <= longest || rest != "" && rest[0] != '/' && !strings.HasSuffix(prefix, "/") {
			continue
		}
		if unescaped, err := url.PathUnescape(rest); err == nil {
			rest = unescaped
		}
		name = path.Join(filepath.ToSlash(local), path.Clean("/"+rest))
		longest = len(prefix)
	}
	return name, longest >= 0
}

func (r *Resolver) copyOf(u *url.URL, name string) ([]byte, error) {
	data, err := r.config.readRegular(name)
	switch {
	case !errors.Is(err, fs.ErrNotExist):
		return data, err
	case r.config.Fetch == nil || !isRemote(u):
		return nil, errNotFetched
	}
	data, err = r.config.Fetch(u.String())
	if err != nil || !r.config.Disk {
		return data, err
	}
	return data, save(name, data)
}

// save renames into place, so that an interrupted run leaves no half file for the next one to trust.
func save(name string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	partial := fmt.Sprintf("%s.%d.partial", name, os.Getpid())
	if err := os.WriteFile(partial, data, 0o666); err != nil {
		return errors.Join(err, os.Remove(partial))
	}
	return os.Rename(partial, name)
}

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9._/-]`)

// copyName returns where the copy of u lives: HOST/PATH. A digest keeps apart the addresses that a file name
// cannot spell, and those with no extension, which may be the folder of another.
func (r *Resolver) copyName(u *url.URL) string {
	plain := path.Clean("/" + u.Path)
	name := unsafeInName.ReplaceAllString(plain, "_")
	if ext := path.Ext(name); name != plain || u.RawQuery != "" || ext == "" {
		sum := sha256.Sum256([]byte(u.RequestURI()))
		name = fmt.Sprintf("%s.%x%s", strings.TrimSuffix(name, ext), sum[:4], ext)
	}
	name = path.Clean("/" + unsafeInName.ReplaceAllString(u.Host, "_") + name)
	if r.config.RemoteDir != "" {
		return path.Join(filepath.ToSlash(r.config.RemoteDir), name)
	}
	return r.sibling(r.main, DefaultRemoteDir+name)
}
