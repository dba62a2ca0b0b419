package protobuf

import (
	"strings"

	"google.golang.org/protobuf/compiler/protogen"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/evgen-dev/evgen/internal/ir/naming"
)

// renamer fits the identifiers that Protobuf's generator chose into a package
// that has others. A file keeps the names that it was given first.
type renamer struct {
	owner *File
	scope *naming.Scope
}

// prefix is the Go name of a declaration, as the generator had it and as it is.
type prefix struct{ was, is string }

// claim renames one identifier. Those inside a declaration start with its name, and follow it.
func (r renamer) claim(ident *protogen.GoIdent, parent prefix) prefix {
	was := ident.GoName
	if r.owner.renamed[was] == "" {
		name := parent.is + strings.TrimPrefix(was, parent.was)
		r.owner.renamed[was] = r.scope.Claim(name, name+"Proto")
	}
	ident.GoName = r.owner.renamed[was]
	return prefix{was, ident.GoName}
}

func (r renamer) file(f *protogen.File) {
	r.owner.messages = map[protoreflect.FullName]string{}
	r.claim(&f.GoDescriptorIdent, prefix{})
	r.declarations(f.Messages, f.Enums, f.Extensions, prefix{})
}

func (r renamer) declarations(messages []*protogen.Message, enums []*protogen.Enum, extensions []*protogen.Extension, parent prefix) {
	for _, m := range messages {
		own := r.claim(&m.GoIdent, parent)
		r.owner.messages[m.Desc.FullName()] = own.is
		for _, oneof := range m.Oneofs {
			r.claim(&oneof.GoIdent, own)
			for _, field := range oneof.Fields {
				r.claim(&field.GoIdent, own)
			}
		}
		r.declarations(m.Messages, m.Enums, m.Extensions, own)
	}
	for _, e := range enums {
		// The values of a nested enum are named after its message.
		own := r.claim(&e.GoIdent, parent)
		if parent.was != "" {
			own = parent
		}
		for _, value := range e.Values {
			r.claim(&value.GoIdent, own)
		}
	}
	for _, extension := range extensions {
		variable := protogen.GoIdent{GoName: "E_" + extension.GoIdent.GoName}
		extension.GoIdent.GoName = strings.TrimPrefix(r.claim(&variable, prefix{}).is, "E_")
	}
}
