package live

import (
	"cmp"
	"slices"
	"strings"

	"github.com/evgen-dev/evgen/internal/trigger"
)

// Groups is a set of consumer groups. The zero value has none.
type Groups struct {
	all   bool
	names []string
	// triggerPrefix, unless it is empty, starts the default group of each of an application's triggers.
	triggerPrefix string
}

// EveryGroup has the groups of all applications.
var EveryGroup = Groups{all: true}

// GroupNamed has the one group of exactly this name.
func GroupNamed(name string) Groups { return Groups{names: []string{name}} }

func (g Groups) has(group string) bool {
	if g.all || slices.Contains(g.names, group) {
		return true
	}
	// With a further dot it could be an operation of another application, as shop.eu.ship is beside shop.
	name, found := strings.CutPrefix(group, g.triggerPrefix)
	return g.triggerPrefix != "" && found && !strings.Contains(name, ".")
}

// only returns the name of the set's one group, or "" if it can have others.
func (g Groups) only() string {
	if g.all || g.triggerPrefix != "" || len(g.names) != 1 {
		return ""
	}
	return g.names[0]
}

// consumer is an operation or a trigger of the application.
type consumer struct{ name, group string }

func (d *Document) consumers(triggers []*trigger.Trigger) []consumer {
	var all []consumer
	for _, op := range d.wire.Operations {
		if op.Delivery.Group != "" {
			all = append(all, consumer{op.Source.Name, op.Delivery.Group})
		}
	}
	for _, t := range triggers {
		all = append(all, consumer{t.Name.Value, cmp.Or(t.Delivery.Group, d.groupPrefix()+t.Name.Value)})
	}
	return all
}

func (d *Document) groupPrefix() string { return d.wire.Identity + "." }

// OwnGroups returns the groups of the document's operations and of the triggers,
// and any that is named as another trigger of this application would be.
func (d *Document) OwnGroups(triggers []*trigger.Trigger) Groups {
	names := each(d.consumers(triggers), func(c consumer) string { return c.group })
	return Groups{names: names, triggerPrefix: d.groupPrefix()}
}

// GroupsMeant returns what a user means by a name: an operation, a trigger or a group
// of the application, or else a trigger that is not among those given, or any group.
func (d *Document) GroupsMeant(name string, triggers []*trigger.Trigger) Groups {
	own := where(d.consumers(triggers), func(c consumer) bool { return c.name == name || c.group == name })
	if len(own) > 0 {
		return Groups{names: each(own, func(c consumer) string { return c.group })}
	}
	return Groups{names: []string{name, d.groupPrefix() + name}}
}
