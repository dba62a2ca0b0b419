package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// A group has started once it has a commit for any topic of its subscription,
// the replay topic included. From then on a partition with no commit is one that
// appeared later, and is read from its beginning whatever the deliver policy.

func (stored commits) started() bool {
	for _, c := range stored {
		if c.metadata != heldMetadata {
			return true
		}
	}
	return false
}

// starts returns a commit at each partition's first offset.
func (e extent) starts() commits {
	out := commits{}
	for id, offset := range e.first {
		p := progress{topic: e.topics[id.topic].id, offset: offset}
		out[id] = p.commit(maxMetadata)
	}
	return out
}

func (stored commits) withMetadata(metadata string) commits {
	out := commits{}
	for id, c := range stored {
		out[id] = commit{c.offset, metadata}
	}
	return out
}

// survey returns where start lies, then what the group has stored. In this order,
// an instance that finds no commit has offsets from before any other's Subscribe
// returned, so it skips nothing if it overwrites that one's.
func (c *conn) survey(ctx context.Context, r *route, group, replays string, start provider.Start) (extent, commits, error) {
	topics, err := c.settledTopicsOf(ctx, r, replays)
	if err != nil {
		return extent{}, nil, err
	}
	own := topicSet{}
	if info, ok := topics[replays]; ok {
		own[replays] = info
		delete(topics, replays)
	}
	e, err := c.locate(ctx, r, topics, start)
	if err != nil || group == "" {
		return e, nil, err
	}
	queued, err := c.extent(ctx, own)
	if err != nil {
		return e, nil, err
	}
	maps.Copy(e.first, queued.first)
	maps.Copy(e.end, queued.end)
	maps.Copy(e.topics, own)
	stored, err := c.committed(ctx, group, e.topics)
	return e, stored, err
}

// settledTopicsOf is topicsOf, but asks again while a topic that this connection has
// seen is missing. A broker may not have heard of one that another instance has just
// made, and a group that commits nothing for it would later skip to its end.
func (c *conn) settledTopicsOf(ctx context.Context, r *route, replays string) (topicSet, error) {
	var backoff providerkit.Backoff
	deadline := time.Now().Add(metadataLag)
	for {
		topics, err := c.topicsOf(ctx, r, replays)
		lacks := func(name string) bool { return c.knows(name) && topics[name].partitions == 0 }
		if err != nil || !lacks(replays) && !lacks(r.topics.String()) || time.Now().After(deadline) {
			return topics, err
		}
		if !backoff.Wait(ctx) {
			return nil, ctx.Err()
		}
	}
}

// hold keeps the present end for a group that will start from new messages.
func (c *conn) hold(ctx context.Context, r *route, group, replays string) error {
	e, stored, err := c.survey(ctx, r, group, replays, provider.Start{Policy: provider.StartNew})
	if isAny(err, kerr.GroupAuthorizationFailed) || err == nil && len(stored) > 0 {
		return nil // a process that only publishes needs no rights to the group
	}
	if err != nil {
		return fmt.Errorf("group %s: %w", group, err)
	}
	c.mu.Lock()
	if c.held[replays] == nil {
		c.held[replays] = e.starts()
	}
	c.mu.Unlock()
	if c.noCreate {
		return nil
	}
	// Where the group is busy with another channel, only this process keeps the place.
	if err := store(ctx, c.client, group, e.starts().withMetadata(heldMetadata)); !isRebalancing(err) {
		c.warn("holding the place of group "+group, err)
	}
	return nil
}

// firstOffsets returns where a subscription begins, or nil if its group has started before.
func (c *conn) firstOffsets(ctx context.Context, s *consumer, start provider.Start) (commits, error) {
	if s.group == "" && s.route.channel.Transient && start.Policy == provider.StartDefault {
		start.Policy = provider.StartNew // old requests and replies are of no use to an onlooker
	}
	e, stored, err := c.survey(ctx, &s.route, s.group, s.replays, start)
	if err != nil || stored.started() {
		return nil, err
	}
	c.mu.Lock()
	held := c.held[s.replays]
	c.mu.Unlock()
	if len(stored) > 0 {
		held = stored
	}
	if held != nil && start.Policy == provider.StartNew {
		for id := range e.first {
			e.first[id] = held[id].progressIn(e.topics[id.topic].id).offset
		}
	}
	return e.starts(), nil
}

// storeFirst stores the first offsets of a group. That works only while it has no members.
func (c *conn) storeFirst(ctx context.Context, group string, first commits) error {
	ctx, cancel := context.WithTimeout(ctx, failoverTimeout)
	defer cancel()
	return retry(ctx, isTemporary, func() error { return storeStarts(ctx, c.client, group, first) })
}

// storeStarts leaves out the metadata where the broker has no room for it.
func storeStarts(ctx context.Context, client *kgo.Client, group string, starts commits) error {
	err := store(ctx, client, group, starts)
	if errors.Is(err, kerr.OffsetMetadataTooLarge) {
		return store(ctx, client, group, starts.withMetadata(""))
	}
	return err
}

// commitStart stores the first offsets of a group that has members, by joining it.
func (s *consumer) commitStart(ctx context.Context, first commits) error {
	topics := topicSet{}
	for id := range first {
		topics[id.topic] = topicInfo{}
	}
	return retry(ctx, isRebalancing, func() error {
		s.committing.Lock()
		defer s.committing.Unlock()
		stored, err := s.conn.committed(ctx, s.group, topics)
		if err != nil {
			return err
		}
		missing := maps.Clone(first)
		maps.DeleteFunc(missing, func(id partitionID, _ commit) bool {
			position, ok := stored[id]
			return ok && position.metadata != heldMetadata
		})
		return storeStarts(ctx, s.session.Load().kafka, s.group, missing)
	})
}
