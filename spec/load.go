package spec

import (
	"cmp"
	"io/fs"
	"os"
	"regexp"
	"slices"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec/diag"
	"github.com/evgen-dev/evgen/spec/internal/refs"
	"github.com/evgen-dev/evgen/spec/internal/shape"
)

// Options says where a document's files come from. With the zero value, nothing is read from the network.
type Options struct {
	// FS holds the files. Where it is nil, Load and Bundle read the disk and LoadBytes reads no file.
	FS fs.FS
	// Map gives the local file for a URL, or the local folder for all URLs below one. A key may also be a path as
	// references write it, such as /types.json.
	Map map[string]string
	// RemoteDir holds the copies of remote files, as HOST/PATH. The default is remote-refs beside the document.
	RemoteDir string
	// Fetch downloads a remote file that is not mapped and has no copy; see Download. When the document is read from
	// disk, the result is saved in RemoteDir. Where Fetch is nil, such a reference is an error.
	Fetch func(url string) ([]byte, error)
}

func (o Options) config(disk bool) refs.Config {
	return refs.Config{FS: o.FS, Disk: disk && o.FS == nil, Map: o.Map, RemoteDir: o.RemoteDir, Fetch: o.Fetch, IsRule: isRule}
}

// Load reads the document at path and reports all its problems to diags. A folder on the disk is read as a document
// whose components are the schemas in its files.
//
// It returns nil only where the file is no AsyncAPI document at all. Otherwise the model holds together even if
// there are errors, with the broken parts left out, so that later checks can report in the same run.
func Load(path string, opts Options, diags *diag.List) *Document {
	return open(path, opts, diags).document()
}

// LoadBytes is Load for a document in memory. Name is its path within opts.FS, or the URL that it came from.
func LoadBytes(name string, data []byte, opts Options, diags *diag.List) *Document {
	return newLoader(refs.New(name, data, opts.config(false), diags), diags).document()
}

// LoadSchema reads a file that is one JSON schema, as LoadBytes reads a document. It returns nil if data does not parse.
func LoadSchema(name string, data []byte, opts Options, diags *diag.List) *Schema {
	l := newLoader(refs.New(name, data, opts.config(false), diags), diags)
	s := l.schema(l.refs.Root())
	l.finishSchemas()
	return s
}

// Bundle returns the document at path as one JSON file that needs no other and loads to the same model.
// It returns nil if diags has errors.
func Bundle(path string, opts Options, diags *diag.List) []byte {
	l := open(path, opts, diags)
	if l.document() == nil || diags.HasErrors() {
		return nil
	}
	return l.refs.Bundle().JSON()
}

// loader builds the model. It takes the tree as it finds it: the shape package has reported what has the wrong form.
type loader struct {
	refs  *refs.Resolver
	diags *diag.List
	root  *source.Node
	doc   *Document
	v2    bool

	schemaReader
	// componentKeys holds the key under components.messages or components.schemas of what such an entry stands for.
	componentKeys    map[*source.Node]string
	servers          map[*source.Node]*Server
	serversByName    map[string]*Server
	schemes          map[*source.Node]*SecurityScheme
	channels         map[*source.Node]*Channel
	messages         map[*source.Node]*Message
	carried          map[carriage]bool
	foreign          map[*source.Node]bool
	parameterSchemas map[*source.Node]*Schema
	operations       map[string]*Operation
}

func open(path string, opts Options, diags *diag.List) *loader {
	config := opts.config(true)
	if info, err := os.Stat(path); config.Disk && err == nil && info.IsDir() {
		return openFolder(path, config, diags)
	}
	data, err := config.Read(path)
	if err != nil {
		diags.Errorf(diag.Pos{File: path, Line: 1, Column: 1}, "cannot read the document: %v", err)
		return &loader{}
	}
	return newLoader(refs.New(path, data, config, diags), diags)
}

func newLoader(r *refs.Resolver, diags *diag.List) *loader {
	return &loader{
		refs: r, diags: diags, root: r.Root(), schemaReader: schemaReader{schemas: map[*source.Node]*Schema{}},
		componentKeys: map[*source.Node]string{}, servers: map[*source.Node]*Server{}, serversByName: map[string]*Server{},
		schemes: map[*source.Node]*SecurityScheme{}, channels: map[*source.Node]*Channel{}, messages: map[*source.Node]*Message{},
		carried: map[carriage]bool{}, foreign: map[*source.Node]bool{}, operations: map[string]*Operation{},
		parameterSchemas: map[*source.Node]*Schema{},
	}
}

