package schema

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

const (
	firstWait   = 100 * time.Millisecond
	longestWait = 10 * time.Second
)

// Load returns a registry with the messages of a document, as [Registry.Load] reads it.
func Load(ctx context.Context, location string, opts ...Option) (*Registry, error) {
	r := New(opts...)
	if err := r.Load(ctx, location); err != nil {
		return nil, err
	}
	return r, nil
}

// Load adds the messages of the AsyncAPI document at a path or an HTTP URL. While
// the document cannot be read, Load tries again with backoff until ctx ends, since
// its server or volume may be starting too. One that has errors fails at once.
//
// A message takes the place of the registered one of its name and version. It
// must be compatible with that, and with the versions that the document lacks;
// otherwise the registry stays as it was.
func (r *Registry) Load(ctx context.Context, location string) error {
	o, err := r.locate(ctx, location)
	if err != nil {
		return fmt.Errorf("load schemas: %w", err)
	}
	var cause error
	for wait := firstWait; ; wait = min(2*wait, longestWait) {
		var diags diag.List
		doc, err := o.read(&diags)
		if err == nil {
			if err := r.addDocument(doc, &diags); err != nil {
				return fmt.Errorf("load schemas from %s: %w", o.name, err)
			}
			return nil
		}
		// The try that ctx cuts short says less than the one before it.
		if ctx.Err() == nil || cause == nil {
			cause = err
		}
		if ctx.Err() == nil {
			r.logger.Warn("the schemas cannot be loaded yet; this will be retried", "from", o.name, "error", err)
		}
		select {
		case <-time.After(wait/2 + rand.N(wait/2)):
		case <-ctx.Done():
			return fmt.Errorf("load schemas from %s: %w, after: %w", o.name, ctx.Err(), cause)
		}
	}
}

// origin is where a document comes from.
type origin struct {
	// name holds no secret.
	name string
	// read returns an error where another try may succeed.
	read func(*diag.List) (*spec.Document, error)
}

func (r *Registry) locate(ctx context.Context, location string) (origin, error) {
	if location == "" {
		return origin{}, errors.New("no path or URL was given")
	}
	if !strings.Contains(location, "://") {
		return origin{location, func(diags *diag.List) (*spec.Document, error) {
			if _, err := os.Stat(location); err != nil {
				return nil, err
			}
			return spec.Load(location, spec.Options{}, diags), nil
		}}, nil
	}
	u, err := url.Parse(location)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return origin{}, errors.New("the location is neither a path nor a valid http or https URL")
	}
	return remote(u, spec.DownloadWith(ctx, r.client)), nil
}

// remote reads a document, and the files that it refers to on its own server.
// Other servers are not asked: the client may hold credentials.
func remote(u *url.URL, download func(string) ([]byte, error)) origin {
	name := (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawPath: u.RawPath}).String()
	get := func(file *url.URL) ([]byte, error) {
		data, err := download(file.String())
		if quoting, ok := errors.AsType[*url.Error](err); ok {
			err = quoting.Err // the URL may hold a token
		}
		return data, err
	}
	return origin{name, func(diags *diag.List) (*spec.Document, error) {
		data, err := get(u)
		if err != nil {
			return nil, err
		}
		var failed error
		doc := spec.LoadBytes(name, data, spec.Options{Fetch: func(address string) ([]byte, error) {
			file, err := url.Parse(address)
			if err != nil || file.Scheme != u.Scheme || file.Host != u.Host {
				return nil, errors.New("it is on another server than the document; serve the bundled document")
			}
			file.User = u.User
			data, err := get(file)
			if err != nil {
				failed = cmp.Or(failed, fmt.Errorf("%s: %w", file.Path, err))
			}
			return data, err
		}}, diags)
		if !diags.HasErrors() {
			return doc, nil // an import is looked for in several places, and some are missing
		}
		return doc, failed
	}}
}
