package groups

import (
	"go/ast"
	"go/parser"
	"go/token"
	"strconv"
	"strings"
)

// OfPackage returns the consumers in the source files of a generated package, whichever release wrote it.
// It goes by the field names Name, Address, Channel, Delivery and Group, which generated code has always had.
func OfPackage(sources [][]byte) []Consumer {
	var files []*ast.File
	for _, source := range sources {
		// A file with a merge conflict does not parse, and what can be read of it still counts.
		file, _ := parser.ParseFile(token.NewFileSet(), "", source, parser.SkipObjectResolution|parser.AllErrors)
		files = append(files, file)
	}
	r := reader{channels: map[string][]string{}}
	for _, file := range files {
		ast.Inspect(file, r.findChannel)
	}
	for _, file := range files {
		ast.Inspect(file, r.findConsumer)
	}
	return r.consumers
}

type reader struct {
	// channels holds what identifies each channel, by its variable.
	channels  map[string][]string
	consumers []Consumer
	hasMirror bool
}

func (r *reader) findChannel(n ast.Node) bool {
	switch n := n.(type) {
	case *ast.TypeSpec:
		r.hasMirror = r.hasMirror || n.Name.Name == "Mirror"
	case *ast.ValueSpec:
		if variable := n.Names[0].Name; strings.HasPrefix(variable, "Channel") {
			ast.Inspect(n, func(inner ast.Node) bool {
				if name := text(field(inner, "Name")); name != "" && r.channels[variable] == nil {
					r.channels[variable] = identify(name, text(field(inner, "Address")))
				}
				return true
			})
		}
	}
	return true
}

// findConsumer looks for Operation{...}, and for Trigger{...}.Subscription(sources).
func (r *reader) findConsumer(n ast.Node) bool {
	c := Consumer{Kind: Operation}
	literal := n
	if call, ok := n.(*ast.CallExpr); ok {
		if method, ok := call.Fun.(*ast.SelectorExpr); ok {
			c.Kind = Trigger
			literal = method.X
		}
	}
	c.Name = text(field(literal, "Name"))
	c.Group = text(field(field(literal, "Delivery"), "Group"))
	if c.Name != "" && c.Group == "" && r.hasMirror && field(literal, "Channel") != nil {
		c.Kind = Mirror
		c.Group = mirrorName + "." + c.Name
	}
	if c.Group == "" {
		return true
	}
	ast.Inspect(n, func(inner ast.Node) bool {
		if variable, ok := inner.(*ast.Ident); ok {
			c.Channels = append(c.Channels, r.channels[variable.Name]...)
		}
		return c.Kind != Trigger || inner != literal // a trigger's own fields name the channels that it writes to
	})
	r.consumers = append(r.consumers, c)
	return false
}

// field returns the value of a field in a struct literal, or nil.
func field(n ast.Node, name string) ast.Node {
	literal, ok := n.(*ast.CompositeLit)
	if !ok {
		return nil
	}
	for _, element := range literal.Elts {
		if pair, ok := element.(*ast.KeyValueExpr); ok {
			if key, ok := pair.Key.(*ast.Ident); ok && key.Name == name {
				return pair.Value
			}
		}
	}
	return nil
}

// text returns the value of a string literal, and "" for anything else.
func text(n ast.Node) string {
	literal, ok := n.(*ast.BasicLit)
	if !ok {
		return ""
	}
	value, _ := strconv.Unquote(literal.Value) // a number gives ""
	return value
}
