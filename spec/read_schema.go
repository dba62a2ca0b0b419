package spec

import (
	"cmp"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec/diag"
	"github.com/evgen-dev/evgen/spec/internal/refs"
)

// schemaReader is the loader's state for schemas. A schema gets its pointer when it is first met and its keywords
// later, so that neither a cycle nor a long chain of references makes for deep recursion.
type schemaReader struct {
	schemas map[*source.Node]*Schema
	// met lists the schemas in the order that they were met. Those from filled on still lack their keywords.
	met    []*Schema
	filled int
	// unused is set once all that messages use has been read. A fault in the rest makes no wrong code.
	unused bool
	// lenientTimes and enumsAreOpen are the document's settings.
	lenientTimes, enumsAreOpen bool
}

// schema returns the schema that n is or refers to, or nil if n is nil. A broken one accepts everything.
func (l *loader) schema(n *source.Node) *Schema {
	if n == nil {
		return nil
	}
	if s := l.schemas[n]; s != nil {
		return s
	}
	s := &Schema{Pos: n.Pos, Node: n, HomeName: l.homeName(n)}
	s.Name = cmp.Or(l.componentKeys[n], s.HomeName)
	switch {
	case n.Get("schemaFormat").Is(source.String) && n.Get("schema") != nil:
		l.schemas[n] = s // a pair whose schema is the pair itself ends here
		if formatLanguage(n.Get("schemaFormat").Text) == "" {
			s = l.schema(n.Get("schema"))
		} else {
			l.diags.Warnf(n.Pos, "within a JSON schema, a schema in another language accepts any value")
			s.Unread = append(s.Unread, l.refs.Follow(n.Get("schema")))
		}
	case l.hasKeywords(n):
		l.met = append(l.met, s)
	case l.refs.Follow(n) != nil:
		l.checkSiblings(n)
		target := l.schema(l.refs.Target(n.Get("$ref")))
		s.Nullable = isNullable(n)
		s.GoType = l.goType(n)
		s.Default = l.instance(n.Get("default"))
		if l.refs.Follow(n).Get("format").Str() != decimalBeside(n) {
			s.Format = decimalBeside(n)
		}
		if !s.Nullable && s.GoType == nil && s.Format == "" {
			if s.Default == nil {
				s = target
				break
			}
			// A default makes no type of its own.
			s.Name = ""
			s.HomeName = ""
			s.onlyAddsDefault = true
		}
		s.AllOf = []*Schema{target}
		s.Description = l.prose(n, "description")
		l.met = append(l.met, s)
	}
	l.schemas[n] = s
	return s
}

// hasKeywords reports whether n is a schema in its own right, and not a reference that stands for one.
func (l *loader) hasKeywords(n *source.Node) bool { return !refs.IsRef(n) || l.refs.Extends(n) }

// decimalBeside returns the format beside a $ref if it asks for exact digits. Unlike other formats, that is no rule of validation.
func decimalBeside(n *source.Node) string {
	if format := n.Get("format").Str(); decimalFormat.MatchString(format) {
		return format
	}
	return ""
}

func isNullable(n *source.Node) bool { return n.Get("nullable").True() }

func (l *loader) homeName(n *source.Node) string {
	switch container, key := l.refs.Place(n); container {
	case "definitions", "$defs", "schemas":
		// A property may have such a name, and then the key is a keyword of its schema.
		if above, _ := l.refs.Place(l.refs.Parent(n)); above == "properties" {
			return ""
		}
		return key
	case "properties", "patternProperties", "dependencies", "dependentSchemas":
		return ""
	case "kafka": // a binding's key, groupId or clientId
		return ""
	default:
		if keywords[key] != 0 || key == "payload" || key == "headers" || key == "schema" || l.refs.Parent(n).Is(source.Array) {
			return ""
		}
		return key
	}
}

func (l *loader) readSchemas() {
	for ; l.filled < len(l.met); l.filled++ {
		if s := l.met[l.filled]; l.hasKeywords(s.Node) {
			l.fill(s)
		}
	}
}

func (l *loader) finishSchemas() {
	l.readSchemas()
	l.shortenNames()
	for _, s := range l.met {
		for _, p := range s.Properties {
			// At a property, x-go-name names the field.
			if p.Schema.Node == s.Node.Get("properties", p.Name) && p.Schema.Name == "" {
				p.Schema.GoName = ""
			}
		}
	}
	l.breakCycles()
	l.limitComposition()
	l.foldUnevaluated()
	if l.resolveDiscriminators() {
		l.refuseLoops()
	}
	if l.enumsAreOpen {
		l.openEnums()
	}
}

// fault reports a keyword whose meaning cannot be told.
func (l *loader) fault(pos diag.Pos, format string, args ...any) *diag.Diagnostic {
	if l.unused {
		return l.diags.Warnf(pos, format, args...)
	}
	return l.diags.Errorf(pos, format, args...)
}

