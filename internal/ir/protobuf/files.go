package protobuf

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
	"google.golang.org/protobuf/types/pluginpb"

	"github.com/evgen-dev/evgen/internal/ir/naming"
)

// File is a .proto file whose types the package declares.
type File struct {
	// Name is that of the Go file.
	Name string
	// Plugin and Source are what Protobuf's Go generator takes, with the package's names in place.
	Plugin *protogen.Plugin
	Source *protogen.File

	proto   *descriptorpb.FileDescriptorProto
	imports []*File
	// renamed maps the generator's identifiers to the package's. It is nil for a well-known file, which is imported.
	renamed map[string]string
	// messages has the Go name of each message.
	messages map[protoreflect.FullName]string
}

// Namer gathers the files of a package's schemas, and names what they declare.
type Namer struct {
	scope *naming.Scope
	paths naming.Scope
	// byContent lets schemas that have a file alike share its Go types.
	byContent map[string]*File
	// byFile spares the work for the further messages of a file.
	byFile   map[protoreflect.FileDescriptor]*File
	declared []*File
}

// NewNamer returns a namer that takes names from scope.
func NewNamer(scope *naming.Scope) *Namer {
	return &Namer{scope: scope, byContent: map[string]*File{}, byFile: map[protoreflect.FileDescriptor]*File{}}
}

// Declared returns the files to generate, by name.
func (n *Namer) Declared() []*File {
	return slices.SortedFunc(slices.Values(n.declared), func(a, b *File) int { return cmp.Compare(a.Name, b.Name) })
}

// Name returns the Go name of the schema's message.
func (n *Namer) Name(s *Schema) (string, error) {
	file := s.Message.ParentFile()
	if n.byFile[file] == nil {
		f, err := n.add(s, file, map[string]*File{})
		if err != nil {
			return "", err
		}
		n.byFile[file] = f
	}
	return n.byFile[file].messages[s.Message.FullName()], nil
}

func (n *Namer) add(s *Schema, file protoreflect.FileDescriptor, added map[string]*File) (*File, error) {
	if f := added[file.Path()]; f != nil {
		return f, nil
	}
	f := &File{proto: protodesc.ToFileDescriptorProto(file)}
	f.proto.Dependency = nil
	f.proto.PublicDependency = nil
	for _, needed := range needs(file) {
		imported, err := n.add(s, needed, added)
		if err != nil {
			return nil, err
		}
		f.imports = append(f.imports, imported)
		f.proto.Dependency = append(f.proto.Dependency, imported.proto.GetName())
	}
	added[file.Path()] = f
	if s.files[file.Path()] == nil {
		return f, nil
	}
	content := fmt.Sprint(f.proto.Dependency, s.files[file.Path()].text)
	if same := n.byContent[content]; same != nil {
		added[file.Path()] = same
		return same, nil
	}
	n.byContent[content] = f
	n.declared = append(n.declared, f)
	base := strings.ReplaceAll(n.paths.Claim(slug(strings.TrimSuffix(file.Path(), ".proto"))), "_", "-")
	n.paths.Reserve(base)
	f.Name = base + ".pb.go"
	f.proto.Name = proto.String(base + ".proto")
	f.renamed = map[string]string{}
	tameComments(f.proto.GetSourceCodeInfo())
	return f, n.load(f)
}

// needs returns the files that have the types which file uses. Its other imports were there for options.
func needs(file protoreflect.FileDescriptor) []protoreflect.FileDescriptor {
	fields := all(file.Extensions())
	for _, m := range allMessages(file.Messages()) {
		fields = append(append(fields, all(m.Fields())...), all(m.Extensions())...)
	}
	var needed []protoreflect.FileDescriptor
	for _, field := range fields {
		for _, used := range []protoreflect.Descriptor{field.Message(), field.Enum(), field.ContainingMessage()} {
			if used != nil && used.ParentFile().Path() != file.Path() {
				needed = append(needed, used.ParentFile())
			}
		}
	}
	slices.SortFunc(needed, func(a, b protoreflect.FileDescriptor) int { return cmp.Compare(a.Path(), b.Path()) })
	return slices.CompactFunc(needed, func(a, b protoreflect.FileDescriptor) bool { return a.Path() == b.Path() })
}

// load gives f a generator of its own, since two schemas of a document may define one name differently.
func (n *Namer) load(f *File) error {
	request := &pluginpb.CodeGeneratorRequest{FileToGenerate: []string{f.proto.GetName()}}
	files := map[string]*File{}
	var parameters []string
	var visit func(*File)
	visit = func(f *File) {
		if files[f.proto.GetName()] != nil {
			return
		}
		files[f.proto.GetName()] = f
		for _, imported := range f.imports {
			visit(imported)
		}
		request.ProtoFile = append(request.ProtoFile, f.proto)
		if f.renamed != nil {
			parameters = append(parameters, "M"+f.proto.GetName()+"=evgen/generated;generated")
		}
	}
	visit(f)
	request.Parameter = proto.String(strings.Join(parameters, ","))
	plugin, err := protogen.Options{}.New(request)
	if err != nil {
		return err
	}
	for _, source := range plugin.Files {
		if owner := files[source.Desc.Path()]; owner.renamed != nil {
			renamer{owner, n.scope}.file(source)
		}
	}
	f.Plugin = plugin
	f.Source = plugin.FilesByPath[f.proto.GetName()]
	return nil
}

// tameComments keeps a schema's comments from becoming directives or illegal text in Go.
func tameComments(info *descriptorpb.SourceCodeInfo) {
	tame := func(comment *string) {
		if comment == nil {
			return
		}
		var out strings.Builder
		for line := range strings.Lines(strings.ToValidUTF8(*comment, " ")) {
			words := strings.FieldsFunc(line, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
			out.WriteString(" " + strings.ReplaceAll(strings.Join(words, " "), "+build", "+ build") + "\n")
		}
		*comment = out.String()
	}
	for _, location := range info.GetLocation() {
		location.LeadingDetachedComments = nil
		if len(location.Path) < 2 {
			location.LeadingComments = nil
			location.TrailingComments = nil // they would stand above the package clause
		}
		tame(location.LeadingComments)
		tame(location.TrailingComments)
	}
}
