package generator

import (
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/evgen-dev/evgen/internal/ir"
	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec/diag"
)

// ConfigFile is where the targets of a project are listed, unless the caller names another file.
const ConfigFile = "evgen.yaml"

// ReadConfig returns the targets that the file at path lists, with paths that lead to them from the working folder.
// An error is one of reading the file; what is wrong in it goes to diags.
func ReadConfig(path string, diags *diag.List) ([]Target, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	root := source.Parse(path, data, diags)
	if root == nil {
		return nil, nil
	}
	c := config{filepath.Dir(path), diags}
	var targets []Target
	outs := map[string]bool{}
	c.object(root, map[string]func(*source.Node){"packages": func(list *source.Node) {
		for _, n := range list.Elements() {
			t := c.target(n)
			if outs[canonical(t.Out)] && t.Out != "" {
				diags.Errorf(n.Get("out").Pos, "another package goes into this folder too").WithFix("give each package a folder of its own")
			}
			targets = append(targets, t)
			outs[canonical(t.Out)] = true
		}
	}})
	if len(targets) == 0 && !diags.HasErrors() {
		diags.Errorf(root.Pos, "no package is listed").WithFix("write packages: [{document: api.yaml, out: api}]")
	}
	return targets, nil
}

type config struct {
	dir   string
	diags *diag.List
}

func (c config) target(n *source.Node) Target {
	t := Target{Options: Options{Shared: map[string]string{}, GoTypes: map[string]string{}}}
	t.Load.Map = map[string]string{}
	c.object(n, map[string]func(*source.Node){
		"document":   func(n *source.Node) { t.Document = c.path(c.text(n)) },
		"out":        func(n *source.Node) { t.Out = c.path(c.text(n)) },
		"triggers":   func(n *source.Node) { t.Triggers = c.path(c.text(n)) },
		"package":    func(n *source.Node) { t.Package = c.text(n) },
		"only":       func(n *source.Node) { t.Only = ir.Part(c.text(n)) },
		"operations": func(n *source.Node) { t.Operations = c.texts(n) },
		"tags":       func(n *source.Node) { t.Tags = c.texts(n) },
		"embed":      func(n *source.Node) { t.Embed = c.expect(n, source.Bool, "true or false") && n.True() },
		"shared":     c.pairs(func(path, importPath string) { t.Shared[c.path(path)] = importPath }),
		"goTypes":    c.pairs(func(path, importPath string) { t.GoTypes[c.path(path)] = importPath }),
		"refMap":     c.pairs(func(url, path string) { t.Load.Map[url] = c.path(path) }),
	})
	switch {
	case !n.Is(source.Object):
	case n.Get("document") == nil || n.Get("out") == nil:
		c.diags.Errorf(n.Pos, "a package needs document and out").WithFix("name the AsyncAPI file and the folder to generate into")
	case t.Out != "":
		if err := t.Complete(); err != nil {
			c.diags.Errorf(n.Pos, "%v", err)
		}
	}
	return t
}

func (c config) expect(n *source.Node, kind source.Kind, what string) bool {
	if !n.Is(kind) {
		c.diags.Errorf(n.Pos, "this must be %s", what)
	}
	return n.Is(kind)
}

// object gives the value of each key to its reader.
func (c config) object(n *source.Node, readers map[string]func(*source.Node)) {
	c.expect(n, source.Object, "an object")
	for _, m := range n.Entries() {
		if read := readers[m.Key]; read != nil {
			read(m.Value)
		} else {
			c.diags.Errorf(m.KeyPos, "unknown key %q", m.Key).Suggest(m.Key, slices.Sorted(maps.Keys(readers)))
		}
	}
}

func (c config) pairs(add func(key, value string)) func(*source.Node) {
	return func(n *source.Node) {
		c.expect(n, source.Object, "an object")
		for _, m := range n.Entries() {
			add(m.Key, c.text(m.Value))
		}
	}
}

func (c config) text(n *source.Node) string {
	if n.Str() == "" {
		c.diags.Errorf(n.Pos, "this must be a string that is not empty")
	}
	return n.Str()
}

func (c config) texts(n *source.Node) []string {
	c.expect(n, source.Array, "a list")
	var all []string
	for _, element := range n.Elements() {
		all = append(all, c.text(element))
	}
	return all
}

func (c config) path(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(c.dir, path)
}
