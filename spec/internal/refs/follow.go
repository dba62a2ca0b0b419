package refs

import (
	"errors"
	"io/fs"
	"net/url"
	"strings"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/runtime/codec/jsonpointer"
)

// MaxChain is how many references may lead one to the next.
const MaxChain = 1000

// IsRef reports whether n is a reference. An object with a property that is called $ref is not.
func IsRef(n *source.Node) bool { return n.Get("$ref").Is(source.String) }

// Follow returns what n stands for: itself, or the end of its chain of references. It returns nil, having said why,
// if the chain is broken.
func (r *Resolver) Follow(n *source.Node) *source.Node {
	if !IsRef(n) || r.Extends(n) {
		return n
	}
	end, known := r.ends[n]
	switch ref := n.Get("$ref"); {
	case end == n:
		r.diags.Errorf(ref.Pos, "$ref %q leads back to itself", ref.Text).WithFix("one of the references in the loop must be a definition")
		return nil
	case known:
		return end
	case r.depth >= MaxChain:
		r.diags.Errorf(ref.Pos, "more references lead one to the next than the limit of %d", MaxChain)
		return nil
	}
	r.ends[n] = n // marks the reference as under way
	r.depth++
	end = r.Follow(r.Target(n.Get("$ref")))
	r.depth--
	r.ends[n] = end
	return end
}

// Target returns the node that the string of a reference points at, which may be another reference. It returns nil,
// having said why, if there is none.
func (r *Resolver) Target(ref *source.Node) *source.Node {
	target, known := r.targets[ref]
	if !known {
		target = r.dynamicTarget(ref)
		r.targets[ref] = target
	}
	return target
}

func (r *Resolver) resolve(ref *source.Node) *source.Node {
	s := r.scopes[ref]
	if s == nil {
		return nil
	}
	location, fragment, _ := strings.Cut(ref.Text, "#")
	root := s.root
	if location != "" {
		root = r.resource(ref, s, location)
	} else if first := pointer(fragment); len(first) > 0 && root.Child(first[0]) == nil {
		root = r.meantRoot(ref, s, first[0])
	}
	if root == nil || fragment == "" {
		return root
	}
	if fragment[0] == '/' {
		return r.descend(ref, root, pointer(fragment))
	}
	if n := r.anchors[anchor{root, fragment}]; n != nil {
		return n
	}
	r.broken(ref, "$ref %q points at nothing: no schema has the $id #%s", ref.Text, fragment).
		WithFix("a path starts with a slash: %s#/%s", location, fragment)
	return nil
}

// meantRoot returns what an author means by # where the schema that it stands for has no such key. Some give a
// schema an $id and still mean the file; some paste a schema into a document and still mean the schema.
func (r *Resolver) meantRoot(ref *source.Node, s *scope, key string) *source.Node {
	if s.file.root.Get(key) == nil && (key == "definitions" || key == "$defs") {
		for n := r.Parent(ref); n != nil; n = r.Parent(n) {
			if n.Get(key) != nil {
				r.diags.Warnf(ref.Pos, "$ref %q is read as relative to the schema around it", ref.Text).
					WithFix("for other tools, write the path from the root of the file")
				return n
			}
		}
	}
	return s.file.root
}

// resource returns the root of the schema or file that the part of a reference before # names.
func (r *Resolver) resource(ref *source.Node, s *scope, location string) *source.Node {
	id := ""
	if u, err := url.Parse(location); err == nil {
		id = s.base.ResolveReference(u).String()
	}
	if n := s.file.ids[id]; n != nil {
		return n
	}
	f, name, err := r.locate(s, location)
	if err == nil {
		return r.parse(f)
	}
	if n := r.ids[id]; n != nil {
		return n
	}
	r.unreadable(ref, name, err)
	return nil
}

