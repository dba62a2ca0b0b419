package site

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec"
)

// table is a schema as people read it.
type table struct {
	// Root describes the whole value, and Rows what is inside it.
	Root *row
	Rows []*row
}

// row is a field, an item or an alternative.
type row struct {
	Anchor string
	Depth  int
	// A field has a Name. Any other row has a Label, which Values follow.
	Name, Label          string
	Values               []string
	Required, Deprecated bool
	Type                 []link
	Title, Description   string
	Rules                rules
	// borrowed marks a row that is at home on the page of a schema.
	borrowed bool
}

const (
	// borrowBudget is the weight of other pages' schemas that one table shows in place. It links to the rest, so
	// a site grows with its documents, and not with the number of paths through them.
	borrowBudget = 48 << 10
	// borrowDepth is the deepest row below which such a schema is shown.
	borrowDepth = 4
)

// tableBuilder makes one table.
type tableBuilder struct {
	*catalog
	// owner is the page that the table is on.
	owner   link
	anchors names
	budget  int
	rows    []*row
	// shown has the row below which each schema with a page was first shown, and open those that are being shown.
	shown map[*entry]*row
	open  map[*entry]bool
	// home is shown whatever it weighs.
	home *entry
}

// table returns the table of s for the page owner. Its anchors start with id.
func (c *catalog) table(s *spec.Schema, owner link, id string) *table {
	if s == nil {
		return nil
	}
	b := &tableBuilder{catalog: c, owner: owner, anchors: names{}, budget: borrowBudget, shown: map[*entry]*row{}, open: map[*entry]bool{}}
	if e := c.entryOf(s); e.uses == 1 || e.page != nil && e.page.link == owner {
		b.home = e
	}
	b.add(&row{Anchor: id}, []*spec.Schema{s}, nil)
	return &table{Root: b.rows[0], Rows: b.rows[1:]}
}

// value is all that describes one value.
type value struct {
	row *row
	// parts are the schemas that are shown, and linked those that are only linked to.
	parts, linked []*spec.Schema
	// named are the outermost of both that have a page, and opened are the parts that have one.
	named, opened []*entry
	// applied has those that were met, also on the way from the union of which this value is a branch.
	applied            map[*entry]bool
	nullable, extended bool
	// borrowed has the parts that are at home on another page.
	borrowed map[*spec.Schema]bool
}

// add appends the row of a value that all the schemas describe, and the rows below it.
func (b *tableBuilder) add(r *row, schemas []*spec.Schema, applied map[*entry]bool) {
	r.Anchor = b.anchors.claim(r.Anchor)
	b.rows = append(b.rows, r)
	b.describe(r, schemas, applied, r.borrowed, "")
}

// describe fills a row. For the items of a list it is called again, with a prefix for their rules.
func (b *tableBuilder) describe(r *row, schemas []*spec.Schema, applied map[*entry]bool, borrowed bool, prefix string) {
	v := &value{row: r, applied: maps.Clone(applied), borrowed: map[*spec.Schema]bool{}}
	if v.applied == nil {
		v.applied = map[*entry]bool{}
	}
	for _, s := range schemas {
		b.gather(v, s, reach{outermost: true, borrowed: borrowed})
	}
	r.Rules.addIf(len(v.parts)+len(v.linked) == 0, "nothing further") // a parent that is a variant of itself
	items := plainItems(v.parts)
	r.Type = append(r.Type, b.typeOf(v, items != nil, applied != nil)...)
	for _, part := range v.parts {
		r.Description = cmp.Or(r.Description, part.Description)
		r.Deprecated = r.Deprecated || part.Deprecated && prefix == ""
		if isTelling(part.Title, r.Name, part.Name) && prefix == "" {
			r.Title = cmp.Or(r.Title, part.Title)
		}
		for _, rule := range append(rulesOf(part), b.notation[part].rules...) {
			rule.Words = prefix + rule.Words
			r.Rules = append(r.Rules, rule)
		}
	}
	if items != nil {
		b.describe(r, items, nil, borrowed || len(v.borrowed) > 0, "each item: ")
	}
	b.addChildren(v, items != nil)
	for _, e := range v.opened {
		delete(b.open, e)
	}
}

