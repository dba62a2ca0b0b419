package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// How often a consumer asks about its topics.
const (
	// lookInterval is enough to find added partitions, and those that have no leader.
	lookInterval = 6 * time.Second
	// wildcardInterval is for a subscription to which any new topic may belong.
	wildcardInterval = 2 * time.Second
	// retryInterval holds while something is wrong.
	retryInterval = 500 * time.Millisecond
)

// errTopicDeleted ends a session whose offsets are those of a deleted topic.
var errTopicDeleted = errors.New("was deleted")

// watch adds topics and partitions as they appear, and reports on those that are read.
// It matches names itself, as no regular expression of the client's could be refreshed on demand.
func (n *session) watch() {
	if n.fetching.Err() != nil {
		return
	}
	if n.settled.Load() != noGeneration {
		n.connections.close(forSeed, 0)
	}
	err := n.refresh(n.fetching)
	n.report(partTopics, err)
	interval := lookInterval
	switch {
	case err != nil || n.health.isFailing():
		interval = retryInterval
	case n.route.isWildcard():
		interval = wildcardInterval
	}
	n.topicWatch.runBy(nextTick(interval))
}

func (n *session) refresh(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	topics, err := n.conn.topicsOf(ctx, &n.route, n.replays)
	if err != nil {
		return fmt.Errorf("look up %s: %w", n.route.topics, err)
	}
	for name, before := range n.topics {
		if topics[name].id.uuid != before.id.uuid {
			n.dropDeleted(ctx, name)
		}
	}
	if n.ctx.Err() != nil {
		return nil
	}
	n.consumeNew(topics)
	n.report(partFetch, n.health.check(topics, n.reads))
	n.findDeleted(ctx, topics)
	return n.checkTopics(ctx, topics)
}

// consumeNew has the client read the topics and partitions that it does not read yet, and follow their leaders.
func (n *session) consumeNew(topics topicSet) {
	var added []string
	partitions := offsets{}
	var changed, grown bool
	n.mu.Lock()
	isFetching := len(n.partitions) > 0
	for name, info := range topics {
		before := n.topics[name]
		if info.partitions < before.partitions {
			continue // this broker has not yet heard of the others
		}
		n.topics[name] = info
		changed = changed || !slices.Equal(info.leaders, before.leaders)
		if info.partitions == before.partitions {
			continue
		}
		added = append(added, name)
		if n.group != "" {
			grown = grown || before.partitions > 0
			continue // the group assigns the partitions
		}
		for index := before.partitions; index < info.partitions; index++ {
			id := partitionID{name, int32(index)}
			// The ledger is kept if the topic was never gone, and a broker had only not heard of it.
			if p := n.partitions[id]; p == nil || p.topic != info.id {
				n.take(id, n.firstCommit(id).progressIn(info.id))
			}
			partitions[id] = n.partitions[id].next
		}
	}
	n.mu.Unlock()
	switch {
	case len(added) == 0:
	case n.group == "":
		n.kafka.AddConsumePartitions(partitions.toClient())
	default:
		n.kafka.AddConsumeTopics(added...)
	}
	if changed {
		// A leader that is frozen does not tell the client that it has been replaced.
		n.kafka.ForceMetadataRefresh()
	}
	if changed && isFetching {
		n.hurryFetches()
	}
	if grown {
		// The group's leader may read other topics, and then does not watch this one.
		n.rejoin(n.settled.Load())
	}
}

// firstCommit stands in for the commit of a partition that has none.
func (s *consumer) firstCommit(id partitionID) commit {
	if first, ok := s.first[id]; ok {
		return first
	}
	return commit{offset: earliest}
}

// dropDeleted stops reading a deleted topic, so that one which takes its name is read from its beginning.
func (n *session) dropDeleted(ctx context.Context, topic string) {
	n.conn.forget(topic)
	if n.group == "" {
		n.kafka.PurgeTopicsFromClient(topic)
		n.mu.Lock()
		defer n.mu.Unlock()
		delete(n.topics, topic)
		return
	}

	// The acks for other topics are kept. The broker would refuse those for this one.
	n.mu.Lock()
	for id, p := range n.partitions {
		if id.topic == topic {
			p.release()
			delete(n.partitions, id)
		}
	}
	n.mu.Unlock()
	n.conn.warn("committing after topic "+topic+" was deleted", n.flush(ctx))
	n.end(fmt.Errorf("topic %s %w", topic, errTopicDeleted))
}

// noteReplaced acts on a fetch which shows that the client's topic is not the one that has the name.
// The client never takes up another id for a name.
func (n *session) noteReplaced(topic string) {
	if n.group == "" {
		n.topicWatch.runNow()
		return
	}
	n.end(fmt.Errorf("topic %s %w", topic, errTopicDeleted))
}
