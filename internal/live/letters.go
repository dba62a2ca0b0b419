package live

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// Selection picks dead letters. But for Groups, an empty field matches all.
type Selection struct {
	Channels []*Channel
	// IDs are those of letters or of their events.
	IDs          []string
	Types        []string
	Groups       Groups
	Reason       provider.Reason
	Since, Until time.Time
}

// Letters is the dead letters of a selection.
type Letters struct {
	// Absent names the channels that the broker does not have.
	Absent []string
	// LeftOut counts, by group, the letters that the last listing passed over only for their group.
	LeftOut map[string]int

	session   *Session
	selection Selection
	// ofAnyGroup is the selection but for its groups.
	ofAnyGroup bus.DeadLetters
	filter     bus.DeadLetterFilter
	query      provider.DeadLetterQuery
	byName     map[string]*Channel
	// waiting has the counts of [Letters.CountWaiting], by the letter's id.
	waiting map[string]int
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
	// Waiting counts the later events of its key, which wait for its replay or purge.
	Waiting int `json:"waiting,omitempty"`
	// Event is set by [Letters.Open].
	Event *Event `json:"event,omitempty"`
}

// Letters returns the dead letters that sel picks, those of triggers included.
func (s *Session) Letters(ctx context.Context, sel Selection) (*Letters, error) {
	if caps := s.bus.Capabilities(); !caps.Groups {
		return nil, fmt.Errorf("%s keeps no dead letters: they are in the process that consumed them", caps.System)
	}
	ready, absent, err := s.prepare(ctx, sel.Channels)
	if err != nil {
		return nil, err
	}
	l := &Letters{Absent: each(absent, (*Channel).name), session: s, selection: sel, byName: map[string]*Channel{}}
	for _, c := range ready {
		l.query.Channels = append(l.query.Channels, &c.Spec)
		l.byName[c.Spec.Name] = c
	}
	ids := map[string]bool{}
	for _, id := range sel.IDs {
		ids[id] = true
	}
	// A broker that is asked for one group's letters needs no right to the others'.
	l.filter = bus.DeadLetterFilter{Reason: sel.Reason, Group: sel.Groups.only()}
	if len(ready) == 1 {
		l.filter.Channel = ready[0].Spec.Name
	}
	l.ofAnyGroup = s.bus.DeadLetters(l.filter).Where(func(d *bus.DeadLetter) bool {
		return l.query.Channel(d) != nil &&
			(len(ids) == 0 || ids[d.ID] || d.EventID != "" && ids[d.EventID]) &&
			(len(sel.Types) == 0 || slices.Contains(sel.Types, d.Type)) &&
			!d.DeadAt.Before(sel.Since) && (sel.Until.IsZero() || d.DeadAt.Before(sel.Until))
	})
	return l, nil
}

// All yields the letters, and counts those that it leaves out. It ends after an error.
func (l *Letters) All(ctx context.Context) iter.Seq2[*bus.DeadLetter, error] {
	return func(yield func(*bus.DeadLetter, error) bool) {
		l.LeftOut = map[string]int{}
		if len(l.byName) == 0 {
			return
		}
		found := false
		for d, err := range l.ofAnyGroup.All(ctx) {
			if err == nil && !l.selection.Groups.has(d.Group) {
				l.LeftOut[d.Group]++
				continue
			}
			found = true
			if !yield(d, err) {
				return
			}
		}
		if found || l.filter.Group != "" {
			return
		}
		if err := l.checkReadable(ctx); err != nil {
			yield(nil, err)
		}
	}
}

// checkReadable fails if the user may read the letters of none of the selected
// groups. Kafka hides such letters unless it is asked for their group by name.
func (l *Letters) checkReadable(ctx context.Context) (err error) {
	for _, group := range l.selection.Groups.names {
		filter := l.filter
		filter.Group = group
		_, err = l.session.bus.DeadLetters(filter).Count(ctx)
		if err == nil {
			return nil
		}
	}
	return err
}

func (l *Letters) channelOf(d *bus.DeadLetter) *Channel { return l.byName[l.query.Channel(d).Name] }

// CountWaiting finds how many events wait behind each letter, for [Letters.Summary] and [Letters.Open].
// It returns, by group, the number of those that wait behind no letter.
func (l *Letters) CountWaiting(ctx context.Context) (others map[string]int, err error) {
	if len(l.byName) == 0 {
		return nil, nil
	}
	keys, err := l.ofAnyGroup.Waiting(ctx)
	l.waiting = map[string]int{}
	others = map[string]int{}
	for _, key := range keys {
		if key.Behind != "" {
			l.waiting[key.Behind] = key.Events
		} else if l.selection.Groups.has(key.Group) {
			others[key.Group] += key.Events
		}
	}
	return others, err
}

// Summary returns a letter without its event.
func (l *Letters) Summary(d *bus.DeadLetter) Letter {
	return Letter{
		ID: d.ID, DeadAt: d.DeadAt, FirstFailedAt: d.FirstFailedAt, Channel: d.Channel, Group: d.Group,
		Type: d.Type, EventID: d.EventID, Reason: d.Reason, Attempts: d.Attempts, Error: d.Error, Waiting: l.waiting[d.ID],
	}
}

// Open returns a letter with its event, as a consumer of today's document would read it.
func (l *Letters) Open(d *bus.DeadLetter) Letter {
	c := l.channelOf(d)
	raw, err := l.session.bus.Examine(&c.Channel, &d.Message)
	raw.Position = d.Position
	raw.Time = d.PublishedAt
	letter := l.Summary(d)
	letter.Event = new(l.session.describe(c, raw, err))
	return letter
}

// Census is the letters that a selection held at one moment.
type Census struct {
	Total   int
	ByGroup map[string]int
	// Channels are those that have any of the letters.
	Channels []*Channel

	counted map[string]bool
}

// Census counts the letters. It fails if an id of the selection is neither a letter's nor an event's.
func (l *Letters) Census(ctx context.Context) (Census, error) {
	c := Census{ByGroup: map[string]int{}, counted: map[string]bool{}}
	ids := l.selection.IDs
	found := map[string]bool{}
	for d, err := range l.All(ctx) {
		if err != nil {
			return c, err
		}
		c.counted[d.ID] = true
		c.ByGroup[d.Group]++
		if channel := l.channelOf(d); !slices.Contains(c.Channels, channel) {
			c.Channels = append(c.Channels, channel)
		}
		if len(ids) > 0 {
			found[d.ID] = true
			found[d.EventID] = true
		}
	}
	if unknown := where(ids, func(id string) bool { return id == "" || !found[id] }); len(unknown) > 0 {
		return c, fmt.Errorf("there is no dead letter %s", strings.Join(each(unknown, strconv.Quote), " or "))
	}
	c.Total = len(c.counted)
	return c, nil
}

// Counted returns the letters of a census that has any. It holds none that came
// later, so that what a person has confirmed is all that is acted on.
func (l *Letters) Counted(c Census) bus.DeadLetters {
	return l.ofAnyGroup.Where(func(d *bus.DeadLetter) bool { return c.counted[d.ID] })
}
