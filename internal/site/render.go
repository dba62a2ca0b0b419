package site

import (
	"bytes"
	"embed"
	"fmt"
	"html/template"
	"regexp"
	"strings"
)

//go:embed assets templates
var embedded embed.FS

// frame is what surrounds the content of a page.
type frame struct {
	Site, Kind, Title string
	Path, Root        string
	// Application is the one that the page belongs to, if any.
	Application link
	Content     template.HTML
}

// renderer writes one page at a time.
type renderer struct {
	site      *site
	templates *template.Template
	files     Files
	// root leads from the current page to the site's root.
	root string
	// descriptions holds what has been rendered, since tables repeat the descriptions of shared schemas.
	descriptions map[string]template.HTML
	err          error
}

func (s *site) render() (Files, error) {
	r := &renderer{site: s, files: Files{}, descriptions: map[string]template.HTML{}}
	var err error
	r.templates, err = template.New("").Funcs(template.FuncMap{
		"href": r.href, "markdown": r.markdown, "excerpt": func(text string) string { return excerpt(text, maxAbout/2) },
		"highlight": highlight, "applicationsOf": applicationsOf, "serverFacts": serverFacts, "count": count,
		"indent": func(depth int) int { return min(depth, maxIndent) },
		"links":  func(pages []*messagePage) []link { return linksOf(pages) },
	}).ParseFS(embedded, "templates/*.html")
	if err != nil {
		return nil, err
	}
	r.page("overview", link{s.Title, "index.html"}, link{}, s)
	for _, c := range s.Channels {
		r.page("channel", c.link, link{}, c)
	}
	for _, a := range s.Applications {
		r.page("application", a.link, a.link, a)
		for _, m := range a.Messages {
			r.page("message", m.link, a.link, m)
		}
		for _, p := range a.Schemas {
			r.page("schema", p.link, a.link, p)
		}
		for _, p := range a.sources {
			r.page("source", p.link, a.link, p)
		}
	}
	r.asset("site.css")
	r.asset("site.js")
	r.script("assets/navigation.js", "showNavigation", s.navigation())
	r.script("assets/search.js", "useIndex", s.searchIndex())
	return r.files, r.err
}

// maxIndent is the deepest row that site.css indents.
const maxIndent = 8

func (r *renderer) keep(path string, content []byte, err error) {
	r.files[path] = content
	if err != nil && r.err == nil {
		r.err = fmt.Errorf("%s: %w", path, err)
	}
}

func (r *renderer) page(kind string, page, application link, data any) {
	r.root = strings.Repeat("../", strings.Count(page.Path, "/"))
	var content strings.Builder
	err := r.templates.ExecuteTemplate(&content, kind, data)
	out := bytes.NewBufferString("<!doctype html><!-- " + marker + " -->\n")
	if err == nil {
		err = r.templates.ExecuteTemplate(out, "frame", frame{
			Site: r.site.Title, Kind: kind, Title: page.Text, Path: page.Path, Root: r.root,
			Application: application, Content: template.HTML(content.String()),
		})
	}
	r.keep(page.Path, out.Bytes(), err)
}

func (r *renderer) asset(name string) {
	content, err := embedded.ReadFile("assets/" + name)
	r.keep("assets/"+name, append([]byte("/* "+marker+" */\n"), content...), err)
}

func (r *renderer) script(path, function string, data any) {
	content, err := dataScript(function, data)
	r.keep(path, content, err)
}

func (r *renderer) href(path string) string {
	if strings.HasPrefix(path, "#") {
		return path
	}
	return r.root + path
}

func (r *renderer) markdown(text string) template.HTML {
	rendered, ok := r.descriptions[text]
	if !ok {
		rendered = markdown(text)
		r.descriptions[text] = rendered
	}
	return rendered
}

var jsonToken = regexp.MustCompile(`"(?:[^"\\]|\\.)*":?|[-\w][-+.\w]*`)

// highlight marks the keys, strings and other scalars of JSON.
func highlight(json string) template.HTML {
	var out strings.Builder
	done := 0
	for _, at := range jsonToken.FindAllStringIndex(json, -1) {
		token := json[at[0]:at[1]]
		class := "scalar"
		if strings.HasSuffix(token, ":") {
			class = "key"
		} else if strings.HasPrefix(token, `"`) {
			class = "string"
		}
		out.WriteString(template.HTMLEscapeString(json[done:at[0]]))
		out.WriteString(`<span class="` + class + `">` + template.HTMLEscapeString(token) + "</span>")
		done = at[1]
	}
	out.WriteString(template.HTMLEscapeString(json[done:]))
	return template.HTML(out.String())
}
