package sample

import (
	"slices"
	"strconv"

	"github.com/evgen-dev/evgen/internal/source"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

func propertyLimits(s *spec.Schema) (least, most *int) { return s.MinProperties, s.MaxProperties }

func itemLimits(s *spec.Schema) (least, most *int) { return s.MinItems, s.MaxItems }

func (d *drawer) object(r rules, depth int) *source.Node {
	keys := d.keys(r, depth)
	for _, s := range r {
		for _, dependency := range s.Dependencies {
			if slices.Contains(keys, dependency.Name) {
				r = slices.Concat(r, d.decide([]*spec.Schema{dependency.Schema}))
				keys = append(keys, dependency.Required...)
			}
		}
	}
	for _, s := range r {
		keys = append(keys, s.Required...)
	}
	var members []source.Member
	seen := map[string]bool{}
	for _, key := range keys {
		if !seen[key] {
			seen[key] = true
			members = append(members, source.Member{Key: key, Value: d.value(key, depth+1, r.schemasOf(key)...)})
		}
	}
	return source.NewObject(diag.Pos{}, members)
}

// keys picks the declared keys that an object has, in the document's order, and makes up those of a map.
func (d *drawer) keys(r rules, depth int) []string {
	required := map[string]bool{}
	for _, s := range r {
		for _, name := range s.Required {
			required[name] = true
		}
	}
	var keys, left []string
	taken := map[string]bool{}
	for _, s := range r {
		for _, p := range d.offered(r, s) {
			switch {
			case taken[p.Name], slices.ContainsFunc(r.schemasOf(p.Name), isNever):
			case required[p.Name] || d.includes(depth):
				taken[p.Name] = true
				keys = append(keys, p.Name)
			default:
				left = append(left, p.Name)
			}
		}
	}
	count := len(keys)
	if count+len(left)+len(required) == 0 && !slices.ContainsFunc(r.schemasOf(""), isNever) {
		count = d.length(depth)
	}
	count = r.within(count, propertyLimits)
	for len(left) > 0 && len(keys) < count {
		keys = append(keys, left[0])
		left = left[1:]
	}
	for len(keys) < count {
		keys = append(keys, d.newKey(r, len(keys)))
	}
	return keys[:count]
}

// exampleKeys is how many of a schema's properties an example shows, apart from those that it must have.
const exampleKeys = 50

// offered returns the properties of one of the rules that keys are picked from.
func (d *drawer) offered(r rules, s *spec.Schema) []*spec.Property {
	if !d.plain {
		return s.Properties
	}
	needed := r.within(0, propertyLimits)
	return s.Properties[:min(len(s.Properties), needed+exampleKeys)]
}

func isNever(s *spec.Schema) bool { return s.Never }

func (d *drawer) newKey(r rules, index int) string {
	for _, s := range r {
		if len(s.PatternProperties) > 0 {
			return d.matching(pick(d, s.PatternProperties...).Pattern)
		}
		if s.PropertyNames != nil {
			return d.value("key", 0, s.PropertyNames, &spec.Schema{Types: spec.TypeString}).Str()
		}
	}
	return "key" + strconv.Itoa(index+1)
}

// schemasOf returns the schemas that apply to the value of a key.
func (r rules) schemasOf(key string) (schemas []*spec.Schema) {
	for _, s := range r {
		before := len(schemas)
		if p := s.Property(key); p != nil {
			schemas = append(schemas, p.Schema)
		}
		for _, p := range s.PatternProperties {
			if matches(p.Pattern, key) {
				schemas = append(schemas, p.Schema)
			}
		}
		if len(schemas) == before && s.AdditionalProperties != nil {
			schemas = append(schemas, s.AdditionalProperties)
		}
	}
	return schemas
}

func (d *drawer) array(name string, r rules, depth int) *source.Node {
	length := d.length(depth)
	for _, s := range r {
		length = max(length, len(s.Tuple), containsNeeded(s))
		if s.Items != nil && s.Items.Never {
			length = len(s.Tuple)
		}
	}
	list := &source.Node{Kind: source.Array}
	length = r.within(length, itemLimits)
	unique := slices.ContainsFunc(r, func(s *spec.Schema) bool { return s.UniqueItems })
	seen := map[string]bool{}
	for repeats := 0; len(list.Items) < length && repeats < attempts; {
		item := d.value(name, depth+1, r.schemasAt(len(list.Items))...)
		if unique && !addNew(seen, item) {
			repeats++
			continue
		}
		list.Items = append(list.Items, item)
	}
	return list
}

// addNew adds a value to a set, and reports whether it was not there yet.
func addNew(set map[string]bool, value *source.Node) bool {
	key := string(value.Canonical())
	isNew := !set[key]
	set[key] = true
	return isNew
}

// schemasAt returns the schemas that an element is to follow.
func (r rules) schemasAt(index int) (schemas []*spec.Schema) {
	for _, s := range r {
		if index < len(s.Tuple) {
			schemas = append(schemas, s.Tuple[index])
		} else {
			schemas = append(schemas, s.Items)
		}
		if index < containsNeeded(s) {
			schemas = append(schemas, s.Contains)
		}
	}
	return schemas
}

func containsNeeded(s *spec.Schema) int {
	switch {
	case s.Contains == nil:
		return 0
	case s.MinContains != nil:
		return *s.MinContains
	}
	return 1
}