func (l *loader) fill(s *Schema) {
	n := s.Node
	switch n.Kind {
	case source.Object:
	case source.Bool:
		s.Never = !n.True()
		return
	case source.Null:
		l.diags.Warnf(n.Pos, "an empty schema accepts any value").WithFix("give it a type, or write {}")
		return
	default:
		d := l.fault(n.Pos, "a schema must be an object, not %s", describe(n))
		if slices.Contains(typeNames, n.Text) {
			d.WithFix("write {type: %s}", n.Text)
		}
		return
	}
	l.checkKeywords(n)
	s.Title = n.Get("title").Str()
	s.Description = l.prose(n, "description")
	s.Deprecated = n.Get("deprecated").True()
	s.ReadOnly = n.Get("readOnly").True()
	s.WriteOnly = n.Get("writeOnly").True()
	s.Default = l.instance(n.Get("default"))
	s.Examples = n.Get("examples").Elements()
	if example := n.Get("example"); example != nil {
		s.Examples = append(slices.Clip(s.Examples), example)
	}
	s.Types = l.types(n.Get("type"))
	s.Nullable = l.flag(n, "nullable")
	s.Format = n.Get("format").Str()
	s.Const = l.instance(n.Get("const"))
	l.readEnum(s, n)
	s.LenientTime = l.lenientTimes && slices.Contains([]string{"date-time", "date", "time", "duration"}, s.Format)
	s.MinLength = l.count(n, "minLength")
	s.MaxLength = l.count(n, "maxLength")
	s.Pattern = l.keyword(n, "pattern", source.String).Str()
	s.ContentEncoding = n.Get("contentEncoding").Str()
	s.ContentMediaType = n.Get("contentMediaType").Str()
	if content := n.Get("contentSchema"); content != nil {
		s.Unread = append(s.Unread, l.refs.Follow(content))
	}
	l.fillNumber(s, n)
	l.fillArray(s, n)
	l.fillObject(s, n)
	s.AllOf = l.schemaList(n, "allOf")
	s.AnyOf = l.schemaList(n, "anyOf")
	s.OneOf = l.schemaList(n, "oneOf")
	if refs.IsRef(n) {
		if target := l.schema(l.refs.Target(n.Get("$ref"))); target != nil {
			s.AllOf = slices.Insert(s.AllOf, 0, target)
		}
	}
	s.AllOf = append(l.dynamicTargets(n), s.AllOf...)
	s.Not = l.subschema(n, "not")
	s.If = l.subschema(n, "if")
	if s.If != nil {
		s.Then = l.subschema(n, "then")
		s.Else = l.subschema(n, "else")
	}
	s.Discriminator = l.discriminator(n.Get("discriminator"))
	if s.Discriminator != nil {
		l.meetHeirs(n)
	}
	s.GoName = l.goName(n)
	s.GoType = l.goType(n)
	l.subschema(n, unevaluatedProperties)
	l.subschema(n, unevaluatedItems)
}

func (l *loader) fillNumber(s *Schema, n *source.Node) {
	s.Minimum, s.ExclusiveMinimum = l.bound(n, "minimum", "exclusiveMinimum")
	s.Maximum, s.ExclusiveMaximum = l.bound(n, "maximum", "exclusiveMaximum")
	s.MultipleOf = l.number(n, "multipleOf")
	if s.MultipleOf != "" && s.MultipleOf.Rat().Sign() <= 0 {
		l.fault(n.Get("multipleOf").Pos, "multipleOf must be above zero")
		s.MultipleOf = ""
	}
}

// bound reads a limit and its exclusive twin, which in draft-04 and OpenAPI 3.0 is a boolean.
func (l *loader) bound(n *source.Node, key, exclusiveKey string) (inclusive, exclusive Number) {
	switch twin := n.Get(exclusiveKey); {
	case twin.True():
		return "", l.number(n, key)
	case twin.Is(source.Bool):
		return l.number(n, key), ""
	}
	return l.number(n, key), l.number(n, exclusiveKey)
}

func (l *loader) fillArray(s *Schema, n *source.Node) {
	switch {
	case n.Get("items").Is(source.Array):
		s.Tuple = l.schemasOf(n.Get("items"))
		s.Items = l.subschema(n, "additionalItems")
	default:
		s.Tuple = l.schemasOf(l.keyword(n, "prefixItems", source.Array))
		s.Items = l.subschema(n, "items")
	}
	s.MinItems = l.count(n, "minItems")
	s.MaxItems = l.count(n, "maxItems")
	s.UniqueItems = l.flag(n, "uniqueItems")
	s.Contains = l.subschema(n, "contains")
	if s.Contains != nil {
		s.MinContains = l.count(n, "minContains")
		s.MaxContains = l.count(n, "maxContains")
	}
}

