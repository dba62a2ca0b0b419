package site

import (
	"bytes"
	"cmp"
	"html/template"
	"io"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	goldmarkhtml "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"
)

// converter passes raw HTML on, since many descriptions hold a <br> or a table. All its output goes through [sanitizer].
var converter = goldmark.New(
	goldmark.WithExtensions(extension.Table, extension.Strikethrough, extension.Linkify),
	goldmark.WithRendererOptions(goldmarkhtml.WithUnsafe()),
)

// markdown renders a description as HTML that runs nothing, loads nothing and closes every tag that it opens.
func markdown(text string) template.HTML {
	if text == "" {
		return ""
	}
	var raw bytes.Buffer
	if err := converter.Convert([]byte(text), &raw); err != nil {
		return template.HTML(html.EscapeString(text))
	}
	return sanitize(&raw)
}

// allowedTags maps each tag that is kept to the one that is written for it. Headings move below the page's own.
var allowedTags = map[string]string{
	"p": "p", "div": "p", "blockquote": "blockquote", "pre": "pre", "code": "code", "tt": "code", "kbd": "code",
	"a": "a", "b": "strong", "strong": "strong", "i": "em", "em": "em", "u": "em", "del": "del", "s": "del",
	"sub": "sub", "sup": "sup", "span": "span", "font": "span", "small": "span", "center": "p",
	"h1": "h3", "h2": "h3", "h3": "h4", "h4": "h5", "h5": "h6", "h6": "h6",
	"ul": "ul", "ol": "ol", "li": "li", "dl": "dl", "dt": "dt", "dd": "dd", "details": "details", "summary": "summary",
	"table": "table", "thead": "thead", "tbody": "tbody", "tr": "tr", "th": "th", "td": "td",
}

// containers lists the tags that, outside one of these, would close an element of the page around the description.
var containers = map[string][]string{
	"thead": {"table"}, "tbody": {"table"}, "tr": {"table"}, "th": {"table"}, "td": {"table"},
	"li": {"ul", "ol"}, "dt": {"dl"}, "dd": {"dl"},
}

const maxNesting = 64

var (
	inlineImage = regexp.MustCompile(`^data:image/(png|jpeg|gif|webp);base64,[A-Za-z0-9+/=]+$`)
	listStart   = regexp.MustCompile(`^\d{1,9}$`)
)

// sanitizer writes HTML anew from its tokens. No tag or attribute of the input is copied.
type sanitizer struct {
	out  strings.Builder
	open []string
}

func sanitize(raw io.Reader) template.HTML {
	var s sanitizer
	tokens := html.NewTokenizer(raw)
	for {
		kind := tokens.Next()
		written := string(tokens.Raw())
		switch kind {
		case html.ErrorToken:
			s.text(written)
			s.closeFrom(0)
			return template.HTML(strings.TrimSpace(s.out.String()))
		case html.TextToken:
			s.text(tokens.Token().Data)
		case html.StartTagToken, html.SelfClosingTagToken:
			tokens.NextIsNotRawText()
			s.start(tokens.Token(), written)
		case html.EndTagToken:
			s.end(tokens.Token(), written)
		}
	}
}

func (s *sanitizer) text(text string) { s.out.WriteString(html.EscapeString(text)) }

func (s *sanitizer) isOpen(tag string) bool { return slices.Contains(s.open, tag) }

func (s *sanitizer) start(t html.Token, written string) {
	tag, allowed := allowedTags[t.Data]
	switch {
	case t.Data == "br", t.Data == "hr":
		s.out.WriteString("<" + t.Data + ">")
	case t.Data == "img":
		s.image(attribute(t, "src"), attribute(t, "alt"))
	case !allowed:
		s.text(written) // as in List<String>
	case len(s.open) >= maxNesting:
	case containers[tag] != nil && !slices.ContainsFunc(containers[tag], s.isOpen):
	case tag == "table" && s.isOpen("table"): // a browser would end the outer one early
	case tag == "a":
		s.link(attribute(t, "href"))
	case tag == "ol" && listStart.MatchString(attribute(t, "start")):
		s.push(tag, ` start="`+attribute(t, "start")+`"`)
	default:
		s.push(tag, "")
	}
}

func (s *sanitizer) push(tag, attributes string) {
	s.out.WriteString("<" + tag + attributes + ">")
	s.open = append(s.open, tag)
}

func (s *sanitizer) link(target string) {
	if isExternal(target) && !s.isOpen("a") {
		s.push("a", ` href="`+html.EscapeString(target)+`" rel="noopener noreferrer"`)
	}
}

// image shows a picture that the description holds, and links to one that is elsewhere.
func (s *sanitizer) image(source, alternative string) {
	if inlineImage.MatchString(source) {
		s.out.WriteString(`<img src="` + source + `" alt="` + html.EscapeString(alternative) + `">`)
		return
	}
	depth := len(s.open)
	s.link(source)
	s.text("[" + cmp.Or(alternative, "image") + "]")
	s.closeFrom(depth)
}

func (s *sanitizer) end(t html.Token, written string) {
	tag, allowed := allowedTags[t.Data]
	if !allowed && t.Data != "br" {
		s.text(written)
	}
	for i, open := range slices.Backward(s.open) {
		if open == tag {
			s.closeFrom(i)
			return
		}
	}
}

func (s *sanitizer) closeFrom(depth int) {
	for _, tag := range slices.Backward(s.open[depth:]) {
		s.out.WriteString("</" + tag + ">")
	}
	s.open = s.open[:depth]
}

func attribute(t html.Token, name string) string {
	for _, a := range t.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}

// isExternal reports whether a URL is one that a reader may be sent to. A relative one would lead nowhere in the site.
func isExternal(target string) bool {
	u, err := url.Parse(target)
	return err == nil && (u.Scheme == "mailto" || (u.Scheme == "http" || u.Scheme == "https") && u.Host != "")
}

// excerpt returns the start of a description as plain text, for lists and the search index.
func excerpt(description string, most int) string {
	start := strings.ToValidUTF8(description[:min(len(description), 4*most)], "")
	tokens := html.NewTokenizer(strings.NewReader(string(markdown(start))))
	var text strings.Builder
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		if t := tokens.Token(); kind == html.TextToken {
			text.WriteString(t.Data)
		} else if t.Data == "br" {
			text.WriteString(" ")
		}
	}
	words := strings.Fields(text.String())
	return shorten(strings.Join(words, " "), most)
}

// shorten cuts text to a number of characters.
func shorten(text string, most int) string {
	count := 0
	for i := range text {
		count++
		if count > most {
			return text[:i] + "…"
		}
	}
	return text
}
