package wire

import (
	"cmp"
	"slices"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/spec"
)

func (o *outliner) server(s *spec.Server) *Server {
	server := &Server{Source: s, Provider: providerOf(s), Spec: provider.Server{
		Name: s.Name, URL: cmp.Or(s.Scheme, s.Protocol) + "://" + s.Host + s.Pathname,
		Protocol: s.Protocol, ProtocolVersion: s.ProtocolVersion,
		Bindings: o.serverBindings(s),
	}}
	for _, v := range s.Variables {
		server.Spec.Variables = append(server.Spec.Variables, provider.Param{Name: v.Name, Enum: v.Enum, Default: v.Default})
	}
	server.accept(s.Security)
	return server
}

func (s *Server) accept(schemes []*spec.SecurityScheme) {
	for _, scheme := range schemes {
		security := provider.SecurityScheme{Type: scheme.Type, Name: scheme.Parameter, In: scheme.In, Scheme: scheme.Scheme}
		if !slices.Contains(s.Spec.Security, security) {
			s.Spec.Security = append(s.Spec.Security, security)
		}
	}
}

// secureServers gives each server the schemes of its operations after its own, since one login serves them all.
func (d *Document) secureServers() {
	for _, op := range d.Operations {
		for _, s := range d.Servers {
			if s.serves(op.Channel) {
				s.accept(op.Source.Security)
			}
		}
	}
}

// providerOf goes by the protocol. Some documents call a WebSocket's that of its handshake.
func providerOf(s *spec.Server) string {
	if s.Protocol == "http" || s.Protocol == "https" {
		return provider.Package(provider.ProtocolOf(s.Protocol, s.Scheme))
	}
	return provider.Package(s.Protocol)
}

// serves reports whether a channel is on the server.
func (s *Server) serves(c *Channel) bool {
	return len(c.Servers) == 0 || slices.Contains(c.Servers, s.Spec.Name)
}

// Speaks reports whether the server's provider is the one for a protocol.
func (s *Server) Speaks(protocol string) bool { return s.Provider == provider.Package(protocol) }

// IsDirect reports whether the server is the application or its peer, with no broker between them.
func (s *Server) IsDirect() bool { return s.Speaks("ws") || s.Speaks("http") }
