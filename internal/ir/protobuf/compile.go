// Package protobuf compiles the Protobuf schemas of a document, with no protoc,
// and decides the names of their Go types.
package protobuf

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// Schema is a compiled message.
type Schema struct {
	Message protoreflect.MessageDescriptor
	files   map[string]*parsed
}

// parsed is one file, made ready for linking.
type parsed struct {
	text    string
	imports []string
	result  parser.Result
}

type compiler struct {
	schema *spec.ForeignSchema
	root   string
	files  map[string]*parsed
	linked protoreflect.FileDescriptor
	// messages are those of linked that can be a payload, and named has them by their names with and without the package.
	messages []protoreflect.MessageDescriptor
	named    map[string]protoreflect.MessageDescriptor
	// missing lists the imports that were not found, and checked the files that have validation rules.
	missing, checked []string
	diags            *diag.List
}

// Files holds the compiled .proto files of a document, whose messages often share one.
type Files map[string]*compiler

// Compile compiles the schema of the message called name, or reports why it cannot and returns nil.
func (f Files) Compile(schema *spec.ForeignSchema, name string, diags *diag.List) *Schema {
	if schema.Text == "" && diags.Errors() > 0 {
		return nil // the loader could not read it, and has said why
	}
	c := f[schema.File]
	if c == nil {
		c = &compiler{schema: schema, root: slug(name) + ".proto", files: map[string]*parsed{}, diags: diags}
		if schema.File != "" {
			c.root = filepath.Base(schema.File)
			f[schema.File] = c
		}
		c.linked = c.link()
		if c.linked != nil {
			c.index()
		}
	}
	c.schema = schema
	if c.linked == nil {
		return nil
	}
	message := c.choose(name)
	if message == nil {
		return nil
	}
	return &Schema{message, c.files}
}

func (c *compiler) link() protoreflect.FileDescriptor {
	schema := c.schema
	diags := c.diags
	for schema.Imports[c.root] != "" {
		c.root = "_" + c.root
	}
	if !c.parse(c.root, schema.Text) {
		return nil
	}
	linked, err := (&protocompile.Compiler{
		Resolver:       protocompile.WithStandardImports(protocompile.ResolverFunc(c.find)),
		SourceInfoMode: protocompile.SourceInfoStandard, MaxParallelism: 1,
	}).Compile(context.Background(), c.root)
	if err != nil && len(c.missing) > 0 {
		at, cause := c.place(err)
		diags.Warnf(at, "the payload stays bytes, as the import %q was not found: %s", c.missing[0], cause).
			WithFix("name the folder that its path starts from, as for protoc -I, at the top of the document: x-evgen: {protoRoots: [FOLDER]}")
		return nil
	}
	if err != nil {
		c.report(err)
		return nil
	}
	if len(c.checked) > 0 {
		diags.Warnf(schema.Pos, "the validation rules in the options of %s are not checked", strings.Join(c.checked, ", ")).
			WithFix("map the message to a type of your own with x-go-type, and run protovalidate in the handler")
	}
	return linked[0]
}

func (c *compiler) find(path string) (protocompile.SearchResult, error) {
	if f := c.files[path]; f != nil {
		return protocompile.SearchResult{ParseResult: f.result}, nil
	}
	return protocompile.SearchResult{}, fs.ErrNotExist
}

func isWellKnown(path string) bool { return strings.HasPrefix(path, "google/protobuf/") }

