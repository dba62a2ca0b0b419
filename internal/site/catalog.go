package site

import (
	"cmp"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/evgen-dev/evgen/spec"
)

// catalog decides which schemas of an application get a page: those with a name, and those that are used
// several times and are too large to repeat. Every cycle passes through one of them.
type catalog struct {
	entries map[*spec.Schema]*entry
	// order has the entries as they were found.
	order []*entry
	// notation holds what Avro and Protobuf say of a schema in their own terms.
	notation map[*spec.Schema]notation
}

// entry is a schema of a catalog.
type entry struct {
	schema *spec.Schema
	// name is the schema's own, or the path at which it was first found.
	name     string
	children []child
	uses     int
	// weight is about the bytes that the schema takes in a table, without the schemas that have a page.
	weight int
	// page is nil for a schema that is only shown in place.
	page *schemaPage
}

// child is a schema within another. A field has a name, a part of an allOf has neither, and the others have a label.
type child struct {
	schema   *spec.Schema
	property *spec.Property
	label    string
	// values follow the label.
	values []string
	// key stands for the child in an anchor.
	key string
	// sameValue says that the child describes its parent's value, and not one inside that.
	sameValue bool
}

const (
	rowWeight = 250
	// lightWeight is the most that is repeated wherever it is used.
	lightWeight = 1500
)

func newCatalog() *catalog {
	return &catalog{entries: map[*spec.Schema]*entry{}, notation: map[*spec.Schema]notation{}}
}

// entryOf takes the copy of a parent that its children inherit for the parent.
func (c *catalog) entryOf(s *spec.Schema) *entry { return c.entries[cmp.Or(s.BaseOf, s)] }

// add counts a use of s, which is called name if it has none.
func (c *catalog) add(s *spec.Schema, name string) {
	if s == nil {
		return
	}
	s = cmp.Or(s.BaseOf, s)
	if known := c.entries[s]; known != nil {
		known.uses++
		return
	}
	e := &entry{schema: s, name: cmp.Or(s.Name, shorten(name, 2*maxSlug)), children: childrenOf(s), uses: 1}
	c.entries[s] = e
	c.order = append(c.order, e)
	for _, part := range s.AllOf {
		c.add(part, e.name)
	}
	for _, child := range e.children {
		c.add(child.schema, e.name+"."+child.key)
	}
}

// assignPages returns the pages, which lie in folder. It comes after the last add.
func (c *catalog) assignPages(doc *spec.Document, folder string, paths names) []*schemaPage {
	components := map[*spec.Schema]bool{}
	for _, s := range doc.Schemas {
		components[s] = true
	}
	var pages []*schemaPage
	for _, e := range c.order {
		s := e.schema
		e.weight = ownWeight(s, e.children)
		if s.Name == "" && (e.uses == 1 || e.isLight()) {
			continue
		}
		identity := e.name
		if !components[s] {
			identity = relativeFile(doc, s.Pos.File) + "#" + e.name
		}
		e.page = &schemaPage{entry: e}
		e.page.link = link{e.name, paths.claim(folder+slug(e.name, identity)) + ".html"}
		pages = append(pages, e.page)
	}
	// A schema with no page is light, or was found after the only one that uses it.
	for i := len(c.order) - 1; i >= 0; i-- {
		e := c.order[i]
		for _, part := range e.schema.AllOf {
			e.weight += c.weightInPlace(part)
		}
		for _, child := range e.children {
			e.weight += c.weightInPlace(child.schema)
		}
	}
	return pages
}

func (c *catalog) weightInPlace(s *spec.Schema) int {
	if e := c.entryOf(s); e.page == nil || e.isLight() {
		return e.weight
	}
	return 0
}

func (e *entry) isLight() bool {
	return len(e.children) == 0 && len(e.schema.AllOf) == 0 && e.weight <= lightWeight
}

