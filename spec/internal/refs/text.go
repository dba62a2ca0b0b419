package refs

import (
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/evgen-dev/evgen/internal/source"
)

// The keys beside a $ref in which a bundle keeps what the reference's location said.
const (
	fragmentKey = "x-fragment"
	importsKey  = "x-imports"
)

// Text is a schema in a language that is not written in JSON.
type Text struct {
	File, Content, Fragment string
	Imports                 map[string]string
}

// Ext returns the lower-case extension of the file that a reference names, or "".
func Ext(n *source.Node) string {
	location, _, _ := strings.Cut(n.Get("$ref").Str(), "#")
	location, _, _ = strings.Cut(location, "?")
	return strings.ToLower(path.Ext(location))
}

// Text returns the schema that n holds as a string, or refers to in a file that is neither YAML nor JSON.
// It returns nil, having said why, if that cannot be read.
func (r *Resolver) Text(n *source.Node) *Text {
	for range MaxChain {
		if !IsRef(n) || n.Get(importsKey) != nil {
			break
		}
		ref := n.Get("$ref")
		if ext := Ext(n); !strings.HasPrefix(ref.Text, "#") && ext != ".json" && ext != ".yaml" && ext != ".yml" {
			return r.textFile(ref)
		}
		n = r.Target(ref)
	}
	value := r.Follow(n)
	if value == nil {
		return nil
	}
	t := &Text{Content: value.Text, Fragment: n.Get(fragmentKey).Str()}
	if value.Kind != source.String {
		t.Content = string(r.Inline(value).JSON())
	}
	for _, m := range n.Get(importsKey).Entries() {
		t.addImport(m.Key, m.Value.Text)
	}
	if n.Get(importsKey) == nil && value.Kind == source.String {
		r.readImports(t, r.main, t.Content)
		if t.Imports != nil {
			r.texts[value] = t // so that a bundle takes them in
		}
	}
	return t
}

func (t *Text) addImport(name, content string) {
	if t.Imports == nil {
		t.Imports = map[string]string{}
	}
	t.Imports[name] = content
}

func (r *Resolver) textFile(ref *source.Node) *Text {
	if t, ok := r.texts[ref]; ok {
		return t
	}
	location, fragment, _ := strings.Cut(ref.Text, "#")
	f, name, err := r.locate(r.scopes[ref], location)
	if err != nil {
		r.unreadable(ref, name, err)
		return nil
	}
	if f.text == nil {
		content, ok := source.Text(f.name, f.data, r.diags)
		if !ok {
			return nil
		}
		f.text = &Text{File: f.name, Content: content}
		r.readImports(f.text, f, content)
	}
	t := *f.text
	t.Fragment = strings.TrimPrefix(fragment, "/")
	r.texts[ref] = &t
	return &t
}

var protoImport = regexp.MustCompile(`(?m)(?:^|;)\s*import\s+(?:public\s+|weak\s+)?["']([^"'\n]+\.proto)["']`)

// readImports adds the files that a .proto file imports.
func (r *Resolver) readImports(t *Text, from *file, content string) {
	for _, match := range protoImport.FindAllStringSubmatch(content, -1) {
		name := match[1]
		if _, done := t.Imports[name]; done || strings.HasPrefix(name, "google/protobuf/") {
			continue
		}
		f := r.findImport(from, name)
		if f == nil {
			continue
		}
		if imported, ok := source.Text(f.name, f.data, r.diags); ok {
			t.addImport(name, imported)
			r.readImports(t, f, imported)
		}
	}
}

// findImport looks under the roots that the document names. It need not name any, so
// an import is also looked for beside the importing file and in the folders above it.
func (r *Resolver) findImport(from *file, name string) *file {
	const levels = 8
	for _, root := range r.ProtoRoots {
		if f, _, err := r.locate(&scope{file: r.main, base: &url.URL{}}, strings.TrimSuffix(root, "/")+"/"+name); err == nil {
			return f
		}
	}
	for up := range levels {
		if f, _, err := r.locate(&scope{file: from, base: &url.URL{}}, strings.Repeat("../", up)+name); err == nil {
			return f
		}
	}
	return nil
}

// IsText reports whether n is a reference that Text has read a file for, or the bundled form of one.
func (r *Resolver) IsText(n *source.Node) bool {
	return r.texts[n.Get("$ref")] != nil || n.Get(importsKey) != nil
}
