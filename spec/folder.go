package spec

import (
	"cmp"
	"encoding/json"
	"io/fs"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/runtime/codec/jsonpointer"
	"github.com/evgen-dev/evgen/spec/diag"
	"github.com/evgen-dev/evgen/spec/internal/refs"
)

// folderIndex lists the named schemas in a folder's files, as a document's components would.
type folderIndex struct {
	dir     string
	diags   *diag.List
	schemas map[string]map[string]string
	// places holds where each name is defined, by its letters.
	places map[string]diag.Pos
}

// openFolder reads a folder of schema files as a document that has them all as components, and no channel.
func openFolder(dir string, config refs.Config, diags *diag.List) *loader {
	index := &folderIndex{dir: dir, diags: diags, schemas: map[string]map[string]string{}, places: map[string]diag.Pos{}}
	start := diag.Pos{File: dir, Line: 1, Column: 1}
	if err := fs.WalkDir(os.DirFS(dir), ".", index.visit); err != nil {
		diags.Errorf(start, "cannot read the folder: %v", err)
		return &loader{}
	}
	if len(index.schemas) == 0 {
		diags.Errorf(start, "this folder holds no JSON or YAML file with a schema").WithFix("name an AsyncAPI document, or a folder of schema files")
		return &loader{}
	}
	absolute, _ := filepath.Abs(dir) // without it the title is empty
	data, _ := json.Marshal(map[string]any{
		"asyncapi":   "3.0.0",
		"info":       map[string]string{"title": filepath.Base(absolute), "version": "1"},
		"components": map[string]any{"schemas": index.schemas},
	})
	return newLoader(refs.New(filepath.Join(dir, "*"), data, config, diags), diags)
}

func (x *folderIndex) visit(name string, entry fs.DirEntry, err error) error {
	switch {
	case err != nil:
		return err
	case entry.IsDir() && name != "." && (entry.Name() == refs.DefaultRemoteDir || strings.HasPrefix(entry.Name(), ".")):
		return fs.SkipDir
	case entry.IsDir() || !slices.Contains([]string{".json", ".yaml", ".yml"}, path.Ext(name)):
		return nil
	}
	file := filepath.Join(x.dir, name)
	data, err := refs.Config{Disk: true}.Read(file)
	if err == nil {
		x.addFile(name, source.Parse(file, data, x.diags))
	}
	return err
}

func (x *folderIndex) addFile(name string, root *source.Node) {
	isLater := refs.LaterDraft(root.Get("$schema").Str()) != ""
	add := func(key string, schema *source.Node, keys []string) {
		// The target of a plain reference has the name that documents know it by.
		if !refs.IsRef(schema) || isLater && changesTarget(schema) {
			x.add(key, schema, name, keys)
		}
	}
	addEntries := func(keys ...string) {
		for _, m := range root.Get(keys...).Entries() {
			if m.Value.Is(source.Object) && !strings.HasPrefix(m.Key, "x-") {
				add(m.Key, m.Value, append(slices.Clip(keys), m.Key))
			}
		}
	}
	has := func(keys ...string) bool {
		return slices.ContainsFunc(keys, func(key string) bool { return root.Get(key) != nil })
	}
	switch {
	case has("asyncapi") && len(root.Get("channels").Entries()) > 0:
		x.diags.Errorf(root.Pos, "%s is read as a folder of schemas, but this file in it has channels", x.dir).
			WithFix("name this document itself, or a folder that holds only schemas")
	case has("asyncapi", "openapi", "components"):
		addEntries("components", "schemas")
	case has("type", "properties", "enum", "const", "items", "allOf", "anyOf", "oneOf", "$ref"):
		add(refs.Stem(name), root, nil)
	case !has("definitions", "$defs"):
		addEntries() // a plain map of schemas
	}
	addEntries("definitions")
	addEntries("$defs")
}

// changesTarget reports whether a reference in a later draft adds rules to its target, or may take over one of its anchors.
func changesTarget(ref *source.Node) bool {
	definesAnchor := func(m source.Member) bool { return m.Value.Get("$dynamicAnchor") != nil }
	return slices.ContainsFunc(ref.Keys(), isRule) || slices.ContainsFunc(ref.Get("$defs").Entries(), definesAnchor)
}

func (x *folderIndex) add(name string, schema *source.Node, file string, keys []string) {
	name = cmp.Or(schema.Get("x-go-name").Str(), name)
	if first, taken := x.places[lettersOf(name)]; taken {
		x.diags.Errorf(schema.Pos, "this schema and the one at %s are both called %s", first, name).WithFix("give one of them an x-go-name")
		return
	}
	x.places[lettersOf(name)] = schema.Pos
	ref := url.URL{Path: "./" + file, Fragment: jsonpointer.Of(keys...)}
	x.schemas[name] = map[string]string{"$ref": ref.String()}
}
