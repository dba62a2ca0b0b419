package kafka

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
)

// A crash repeats the messages that were acked since the last commit. So a busy
// consumer commits after commitAcks acks, and does not wait for the interval.
const (
	commitInterval = 200 * time.Millisecond
	commitAcks     = 64
	// commitPause bounds what commits cost the consumer and the coordinator.
	commitPause = 25 * time.Millisecond
)

// planCommit has the ledgers committed within a time. The caller holds s.mu.
func (s *consumer) planCommit(within time.Duration) {
	s.commitPlanned = true
	if s.group != "" {
		s.session.Load().commits.runBy(time.Now().Add(within))
	}
}

// commit stores the ledgers that have changed. The caller holds s.committing.
func (s *consumer) commit(ctx context.Context) error {
	positions := commits{}
	var changed []*partition
	s.mu.Lock()
	s.uncommittedAcks = 0
	s.commitPlanned = false
	for id, p := range s.partitions {
		if p.dirty {
			progress := p.progress()
			positions[id] = progress.commit(s.metadataLimit)
			changed = append(changed, p)
			p.dirty = false
		}
	}
	s.mu.Unlock()

	err := store(ctx, s.session.Load().kafka, s.group, positions)
	if errors.Is(err, kerr.OffsetMetadataTooLarge) {
		s.metadataLimit /= 2
	}
	if err != nil {
		s.mu.Lock()
		for _, p := range changed {
			p.markDirty()
		}
		s.mu.Unlock()
		return err
	}
	if position, ok := positions[partitionID{topic: s.replays}]; ok {
		s.trimReplays(ctx, position)
	}
	return nil
}

// trimReplays deletes the replays that are acked, which would otherwise stay for ever.
func (s *consumer) trimReplays(ctx context.Context, position commit) {
	acked := position.progress()
	if acked.offset <= 0 || acked.topic == s.trimmed.topic && acked.offset <= s.trimmed.offset {
		return
	}
	s.trimmed = acked
	// The request names the topic, so it would also delete the records of a successor.
	topics, err := s.conn.describe(ctx, s.replays)
	if err != nil || acked.topic.conflicts(topics[s.replays].id) {
		return
	}
	var before kadm.Offsets
	before.AddOffset(s.replays, 0, acked.offset, -1)
	responses, err := s.conn.admin.DeleteRecords(ctx, before)
	if err := errors.Join(err, responses.Error()); err != nil {
		s.conn.log.Debug("kafka: deleting acked replays", "error", err)
	}
}

// flush returns nil once every change so far is committed, or its partition is gone.
func (s *consumer) flush(ctx context.Context) error {
	if s.group == "" {
		return nil
	}
	temporary := func(err error) bool {
		return s.life.Err() == nil && !isAny(err, kerr.GroupAuthorizationFailed, kerr.TopicAuthorizationFailed)
	}
	return retry(ctx, temporary, func() error {
		s.committing.Lock()
		defer s.committing.Unlock()
		return s.commit(ctx)
	})
}

// commitChanges is the task that commits. A commit that fails plans the next.
func (n *session) commitChanges() {
	ctx, cancel := context.WithTimeout(n.ctx, n.timeout)
	defer cancel()
	n.committing.Lock()
	defer n.committing.Unlock()
	n.reportCommit(n.commit(ctx))
}

// reportCommit passes over the failures that a rebalance or the next commit puts right.
func (n *session) reportCommit(err error) {
	if !isRebalancing(err) && !errors.Is(err, kerr.OffsetMetadataTooLarge) {
		n.report(partCommit, err)
	}
}
