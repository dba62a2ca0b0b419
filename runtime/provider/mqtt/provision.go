package mqtt

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

const (
	// setupTries is how often a session is tried before a call gives up.
	setupTries = 5
	// sessionNote is the body at [client.sessionTopic].
	sessionNote = "evgen-session/1"
	sessionLost = "the broker no longer has the group's session, so the events that waited in it are lost"
)

// Provision makes the sessions of groups that have no running instance, so that they hold their place.
func (c *client) Provision(ctx context.Context, t provider.Topology) ([]provider.Drift, error) {
	drift, err := c.provision(ctx, t)
	if err != nil {
		return nil, fmt.Errorf("mqtt: provision: %w", err)
	}
	return drift, nil
}

func (c *client) provision(ctx context.Context, t provider.Topology) ([]provider.Drift, error) {
	conn, err := c.publishers.Get(ctx)
	if err != nil {
		return nil, err
	}
	needsSessions := false
	for _, s := range t.Groups {
		c.services.addOwn(c.serviceOf(s.Group))
		// Subscribe reports what is wrong with a plan, unless code overrides it first.
		p, err := c.plan(s, conn.shares)
		if err != nil || !p.persistent {
			continue
		}
		needsSessions = true
		if c.config.NoCreate {
			continue
		}
		err = p.reserve(ctx, s.Group)
		if errors.Is(err, errNoAccess) {
			c.config.Logger.Warn("this group holds its place only from its first start", "group", s.Group, "cause", err)
		} else if err != nil {
			return nil, fmt.Errorf("channel %s, group %s: %w", s.Channel.Name, s.Group, err)
		}
	}
	if !needsSessions || !c.v5 {
		return nil, nil
	}
	return c.expiryDrift(ctx)
}

// expiryDrift asks for a session as a group would, to see how long the broker keeps it.
func (c *client) expiryDrift(ctx context.Context) ([]provider.Drift, error) {
	o := c.connectOptions(nil)
	o.sessionExpiry = c.sessionExpiry()
	conn, err := c.connect(ctx, o)
	if err != nil {
		return nil, err
	}
	conn.disconnect(ctx, true)
	if conn.sessionExpiry == o.sessionExpiry {
		return nil, nil
	}
	c.expiryReported.Store(true)
	return []provider.Drift{{
		Resource: "the groups' sessions", Setting: "sessionExpiryInterval",
		Want: describeExpiry(o.sessionExpiry), Have: describeExpiry(conn.sessionExpiry),
	}}, nil
}

// warnOfExpiry is expiryDrift for a group that no document declares.
func (c *client) warnOfExpiry(conn *connection) {
	if wanted := c.sessionExpiry(); conn.sessionExpiry < wanted && c.expiryReported.CompareAndSwap(false, true) {
		c.config.Logger.Warn("the broker shortens sessionExpiryInterval: a group that is away for longer loses its events",
			"want", describeExpiry(wanted), "have", describeExpiry(conn.sessionExpiry))
	}
}

func describeExpiry(seconds uint32) string {
	if seconds == neverExpires {
		return "never"
	}
	return (time.Duration(seconds) * time.Second).String()
}

// reserve makes the group's sessions, unless an instance runs and would be evicted.
func (p *plan) reserve(ctx context.Context, group string) error {
	running, err := p.hasMembers(ctx)
	if err != nil || running {
		return err
	}
	existed, err := p.sessionExisted(ctx)
	if err != nil {
		return err
	}
	for slot := range p.slots {
		created, err := p.reserveSlot(ctx, slot, existed)
		if err != nil {
			return err
		}
		if !created || slot > 0 {
			continue
		}
		if existed {
			p.client.config.Logger.Error(sessionLost, "filter", p.filter, "group", group)
		}
		if err := p.noteSession(ctx); err != nil {
			return err
		}
	}
	return nil
}

// reserveSlot makes a slot's session if there is none, and takes no message from it.
// noted says that the group's sessions are known to have been subscribed.
func (p *plan) reserveSlot(ctx context.Context, slot int, noted bool) (created bool, err error) {
	err = retry(ctx, func() (again bool, err error) {
		ctx, cancel := context.WithTimeout(ctx, providerkit.SetupTimeout)
		defer cancel()
		conn, err := p.client.connect(ctx, p.connectOptions(slot, nil))
		if err != nil {
			return true, err
		}
		defer conn.close(ctx)
		created = created || !conn.resumed
		if !created && noted {
			return false, nil
		}
		// Whoever made a session may have died, or been evicted, before subscribing it.
		// It may also be of format 1, whose reader would drop what comes on a newer replay topic.
		return true, p.subscribe(ctx, conn, created)
	})
	return created, err
}

// retry calls f until it succeeds, says not to, or has had its tries.
func retry(ctx context.Context, f func() (again bool, err error)) error {
	var backoff providerkit.Backoff
	for tries := 1; ; tries++ {
		again, err := f()
		if err == nil || !again || tries == setupTries || !backoff.Wait(ctx) {
			return err
		}
	}
}

// sessionExisted reports whether the group is known to have had a session. If the broker has none now, it has lost it.
func (p *plan) sessionExisted(ctx context.Context) (bool, error) {
	s, err := p.client.service(ctx, p.service)
	if err != nil || !p.persistent || s.retention == retainsNothing {
		return false, err
	}
	note, err := s.retainedAt(ctx, p.client.sessionTopic(p.service, p.group))
	return note != nil, err
}

func (p *plan) noteSession(ctx context.Context) error {
	s, err := p.client.service(ctx, p.service)
	if err != nil || !p.persistent || s.retention == retainsNothing {
		return err
	}
	return s.retain(ctx, p.client.sessionTopic(p.service, p.group), []byte(sessionNote))
}
