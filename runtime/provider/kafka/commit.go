package kafka

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
)

// commit stores the ledgers that have changed. The caller holds s.committing.
func (s *consumer) commit(ctx context.Context) error {
	positions := commits{}
	var changed []*partition
	s.mu.Lock()
	for id, p := range s.partitions {
		if p.dirty {
			progress := p.progress()
			positions[id], changed, p.dirty = progress.commit(s.metadataLimit), append(changed, p), false
		}
	}
	s.mu.Unlock()

	err := store(ctx, s.client.Load(), s.group, positions)
	if errors.Is(err, kerr.OffsetMetadataTooLarge) {
		s.metadataLimit /= 2
	}
	if err != nil {
		s.mu.Lock()
		for _, p := range changed {
			p.dirty = true
		}
		s.mu.Unlock()
		return err
	}
	if position, ok := positions[partitionID{topic: s.replays}]; ok && position.offset > s.trimmed {
		s.trimReplays(ctx, position.offset)
	}
	return nil
}

// trimReplays deletes the replays that are acked, which would otherwise stay for ever.
func (s *consumer) trimReplays(ctx context.Context, offset int64) {
	var before kadm.Offsets
	before.AddOffset(s.replays, 0, offset, -1)
	responses, err := s.conn.admin.DeleteRecords(ctx, before)
	if err = errors.Join(err, responses.Error()); err != nil {
		s.conn.log.Debug("kafka: deleting acked replays", "error", err)
	}
	s.trimmed = offset
}

// flush returns nil once every change so far is committed, or its partition is gone.
func (s *consumer) flush(ctx context.Context) error {
	if s.group == "" {
		return nil
	}
	passing := func(err error) bool {
		return s.life.Err() == nil && !isAny(err, kerr.GroupAuthorizationFailed, kerr.TopicAuthorizationFailed)
	}
	return retry(ctx, passing, func() error {
		s.committing.Lock()
		defer s.committing.Unlock()
		return s.commit(ctx)
	})
}

func (n *session) commitOften() {
	tick := time.NewTicker(commitInterval)
	defer tick.Stop()
	for {
		select {
		case <-n.ctx.Done():
			return
		case <-tick.C:
		}
		ctx, cancel := context.WithTimeout(n.ctx, n.timeout)
		n.committing.Lock()
		n.report(n.commit(ctx))
		n.committing.Unlock()
		cancel()
	}
}

// report logs the first of a run of failed commits. The caller holds n.committing.
func (n *session) report(err error) {
	failing := err != nil && !isRebalancing(err) && n.ctx.Err() == nil
	if failing && !n.failing {
		n.conn.warn("committing for group "+n.group, err)
	}
	n.failing = failing
}