func (l *loader) fillObject(s *Schema, n *source.Node) {
	for _, m := range l.properties(n) {
		tags := l.goTags(m.Value)
		if tags == nil {
			tags = l.goTags(l.refs.Follow(m.Value))
		}
		s.Properties = append(s.Properties, &Property{
			Pos: m.KeyPos, Name: m.Key, Schema: l.schema(m.Value), Description: l.prose(m.Value, "description"),
			Deprecated: m.Value.Get("deprecated").True(), GoName: l.goName(m.Value), GoTags: tags,
		})
	}
	s.index = indexProperties(s.Properties)
	if required := n.Get("required"); required.Is(source.Bool) {
		l.diags.Warnf(required.Pos, "required: %s has no effect", required.Text).WithFix("list the names of required properties in the object that has them")
	} else {
		s.Required = l.names(l.keyword(n, "required", source.Array))
	}
	for _, m := range l.keyword(n, "patternProperties", source.Object).Entries() {
		s.PatternProperties = append(s.PatternProperties, &PatternProperty{Pos: m.KeyPos, Pattern: m.Key, Schema: l.schema(m.Value)})
	}
	s.AdditionalProperties = l.subschema(n, "additionalProperties")
	s.PropertyNames = l.subschema(n, "propertyNames")
	s.MinProperties = l.count(n, "minProperties")
	s.MaxProperties = l.count(n, "maxProperties")
	for _, key := range []string{"dependencies", "dependentRequired", "dependentSchemas"} {
		for _, m := range l.keyword(n, key, source.Object).Entries() {
			if m.Value.Kind != source.Array {
				s.Dependencies = append(s.Dependencies, &Dependency{Name: m.Key, Schema: l.schema(m.Value)})
			} else if names := l.names(m.Value); len(names) > 0 {
				s.Dependencies = append(s.Dependencies, &Dependency{Name: m.Key, Required: names})
			}
		}
	}
}

// properties returns the entries of that keyword, which may be a reference to a shared set of them with more beside it.
func (l *loader) properties(n *source.Node) []source.Member {
	written := n.Get("properties")
	set := l.keyword(n, "properties", source.Object)
	if !refs.IsRef(written) || set == nil {
		return set.Entries()
	}
	if set.Get("type").Is(source.String) || set.Get("properties") != nil {
		l.fault(written.Get("$ref").Pos, "a $ref among properties cannot bring in those of another schema").
			WithFix("to extend a schema, move the $ref into an allOf beside properties")
		return nil
	}
	return l.extend(written).Members
}

func (l *loader) subschema(n *source.Node, key string) *Schema {
	if l.blank(n, key) {
		return nil
	}
	return l.schema(n.Get(key))
}

func (l *loader) schemaList(n *source.Node, key string) []*Schema {
	list := l.keyword(n, key, source.Array)
	if list != nil && len(list.Items) == 0 {
		l.diags.Warnf(list.Pos, "an empty %s is ignored", key)
	}
	return l.schemasOf(list)
}

func (l *loader) schemasOf(list *source.Node) []*Schema {
	var schemas []*Schema
	for _, item := range list.Elements() {
		schemas = append(schemas, l.schema(item))
	}
	return schemas
}

func (l *loader) discriminator(n *source.Node) *Discriminator {
	if n == nil {
		return nil
	}
	d := &Discriminator{Pos: n.Pos, Property: cmp.Or(n.Text, n.Get("propertyName").Str())}
	if d.Property == "" {
		l.diags.Warnf(n.Pos, "a discriminator that names no property is ignored").WithFix("write discriminator: NAME")
		return nil
	}
	for _, m := range n.Get("mapping").Entries() {
		target := l.get(l.root, "components", "schemas").Get(m.Value.Text)
		if target == nil && strings.ContainsAny(m.Value.Text, "#/.") {
			target = l.refs.Target(m.Value)
		} else if target == nil {
			l.diags.Warnf(m.Value.Pos, "there is no schema %s under components, so this mapping is ignored", describe(m.Value))
		}
		if target != nil {
			d.Mapping = append(d.Mapping, Mapping{Value: m.Key, Schema: l.schema(target)})
		}
	}
	return d
}

// meetHeirs reads the schemas that are defined beside a parent and extend something in the same file. Nothing need
// refer to a parent's descendants, and yet they are its variants.
func (l *loader) meetHeirs(parent *source.Node) {
	if container, _ := l.refs.Place(parent); container == "allOf" {
		parent = l.refs.Parent(l.refs.Parent(parent))
	}
	container := l.refs.Parent(parent)
	if l.homeName(parent) == "" || container == l.get(l.root, "components", "schemas") {
		return // the document's own components are all read anyway
	}
	definitions := container.Entries()
	if container == nil {
		definitions = slices.Concat(parent.Get("definitions").Entries(), parent.Get("$defs").Entries())
	}
	local := func(part *source.Node) bool { return strings.HasPrefix(part.Get("$ref").Str(), "#") }
	for _, m := range definitions {
		if slices.ContainsFunc(m.Value.Get("allOf").Elements(), local) || l.refs.Extends(m.Value) && local(m.Value) {
			l.refs.Keep(m.Value)
			l.schema(m.Value)
		}
	}
}
