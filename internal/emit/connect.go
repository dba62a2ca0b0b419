package emit

import (
	"fmt"
	"strings"

	"github.com/dave/jennifer/jen"

	"github.com/evgen-dev/evgen/internal/ir"
)

func connectFile(file *jen.File, p *ir.Package) {
	if p.TypesOnly {
		return
	}
	file.Anon(p.Providers...)
	declare(file, connectFunc(),
		"Connect dials a server, and creates the document's missing streams, topics and consumer groups. "+
			"For a server that is not in the document, pass [bus.URL] and import its provider.")
	if p.WebSocket {
		declare(file, webSocketServerFunc(),
			"NewWebSocketServer returns the application's end of its WebSocket connections: "+
				"a bus, and the handler to mount. Subscribe before the handler is served.")
	}
	if p.HTTP {
		declare(file, httpServerFunc(p.Servers),
			"NewHTTPServer returns the end that takes webhooks and serves event streams: "+
				"a bus, and the handler to mount. To send webhooks or read a stream, call [Connect].")
	}
	for _, s := range p.Servers {
		declare(file, jen.Var().Id(s.Var).Op("=").Add(Literal(s.Spec)),
			fmt.Sprintf("%s is the server %q.", s.Var, s.Spec.Name), prose("", s.Source.Summary, s.Source.Description))
	}
}

func contextParam() jen.Code { return jen.Id("ctx").Qual("context", "Context") }

func busParam() jen.Code { return jen.Id("b").Op("*").Qual(busPath, "Bus") }

func optionsParam(optionType string) jen.Code {
	return jen.Id("opts").Op("...").Qual(busPath, optionType)
}

// options passes on the caller's options, after those that are given.
func options(optionType string, first ...jen.Code) jen.Code {
	if len(first) == 0 {
		return jen.Id("opts").Op("...")
	}
	return jen.Append(jen.Index().Qual(busPath, optionType).Values(first...), jen.Id("opts").Op("...")).Op("...")
}

func connectFunc() jen.Code {
	return jen.Func().Id("Connect").Params(contextParam(), jen.Id("server").Qual(providerPath, "Server"), optionsParam("Option")).
		Params(jen.Op("*").Qual(busPath, "Bus"), jen.Error()).
		Block(jen.Return(jen.Qual(busPath, "Connect").Call(jen.Id("ctx"), jen.Id("Document"), jen.Id("server"), options("Option"))))
}

func webSocketServerFunc() jen.Code {
	return serverFunc("NewWebSocketServer", webSocketPath,
		jen.Id("server").Op(":=").Qual(webSocketPath, "NewServer").Call(jen.Id("settings")))
}

func httpServerFunc(servers []*ir.Server) jen.Code {
	arguments := []jen.Code{jen.Id("settings")}
	for _, s := range servers {
		if s.Speaks("http") {
			arguments = append(arguments, jen.Id(s.Var))
		}
	}
	return serverFunc("NewHTTPServer", httpPath,
		jen.List(jen.Id("server"), jen.Err()).Op(":=").Qual(httpPath, "NewServer").Call(arguments...),
		jen.If(jen.Err().Op("!=").Nil()).Block(jen.Return(jen.Nil(), jen.Nil(), jen.Err())))
}

// serverFunc returns a function that puts a bus on the server which newServer declares.
func serverFunc(name, providerPackage string, newServer ...jen.Code) jen.Code {
	return jen.Func().Id(name).Params(contextParam(), jen.Id("settings").Qual(providerPackage, "Options"), optionsParam("Option")).
		Params(jen.Op("*").Qual(busPath, "Bus"), jen.Op("*").Qual(providerPackage, "Server"), jen.Error()).
		Block(append(newServer,
			jen.Id("b").Op(":=").Qual(busPath, "New").Call(jen.Id("server"), options("Option")),
			jen.If(jen.Err().Op(":=").Id("b").Dot("Prepare").Call(jen.Id("ctx"), jen.Id("Document")), jen.Err().Op("!=").Nil()).Block(
				jen.Return(jen.Nil(), jen.Nil(), jen.Qual("errors", "Join").Call(jen.Err(), jen.Id("b").Dot("Close").Call(jen.Id("ctx"))))),
			jen.Return(jen.Id("b"), jen.Id("server"), jen.Nil()),
		)...)
}

func bundleFile(file *jen.File, p *ir.Package) {
	if p.Bundle == nil {
		return
	}
	serve := jen.Func().Params(jen.Id("w").Qual("net/http", "ResponseWriter"), jen.Id("r").Op("*").Qual("net/http", "Request")).Block(
		jen.Id("w").Dot("Header").Call().Dot("Set").Call(jen.Lit("Content-Type"), jen.Lit("application/json")),
		jen.Qual("net/http", "ServeContent").Call(jen.Id("w"), jen.Id("r"), jen.Lit(""), jen.Qual("time", "Time").Values(), jen.Qual("strings", "NewReader").Call(jen.Id("AsyncAPI"))),
	)
	declare(file, jen.Func().Id("AsyncAPIHandler").Params().Qual("net/http", "Handler").Block(jen.Return(jen.Qual("net/http", "HandlerFunc").Call(serve))),
		"AsyncAPIHandler serves [AsyncAPI].")
	declare(file, jen.Const().Id("AsyncAPI").Op("=").Id("`"+rawSafe.Replace(string(p.Bundle))+"`"),
		"AsyncAPI is the document as one JSON file that needs no other.")
}

// rawSafe turns into JSON escapes what a raw string cannot hold. In JSON these occur inside strings alone.
var rawSafe = strings.NewReplacer("`", `\u0060`, "\ufeff", `\ufeff`)
