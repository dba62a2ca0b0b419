package scaffold

import (
	"go/ast"
	"go/parser"
	"go/token"
	gotypes "go/types"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/evgen-dev/evgen/internal/emit"
	"github.com/evgen-dev/evgen/internal/ir"
	"github.com/evgen-dev/evgen/internal/ir/naming"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/templates"
)

// describe fills in what a service's files need to know of its generated package.
func describe(s *templates.Service, p *ir.Package) error {
	chooseServer(s, p)
	s.Encrypts = slices.ContainsFunc(p.Messages, func(m *ir.Message) bool { return m.Info.Encrypt })
	s.Publishes = len(p.Application.Senders) > 0
	addImports(s, `"github.com/evgen-dev/evgen/runtime/bus"`)
	tests := naming.NewScope("Starts")
	for _, r := range p.Application.Receivers {
		addImports(s, `"context"`, `"log/slog"`)
		reply, err := replyType(s, r.Reply)
		if err != nil {
			return err
		}
		receiver := templates.Receiver{Func: r.Func, Type: unexported(r.Interface)}
		if r.Channel.Spec.Address == "" {
			receiver.Address = s.Name + "." + r.Func
		}
		if r.Operation.Implied {
			receiver.Group = s.Name + "-" + r.Func
		}
		for _, c := range r.Cases {
			h := templates.Handler{Method: c.Method, Event: c.Event.Alias, Message: c.Event.Message.Info.Name, Reply: reply}
			if r.Interface == "" {
				h.Method = "handle" + r.Func
			}
			receiver.Handlers = append(receiver.Handlers, h)
			if e, ok := example(c.Event); ok && r.Reply == nil {
				e.Name = tests.Claim(strings.TrimSuffix(c.Event.Alias, "Event"))
				s.Examples = append(s.Examples, e)
			}
		}
		s.Receivers = append(s.Receivers, receiver)
	}
	return nil
}

// chooseServer prefers a broker on this machine to one elsewhere, and any broker to serving WebSocket or HTTP.
func chooseServer(s *templates.Service, p *ir.Package) {
	for _, server := range p.Servers {
		if local := isLocal(server.Spec); server.Provider != "" && !server.IsDirect() && (s.Server == "" || local && !s.Local) {
			s.Server = server.Var
			s.Local = local
		}
	}
	switch {
	case s.Server != "":
	case p.WebSocket:
		s.Serves = "WebSocket"
	case p.HTTP:
		s.Serves = "HTTP"
	}
}

func isLocal(server provider.Server) bool {
	address := server.URL
	for _, v := range server.Variables {
		if v.Default != "" {
			address = strings.ReplaceAll(address, "{"+v.Name+"}", v.Default)
		}
	}
	u, err := url.Parse(address)
	if err != nil {
		return false
	}
	ip, _ := netip.ParseAddr(u.Hostname())
	return u.Hostname() == "localhost" || ip.IsLoopback()
}

func unexported(name string) string {
	if first, size := utf8.DecodeRuneInString(name); size > 0 {
		return string(unicode.ToLower(first)) + name[size:]
	}
	return ""
}

func addImports(s *templates.Service, specs ...string) {
	for _, spec := range specs {
		list := &s.StandardImports
		if host, _, _ := strings.Cut(spec, "/"); strings.Contains(host, ".") {
			list = &s.Imports
		}
		if !slices.Contains(*list, spec) {
			*list = append(*list, spec)
		}
	}
}

// replyType spells what a handler of requests returns, as seen from outside the generated package.
func replyType(s *templates.Service, r *ir.Reply) (string, error) {
	if r == nil {
		return "", nil
	}
	addImports(s, `"errors"`)
	if r.Answer != "" {
		return packageName + "." + r.Answer, nil
	}
	file := emit.NewFile(packageName)
	file.Var().Id("_").Add(emit.PayloadType(r.Choices[0].Event.Message))
	source, err := emit.Render(file)
	if err != nil {
		return "", err
	}
	parsed, err := parser.ParseFile(token.NewFileSet(), "", source, parser.SkipObjectResolution)
	if err != nil {
		return "", err
	}
	var reply ast.Expr
	ast.Inspect(parsed, func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.ImportSpec:
			addImports(s, importSpec(n))
			return false
		case *ast.ValueSpec:
			reply = n.Type
		case *ast.SelectorExpr:
			return false
		case *ast.Ident:
			if n.IsExported() {
				n.Name = packageName + "." + n.Name
			}
		}
		return true
	})
	return gotypes.ExprString(reply), nil
}

func importSpec(n *ast.ImportSpec) string {
	if n.Name == nil {
		return n.Path.Value
	}
	return n.Name.Name + " " + n.Path.Value
}
