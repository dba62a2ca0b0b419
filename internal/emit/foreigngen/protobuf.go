package foreigngen

import (
	"bytes"
	"fmt"
	"go/format"

	gengo "google.golang.org/protobuf/cmd/protoc-gen-go/internal_gengo"
	"google.golang.org/protobuf/compiler/protogen"

	"github.com/evgen-dev/evgen/internal/ir/protobuf"
)

// ProtobufFile returns what protoc-gen-go writes for a file, from its package
// clause on, with one change: its types go into registries of their own. In the
// global one, two packages with the same schema would stop the program at its start.
func ProtobufFile(f *protobuf.File, packageName string) ([]byte, error) {
	f.Source.GoPackageName = protogen.GoPackageName(packageName)
	generated := gengo.GenerateFile(f.Plugin, f.Source)
	registry := func(name string) string {
		return "new(" + generated.QualifiedGoIdent(protogen.GoImportPath("google.golang.org/protobuf/reflect/protoregistry").Ident(name)) + "),\n"
	}
	const builder = "\tout := protoimpl.TypeBuilder{\n\t\tFile: protoimpl.DescBuilder{\n"
	private := "out := protoimpl.TypeBuilder{\nTypeRegistry: " + registry("Types") + "File: protoimpl.DescBuilder{\nFileRegistry: " + registry("Files")
	code, err := generated.Content()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.Name, err)
	}
	clause := bytes.Index(code, []byte("\npackage "))
	if clause < 0 || bytes.LastIndex(code, []byte(builder)) < bytes.LastIndex(code, []byte("\nfunc ")) {
		return nil, fmt.Errorf("%s: this version of google.golang.org/protobuf generates code that evgen does not know; use the one in evgen's go.mod", f.Name)
	}
	// Only the last function changes, and formatting all again would double the work.
	last := bytes.LastIndex(code, []byte("\nfunc ")) + 1
	end, err := format.Source(bytes.Replace(code[last:], []byte(builder), []byte(private), 1))
	return append(code[clause+1:last], end...), err
}