var letters = strings.NewReplacer(" ", "", "_", "", "-", "").Replace

// isTelling is false of a title that repeats a name, as those that tools write do.
func isTelling(title string, names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(letters(name), letters(title)) })
}

// reach says how a schema came to describe a value.
type reach struct {
	// outermost is true until a schema with a page is passed.
	outermost bool
	// inherited is true of one that adds its fields to others.
	inherited bool
	borrowed  bool
}

// gather adds s and the parts of its allOf to a value.
func (b *tableBuilder) gather(v *value, s *spec.Schema, how reach) {
	e := b.entryOf(s)
	if v.applied[e] {
		return
	}
	v.applied[e] = true
	if e.page != nil {
		if e.page.link != b.owner {
			if how.outermost {
				v.named = append(v.named, e)
				v.extended = v.extended || how.inherited
			}
			if !how.borrowed {
				e.page.usedBy(b.owner)
			}
			how.borrowed = true
		}
		if !b.enter(v, e, how) {
			v.linked = append(v.linked, s)
			return
		}
		how.outermost = how.outermost && !how.borrowed
	}
	v.parts = append(v.parts, s)
	if how.borrowed {
		v.borrowed[s] = true
	}
	v.nullable = v.nullable || s.Nullable
	if other := nullableOf(s); other != nil {
		v.nullable = true
		b.gather(v, other, how)
	}
	how.inherited = how.inherited || len(s.Properties) > 0 || len(s.AllOf) > 1
	for _, part := range s.AllOf {
		b.gather(v, part, how)
	}
}

// enter reports whether a schema with a page is shown in place. If not, the row says where to find it.
func (b *tableBuilder) enter(v *value, e *entry, how reach) bool {
	earlier := b.shown[e]
	var pointer rule
	switch {
	case e.isLight():
		return true
	case b.open[e]:
		pointer = rule{Words: "recursive: the same as", See: link{e.name + " above", "#" + earlier.Anchor}}
	case earlier != nil && !how.inherited && len(e.children) > 0:
		pointer = rule{Words: "the same as", See: link{e.name + " above", "#" + earlier.Anchor}}
	case e == b.home && earlier == nil:
	case e.weight > b.budget || v.row.Depth > borrowDepth && len(e.children) > 0:
		pointer = rule{Words: "see", See: e.page.link}
	default:
		b.budget -= e.weight + rowWeight
	}
	if pointer.Words != "" {
		v.row.Rules = append(v.row.Rules, pointer)
		return false
	}
	b.shown[e] = cmp.Or(earlier, v.row)
	b.open[e] = true
	v.opened = append(v.opened, e)
	return true
}

// plainItems returns the schemas of the items, if the parts describe a list whose items are all alike.
func plainItems(parts []*spec.Schema) []*spec.Schema {
	var items []*spec.Schema
	for _, part := range parts {
		if len(part.Tuple) > 0 || len(part.Properties) > 0 || part.Types&^(spec.TypeArray|spec.TypeNull) != 0 {
			return nil
		}
		if part.Items != nil && !part.Items.Never {
			items = append(items, part.Items)
		}
	}
	return items
}

// addChildren adds the rows below a value. A field that several parts describe gets one.
func (b *tableBuilder) addChildren(v *value, itemsAreShown bool) {
	type pending struct {
		row     *row
		schemas []*spec.Schema
		applied map[*entry]bool
	}
	var ordered, others []*pending
	fields := map[string]*pending{}
	for _, part := range inheritedFirst(v.parts) {
		for _, c := range childrenOf(part) {
			if c.property == nil && (itemsAreShown && c.key == itemsKey || isFolded(part, c)) {
				continue
			}
			p := &pending{row: &row{
				Anchor: anchor(v.row.Anchor, c.key), Depth: v.row.Depth + 1, Label: c.label, Values: c.values, borrowed: v.borrowed[part],
			}}
			switch {
			case c.property == nil:
				others = append(others, p)
			case fields[c.key] != nil:
				p = fields[c.key]
			default:
				fields[c.key] = p
				ordered = append(ordered, p)
			}
			if c.sameValue {
				p.applied = v.applied
			}
			if c.property != nil {
				p.row.Name = cmp.Or(c.key, `""`)
				p.row.Description = cmp.Or(c.property.Description, p.row.Description)
				p.row.Deprecated = p.row.Deprecated || c.property.Deprecated
			}
			p.schemas = append(p.schemas, c.schema)
		}
	}
	var undescribed []string
	for _, part := range v.parts {
		for _, name := range part.Required {
			if field := fields[name]; field != nil {
				field.row.Required = true
			} else {
				undescribed = append(undescribed, name)
			}
		}
	}
	if len(undescribed) > 0 {
		v.row.Rules.add("requires", undescribed...)
	}
	for _, p := range append(ordered, others...) {
		b.add(p.row, p.schemas, p.applied)
	}
}

