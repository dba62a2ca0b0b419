package spec

import (
	"cmp"
	"strings"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec/diag"
)

func (l *loader) addServer(name string, pos diag.Pos, written *source.Node) *Server {
	n := l.refs.Follow(written)
	if !n.Is(source.Object) {
		return nil
	}
	s := &Server{
		Pos: pos, Name: name, Summary: l.prose(n, "summary"), Description: l.prose(n, "description"),
		Protocol: strings.ToLower(n.Get("protocol").Str()), ProtocolVersion: n.Get("protocolVersion").Str(),
		Security: l.security(n), Tags: l.tags(n), Bindings: l.bindings(n),
	}
	for _, m := range l.entries(n, "variables") {
		v := l.refs.Follow(m.Value)
		variable := &ServerVariable{
			Pos: m.KeyPos, Name: m.Key, Description: l.prose(v, "description"),
			Default: v.Get("default").Str(), HasDefault: v.Get("default") != nil && !v.Get("default").Is(source.Null),
		}
		for _, value := range v.Get("enum").Elements() {
			variable.Enum = append(variable.Enum, value.Text)
		}
		s.Variables = append(s.Variables, variable)
	}
	l.locate(s, cmp.Or(n.Get("host"), n.Get("url")))
	if pathname := n.Get("pathname").Str(); pathname != "" {
		s.Pathname = strings.TrimSuffix(s.Pathname, "/") + "/" + strings.TrimPrefix(pathname, "/")
	}
	l.servers[written], l.servers[n], l.serversByName[name] = s, cmp.Or(l.servers[n], s), s
	l.doc.Servers = append(l.doc.Servers, s)
	return s
}

// locate splits a server's URL by hand, since one with {variables} does not parse.
func (l *loader) locate(s *Server, url *source.Node) {
	rest := strings.TrimSpace(url.Str())
	if scheme, after, ok := strings.Cut(rest, "://"); ok {
		// A list of brokers may repeat the scheme, whose slashes start no path.
		s.Scheme = scheme
		rest = strings.ReplaceAll(after, ","+scheme+"://", ",")
	}
	s.Host = rest
	if i := strings.IndexAny(rest, "/?"); i >= 0 {
		s.Host = rest[:i]
		s.Pathname = rest[i:]
	}
	if i := strings.LastIndexByte(s.Host, '@'); i >= 0 {
		s.Host = s.Host[i+1:]
		l.diags.Warnf(url.Pos, "the credentials in the address of server %q are left out of generated code", s.Name).
			WithFix("declare a security scheme, and give the secret when connecting")
	}
}

// channelServers reads a channel's servers: names in 2.x and references in 3.x.
func (l *loader) channelServers(n *source.Node) []*Server {
	var servers []*Server
	for _, item := range l.get(n, "servers").Elements() {
		var s *Server
		if item.Kind == source.String {
			s = l.serversByName[item.Text]
			if s == nil {
				l.diags.Errorf(item.Pos, "there is no server %q", item.Text).Suggest(item.Text, l.get(l.root, "servers").Keys())
			}
		} else if s = firstKnown(l, item, l.servers); s == nil {
			// A channel that is borrowed from another document names that document's servers.
			target := l.refs.Follow(item)
			_, name := l.refs.Place(target)
			s = l.serversByName[name]
			if s == nil && name != "" {
				s = l.addServer(name, item.Pos, target)
			}
		}
		if s != nil {
			servers = append(servers, s)
		}
	}
	return servers
}

// firstKnown returns what was made of the first node along a chain of references that anything was made of.
func firstKnown[T any](l *loader, n *source.Node, made map[*source.Node]*T) *T {
	end := l.refs.Follow(n)
	for end != nil && made[n] == nil && n != end {
		n = l.refs.Target(n.Get("$ref"))
	}
	return made[n]
}

func (l *loader) security(n *source.Node) []*SecurityScheme {
	var schemes []*SecurityScheme
	add := func(scheme *source.Node) {
		scheme = l.refs.Follow(scheme)
		if scheme.Is(source.Object) {
			schemes = append(schemes, l.securityScheme(scheme))
		}
	}
	for _, item := range l.get(n, "security").Elements() {
		if !l.v2 {
			add(item)
			continue
		}
		declared := l.get(l.root, "components", "securitySchemes")
		for _, m := range l.entries(item) {
			scheme := l.refs.Follow(declared.Get(m.Key))
			if declared.Get(m.Key) == nil {
				l.diags.Warnf(m.KeyPos, "there is no security scheme %q under components", m.Key).Suggest(m.Key, declared.Keys())
			} else if kind := scheme.Get("type").Str(); len(m.Value.Items) > 0 && kind != "oauth2" && kind != "openIdConnect" {
				l.diags.Warnf(m.Value.Pos, "a scheme of type %s has no scopes", kind).WithFix("write %s: []", m.Key)
			}
			add(scheme)
		}
	}
	return schemes
}

func (l *loader) securityScheme(n *source.Node) *SecurityScheme {
	if l.schemes[n] == nil {
		_, key := l.refs.Place(n)
		l.schemes[n] = &SecurityScheme{
			Pos: n.Pos, Name: cmp.Or(key, n.Get("type").Str()), Description: l.prose(n, "description"),
			Type: n.Get("type").Str(), In: n.Get("in").Str(), Parameter: n.Get("name").Str(), Scheme: n.Get("scheme").Str(),
		}
	}
	return l.schemes[n]
}