// locate opens the file at a location. The name is what was looked for.
func (r *Resolver) locate(s *scope, location string) (f *file, name string, err error) {
	u, err := url.Parse(location)
	if err != nil {
		u = &url.URL{Path: location}
	}
	// One letter before a colon is a drive.
	if len(u.Scheme) > 1 && u.Scheme != "file" || s.file.url != nil {
		if s.file.url != nil {
			u = s.file.url.ResolveReference(u)
		}
		f, err = r.remote(u)
		return f, u.Redacted(), err
	}
	if _, ok := r.mapped(u.String()); ok {
		f, err = r.remote(u)
		return f, location, err
	}
	relative := u.Path
	if len(u.Scheme) == 1 {
		relative = location
	}
	name = r.sibling(s.file, strings.ReplaceAll(relative, `\`, "/"))
	f, err = r.open(name, r.config.readRegular)
	if errors.Is(err, fs.ErrNotExist) && isRemote(s.base) {
		// The file is not beside this one, so the $id says where it is.
		if f, err := r.remote(s.base.ResolveReference(u)); err == nil {
			return f, name, nil
		}
	}
	return f, name, err
}

func (r *Resolver) unreadable(ref *source.Node, name string, err error) {
	d := r.broken(ref, "cannot read %s: %v", name, err)
	switch {
	case errors.Is(err, errNotFetched) && strings.HasPrefix(name, "http"):
		d.WithFix("map it to a local file with --ref-map %s=FILE,\nor run once with --fetch and commit the folder %s", name, DefaultRemoteDir)
	case errors.Is(err, errNotFetched):
		d.WithFix("map it to a local file with --ref-map %s=FILE", name)
	case errors.Is(err, errMapped):
		d.WithFix("correct the path in --ref-map, or in refMap of evgen.yaml")
	case errors.Is(err, fs.ErrNotExist) && strings.HasPrefix(ref.Text, "/"):
		d.WithFix("if / is the root of a web site, name its folder with --ref-map /=FOLDER")
	case errors.Is(err, fs.ErrNotExist):
		d.WithFix("a path is relative to the file that holds it, and a place in the same file starts with #/")
	}
}

// pointer splits a URI fragment. A % that starts no escape is taken as written.
func pointer(fragment string) []string {
	if plain, err := url.PathUnescape(fragment); err == nil {
		fragment = plain
	}
	return jsonpointer.Keys(fragment)
}

func (r *Resolver) descend(ref, n *source.Node, tokens []string) *source.Node {
	for i := 0; i < len(tokens); i++ {
		token := tokens[i]
		next := n.Child(token)
		if next == nil && IsRef(n) && n.Get("$ref") != ref {
			n = r.Follow(n)
			if n == nil {
				return nil
			}
			next = n.Child(token)
		}
		if next == nil && len(tokens) == 1 && (token == "" || n.Get("fields") != nil && token == n.Get("name").Str()) {
			break // some write the root as "#/", and that of an Avro file by its record's name
		}
		if next == nil {
			length := r.slashedKey(ref, n, tokens[i:])
			if length == 0 {
				r.dangling(ref, n, token)
				return nil
			}
			token = strings.Join(tokens[i:i+length], "/")
			i = i + length - 1
			next = n.Get(token)
		}
		if _, ok := r.places[next]; !ok {
			r.places[next] = place{n, token}
		}
		n = next
	}
	return n
}

// slashedKey returns how many tokens make up the longest key of parent whose slashes were not escaped, or zero.
// Some tools write references so.
func (r *Resolver) slashedKey(ref, parent *source.Node, tokens []string) int {
	for length := min(len(tokens), source.MaxDepth); length > 1; length-- {
		if key := strings.Join(tokens[:length], "/"); parent.Get(key) != nil {
			r.diags.Warnf(ref.Pos, "$ref %q is read as pointing at the key %q", ref.Text, key).
				WithFix("write a slash within a key as ~1: %s", strings.ReplaceAll(key, "/", "~1"))
			return length
		}
	}
	return 0
}

func (r *Resolver) dangling(ref, parent *source.Node, token string) {
	d := r.broken(ref, "$ref %q points at nothing: there is no %q", ref.Text, token)
	// Each search reads every key, so a document with thousands of broken references gets only so many.
	const searchBudget = 200_000
	r.searched += len(parent.Members)
	if r.searched < searchBudget {
		d.Suggest(token, parent.Keys())
	}
}