// inheritedFirst puts the fields of a schema after those of its allOf.
func inheritedFirst(parts []*spec.Schema) []*spec.Schema {
	var plain, extending []*spec.Schema
	for _, part := range parts {
		if len(part.AllOf) == 0 {
			plain = append(plain, part)
		} else {
			extending = append(extending, part)
		}
	}
	slices.Reverse(extending)
	return append(plain, extending...)
}

// isFolded is true of the branches of a union with null, which gather has made part of the value.
func isFolded(parent *spec.Schema, c child) bool {
	return nullableOf(parent) != nil && (slices.Contains(parent.OneOf, c.schema) || slices.Contains(parent.AnyOf, c.schema))
}

// typeOf names a value's type. Where isList is set, the type of the items will follow.
func (b *tableBuilder) typeOf(v *value, isList, isBranch bool) []link {
	var words []link
	if v.extended {
		words = append(words, link{Text: "extends"})
	}
	for _, e := range v.named {
		words = append(words, e.page.link)
	}
	kind, format := b.kindOf(v)
	switch {
	case isList && (v.nullable || strings.Contains(kind, "null")):
		return append(words, link{Text: "null or array of"})
	case isList:
		return append(words, link{Text: "array of"})
	case kind == "" && len(words) == 0 && !isBranch:
		kind = "any"
	case kind == "object" && len(words) > 0:
		kind = ""
	}
	if format != "" {
		kind += " (" + shorten(format, maxSlug) + ")"
	}
	if v.nullable && !strings.Contains(kind, "null") {
		kind += " or null"
	}
	if kind != "" {
		words = append(words, link{Text: strings.TrimSpace(kind)})
	}
	return words
}

// kindOf returns the types that a value may have, or "" if nothing says.
func (b *tableBuilder) kindOf(v *value) (kind, format string) {
	types := spec.AnyType
	implied := ""
	for _, s := range slices.Concat(v.parts, v.linked) {
		if own := b.notation[s].kind; own != "" {
			return own, s.Format
		}
		if s.Never {
			return "not allowed", ""
		}
		if s.Types.Has(spec.TypeNumber) {
			types &= s.Types | spec.TypeInteger
		} else if s.Types != 0 {
			types &= s.Types
		}
		format = cmp.Or(format, s.Format)
		implied = cmp.Or(implied, impliedKind(s))
	}
	switch {
	case types == spec.AnyType:
		return implied, format
	case types == 0:
		return "not allowed", ""
	case types.Has(spec.TypeNumber):
		types &^= spec.TypeInteger
	}
	if types != spec.TypeNull && types.Has(spec.TypeNull) {
		return (types &^ spec.TypeNull).String() + " or null", format
	}
	return types.String(), format
}

// impliedKind guesses the type of a schema that names none.
func impliedKind(s *spec.Schema) string {
	values := s.Values()
	switch {
	case len(s.Properties) > 0:
		return "object"
	case len(s.OneOf)+len(s.AnyOf) > 0 && nullableOf(s) == nil:
		return "union"
	case len(values) > 0 && !slices.ContainsFunc(values, func(n *source.Node) bool { return n.Kind != values[0].Kind }):
		return [...]string{"null", "boolean", "number", "string", "array", "object"}[values[0].Kind]
	}
	return ""
}
