package mqtt

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// replay is a letter on its way back to its group.
type replay struct {
	letter *provider.DeadLetter
	// topics are those that are left to try, until one has a subscriber.
	topics []string
	result *error
}

func (c *client) Replay(ctx context.Context, ch *provider.Channel, l *provider.DeadLetter) error {
	return c.ReplayBatch(ctx, ch, []*provider.DeadLetter{l})[0]
}

// ReplayBatch implements [provider.BatchReplayer] with one pipeline for each service.
func (c *client) ReplayBatch(ctx context.Context, ch *provider.Channel, letters []*provider.DeadLetter) []error {
	results := make([]error, len(letters))
	byService := map[service][]replay{}
	for i, l := range letters {
		topics, err := c.replayTopics(ctx, ch, l)
		if err != nil {
			results[i] = err
			continue
		}
		name := c.serviceOf(l.Group)
		byService[name] = append(byService[name], replay{letter: l, topics: topics, result: &results[i]})
	}
	for name, replays := range byService {
		for len(replays) > 0 {
			replays = c.tryReplays(ctx, name, replays)
		}
	}
	for i, err := range results {
		if err != nil {
			results[i] = fmt.Errorf("mqtt: replay %s: %w", letters[i].ID, err)
		}
	}
	return results
}

// tryReplays publishes each replay to its first topic, and returns those that are to try their next.
func (c *client) tryReplays(ctx context.Context, name service, replays []replay) []replay {
	s, err := c.service(ctx, name)
	if err != nil {
		for _, r := range replays {
			*r.result = err
		}
		return nil
	}
	packets := make([]*packet, len(replays))
	for i, r := range replays {
		packets[i] = new(c.packetOf(&r.letter.Message))
		packets[i].Address = r.topics[0]
	}
	var unheard []replay
	for i, err := range s.deliverAll(ctx, packets) {
		r := replays[i]
		r.topics = r.topics[1:]
		switch {
		case !errors.Is(err, errNoSubscribers):
			*r.result = err
		case len(r.topics) > 0:
			unheard = append(unheard, r)
		default:
			*r.result = fmt.Errorf("the broker has no session of group %s: start its consumer first", r.letter.Group)
		}
	}
	return unheard
}

// replayTopics returns the topics at which the letter's group may await its replay, the likeliest first.
func (c *client) replayTopics(ctx context.Context, ch *provider.Channel, l *provider.DeadLetter) ([]string, error) {
	if l.Group == "" {
		return nil, fmt.Errorf("its consumer had no group: %w", provider.ErrUnsupported)
	}
	name := c.serviceOf(l.Group)
	group := groupID(c.root(cmp.Or(ch.Address, l.Subscription))+l.Subscription, l.Group)
	s, err := c.service(ctx, name)
	if err != nil {
		return nil, err
	}
	targets, err := c.replayTargets(ctx, s, ch, l, group)
	if err != nil {
		return nil, err
	}
	var topics []string
	for _, target := range targets {
		topics = append(topics, c.replayTopic(target, group)+l.Message.Address)
	}
	return topics, c.checkReplayRight(ctx, name, targets[0])
}

// checkReplayRight is for MQTT 3.1.1, where a broker acks a forbidden publish. The letter would be deleted after it.
// Such a broker does not say that a topic has no subscriber either, so only the first target is ever tried.
func (c *client) checkReplayRight(ctx context.Context, name, target service) error {
	if c.v5 {
		return nil
	}
	root := c.branch(replayBranch, target)
	allowed, err := c.mayUse(ctx, name, root)
	if err == nil && !allowed {
		return fmt.Errorf("%w: allow it to read and write %s#", errNoAccess, root)
	}
	return err
}

// replayTargets lists the services under which the group's session may await replays, the
// likeliest first. A session that was last subscribed in format 1 has only that format's topic.
func (c *client) replayTargets(ctx context.Context, s *serviceConn, ch *provider.Channel, l *provider.DeadLetter, group string) ([]service, error) {
	name := c.serviceOf(l.Group)
	// Format 1 had no places, and could store no letter where wildcards get none.
	if l.Place != (provider.Place{}) || s.retention != retainsFully {
		return []service{name}, nil
	}
	t := c.letterTopics(name, ch)
	if _, ok := listedAt(l, t); ok {
		return []service{name}, nil
	}
	found, err := s.retainedAtEach(ctx, []string{c.sessionTopic(name, group), t.entry(providerkit.Digest(l.ID))})
	switch {
	case err != nil:
		return nil, err
	case len(found) > 0:
		return []service{name}, nil
	case c.keepsSessions(ch):
		return []service{noService, name}, nil
	}
	return []service{name, noService}, nil
}
