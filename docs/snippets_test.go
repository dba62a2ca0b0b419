// Package docs_test type-checks the Go blocks of the README and of the pages in this folder.
//
// A block is a whole file, declarations, or the statements of a function that returns an error. Only a whole file
// has imports: elsewhere a package is found by its name. The other blocks of a page make one package, together with
// the prelude and with what the page declares out of sight, as in <!-- go: var keys *crypto.Keyring -->.
package docs_test

import (
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const prelude = "var ctx context.Context; var b *bus.Bus; var t *testing.T; var err error"

var snippet = regexp.MustCompile("(?ms)^ *```go\\b[^\n]*\n(.*?)^ *```|<!-- go:(.*?)-->")

func TestSnippetsCompile(t *testing.T) {
	pages, err := filepath.Glob("*.md")
	if err != nil {
		t.Fatal(err)
	}
	c := newChecker(t)
	// The tutorial's code needs the package that it generates, so the command's tests follow that page and run it.
	for _, page := range append(slices.DeleteFunc(pages, func(p string) bool { return p == "tutorial.md" }), "../README.md") {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		c.add(page, string(text))
	}
	for _, fault := range c.check(t) {
		t.Error(fault)
	}
}

// released is the commit whose manual users may be following.
const released = "ab49851"

func TestTheReleasedManualStillCompiles(t *testing.T) {
	git := func(args ...string) (string, error) {
		out, err := exec.CommandContext(t.Context(), "git", append([]string{"-C", ".."}, args...)...).Output()
		return string(out), err
	}
	listing, err := git("ls-tree", "--name-only", released, "README.md", "docs/")
	if err != nil && os.Getenv("CI") == "" {
		t.Skipf("it needs git and the commit %s: %v", released, err)
	} else if err != nil {
		t.Fatal(err)
	}
	c := newChecker(t)
	for _, page := range strings.Fields(listing) {
		if !strings.HasSuffix(page, ".md") || page == "docs/tutorial.md" {
			continue
		}
		text, err := git("show", released+":"+page)
		if err != nil {
			t.Fatal(err)
		}
		c.add(page, text)
	}
	for _, fault := range c.check(t) {
		t.Error(fault)
	}
}

func TestABrokenSnippetIsFound(t *testing.T) {
	c := newChecker(t)
	c.add("page.md", "```go\nunused := b.Close(ctx)\n```\n```go\nb.Shut(ctx)\n```\n```go\nif {\n```\n")
	if got := fmt.Sprint(c.check(t)); !regexp.MustCompile(`^\[page.md:8:.* page.md:5:.*b.Shut undefined.*\]$`).MatchString(got) {
		t.Error(got)
	}
}

type checker struct {
	fset     *token.FileSet
	paths    map[string]string // by package name
	packages [][]*ast.File
	faults   []error
}

func newChecker(t *testing.T) *checker {
	c := &checker{fset: token.NewFileSet(), paths: map[string]string{}}
	const format = "{{.Name}} {{.ImportPath}}"
	ours := []string{"./runtime/...", "./examples/...", "./spec/...", "./generator"}
	// The first package of a name wins.
	for _, args := range [][]string{{"net/http"}, ours, {"math/rand/v2", "text/template", "std"}, append([]string{"-deps"}, ours...)} {
		for name, path := range goList(t, format, args...) {
			if c.paths[name] == "" {
				c.paths[name] = path
			}
		}
	}
	delete(c.paths, "box") // in the manual it is an outbox, and not NaCl's package
	return c
}

// goList returns the two words that format gives for each package that others may import.
func goList(t *testing.T, format string, args ...string) map[string]string {
	cmd := exec.CommandContext(t.Context(), "go", append([]string{"list", "-e", "-f", format}, args...)...)
	cmd.Dir, cmd.Stderr = "..", t.Output()
	out, err := cmd.Output()
	if err != nil {
		t.Fatal(err)
	}
	found := map[string]string{}
	for line := range strings.Lines(string(out)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), " ")
		if found[key] == "" && !strings.Contains(value+"/", "internal/") && !strings.HasPrefix(value, "vendor/") {
			found[key] = value
		}
	}
	return found
}

func (c *checker) add(page, text string) {
	files := []*ast.File{c.parse("prelude", 1, prelude)}
	for _, m := range snippet.FindAllStringSubmatchIndex(text, -1) {
		start, end := max(m[2], m[4]), max(m[3], m[5])
		switch f := c.parse(page, 1+strings.Count(text[:start], "\n"), text[start:end]); {
		case f == nil:
		case f.Name.Name == "page":
			files = append(files, f)
		default:
			c.packages = append(c.packages, []*ast.File{f})
		}
	}
	var imports []ast.Decl
	for _, f := range files {
		// An import that the page spells out holds for the rest of it.
		own := slices.DeleteFunc(slices.Clone(f.Decls), func(d ast.Decl) bool {
			g, ok := d.(*ast.GenDecl)
			return !ok || g.Tok != token.IMPORT
		})
		f.Decls = slices.Concat(imports, f.Decls)
		imports = append(imports, own...)
		c.addImports(f)
	}
	c.packages = append(c.packages, files)
}

func (c *checker) parse(page string, line int, code string) *ast.File {
	code = fmt.Sprintf("\n//line %s:%d:1\n%s\n", page, line, code)
	var err error
	for _, form := range []string{"%s", "package page%s", "package page; func _() error {{%s}; return nil }"} {
		var f *ast.File
		if f, err = parser.ParseFile(c.fset, "", fmt.Sprintf(form, code), parser.SkipObjectResolution); err == nil {
			return f
		}
	}
	c.faults = append(c.faults, err)
	return nil
}

// addImports imports every package whose name stands before a dot, but for the names that are imported already.
func (c *checker) addImports(f *ast.File) {
	decl, taken := &ast.GenDecl{Tok: token.IMPORT}, map[string]bool{}
	ast.Inspect(f, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.ImportSpec:
			if n.Name != nil {
				taken[n.Name.Name] = true
			} else {
				taken[filepath.Base(regexp.MustCompile(`/v\d+$`).ReplaceAllString(strings.Trim(n.Path.Value, `"`), ""))] = true
			}
		case *ast.SelectorExpr:
			if x, ok := n.X.(*ast.Ident); ok && c.paths[x.Name] != "" && !taken[x.Name] {
				taken[x.Name] = true
				decl.Specs = append(decl.Specs, &ast.ImportSpec{Path: &ast.BasicLit{ValuePos: x.Pos(), Kind: token.STRING, Value: strconv.Quote(c.paths[x.Name])}})
			}
		}
		return true
	})
	f.Decls = append([]ast.Decl{decl}, f.Decls...)
}

var unused = regexp.MustCompile(`declared and not used|imported (as \w+ )?and not used`)

func (c *checker) check(t *testing.T) []error {
	imported := map[string]bool{}
	for _, f := range slices.Concat(c.packages...) {
		for n := range ast.Preorder(f) {
			if spec, ok := n.(*ast.ImportSpec); ok {
				imported[strings.Trim(spec.Path.Value, `"`)] = true
			}
		}
	}
	exports := goList(t, "{{.ImportPath}} {{.Export}}", append([]string{"-export"}, slices.Sorted(maps.Keys(imported))...)...)
	config := types.Config{
		Importer: importer.ForCompiler(c.fset, "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) }),
		Error: func(err error) {
			if !unused.MatchString(err.Error()) {
				c.faults = append(c.faults, err)
			}
		},
	}
	for _, files := range c.packages {
		_, _ = config.Check("page", c.fset, files, nil) // config.Error has had the faults
	}
	return c.faults
}