func (l *loader) document() *Document {
	if l.root == nil || !l.readVersion() {
		return nil
	}
	shape.Check(l.root, l.v2, l.refs, l.diags)
	info := l.get(l.root, "info")
	l.doc = &Document{
		Pos: l.root.Pos, AsyncAPI: l.root.Get("asyncapi").Str(), ID: l.root.Get("id").Str(),
		Title: info.Get("title").Str(), Version: info.Get("version").Str(), Description: l.prose(info, "description"),
		Tags: append(l.tags(l.root), l.tags(info)...), Envelope: l.documentExt(),
	}
	l.doc.Contact = reference(l.get(info, "contact"), "name")
	l.doc.License = reference(l.get(info, "license"), "name")
	l.doc.ExternalDocs = reference(cmp.Or(l.get(info, "externalDocs"), l.get(l.root, "externalDocs")), "description")
	l.nameComponents("schemas")
	l.nameComponents("messages")
	for _, m := range l.entries(l.root, "servers") {
		l.addServer(m.Key, m.KeyPos, m.Value)
	}
	for _, m := range l.entries(l.root, "channels") {
		l.addChannel(m.Key, m.KeyPos, m.Value)
	}
	if !l.v2 {
		for _, m := range l.entries(l.root, "operations") {
			l.addOperation(m)
		}
	}
	for _, m := range l.entries(l.root, "components", "messages") {
		l.messagesOf(m.Value, m.Key, m.Key)
	}
	l.separateRegistries()
	l.componentSchemas()
	l.finishSchemas()
	return l.doc
}

var (
	knownVersion = regexp.MustCompile(`^(2\.[0-6]|3\.[01])\.\d+(-[\w.-]+)?$`)
	knownMajor   = regexp.MustCompile(`^[23](\.|$)`)
)

func (l *loader) readVersion() bool {
	const supported = "evgen reads AsyncAPI 2.0.0 to 2.6.0, 3.0.0 and 3.1.0"
	version := l.root.Get("asyncapi")
	switch {
	case version == nil && (l.root.Get("openapi") != nil || l.root.Get("swagger") != nil):
		l.diags.Errorf(l.root.Pos, "this is an OpenAPI document").WithFix(supported)
		return false
	case version == nil:
		l.diags.Errorf(l.root.Pos, "this is not an AsyncAPI document: it has no asyncapi key").WithFix("start it with asyncapi: 3.0.0")
		return false
	case !knownMajor.MatchString(version.Text):
		l.diags.Errorf(version.Pos, "unsupported AsyncAPI version %q", version.Text).WithFix(supported)
		return false
	case !knownVersion.MatchString(version.Text):
		l.diags.Warnf(version.Pos, "unknown AsyncAPI version %q is read as %c.x", version.Text, version.Text[0]).WithFix(supported)
	}
	l.v2 = version.Text[0] == '2'
	return true
}

// nameComponents lets a component that refers to another file lend its key to what it finds there.
func (l *loader) nameComponents(kind string) {
	entries := l.entries(l.root, "components", kind)
	for _, m := range entries {
		l.componentKeys[m.Value] = m.Key
	}
	for _, m := range entries {
		n := m.Value
		if kind == "schemas" {
			var format *source.Node
			n, format = l.unwrap(n, nil)
			if l.language(n, format) != "" {
				continue
			}
		}
		n = l.refs.Follow(n)
		if n != nil && l.componentKeys[n] == "" {
			l.componentKeys[n] = m.Key
		}
	}
}

// get follows keys down from n, through references.
func (l *loader) get(n *source.Node, keys ...string) *source.Node {
	n = l.refs.Follow(n)
	for _, key := range keys {
		n = l.refs.Follow(n.Get(key))
	}
	return n
}

func reference(n *source.Node, nameKey string) Reference {
	return Reference{Name: n.Get(nameKey).Str(), URL: n.Get("url").Str(), Email: n.Get("email").Str()}
}

// prose returns the description or summary under a key of n, which may be a reference to its text.
func (l *loader) prose(n *source.Node, key string) string { return l.refs.Prose(n.Get(key)) }

// extend follows a reference and adds the keys beside it, as a 2.x channel allows.
func (l *loader) extend(written *source.Node) *source.Node {
	n := l.refs.Follow(written)
	if n == nil || n == written || len(written.Members) == 1 {
		return n
	}
	own := slices.DeleteFunc(slices.Clone(written.Members), func(m source.Member) bool { return m.Key == "$ref" })
	return l.refs.Merge(n, source.NewObject(written.Pos, own))
}

func (l *loader) entries(n *source.Node, keys ...string) []source.Member {
	return l.get(n, keys...).Entries()
}

func (l *loader) tags(n *source.Node) []string {
	var tags []string
	for _, tag := range l.get(n, "tags").Elements() {
		if name := l.get(tag, "name").Str(); name != "" {
			tags = append(tags, name)
		}
	}
	return tags
}

func (l *loader) bindings(n *source.Node) Bindings {
	var bindings Bindings
	for _, m := range l.entries(n, "bindings") {
		if bindings == nil {
			bindings = Bindings{}
		}
		bindings[m.Key] = l.refs.Inline(m.Value)
	}
	return bindings
}

// withTraits returns a message or an operation with its traits applied. In 2.x they overwrite it; in 3.x it wins.
func (l *loader) withTraits(n *source.Node) *source.Node {
	var layers []*source.Node
	for _, trait := range l.get(n, "traits").Elements() {
		trait = l.refs.Follow(trait)
		if trait.Is(source.Object) {
			layers = append(layers, trait)
		}
	}
	if l.v2 {
		layers = append([]*source.Node{n}, layers...)
	} else {
		layers = append(layers, n)
	}
	merged := layers[0]
	for _, layer := range layers[1:] {
		merged = l.refs.Merge(merged, layer)
	}
	return merged
}
