package types

import (
	"cmp"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/classname"
	"github.com/evgen-dev/evgen/internal/ir/naming"
)

// Finish names everything and returns what the package declares. The builder is not used afterwards.
func (b *Builder) Finish() *Set {
	breakCycles(reachable(b.roots))
	all := reachable(b.roots)
	set := &Set{Roots: slices.Clone(b.roots)}
	for _, t := range all {
		switch {
		case !t.declared:
			t.Import = ""
		case t.Import != "":
			t.Name = t.hint.text
		default:
			set.Types = append(set.Types, t)
		}
	}
	b.nameTypes(set.Types)
	slices.SortFunc(set.Types, func(x, y *Type) int { return cmp.Compare(x.Name, y.Name) })
	for _, t := range set.Types {
		b.nameParts(t)
	}
	set.Aliases = b.aliases(set.Types)
	for _, t := range set.Roots {
		t.Codec = b.scope.Claim("codec" + t.path())
	}
	slices.SortFunc(set.Roots, func(x, y *Type) int { return cmp.Compare(x.Codec, y.Codec) })
	b.gatherTables(set, all)
	return set
}

// aliases covers the schemas that the document has renamed, since other documents know them as their own files do.
func (b *Builder) aliases(types []*Type) map[*Type]string {
	aliases := map[*Type]string{}
	for _, t := range types {
		if s := t.source; b.Shared && s != nil && s.GoName == "" && s.HomeName != "" && !b.scope.Has(naming.Exported(s.HomeName)) {
			aliases[t] = b.scope.Claim(naming.Exported(s.HomeName))
		}
	}
	return aliases
}

// reachable returns the types that roots need, owners before their parts. It does not look into imported types.
func reachable(roots []*Type) (all []*Type) {
	seen := map[*Type]bool{}
	var visit func(*Type)
	visit = func(t *Type) {
		if seen[t] {
			return
		}
		seen[t] = true
		all = append(all, t)
		if t.Import == "" || !t.declared {
			for _, child := range t.children() {
				visit(child)
			}
		}
	}
	for _, t := range roots {
		visit(t)
	}
	return all
}

// path returns the name of t, or the one that it would have.
func (t *Type) path() string {
	switch {
	case t.Name != "":
		return t.Name
	case t.hint.owner != nil:
		return t.hint.owner.path() + t.hint.text
	}
	return t.hint.text
}

// nameTypes lets x-go-name choose first, then the document's own names, then names made from a type's place.
func (b *Builder) nameTypes(types []*Type) {
	for _, t := range types {
		if s := t.source; s != nil && s.GoName == t.hint.text {
			t.Name = b.scope.Claim(s.GoName)
			if t.Name != s.GoName {
				b.diags.Errorf(s.KeywordPos("x-go-name"), "x-go-name %s is taken by another declaration of the package", s.GoName).WithFix("choose another name")
			}
		}
	}
	named := slices.DeleteFunc(slices.Clone(types), func(t *Type) bool { return t.source == nil || t.Name != "" })
	// Of two schemas that want one name the one spelled like it wins, wherever they are first used.
	slices.SortStableFunc(named, func(x, y *Type) int {
		return cmp.Or(boolInt(y.source.Name == y.hint.text)-boolInt(x.source.Name == x.hint.text), cmp.Compare(x.source.Name, y.source.Name))
	})
	for _, t := range named {
		if !b.scope.Has(t.hint.text) {
			t.Name = b.scope.Claim(t.hint.text)
		}
	}
	for _, t := range slices.Concat(named, types) {
		if t.Name == "" {
			t.Name = b.scope.Claim(t.path(), t.path()+"Schema")
		}
	}
}

func (b *Builder) nameParts(t *Type) {
	switch t.Kind {
	case Struct:
		t.Table = b.scope.Claim("keys" + t.Name)
	case Union:
		t.Table = b.scope.Claim("union" + t.Name)
		t.Interface = b.scope.Claim(t.Name + "Variant")
		for i, variant := range t.Variants {
			t.Choice.Branches[i].Variant = variant.Name
		}
		t.planFills()
	}
	stem := t.Name
	if last := stem[len(stem)-1]; '0' <= last && last <= '9' {
		stem += "_"
	}
	users := map[string]int{}
	for _, c := range t.Enum {
		users[naming.Suffix(c.text)]++
		if short := classname.Short(c.text, ""); short != "" {
			users[naming.Suffix(short)]++
		}
	}
	for i, c := range t.Enum {
		suffix := naming.Suffix(c.text)
		if suffix == "" || users[suffix] > 1 || strings.HasPrefix(c.text, "-") {
			suffix = naming.Spelled(c.text)
		}
		if short := naming.Suffix(classname.Short(c.text, "")); short != "" && users[short] == 1 {
			suffix = short
		}
		name := t.Name + cmp.Or(suffix, "Value")
		if suffix != "" && '0' <= suffix[0] && suffix[0] <= '9' {
			name = stem + suffix
		}
		t.Enum[i].Name = b.scope.Claim(name)
	}
}