// parse reads a file and those that it imports. It leaves out what has no
// bearing on a payload, so that the files which only that needs may be missing.
func (c *compiler) parse(path, text string) bool {
	// The parser that AsyncAPI's tools use lets proto3 fields be required.
	relabel := false
	handler := reporter.NewHandler(reporter.NewReporter(func(err reporter.ErrorWithPos) error {
		if strings.Contains(err.Error(), "label 'required' is not allowed in proto3") {
			relabel = true
			return nil
		}
		return err
	}, nil))
	f := &parsed{text: text}
	tree, err := parser.Parse(path, strings.NewReader(text), handler)
	if err == nil {
		f.result, err = parser.ResultFromAST(tree, true, handler)
	}
	if err != nil && !errors.Is(err, reporter.ErrInvalidSource) || f.result == nil {
		c.report(err)
		return false
	}
	if relabel {
		c.diags.Warnf(c.schema.Pos, "proto3 has no required fields, so those of %s may be absent", path).WithFix("remove the label")
	}
	c.files[path] = f
	file := f.result.FileDescriptorProto()
	c.tidy(path, file.ProtoReflect(), relabel)

	f.imports = file.Dependency
	public := file.PublicDependency
	file.Dependency = nil
	file.PublicDependency = nil
	file.WeakDependency = nil
	file.Service = nil
	for i, imported := range f.imports {
		text, found := c.schema.Imports[imported]
		if !found {
			text, found = commonType(imported)
		}
		if !found && !isWellKnown(imported) {
			c.missing = append(c.missing, imported)
			continue
		}
		if slices.Contains(public, int32(i)) {
			file.PublicDependency = append(file.PublicDependency, int32(len(file.Dependency)))
		}
		file.Dependency = append(file.Dependency, imported)
		if !isWellKnown(imported) && c.files[imported] == nil && !c.parse(imported, text) {
			return false
		}
	}
	return true
}

// tidy removes custom options from a descriptor and all inside it.
func (c *compiler) tidy(path string, m protoreflect.Message, relabel bool) {
	if field, ok := m.Interface().(*descriptorpb.FieldDescriptorProto); ok && relabel && field.GetLabel() == descriptorpb.FieldDescriptorProto_LABEL_REQUIRED {
		field.Label = descriptorpb.FieldDescriptorProto_LABEL_OPTIONAL.Enum()
	}
	for field, value := range m.Range {
		switch {
		case field.Message() == nil:
		case field.Name() == "uninterpreted_option":
			c.dropCustom(path, value.List())
		case field.IsList():
			for i := range value.List().Len() {
				c.tidy(path, value.List().Get(i).Message(), relabel)
			}
		default:
			c.tidy(path, value.Message(), relabel)
		}
	}
}

func (c *compiler) dropCustom(path string, options protoreflect.List) {
	kept := 0
	for i := range options.Len() {
		name := options.Get(i).Message().Interface().(*descriptorpb.UninterpretedOption).GetName()
		if !slices.ContainsFunc(name, (*descriptorpb.UninterpretedOption_NamePart).GetIsExtension) {
			options.Set(kept, options.Get(i))
			kept++
		} else if strings.Contains(name[0].GetNamePart(), "validate.") && !slices.Contains(c.checked, path) {
			c.checked = append(c.checked, path)
		}
	}
	options.Truncate(kept)
}

func (c *compiler) report(err error) {
	at, cause := c.place(err)
	c.diags.Errorf(at, "invalid Protobuf schema: %s", cause)
}

// place finds a compiler's error in the user's files.
func (c *compiler) place(err error) (diag.Pos, string) {
	positioned, ok := errors.AsType[reporter.ErrorWithPos](err)
	if !ok {
		return c.schema.Pos, err.Error()
	}
	switch at := positioned.GetPosition(); {
	case at.Filename != c.root:
		return c.schema.Pos, err.Error()
	case c.schema.File == "":
		return c.schema.Pos, fmt.Sprintf("line %d: %v", at.Line, positioned.Unwrap())
	default:
		c.diags.AddSource(c.schema.File, c.schema.Text)
		return diag.Pos{File: c.schema.File, Line: at.Line, Column: at.Col}, positioned.Unwrap().Error()
	}
}

// slug makes text fit a file name. It has no underscore, after which Go would look for a platform.
func slug(text string) string {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') })
	if len(words) == 0 {
		return "schema"
	}
	name := strings.Join(words, "-")
	return name[:min(len(name), 100)]
}
