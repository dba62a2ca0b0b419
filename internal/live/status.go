package live

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/rabbitmq/amqp091-go"

	"github.com/evgen-dev/evgen/internal/ir/routing"
	"github.com/evgen-dev/evgen/internal/trigger"
	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/spec/diag"
)

// Routes reads a trigger file, and checks it against the document.
func (d *Document) Routes(path string, diags *diag.List) []*routing.Route {
	return routing.Check(d.wire, trigger.Load(path, diags), diags)
}

// Member is a group's use of one channel.
type Member struct {
	// name is that of the operation or the trigger.
	name     string
	channel  string
	delivery bus.Delivery
	bindings provider.Bindings
}

// Members returns the groups that the application's operations and triggers have on the channels.
func (d *Document) Members(channels []*Channel, routes []*routing.Route) []Member {
	var all []Member
	for _, op := range d.wire.Operations {
		all = append(all, Member{op.Source.Name, op.Channel.Spec.Name, op.Delivery, op.Bindings})
	}
	for _, r := range routes {
		for _, w := range r.Watches {
			all = append(all, Member{name: r.Source.Name.Value, channel: w.Channel.Spec.Name, delivery: r.Delivery})
		}
	}
	names := each(channels, (*Channel).name)
	return where(all, func(m Member) bool { return m.delivery.Group != "" && slices.Contains(names, m.channel) })
}

// MembersMeant returns those of the members that a user means by the name of an operation, a trigger or a group.
// Any other name is taken for a group that only code or another document knows, on each of the channels.
func MembersMeant(name string, members []Member, channels []*Channel) (meant []Member, known bool) {
	meant = where(members, func(m Member) bool { return m.name == name || m.delivery.Group == name })
	if len(meant) > 0 {
		return meant, true
	}
	return each(channels, func(c *Channel) Member {
		return Member{channel: c.Spec.Name, delivery: bus.Delivery{Group: name}}
	}), false
}

// GroupStatus is how a group is doing on one channel. Its JSON is what the command prints.
type GroupStatus struct {
	Group   string `json:"group"`
	Channel string `json:"channel"`
	Address string `json:"address"`
	// Absent says that the broker does not have the channel, or the group's queue, yet.
	Absent bool `json:"absent,omitempty"`
	// Lag counts the events that the group has not acked. It is nil where the broker cannot tell.
	Lag *uint64 `json:"lag"`
	// LetterCounts is nil if the letters could not be read.
	*LetterCounts
	// SetAside then stands in for it, where the broker can count dead letters and waiting events as one figure.
	SetAside *uint64 `json:"setAside,omitempty"`
	// Error says why the figures could not all be read.
	Error string `json:"error,omitempty"`
}

// LetterCounts describes what a group has set aside.
type LetterCounts struct {
	// WaitingKeys are held up behind a dead letter or a long retry, with WaitingEvents in all.
	WaitingKeys      int       `json:"waitingKeys"`
	WaitingEvents    int       `json:"waitingEvents"`
	DeadLetters      int       `json:"deadLetters"`
	OldestDeadLetter time.Time `json:"oldestDeadLetter,omitzero"`
}

// Status measures each group. One that cannot be read keeps no other from being measured.
func (s *Session) Status(ctx context.Context, channels []*Channel, members []Member) ([]GroupStatus, error) {
	if caps := s.bus.Capabilities(); !caps.Groups {
		return nil, errors.New(caps.System + " has no consumer groups")
	}
	ready, _, err := s.prepare(ctx, channels)
	if err != nil {
		return nil, err
	}
	var all []GroupStatus
	for _, m := range members {
		status := GroupStatus{Group: m.delivery.Group, Channel: m.channel, Address: named(channels, m.channel).Spec.Address}
		// A group has one position at an address, however many operations share it.
		if slices.ContainsFunc(all, func(other GroupStatus) bool { return other.Group == status.Group && other.Address == status.Address }) {
			continue
		}
		if c := named(ready, m.channel); c == nil {
			status.Absent = true
			status.LetterCounts = new(LetterCounts)
		} else if err := s.measure(ctx, c, m, &status); err != nil {
			status.Error = err.Error()
		}
		all = append(all, status)
	}
	slices.SortStableFunc(all, func(a, b GroupStatus) int { return cmp.Compare(a.Group, b.Group) })
	return all, ctx.Err()
}

// named returns the channel of that name, or nil.
func named(channels []*Channel, name string) *Channel {
	if i := slices.IndexFunc(channels, func(c *Channel) bool { return c.Spec.Name == name }); i >= 0 {
		return channels[i]
	}
	return nil
}

func (s *Session) measure(ctx context.Context, c *Channel, m Member, status *GroupStatus) error {
	op := &bus.Operation{Channel: &c.Channel, Delivery: m.delivery, Bindings: m.bindings}
	lag, lagErr := s.bus.Lag(ctx, op)
	switch {
	case lagErr == nil:
		status.Lag = &lag
	case errors.Is(lagErr, provider.ErrNoCreate):
		status.Absent = true
		lagErr = nil
	case errors.Is(lagErr, bus.ErrUnsupported):
		lagErr = nil
	}
	var err error
	status.LetterCounts, err = countLetters(ctx, s.bus.DeadLetters(bus.DeadLetterFilter{Channel: c.Spec.Name, Group: m.delivery.Group}))
	if refusal, ok := errors.AsType[*amqp091.Error](err); ok && refusal.Code == amqp091.AccessRefused {
		var count uint64
		count, err = s.bus.SetAside(ctx, op)
		if err == nil {
			status.SetAside = &count
		}
	}
	return cmp.Or(err, lagErr)
}

func countLetters(ctx context.Context, letters bus.DeadLetters) (*LetterCounts, error) {
	counts := new(LetterCounts)
	for l, err := range letters.All(ctx) {
		if err != nil {
			return nil, err
		}
		counts.DeadLetters++
		if counts.OldestDeadLetter.IsZero() || l.DeadAt.Before(counts.OldestDeadLetter) {
			counts.OldestDeadLetter = l.DeadAt
		}
	}
	keys, err := letters.Waiting(ctx)
	if err != nil {
		return nil, err
	}
	counts.WaitingKeys = len(keys)
	for _, key := range keys {
		counts.WaitingEvents += key.Events
	}
	return counts, nil
}
