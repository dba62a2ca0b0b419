package diff

import (
	"maps"
	"regexp"
	"slices"
	"strings"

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
	if a.Foreign.Fragment != b.Foreign.Fragment || a.Foreign.Fragment == "" && markedRoot(a.Foreign.Text) != markedRoot(b.Foreign.Text) {
		return false
	}
	files := map[string]match[string]{"": {a.Foreign.Text, b.Foreign.Text}}
	for path, text := range a.Foreign.Imports {
		files[path] = match[string]{text, b.Foreign.Imports[path]}
	}
	var notes []string
	used := s.protos.used(a.Foreign)
	for _, path := range slices.Sorted(maps.Keys(files)) {
		before, after := s.protos.parse(files[path].before).part(used), s.protos.parse(files[path].after).part(used)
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

var rootMark = regexp.MustCompile(`(?s)@RootNode.*?\bmessage\s+(\w+)\s*\{`)

// markedRoot returns the message that a comment makes the payload.
func markedRoot(text string) string {
	if found := rootMark.FindStringSubmatch(text); found != nil {
		return found[1]
	}
	return ""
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
