package wire

import (
	"cmp"
	"slices"

	"github.com/evgen-dev/evgen/runtime/generated"

	"github.com/evgen-dev/evgen/internal/field"
	"github.com/evgen-dev/evgen/internal/ir/naming"
	"github.com/evgen-dev/evgen/spec"
)

// parameters types each channel's parameters as one closed object.
func (r *resolver) parameters(channels []*Channel) {
	enums := r.sharedEnums(channels)
	for _, c := range channels {
		if len(c.Source.Parameters) == 0 {
			continue
		}
		object := &spec.Schema{Pos: c.Source.Pos, Types: spec.TypeObject, AdditionalProperties: &spec.Schema{Never: true}}
		for _, p := range c.Source.Parameters {
			schema := p.Schema
			if shared := enums[p.Name]; shared != nil && isUnnamedEnum(schema) {
				schema = shared
			}
			object.Properties = append(object.Properties, &spec.Property{Pos: p.Pos, Name: p.Name, Description: p.Description, Schema: asParameter(schema)})
			if c.locates(p) {
				c.Located = append(c.Located, generated.LocatedParam{Name: p.Name, At: location(p.Location)})
			} else if schema.Default.Str() == "" {
				object.Required = append(object.Required, p.Name)
			}
		}
		c.Params = &Fields{Schema: object, Type: r.types.Root(object, cmp.Or(r.Channels[c], c.Spec.Name)+"Params", "the parameters of the address "+c.Spec.Address)}
	}
}

// locates reports whether a parameter's location leads to a value that an address could hold. Many are copied from
// an example and lead nowhere.
func (c *Channel) locates(p *spec.Parameter) (found bool) {
	if p.Location == nil {
		return false
	}
	for _, m := range c.Messages {
		root := m.Source.Headers
		if p.Location.In == spec.InPayload {
			root = m.Schema
			if m.Form != spec.FormJSON {
				continue
			}
		}
		if f := field.Find(root, p.Location.Path); len(f.Schemas) > 0 {
			found = f.Scalar()
			if !found {
				break
			}
		}
	}
	return found
}

// asParameter makes a schema that allows any value one of strings, which is what an address holds.
func asParameter(s *spec.Schema) *spec.Schema {
	if s.Types != 0 || s.Enum != nil || s.Const != nil || len(s.Subschemas()) > 0 {
		return s
	}
	typed := *s
	typed.Types = spec.TypeString
	return &typed
}

func isUnnamedEnum(s *spec.Schema) bool { return s.Enum != nil && s.Name == "" }

// sharedEnums returns, by parameter name, the enums on which all channels agree. Each becomes one type with the parameter's name.
func (r *resolver) sharedEnums(channels []*Channel) map[string]*spec.Schema {
	shared := map[string]*spec.Schema{}
	for _, c := range channels {
		for _, p := range c.Source.Parameters {
			first, seen := shared[p.Name]
			switch name := naming.Exported(p.Name); {
			case !isUnnamedEnum(p.Schema) || r.schemaNames[name] || r.Scope.Has(name):
			case !seen:
				named := *p.Schema
				named.Name = p.Name
				named.Description = cmp.Or(named.Description, p.Description)
				shared[p.Name] = &named
			case first != nil && !sameEnum(first, p.Schema):
				shared[p.Name] = nil
			}
		}
	}
	return shared
}

func sameEnum(a, b *spec.Schema) bool {
	return a.Types == b.Types && a.Default.Str() == b.Default.Str() && slices.Equal(texts(a.Enum), texts(b.Enum))
}
