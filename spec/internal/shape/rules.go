package shape

import (
	"net/mail"
	"net/url"
	"strings"

	"github.com/evgen-dev/evgen/internal/source"
)

func checkURI(c *checker, n *source.Node) {
	if u, err := url.Parse(n.Text); err != nil || u.Scheme == "" {
		c.diags.Warnf(n.Pos, "%q is not an absolute URI", n.Text).WithFix("start it with a scheme, such as https: or urn:")
	}
}

func checkEmail(c *checker, n *source.Node) {
	if _, err := mail.ParseAddress(n.Text); err != nil {
		c.diags.Warnf(n.Pos, "%q is not an email address", n.Text)
	}
}

func checkTags(c *checker, n *source.Node) {
	seen := map[string]bool{}
	for _, item := range n.Items {
		name := c.refs.Follow(item).Get("name").Str()
		if seen[name] && name != "" {
			c.diags.Warnf(item.Pos, "the tag %q is listed twice", name)
		}
		seen[name] = true
	}
}

func checkSecurityScheme(c *checker, n *source.Node) {
	kind := n.Get("type").Str()
	needs := map[string][]string{
		"apiKey": {"in"}, "httpApiKey": {"in", "name"}, "http": {"scheme"}, "oauth2": {"flows"}, "openIdConnect": {"openIdConnectUrl"},
	}
	for _, key := range needs[kind] {
		if n.Get(key) == nil {
			c.diags.Warnf(n.Pos, "a security scheme of type %s needs %s", kind, key)
		}
	}
	places := map[string]*form{"apiKey": oneOf("user", "password"), "httpApiKey": oneOf("query", "header", "cookie")}
	if in := n.Get("in"); in.Is(source.String) && places[kind] != nil {
		c.check(in, "in", in.Pos, places[kind])
	}
}

func checkAddress(c *checker, n *source.Node) {
	if n.Kind != source.Null {
		c.check(n, "address", n.Pos, vital(text))
	}
}

func checkChannelNames(c *checker, n *source.Node) {
	for _, m := range n.Members {
		if strings.Contains(m.Key, "?") {
			c.diags.Warnf(m.KeyPos, "a channel's name should hold no query").WithFix("describe the query in the channel's bindings")
		}
	}
}

// checkChoice looks at a 2.x message that is a oneOf of others, and so has nothing of its own.
func checkChoice(c *checker, n *source.Node) {
	for _, m := range n.Members {
		switch {
		case n.Get("oneOf") == nil || m.Key == "oneOf":
		case m.Key == "x-evgen":
			c.diags.Errorf(m.KeyPos, "x-evgen would be ignored beside oneOf").WithFix("move it into each of the messages")
		case !strings.HasPrefix(m.Key, "x-"):
			c.diags.Warnf(m.KeyPos, "%s is ignored beside oneOf", m.Key).WithFix("move it into each of the messages")
		}
	}
}

// checkVariable looks at a server variable or a 3.x parameter.
func checkVariable(c *checker, n *source.Node) {
	allowed := map[string]bool{}
	for _, value := range n.Get("enum").Elements() {
		allowed[value.Text] = true
	}
	for _, value := range append([]*source.Node{n.Get("default")}, n.Get("examples").Elements()...) {
		if value != nil && len(allowed) > 0 && !allowed[value.Text] {
			c.diags.Warnf(value.Pos, "%q is not in the enum beside it", value.Text)
		}
	}
}
