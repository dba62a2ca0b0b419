package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// dropExhausted takes out of unread each partition that has no record left
// before its end. Compaction and retention remove records and leave the end where
// it was, and the client is silent about a fetch that brings nothing.
func (c *conn) dropExhausted(ctx context.Context, e extent, unread offsets) error {
	for id, offset := range unread {
		left, err := c.hasRecord(ctx, id, offset, e.end[id])
		if err != nil && !isTemporary(err) || isMissing(err) {
			return fmt.Errorf("topic %s: %w", id.topic, err)
		}
		if err == nil && !left {
			delete(unread, id)
		}
	}
	return nil
}

// hasRecord asks a partition's leader whether it holds a record from offset on and before end.
func (c *conn) hasRecord(ctx context.Context, id partitionID, offset, end int64) (bool, error) {
	topics, err := c.admin.ListTopics(ctx, id.topic)
	if err = errors.Join(err, topics.Error()); err != nil {
		return false, err
	}
	topic := topics[id.topic]
	first, err := c.listOffsets(ctx, topicSet{id.topic: {partitions: len(topic.Partitions)}}, earliest)
	if err != nil {
		return false, err
	}
	if topic.Partitions[id.index].Leader < 0 {
		return false, kerr.LeaderNotAvailable
	}
	leader := c.client.Broker(int(topic.Partitions[id.index].Leader))
	for offset = max(offset, first[id]); offset < end; {
		p := kmsg.NewFetchRequestTopicPartition()
		p.Partition = id.index
		p.FetchOffset = offset
		p.PartitionMaxBytes = 1 << 20
		request := kmsg.NewPtrFetchRequest()
		request.IsolationLevel = readCommitted
		request.Topics = []kmsg.FetchRequestTopic{{Topic: id.topic, TopicID: topic.ID, Partitions: []kmsg.FetchRequestTopicPartition{p}}}
		response, err := request.RequestWith(ctx, leader)
		if err != nil {
			return false, err
		}
		if len(response.Topics) != 1 || len(response.Topics[0].Partitions) != 1 {
			return true, kerr.ErrorForCode(response.ErrorCode)
		}
		fetched, next := kgo.ProcessFetchPartition(kgo.ProcessFetchPartitionOpts{
			Offset: offset, IsolationLevel: kgo.ReadCommitted(), Topic: id.topic, Partition: id.index,
		}, &response.Topics[0].Partitions[0], kgo.DefaultDecompressor(), nil)
		if fetched.Err != nil || len(fetched.Records) > 0 {
			return len(fetched.Records) > 0 && fetched.Records[0].Offset < end, fetched.Err
		}
		if next <= offset {
			break
		}
		offset = next
	}
	return false, nil
}
