package kafka

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// brokerMinSession is the shortest session that a broker accepts by default.
	brokerMinSession = 6 * time.Second
	// rebalanceAllowance is added to the session timeout to give the rebalance timeout.
	// A rebalance must not evict a silent member before that member's lease has ended.
	rebalanceAllowance = 10 * time.Second
	// revokeGrace is how long handlers may finish before their partition moves.
	revokeGrace = time.Second
)

// sessionTimeout stays well below a long ackWait, since a partition stands still until a dead holder's session ends.
func sessionTimeout(ackWait time.Duration) time.Duration {
	if ackWait <= 0 {
		return brokerMinSession
	}
	return min(max(ackWait, time.Second), max(ackWait/5, brokerMinSession), 5*time.Minute)
}

// longerTimeout is the next to try after a broker has refused one.
func longerTimeout(refused time.Duration) time.Duration {
	for _, timeout := range []time.Duration{brokerMinSession, 10 * time.Second, 30 * time.Second} {
		if timeout > refused {
			return timeout
		}
	}
	return 45 * time.Second // the Java client's default, which every cluster allows
}

func (n *session) groupOptions() []kgo.Opt {
	return []kgo.Opt{
		kgo.ConsumerGroup(n.group),
		kgo.DisableAutoCommit(),
		kgo.BlockRebalanceOnPoll(),
		kgo.SessionTimeout(n.timeout),
		kgo.RebalanceTimeout(n.timeout + rebalanceAllowance),
		kgo.HeartbeatInterval(n.timeout), // the longest allowed, since the session sends its own
		kgo.OnPartitionsAssigned(n.joined),
		kgo.OnOffsetsFetched(n.assigned),
		kgo.AdjustFetchOffsetsFn(n.resume),
		kgo.OnPartitionsRevoked(n.revoked),
		kgo.OnPartitionsLost(func(context.Context, *kgo.Client, map[string][]int32) { n.dropAll() }),
	}
}

// joined starts the lease. A member that gets new partitions is working only once it has their commits.
func (n *session) joined(_ context.Context, _ *kgo.Client, added map[string][]int32) {
	_, generation := n.kafka.GroupMetadata()
	n.settled.Store(generation)
	n.connections.close(forJoin, 0)
	// A leader assigns from its cache, and starts another rebalance if that was out of date.
	n.kafka.ForceMetadataRefresh()
	if err := n.confirmMembership(); err != nil {
		n.end(err)
	}
	if len(added) == 0 {
		n.report(partGroup, nil)
	}
}

// assigned opens a ledger for each new partition, from its commit.
func (n *session) assigned(_ context.Context, _ *kgo.Client, response *kmsg.OffsetFetchResponse) error {
	if n.ctx.Err() != nil {
		return context.Cause(n.ctx)
	}
	for _, t := range response.Topics {
		for _, p := range t.Partitions {
			id := partitionID{t.Topic, p.Partition}
			stored := commit{offset: p.Offset}
			if p.Metadata != nil {
				stored.metadata = *p.Metadata
			}
			if stored.offset < 0 || stored.metadata == heldMetadata {
				stored = n.firstCommit(id)
			}
			n.mu.Lock()
			n.take(id, stored.progressIn(n.topics[id.topic].id))
			n.mu.Unlock()
		}
	}
	n.report(partGroup, nil)
	n.signalWatch.runNow()
	return nil
}

// resume has the client fetch from where the ledgers begin.
func (n *session) resume(_ context.Context, assigned map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	added := 0
	for topic, partitions := range assigned {
		added += len(partitions)
		for index := range partitions {
			p := n.partitions[partitionID{topic, index}]
			if p == nil {
				return nil, errors.New("a partition was lost while its offset was read")
			}
			partitions[index] = clientOffset(p.next)
		}
	}
	if added < len(n.partitions) {
		n.hurryFetches()
	}
	return assigned, nil
}

// revoked hands partitions on. The group waits for it, so it gives handlers only a moment.
func (n *session) revoked(_ context.Context, _ *kgo.Client, topics map[string][]int32) {
	if len(topics) == 0 {
		return
	}
	each := func(do func(*partition)) {
		n.mu.Lock()
		defer n.mu.Unlock()
		for topic, indexes := range topics {
			for _, index := range indexes {
				if p := n.partitions[partitionID{topic, index}]; p != nil {
					do(p)
				}
			}
		}
	}
	for deadline := time.Now().Add(revokeGrace); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		busy := false
		each(func(p *partition) {
			p.leaving = true
			busy = busy || !p.ended && p.held.Len() > 0
		})
		if !busy {
			break
		}
	}
	each((*partition).release)

	ctx, cancel := context.WithTimeout(n.ctx, n.timeout/2)
	defer cancel()
	n.committing.Lock()
	defer n.committing.Unlock()
	n.reportCommit(n.commit(ctx))
	each(func(p *partition) { delete(n.partitions, p.id) })
}
