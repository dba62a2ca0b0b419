package protobuf

import (
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/evgen-dev/evgen/internal/ir/naming"
	"github.com/evgen-dev/evgen/runtime/codec/confluent"
)

// list is any of protoreflect's lists of descriptors.
type list[D any] interface {
	Len() int
	Get(int) D
}

func all[D any](l list[D]) []D {
	out := make([]D, l.Len())
	for i := range out {
		out[i] = l.Get(i)
	}
	return out
}

// allMessages includes the nested ones.
func allMessages(l protoreflect.MessageDescriptors) []protoreflect.MessageDescriptor {
	var out []protoreflect.MessageDescriptor
	for _, m := range all(l) {
		out = append(append(out, m), allMessages(m.Messages())...)
	}
	return out
}

func local(m protoreflect.MessageDescriptor) string {
	return strings.TrimPrefix(string(m.FullName()), string(m.ParentFile().Package())+".")
}

func (c *compiler) index() {
	c.messages = slices.DeleteFunc(allMessages(c.linked.Messages()), protoreflect.MessageDescriptor.IsMapEntry)
	c.named = map[string]protoreflect.MessageDescriptor{}
	for _, m := range slices.Backward(c.messages) {
		c.named[local(m)] = m
		c.named[string(m.FullName())] = m
	}
}

// choose picks the payload among the file's messages.
func (c *compiler) choose(name string) protoreflect.MessageDescriptor {
	file := c.linked
	messages := c.messages
	if wanted := c.schema.Fragment; wanted != "" {
		if m := c.named[wanted]; m != nil {
			return m
		}
		var known []string
		for _, m := range messages {
			known = append(known, local(m))
		}
		c.diags.Errorf(c.schema.Pos, "%s has no message %s", c.root, wanted).Suggest(wanted, known)
		return nil
	}
	if len(messages) == 0 {
		c.diags.Errorf(c.schema.Pos, "the Protobuf schema has no message")
		return nil
	}
	for _, is := range []func(protoreflect.MessageDescriptor) bool{
		func(m protoreflect.MessageDescriptor) bool {
			return strings.Contains(file.SourceLocations().ByDescriptor(m).LeadingComments, "@RootNode")
		},
		func(m protoreflect.MessageDescriptor) bool {
			return c.schema.GoType != nil && c.schema.GoType.Name == strings.ReplaceAll(local(m), ".", "_")
		},
		func(m protoreflect.MessageDescriptor) bool {
			return name == string(m.FullName()) || naming.Exported(name) == naming.Exported(local(m))
		},
	} {
		if i := slices.IndexFunc(messages, is); i >= 0 {
			return messages[i]
		}
	}
	roots := unused(file, messages)
	if len(roots) == 1 {
		return roots[0]
	}
	first := append(roots, messages[0])[0]
	c.diags.Warnf(c.schema.Pos, "the Protobuf schema does not say which message is the payload, so it is the first, %s", first.Name()).
		WithFix("put // @RootNode above the message, or refer to the file as FILE.proto#NAME")
	return first
}

// unused returns the top-level messages that are no other's field.
func unused(file protoreflect.FileDescriptor, messages []protoreflect.MessageDescriptor) []protoreflect.MessageDescriptor {
	used := map[protoreflect.FullName]bool{}
	for _, m := range messages {
		for _, field := range all(m.Fields()) {
			if field.IsMap() {
				field = field.MapValue()
			}
			if inner := field.Message(); inner != nil && !strings.HasPrefix(string(m.FullName())+".", string(inner.FullName())+".") {
				used[inner.FullName()] = true
			}
		}
	}
	return slices.DeleteFunc(all(file.Messages()), func(m protoreflect.MessageDescriptor) bool { return used[m.FullName()] })
}

// Has reports whether a message can have something at a path of its JSON view.
func (s *Schema) Has(path []string) bool {
	for m := s.Message; len(path) > 0; {
		if m == nil {
			return false
		}
		if isWellKnown(m.ParentFile().Path()) {
			return true
		}
		field := m.Fields().ByTextName(path[0])
		if field == nil {
			return false
		}
		path = path[1:]
		if len(path) > 0 && (field.IsMap() || field.IsList()) {
			if _, err := strconv.Atoi(path[0]); err != nil && field.IsList() {
				return false
			}
			path = path[1:]
		}
		m = field.Message()
		if field.IsMap() {
			m = field.MapValue().Message()
		}
	}
	return true
}

// Source returns the message's file as a registry takes it.
func (s *Schema) Source() confluent.Schema { return s.source(s.Message.ParentFile().Path()) }

// Indexes returns the message's index at each level of its file.
func (s *Schema) Indexes() (indexes []int) {
	for d := protoreflect.Descriptor(s.Message); d.Parent() != nil; d = d.Parent() {
		index := d.Index()
		// A registry does not count the entries of maps, which are messages only to the compiler.
		if outer, ok := d.Parent().(protoreflect.MessageDescriptor); ok {
			index = len(slices.DeleteFunc(all(outer.Messages())[:index], protoreflect.MessageDescriptor.IsMapEntry))
		}
		indexes = slices.Insert(indexes, 0, index)
	}
	return indexes
}

func (s *Schema) source(path string) confluent.Schema {
	out := confluent.Schema{Name: path, Text: s.files[path].text}
	for _, imported := range s.files[path].imports {
		// Registries have Google's types built in.
		if s.files[imported] != nil && !strings.HasPrefix(imported, "google/type/") {
			out.References = append(out.References, s.source(imported))
		}
	}
	return out
}
