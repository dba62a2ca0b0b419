package live

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// Selection picks dead letters. Empty fields match all.
type Selection struct {
	Channels []*Channel
	// IDs are those of letters or of their events.
	IDs   []string
	Types []string
	// Group is a group, or the operation or trigger that it is named after.
	Group        string
	Reason       provider.Reason
	Since, Until time.Time
}

// Letters is the dead letters of a selection.
type Letters struct {
	bus.DeadLetters
	session *Session
	query   provider.DeadLetterQuery
	byName  map[string]*Channel
	ids     []string
}

// Letter is a dead letter. Its JSON is what the commands print.
type Letter struct {
	ID            string          `json:"id"`
	DeadAt        time.Time       `json:"deadAt"`
	FirstFailedAt time.Time       `json:"firstFailedAt,omitzero"`
	Channel       string          `json:"channel"`
	Group         string          `json:"group"`
	Type          string          `json:"type,omitempty"`
	EventID       string          `json:"eventId,omitempty"`
	Reason        provider.Reason `json:"reason"`
	Attempts      int             `json:"attempts"`
	Error         string          `json:"error"`
	// Event is set by [Letters.Open].
	Event *Event `json:"event,omitempty"`
}

// Letters returns the dead letters that sel picks, those of triggers included.
func (s *Session) Letters(ctx context.Context, sel Selection) (*Letters, error) {
	if caps := s.bus.Capabilities(); !caps.Groups {
		return nil, fmt.Errorf("%s keeps no dead letters: they are in the process that consumed them", caps.System)
	}
	l := &Letters{session: s, ids: sel.IDs, byName: map[string]*Channel{}}
	for _, c := range sel.Channels {
		if c.Document() != s.document.described {
			if err := s.bus.Prepare(ctx, c.Document()); err != nil {
				return nil, err
			}
		}
		l.query.Channels, l.byName[c.Spec.Name] = append(l.query.Channels, &c.Spec), c
	}
	filter := bus.DeadLetterFilter{Reason: sel.Reason}
	if len(sel.Channels) == 1 {
		filter.Channel = sel.Channels[0].Spec.Name
	}
	ids, groups := map[string]bool{}, s.document.groups(sel.Group)
	for _, id := range sel.IDs {
		ids[id] = true
	}
	l.DeadLetters = s.bus.DeadLetters(filter).Where(func(d *bus.DeadLetter) bool {
		return l.query.Channel(d) != nil &&
			(len(ids) == 0 || ids[d.ID] || d.EventID != "" && ids[d.EventID]) &&
			(len(sel.Types) == 0 || slices.Contains(sel.Types, d.Type)) &&
			(sel.Group == "" || slices.Contains(groups, d.Group)) &&
			!d.DeadAt.Before(sel.Since) && (sel.Until.IsZero() || d.DeadAt.Before(sel.Until))
	})
	return l, nil
}

// groups returns the groups that name can stand for: itself, and that of an operation or a trigger of this application.
func (d *Document) groups(name string) []string {
	for _, op := range d.wire.Operations {
		if op.Source.Name == name && op.Delivery.Group != "" {
			return []string{name, op.Delivery.Group}
		}
	}
	return []string{name, d.wire.Identity + "." + name}
}

// Summary returns a letter without its event.
func Summary(d *bus.DeadLetter) Letter {
	return Letter{
		ID: d.ID, DeadAt: d.DeadAt, FirstFailedAt: d.FirstFailedAt, Channel: d.Channel, Group: d.Group,
		Type: d.Type, EventID: d.EventID, Reason: d.Reason, Attempts: d.Attempts, Error: d.Error,
	}
}

// Open returns a letter with its event, as a consumer of today's document would read it.
func (l *Letters) Open(d *bus.DeadLetter) Letter {
	c := l.byName[l.query.Channel(d).Name]
	raw, err := l.session.bus.Examine(&c.Channel, &d.Message)
	raw.Position, raw.Time = d.Position, d.PublishedAt
	letter := Summary(d)
	letter.Event = new(l.session.describe(c, raw, err))
	return letter
}

// Census is the letters that a selection held at one moment.
type Census struct {
	// Letters holds none that came later, so that what a person has confirmed is all that is acted on.
	bus.DeadLetters
	Total   int
	ByGroup map[string]int
}

// Census counts the letters. It fails if an id of the selection is neither a letter's nor an event's.
func (l *Letters) Census(ctx context.Context) (Census, error) {
	c, counted, named := Census{ByGroup: map[string]int{}}, map[string]bool{}, map[string]bool{}
	for d, err := range l.All(ctx) {
		if err != nil {
			return c, err
		}
		counted[d.ID] = true
		c.ByGroup[d.Group]++
		if len(l.ids) > 0 {
			named[d.ID], named[d.EventID] = true, true
		}
	}
	if absent := where(l.ids, func(id string) bool { return id == "" || !named[id] }); len(absent) > 0 {
		return c, fmt.Errorf("there is no dead letter %s", strings.Join(each(absent, strconv.Quote), " or "))
	}
	c.DeadLetters, c.Total = l.Where(func(d *bus.DeadLetter) bool { return counted[d.ID] }), len(counted)
	return c, nil
}
