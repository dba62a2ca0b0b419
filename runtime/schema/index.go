package schema

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/evgen-dev/evgen/internal/oracle"
	"github.com/evgen-dev/evgen/spec"
)

// entry is one version of one message.
type entry struct {
	name    string
	version int
	aliases []string
	form    spec.Form
	// schema is nil where the form applies none.
	schema   *spec.Schema
	validate func(payload []byte) error
}

func newEntry(m *spec.Message) (*entry, error) {
	e := &entry{name: m.Name, version: m.Ext.Version, form: m.Form()}
	for _, c := range m.Channels {
		e.aliases = append(e.aliases, c.Name+"/"+m.Name)
	}
	if e.form != spec.FormJSON && e.form != spec.FormPlain {
		e.validate = func([]byte) error { return nil }
		return e, nil
	}
	v, err := oracle.Compile(m.Payload)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", m.Name, err)
	}
	e.schema = m.Payload
	e.validate = v.Validate
	if e.form == spec.FormPlain {
		e.validate = v.ValidateText
	}
	return e, nil
}

// index is the registry's content at one moment. It never changes.
type index struct {
	// types holds each type's entries, oldest version first.
	types map[string][]*entry
	// aliases holds the same by CHANNEL/NAME.
	aliases map[string][]*entry
}

// latest stands for a type's highest version.
const latest = -1

// find returns the entries of a name at a version. As on the bus, a message that
// states no version stands for every version; where all state one, zero is the latest.
func (x *index) find(name string, version int) ([]*entry, error) {
	all := x.types[name]
	if all == nil {
		all = x.aliases[name]
	}
	if all == nil {
		return nil, fmt.Errorf("%w for the type %q", ErrUnknown, name)
	}
	if version == latest || version == 0 && all[0].version > 0 {
		version = all[len(all)-1].version
	}
	for _, v := range [...]int{version, 0} {
		if found := atVersion(all, v); len(found) > 0 {
			return found, nil
		}
	}
	return nil, fmt.Errorf("%w for version %d of %s", ErrUnknown, version, name)
}

func atVersion(sorted []*entry, version int) []*entry {
	start, _ := slices.BinarySearchFunc(sorted, version, func(e *entry, v int) int { return cmp.Compare(e.version, v) })
	end := start
	for end < len(sorted) && sorted[end].version == version {
		end++
	}
	return sorted[start:end]
}

// with returns an index in which the given entries, sorted and by type, take the
// place of those at their versions.
func (x *index) with(added map[string][]*entry) *index {
	next := &index{types: map[string][]*entry{}, aliases: map[string][]*entry{}}
	maps.Copy(next.types, x.types)
	for name, entries := range added {
		kept := slices.DeleteFunc(slices.Clone(x.types[name]), func(e *entry) bool { return len(atVersion(entries, e.version)) > 0 })
		next.types[name] = byVersion(append(kept, entries...))
	}
	for _, entries := range next.types {
		for _, e := range entries {
			for _, alias := range e.aliases {
				next.aliases[alias] = append(next.aliases[alias], e)
			}
		}
	}
	return next
}

func byVersion(entries []*entry) []*entry {
	slices.SortStableFunc(entries, func(a, b *entry) int { return cmp.Compare(a.version, b.version) })
	return entries
}
