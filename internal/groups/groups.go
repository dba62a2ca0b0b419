// Package groups finds the consumer groups that a new version of a document gives up for others.
// A new group has no position in the broker, so its consumers handle the stored events again.
package groups

import (
	"fmt"
	"slices"

	"github.com/evgen-dev/evgen/internal/ir/wire"
	"github.com/evgen-dev/evgen/spec"
	"github.com/evgen-dev/evgen/spec/diag"
)

// Kind is what consumes.
type Kind string

// The kinds of consumer.
const (
	Operation Kind = "operation"
	Trigger   Kind = "trigger"
	// Mirror is a program that receives what an operation sends.
	Mirror Kind = "mirror of operation"
)

// mirrorName stands for the name that a mirror is given at run time.
const mirrorName = "NAME"

// Consumer is a user of a group.
type Consumer struct {
	Kind        Kind
	Name, Group string
	// Channels holds the names and the addresses of the channels that it reads.
	Channels []string
	// Pos is zero for a consumer that was read from generated code.
	Pos diag.Pos
}

// OfDocument returns the consumers of a document's operations.
func OfDocument(d *wire.Document) []Consumer {
	var consumers []Consumer
	for _, op := range d.Operations {
		if op.Implied {
			continue
		}
		c := Consumer{Kind: Operation, Name: op.Source.Name, Group: op.Delivery.Group, Channels: Identify(op.Channel), Pos: op.Source.Pos}
		if op.Source.Action == spec.Send {
			c.Kind = Mirror
			c.Group = mirrorName + "." + c.Name
		}
		consumers = append(consumers, c)
	}
	return consumers
}

// Identify returns what [Consumer.Channels] holds for a channel.
func Identify(c *wire.Channel) []string { return identify(c.Spec.Name, c.Spec.Address) }

func identify(name, address string) []string {
	if address == "" {
		return []string{"named " + name}
	}
	return []string{"named " + name, "at " + address}
}

// resembles reports whether two consumers may be versions of one.
func (c Consumer) resembles(other Consumer) bool {
	if (c.Kind == Mirror) != (other.Kind == Mirror) {
		return false
	}
	return c.Name == other.Name || slices.ContainsFunc(c.Channels, func(channel string) bool { return slices.Contains(other.Channels, channel) })
}

// Replacement is a consumer whose group is gone, and the one with a new group that takes its place.
type Replacement struct{ Old, New Consumer }

// Replaced returns the groups that are dropped for others. One that only goes, or only comes, is not among them.
func Replaced(before, after []Consumer) []Replacement {
	dropped := missingFrom(after, before)
	added := missingFrom(before, after)
	var found []Replacement
	sameName := func(a, b Consumer) bool { return a.Kind == b.Kind && a.Name == b.Name }
	for _, succeeds := range []func(a, b Consumer) bool{sameName, Consumer.resembles} {
		var unmatched []Consumer
		for _, old := range dropped {
			i := slices.IndexFunc(added, func(c Consumer) bool { return succeeds(old, c) })
			if i < 0 {
				unmatched = append(unmatched, old)
				continue
			}
			found = append(found, Replacement{old, added[i]})
			added = slices.Delete(added, i, i+1)
		}
		dropped = unmatched
	}
	return found
}

// missingFrom returns those of consumers whose group has no counterpart in version.
func missingFrom(version, consumers []Consumer) []Consumer {
	byGroup := map[string][]Consumer{}
	for _, c := range version {
		byGroup[c.Group] = append(byGroup[c.Group], c)
	}
	return slices.DeleteFunc(slices.Clone(consumers), func(c Consumer) bool { return slices.ContainsFunc(byGroup[c.Group], c.resembles) })
}

// String says what happens.
func (r Replacement) String() string {
	return fmt.Sprintf("the consumer group of %s %q changes from %q to %q, which does not resume where the old one stopped",
		r.New.Kind, r.New.Name, r.Old.Group, r.New.Group)
}

// Pin says how to keep the old group.
func (r Replacement) Pin() string {
	switch r.New.Kind {
	case Trigger:
		return fmt.Sprintf("to keep the group, give the trigger delivery: {group: %q}", r.Old.Group)
	case Mirror:
		return fmt.Sprintf("to keep the group, subscribe with bus.Group(%q), where %s is the mirror's name", r.Old.Group, mirrorName)
	}
	return fmt.Sprintf("to keep the group, give the operation x-evgen: {group: %q}, or put that name in its binding's groupId or queue", r.Old.Group)
}
