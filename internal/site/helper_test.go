package site_test

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"github.com/evgen-dev/evgen/internal/site"
	"github.com/evgen-dev/evgen/internal/system"
	"github.com/evgen-dev/evgen/spec/diag"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func load(t testing.TB, files ...system.File) *system.System {
	t.Helper()
	var diags diag.List
	sys := system.Load(files, &diags)
	if sys == nil {
		t.Fatal(diags.All())
	}
	return sys
}

func build(t testing.TB, files ...system.File) site.Files {
	t.Helper()
	var diags diag.List
	built, err := site.Build(load(t, files...), "", &diags)
	check(t, err)
	if built == nil {
		t.Fatal(diags.All())
	}
	return built
}

// written puts a document into a file of its own.
func written(t testing.TB, text string) system.File {
	t.Helper()
	path := filepath.Join(t.TempDir(), "asyncapi.yaml")
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return system.File{Document: path}
}

// pathOf returns the one path that matches a pattern.
func pathOf(t testing.TB, files site.Files, pattern string) string {
	t.Helper()
	var found []string
	for path := range files {
		if ok, _ := filepath.Match(pattern, path); ok {
			found = append(found, path)
		}
	}
	if len(found) != 1 {
		t.Fatalf("%s matches %q among %q", pattern, found, slices.Sorted(maps.Keys(files)))
	}
	return found[0]
}

func parse(t testing.TB, page []byte) *html.Node {
	t.Helper()
	root, err := html.Parse(bytes.NewReader(page))
	check(t, err)
	return root
}

func page(t testing.TB, files site.Files, pattern string) *html.Node {
	t.Helper()
	return parse(t, files[pathOf(t, files, pattern)])
}

func attribute(n *html.Node, name string) string {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}

// all returns the elements below n that a selector matches: a tag, a .class or an #id.
func all(n *html.Node, selector string) []*html.Node {
	var found []*html.Node
	for d := range n.Descendants() {
		class, isClass := strings.CutPrefix(selector, ".")
		hasClass := isClass && slices.Contains(strings.Fields(attribute(d, "class")), class)
		if d.Type == html.ElementNode && (d.Data == selector || "#"+attribute(d, "id") == selector || hasClass) {
			found = append(found, d)
		}
	}
	return found
}

// text returns what the nodes read as, on one line.
func text(nodes ...*html.Node) string {
	var out strings.Builder
	for _, n := range nodes {
		for d := range n.Descendants() {
			switch {
			case d.Type == html.TextNode:
				out.WriteString(d.Data)
			case d.Data == "td":
				out.WriteString(" | ")
			case d.Data == "li":
				out.WriteString("; ")
			}
		}
		out.WriteString(" ")
	}
	return strings.Join(strings.Fields(out.String()), " ")
}
