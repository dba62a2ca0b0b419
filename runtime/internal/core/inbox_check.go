package core

import (
	"fmt"
	"slices"

	"github.com/evgen-dev/evgen/runtime/internal/model"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// An inbox has one record for an event and a group. Two handlers behind it could be told apart
// only by their order or their names, and a deploy may change both. So a group may have only one.

// inboxUse is a kind of event that a handler takes through an inbox. A nil message stands for deletes.
type inboxUse struct {
	plan    *Plan
	message model.Message
}

func (c *consumer) inboxUses() []inboxUse {
	var uses []inboxUse
	for i := range c.plans {
		p := &c.plans[i]
		if p.Inbox == nil {
			continue
		}
		for _, h := range p.handlers {
			if h.takesDeletes() {
				uses = append(uses, inboxUse{p, nil})
			}
			for _, m := range p.Channel.Messages {
				if h.takes(m) {
					uses = append(uses, inboxUse{p, m})
				}
			}
		}
	}
	return uses
}

// checkInboxUses refuses a consumer with a handler that would share its records with another, of its own or of running.
func (c *consumer) checkInboxUses(running map[string][]*consumer) error {
	uses := c.inboxUses()
	for i, use := range uses {
		if err := use.checkAgainst(uses[:i]); err != nil {
			return err
		}
		for position, others := range running {
			// Those at the same position are further instances, which take other deliveries.
			if position == c.position || !c.overlaps(others[0]) {
				continue
			}
			if err := use.checkAgainst(others[0].inboxUses()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (u inboxUse) checkAgainst(others []inboxUse) error {
	i := slices.IndexFunc(others, func(other inboxUse) bool { return other.message == u.message })
	if i < 0 {
		return nil
	}
	events := "deletes"
	if u.message != nil {
		events = u.message.Name()
	}
	return fmt.Errorf("a handler of %s takes %s with an inbox in the group %q too, and the inbox has one record for an event and a group: "+
		"give each handler its own group with bus.Group, or call both from one handler", others[i].plan.Name, events, u.plan.Group)
}

// overlaps reports whether one event may be delivered to both consumers for the same group.
func (c *consumer) overlaps(other *consumer) bool {
	if c.sub.Group != other.sub.Group {
		return false
	}
	mine := &c.plans[0]
	theirs := &other.plans[0]
	if mine.Channel == theirs.Channel && mine.Address == theirs.Address {
		return !slices.ContainsFunc(mine.Where, func(w provider.Header) bool {
			value, narrowed := theirs.Where.Get(w.Name)
			return narrowed && value != w.Value
		})
	}
	return c.sub.Address.Covers(other.sub.Address) || other.sub.Address.Covers(c.sub.Address)
}