func ownWeight(s *spec.Schema, children []child) int {
	const valueWeight = 16
	weight := len(s.Title) + len(s.Description) + len(s.Format) + rowWeight*(len(children)+len(s.AllOf)+len(s.Required))
	for _, r := range rulesOf(s) {
		weight += len(r.Words) + len(strings.Join(r.Values, "")) + valueWeight*len(r.Values)
	}
	for _, child := range children {
		weight += len(child.key) + len(strings.Join(child.values, ""))
		if child.property != nil {
			weight += len(child.property.Description)
		}
	}
	return weight
}

// relativeFile names a file the same wherever the documents lie. It is empty for the document's own.
func relativeFile(doc *spec.Document, file string) string {
	if file == "" || file == doc.Pos.File {
		return ""
	}
	relative, err := filepath.Rel(filepath.Dir(doc.Pos.File), file)
	if err != nil || strings.Contains(file, "://") {
		return filepath.Base(file)
	}
	return filepath.ToSlash(relative)
}

// childrenOf lists what gets a row below s.
func childrenOf(s *spec.Schema) []child {
	var children []child
	add := func(c child) {
		if c.schema != nil {
			children = append(children, c)
		}
	}
	for _, p := range s.Properties {
		add(child{schema: p.Schema, property: p, key: p.Name})
	}
	for _, p := range s.PatternProperties {
		add(child{schema: p.Schema, label: "fields that match", values: []string{p.Pattern}, key: p.Pattern})
	}
	if !isNever(s.AdditionalProperties) {
		add(child{schema: s.AdditionalProperties, label: "any other field", key: "_other"})
	}
	add(child{schema: s.PropertyNames, label: "each field's name", key: "_name"})
	for i, item := range s.Tuple {
		add(child{schema: item, label: "item " + strconv.Itoa(i+1), key: strconv.Itoa(i)})
	}
	if !isNever(s.Items) {
		add(child{schema: s.Items, label: "each further item", key: itemsKey})
	}
	add(child{schema: s.Contains, label: "a matching item", key: "_contains"})

	for _, v := range s.Variants() {
		if len(v.Tags) > 0 {
			add(child{schema: v.Schema, label: "when " + s.Discriminator.Property + " is", values: v.Tags, key: v.Tags[0], sameValue: true})
		} else if v.Schema != s.Discriminator.Base {
			add(child{schema: v.Schema, label: "otherwise", key: cmp.Or(v.Schema.Name, "_otherwise"), sameValue: true})
		}
	}
	oneOf, anyOf := s.PlainUnions()
	children = append(children, options(oneOf, "either", "or")...)
	children = append(children, options(anyOf, "any of", "and/or")...)
	for _, d := range s.Dependencies {
		add(child{schema: d.Schema, label: "when there is", values: []string{d.Name}, key: "_with_" + d.Name, sameValue: true})
	}
	add(child{schema: s.If, label: "if", key: "_if", sameValue: true})
	add(child{schema: s.Then, label: "then", key: "_then", sameValue: true})
	add(child{schema: s.Else, label: "else", key: "_else", sameValue: true})
	add(child{schema: s.Not, label: "but not", key: "_not", sameValue: true})
	return children
}

const itemsKey = "_items"

func options(branches []*spec.Schema, first, further string) []child {
	var children []child
	label := first
	for i, branch := range branches {
		key := cmp.Or(branch.Name, branch.Title, "_option"+strconv.Itoa(i+1))
		children = append(children, child{schema: branch, label: label, key: key, sameValue: true})
		label = further
	}
	return children
}

// nullableOf returns X where s is a union of X and null, which reads better as one row.
func nullableOf(s *spec.Schema) *spec.Schema {
	oneOf, anyOf := s.PlainUnions()
	branches := oneOf
	if len(oneOf) == 0 {
		branches = anyOf
	}
	if len(branches) != 2 || len(oneOf)+len(anyOf) != 2 {
		return nil
	}
	for i, branch := range branches {
		if branch.Types == spec.TypeNull {
			return branches[1-i]
		}
	}
	return nil
}
