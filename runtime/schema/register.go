package schema

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/evgen-dev/evgen/internal/compat"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// Register adds a version of an event type, as a JSON schema in JSON or YAML. It
// returns a [*CompatibilityError] unless the schema is compatible with every
// other version. A version never changes: registering it again is an error,
// unless the schema has the same rules.
func (r *Registry) Register(eventType string, version int, schema []byte) error {
	if eventType == "" || version < 0 {
		return errors.New("register: a schema needs an event type, and a version that is not negative")
	}
	var diags diag.List
	s := spec.LoadSchema(fmt.Sprintf("%s.v%d", eventType, version), schema, spec.Options{}, &diags)
	if err := diags.Err(); err != nil {
		return err
	}
	e, err := newEntry(&spec.Message{Name: eventType, Payload: s, Ext: spec.MessageExt{Version: version}})
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	taken := atVersion(r.index.Load().types[eventType], version)
	switch {
	case len(taken) == 0:
		return r.add(map[string][]*entry{eventType: {e}})
	case slices.ContainsFunc(taken, e.same):
		return nil
	}
	return fmt.Errorf("version %d of %s has another schema already: register this one as a new version", version, eventType)
}

// AddDocument adds the messages of an AsyncAPI document that refers to no other
// file, such as the one that a generated package embeds. See [Registry.Load].
func (r *Registry) AddDocument(document []byte) error {
	var diags diag.List
	return r.addDocument(spec.LoadBytes("document", document, spec.Options{}, &diags), &diags)
}

func (r *Registry) addDocument(doc *spec.Document, diags *diag.List) error {
	if err := diags.Err(); err != nil {
		return err
	}
	added := map[string][]*entry{}
	aliases := doc.Aliases()
	for _, m := range doc.Messages {
		e, err := newEntry(m)
		if err != nil {
			return err
		}
		// CHANNEL/NAME stays for all, since a later document may bring the name again.
		e.aliases = slices.Compact(slices.Sorted(slices.Values(append(e.aliases, aliases[m]...))))
		added[m.Name] = append(added[m.Name], e)
	}
	for _, entries := range added {
		byVersion(entries)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.add(added)
}

// add takes all of the entries or none. r.mu is held.
func (r *Registry) add(added map[string][]*entry) error {
	current := r.index.Load()
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(added)) {
		c, ok := r.exceptions[name]
		if !ok {
			c = r.compatibility
		}
		for _, e := range added[name] {
			errs = append(errs, c.check(e, rivals(e, current.types[name], added[name])))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	r.index.Store(current.with(added))
	return nil
}

// rivals returns the registered entries that e must be compatible with. Versions
// that arrive together have been reviewed together: that is how a document makes
// a breaking change, and loading it again must not fail on one.
func rivals(e *entry, registered, arriving []*entry) []*entry {
	replaced := atVersion(registered, e.version)
	if slices.ContainsFunc(replaced, e.same) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(registered), func(old *entry) bool {
		if old.version != e.version {
			return len(atVersion(arriving, old.version)) > 0
		}
		// Of several messages with one name, e succeeds those on its own channels.
		return len(replaced) > 1 && !slices.ContainsFunc(old.aliases, func(a string) bool { return slices.Contains(e.aliases, a) })
	})
}

func (e *entry) same(other *entry) bool {
	return e.form == other.form && compat.New().Equal(e.schema, other.schema)
}
