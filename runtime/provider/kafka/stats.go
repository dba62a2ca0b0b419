package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/evgen-dev/evgen/runtime/provider"
)

func (c *conn) ChannelStats(ctx context.Context, channel *provider.Channel) (provider.ChannelStats, error) {
	r, err := newRoute(channel, channel.Template())
	err = errors.Join(err, c.open())
	var e extent
	if err == nil {
		e, err = c.channelExtent(ctx, &r, provider.Start{})
	}
	if err != nil {
		return provider.ChannelStats{}, fmt.Errorf("kafka: measure channel %s: %w", channel.Name, err)
	}
	stats := provider.ChannelStats{Resource: r.topics.String(), Bytes: c.size(ctx, e.end)}
	for id, end := range e.end {
		stats.Messages += uint64(max(end-e.first[id], 0))
		stats.LastSequence = max(stats.LastSequence, uint64(max(end-1, 0)))
	}
	return stats, nil
}

// size counts one replica of each partition. It is zero for a user who may not describe the cluster.
func (c *conn) size(ctx context.Context, partitions offsets) (total uint64) {
	var set kadm.TopicsSet
	for id := range partitions {
		set.Add(id.topic, id.index)
	}
	if set == nil {
		return 0
	}
	brokers, err := c.admin.DescribeAllLogDirs(ctx, set)
	if err != nil {
		return 0
	}
	sizes := map[partitionID]int64{}
	for _, dirs := range brokers {
		dirs.EachPartition(func(p kadm.DescribedLogDirPartition) {
			id := partitionID{p.Topic, p.Partition}
			sizes[id] = max(sizes[id], p.Size)
		})
	}
	for id := range partitions {
		total += uint64(sizes[id])
	}
	return total
}

func (c *conn) Lag(ctx context.Context, s provider.Subscription) (uint64, error) {
	r, err := newRoute(s.Channel, s.Address)
	if err := errors.Join(err, c.open()); err != nil || s.Group == "" {
		return 0, err
	}
	group := r.groupID(s.Group)
	replays := replayTopic(s.Channel, s.Group, s.Address.String())
	e, stored, err := c.survey(ctx, &r, group, replays, provider.Start{})
	if err == nil && len(stored) == 0 && s.Start.Policy != provider.StartDefault {
		e, stored, err = c.survey(ctx, &r, group, replays, s.Start)
	}
	if err != nil {
		return 0, fmt.Errorf("kafka: lag of group %s: %w", group, err)
	}
	var lag int64
	for id, end := range e.end {
		p := stored[id].progressIn(e.topics[id.topic].id)
		if p.offset < e.first[id] {
			p = progress{offset: e.first[id]}
		}
		lag += max(end-p.offset-p.acked(), 0)
	}
	return uint64(lag), nil
}
