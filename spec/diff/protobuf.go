package diff

import (
	"maps"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile/parser"
	"github.com/bufbuild/protocompile/reporter"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/evgen-dev/evgen/spec"
)

type (
	protoMessage = descriptorpb.DescriptorProto
	protoField   = descriptorpb.FieldDescriptorProto
)

// protobuf judges the changes that are safe in both directions, which are comments and optional fields that come or
// go. It reports whether there were no others.
func (s scope) protobuf(a, b *spec.Message) bool {
	if a.Foreign.Fragment != b.Foreign.Fragment {
		return false
	}
	files := map[string]match[string]{"": {a.Foreign.Text, b.Foreign.Text}}
	for path, text := range a.Foreign.Imports {
		files[path] = match[string]{text, b.Foreign.Imports[path]}
	}
	var notes []string
	for _, path := range slices.Sorted(maps.Keys(files)) {
		before, after := parseProto(files[path].before), parseProto(files[path].after)
		if before == nil || after == nil {
			return false
		}
		notes = append(notes, dropLoneFields(before.MessageType, after.MessageType)...)
		if !proto.Equal(before, after) {
			return false
		}
	}
	// Protobuf's JSON readers refuse a field that they do not know.
	if len(notes) > 0 && strings.HasSuffix(b.ContentType, "json") {
		return false
	}
	for _, note := range notes {
		s.add(Compatible, "payload", "payload %s", note)
	}
	return true
}

// parseProto returns what a file says of the wire, or nil.
func parseProto(text string) *descriptorpb.FileDescriptorProto {
	handler := reporter.NewHandler(nil)
	tree, err := parser.Parse("schema.proto", strings.NewReader(text), handler)
	if err != nil {
		return nil
	}
	result, err := parser.ResultFromAST(tree, false, handler)
	if err != nil {
		return nil
	}
	file := result.FileDescriptorProto()
	file.Dependency, file.Service = nil, nil
	if file.Edition == nil { // In editions, options choose the encoding.
		file.Options = nil
	}
	return file
}

// dropLoneFields takes out, and names, the optional fields whose number and name only one side has.
func dropLoneFields(before, after []*protoMessage) (notes []string) {
	pairs, _, _ := pairUp(before, after, by((*protoMessage).GetName))
	for _, p := range pairs {
		drop := func(m, other *protoMessage, verb string) {
			m.Field = slices.DeleteFunc(m.Field, func(f *protoField) bool {
				lone := f.GetLabel() != descriptorpb.FieldDescriptorProto_LABEL_REQUIRED && (f.OneofIndex == nil || f.GetProto3Optional()) &&
					!slices.ContainsFunc(other.Field, func(g *protoField) bool { return g.GetNumber() == f.GetNumber() || g.GetName() == f.GetName() })
				if lone {
					notes = append(notes, m.GetName()+"."+f.GetName()+": the field was "+verb)
				}
				return lone
			})
			slices.SortFunc(m.Field, func(f, g *protoField) int { return int(f.GetNumber() - g.GetNumber()) })
		}
		drop(p.before, p.after, "removed")
		drop(p.after, p.before, "added")
		for _, m := range []*protoMessage{p.before, p.after} {
			m.ReservedName, m.ReservedRange, m.OneofDecl = nil, nil, nil
			for _, f := range m.Field {
				if f.GetProto3Optional() { // Its oneof is the parser's own, numbered by place.
					f.OneofIndex = nil
				}
			}
		}
		notes = append(notes, dropLoneFields(p.before.NestedType, p.after.NestedType)...)
	}
	return notes
}
