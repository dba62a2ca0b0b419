package diff

import (
	"errors"
	"slices"
	"strings"

	"github.com/twmb/avro"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec"
)

func hasRegistry(d *spec.Document) bool {
	return slices.ContainsFunc(d.Servers, func(s *spec.Server) bool { return s.Bindings["kafka"].Get("schemaRegistryUrl") != nil })
}

// avro judges a change by Avro's rules of resolution, and reports whether it could.
func (s scope) avro(a, b *spec.Message, f flow) bool {
	parse := func(m *spec.Message) (*avro.Schema, error) {
		return avro.Parse(string(m.Foreign.Node.JSON()), avro.WithLaxNames(avro.JavaNaming))
	}
	before, errBefore := parse(a)
	after, errAfter := parse(b)
	if errBefore != nil || errAfter != nil {
		return false
	}
	broken := false
	check := func(direction flow, writer, reader *avro.Schema) {
		if fault, ok := errors.AsType[*avro.CompatibilityError](avro.CheckCompatibility(writer, reader)); ok && f&direction != 0 {
			s.add(Breaking, "payload", "%s, %s: %s", place("payload", fault.Path), direction, fault.Detail)
			broken = true
		}
	}
	check(sent, after, before)
	check(received, before, after)
	if broken {
		return true
	}
	// Resolution is blind to logical types, although milliseconds read as microseconds are wrong.
	was, is := map[string]string{}, map[string]string{}
	logicalTypes(a.Foreign.Node, "", was)
	logicalTypes(b.Foreign.Node, "", is)
	for field, logical := range was {
		if now, kept := is[field]; kept && now != logical {
			return false
		}
	}
	// Encrypted and JSON payloads carry no schema id.
	identified := (s.registry.before && s.registry.after || b.Bindings["kafka"].Get("schemaIdLocation") != nil) && !b.Ext.Encrypt && !strings.HasSuffix(b.ContentType, "json")
	if identified || string(before.Canonical()) == string(after.Canonical()) {
		s.add(Compatible, "payload", "payload, %s: the Avro schema changed, and readers can resolve it", f)
	} else {
		s.add(Unknown, "payload", "payload, %s: only readers that know the writer's Avro schema can resolve the change, and events carry no schema id", f)
	}
	return true
}

// logicalTypes records, for the path of each field, the logical types in it.
func logicalTypes(n *source.Node, path string, found map[string]string) {
	found[path] += n.Get("logicalType").Str() + n.Get("scale").Str()
	for _, field := range n.Get("fields").Elements() {
		logicalTypes(field, child(path, field.Get("name").Str()), found)
	}
	for _, inner := range append([]*source.Node{n.Get("type"), n.Get("items"), n.Get("values")}, n.Elements()...) {
		if inner != nil {
			logicalTypes(inner, path, found)
		}
	}
}
