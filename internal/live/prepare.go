package live

import (
	"context"
	"errors"
	"slices"

	"github.com/evgen-dev/evgen/runtime/bus"
	"github.com/evgen-dev/evgen/runtime/generated"
	"github.com/evgen-dev/evgen/runtime/provider"
)

// prepare readies the wanted channels, and returns copies of them to work with.
// One that the broker does not have yet keeps no other from being read.
func (s *Session) prepare(ctx context.Context, wanted []*Channel) (ready, absent []*Channel, err error) {
	// Messages of the document's other channels may share an address with the wanted ones, and must be told from theirs.
	channels := wanted
	if s.purpose != Replaying {
		channels = slices.Concat(wanted, where(s.document.channels, func(c *Channel) bool { return !c.among(wanted) }))
	}
	copies, err := s.prepareCopies(ctx, channels...)
	if errors.Is(err, provider.ErrNoCreate) && !s.RequireChannels {
		channels, err = s.existing(ctx, channels)
		if err == nil {
			copies, err = s.prepareCopies(ctx, channels...)
		}
	}
	if err != nil {
		return nil, nil, err
	}
	ready = where(copies, func(c *Channel) bool { return c.among(wanted) })
	absent = where(wanted, func(c *Channel) bool { return !c.among(ready) })
	return ready, absent, nil
}

// existing returns those of the channels that the broker has.
func (s *Session) existing(ctx context.Context, channels []*Channel) ([]*Channel, error) {
	var found []*Channel
	for _, c := range channels {
		if _, err := s.prepareCopies(ctx, c); err == nil {
			found = append(found, c)
		} else if !errors.Is(err, provider.ErrNoCreate) {
			return nil, err
		}
	}
	return found, nil
}

// prepareCopies prepares a document that has copies of these channels and no other, since the bus prepares whole documents.
func (s *Session) prepareCopies(ctx context.Context, channels ...*Channel) ([]*Channel, error) {
	copies := each(channels, (*Channel).clone)
	document := generated.NewDocument(s.document.wire.Identity, each(copies, func(c *Channel) *bus.Channel { return &c.Channel }), nil)
	return copies, s.bus.Prepare(ctx, document)
}

func (c *Channel) among(channels []*Channel) bool {
	return slices.ContainsFunc(channels, func(other *Channel) bool { return other.Spec.Name == c.Spec.Name })
}
