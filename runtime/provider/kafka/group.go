package kafka

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// brokerMinSession is the shortest session that a broker accepts by default.
	brokerMinSession = 6 * time.Second
	rebalanceTimeout = 15 * time.Second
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
		kgo.RebalanceTimeout(rebalanceTimeout),
		kgo.HeartbeatInterval(min(n.timeout/6, 500*time.Millisecond)),
		kgo.OnOffsetsFetched(n.assigned),
		kgo.AdjustFetchOffsetsFn(n.resume),
		kgo.OnPartitionsRevoked(n.revoked),
		kgo.OnPartitionsLost(func(context.Context, *kgo.Client, map[string][]int32) { n.dropAll() }),
		kgo.WithHooks(n),
	}
}

// assigned opens a ledger for each new partition, from its commit.
func (n *session) assigned(_ context.Context, _ *kgo.Client, response *kmsg.OffsetFetchResponse) error {
	for _, t := range response.Topics {
		for _, p := range t.Partitions {
			id, stored := partitionID{t.Topic, p.Partition}, commit{offset: p.Offset}
			if p.Metadata != nil {
				stored.metadata = *p.Metadata
			}
			if stored.offset < 0 || stored.metadata == heldMetadata {
				stored = commit{offset: n.firstOffset(id)}
			}
			n.mu.Lock()
			n.take(id, stored.progress())
			n.mu.Unlock()
		}
	}
	return nil
}

// resume has the client fetch from where the ledgers begin.
func (n *session) resume(_ context.Context, assigned map[string]map[int32]kgo.Offset) (map[string]map[int32]kgo.Offset, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for topic, partitions := range assigned {
		for index := range partitions {
			p := n.partitions[partitionID{topic, index}]
			if p == nil {
				return nil, errors.New("a partition was lost while its offset was read")
			}
			partitions[index] = kgo.NewOffset().At(p.next)
		}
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
			busy = busy || !p.ended && p.held > 0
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
	n.report(n.commit(ctx))
	each(func(p *partition) { delete(n.partitions, p.id) })
}

// dropAll ends every lease with no commit, as the partitions may have new holders.
func (s *consumer) dropAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, p := range s.partitions {
		p.release()
		delete(s.partitions, id)
	}
}

// The client learns that it is out of its group only once it reaches the broker
// again, and by then another instance may have been handling the same keys. So
// the session keeps the broker's clock itself, from the client's hooks.

// OnBrokerWrite allows for a join, during which the broker expects no heartbeat.
func (n *session) OnBrokerWrite(_ kgo.BrokerMetadata, key int16, _ int, _, _ time.Duration, err error) {
	if err == nil && kmsg.Key(key) == kmsg.JoinGroup {
		n.lapse.Reset(rebalanceTimeout + n.timeout)
	}
}

// OnBrokerE2E renews the leases whenever the coordinator has answered.
func (n *session) OnBrokerE2E(_ kgo.BrokerMetadata, key int16, e kgo.BrokerE2E) {
	switch key := kmsg.Key(key); {
	case key == kmsg.Heartbeat && e.Err() == nil:
		n.lapse.Reset(n.timeout - e.DurationE2E())
	case key == kmsg.JoinGroup, key == kmsg.SyncGroup && e.Err() == nil:
		n.lapse.Reset(n.timeout)
	}
}

func (n *session) lapsed() {
	n.mu.Lock()
	holds := len(n.partitions) > 0
	n.mu.Unlock()
	if holds {
		n.end(errors.New("the broker did not answer within the session timeout"))
	}
}

// OnGroupManageError ends a session whose timeout is refused. The client outlives other errors.
func (n *session) OnGroupManageError(err error) {
	if errors.Is(err, kerr.InvalidSessionTimeout) {
		n.end(err)
	}
}
