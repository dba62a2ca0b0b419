package kafka

import (
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/evgen-dev/evgen/runtime/provider"
)

type partitionID struct {
	topic string
	index int32
}

func (id partitionID) String() string {
	return fmt.Sprintf("topic %s, partition %d", id.topic, id.index)
}

type offsets map[partitionID]int64

// toClient is the form in which a client takes partitions to read.
func (o offsets) toClient() map[string]map[int32]kgo.Offset {
	out := map[string]map[int32]kgo.Offset{}
	for id, offset := range o {
		if out[id.topic] == nil {
			out[id.topic] = map[int32]kgo.Offset{}
		}
		out[id.topic][id.index] = clientOffset(offset)
	}
	return out
}

// clientOffset gives 0 for the beginning, which is right for a new topic. A partition whose
// offset the client has to look up misses the fetch that is open, and waits for its end.
func clientOffset(offset int64) kgo.Offset { return kgo.NewOffset().At(max(offset, 0)) }

// Kafka's stand-ins for a time or an offset.
const (
	latest   = -1
	earliest = -2
)

// readCommitted is the isolation level of a request.
const readCommitted = 1

// listOffsets returns each partition's first offset at or after a time in
// milliseconds, or -1. The end is that of the committed transactions.
func (c *conn) listOffsets(ctx context.Context, topics topicSet, time int64) (offsets, error) {
	listed := offsets{}
	if len(topics) == 0 {
		return listed, nil
	}
	var partitions []partitionID
	for name, info := range topics {
		for index := range int32(info.partitions) {
			partitions = append(partitions, partitionID{name, index})
		}
	}
	request := newOffsetsRequest(partitions, time)
	ctx, cancel := context.WithTimeout(ctx, failoverTimeout)
	defer cancel()
	return listed, retry(ctx, isTemporary, func() error {
		response, err := request.RequestWith(ctx, c.client)
		if err != nil {
			return err
		}
		for _, t := range response.Topics {
			for _, p := range t.Partitions {
				if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
					return fmt.Errorf("offsets of topic %s: %w", t.Topic, err)
				}
				listed[partitionID{t.Topic, p.Partition}] = p.Offset
			}
		}
		return nil
	})
}

func newOffsetsRequest(partitions []partitionID, time int64) *kmsg.ListOffsetsRequest {
	byTopic := map[string][]kmsg.ListOffsetsRequestTopicPartition{}
	for _, id := range partitions {
		p := kmsg.NewListOffsetsRequestTopicPartition()
		p.Partition = id.index
		p.Timestamp = time
		byTopic[id.topic] = append(byTopic[id.topic], p)
	}
	request := kmsg.NewPtrListOffsetsRequest()
	request.IsolationLevel = readCommitted
	for topic, partitions := range byTopic {
		request.Topics = append(request.Topics, kmsg.ListOffsetsRequestTopic{Topic: topic, Partitions: partitions})
	}
	return request
}

// extent is what some topics hold: each partition's first offset, and the one after its last.
type extent struct {
	first, end offsets
	topics     topicSet
}

func (c *conn) extent(ctx context.Context, topics topicSet) (e extent, err error) {
	e.topics = topics
	e.first, err = c.listOffsets(ctx, topics, earliest)
	if err != nil {
		return e, err
	}
	e.end, err = c.listOffsets(ctx, topics, latest)
	return e, err
}

// locate returns the part of topics that lies at or after start.
func (c *conn) locate(ctx context.Context, r *route, topics topicSet, start provider.Start) (extent, error) {
	e, err := c.extent(ctx, topics)
	if err != nil {
		return e, err
	}
	wanted := offsets{} // a partition that is left out starts at its end
	switch start.Policy {
	case provider.StartDefault, provider.StartAll:
		return e, nil
	case provider.StartNew:
	case provider.StartSequence:
		for id, end := range e.end {
			wanted[id] = int64(min(start.Sequence, uint64(end)))
		}
	case provider.StartTime:
		wanted, err = c.listOffsets(ctx, topics, max(start.Time.UnixMilli(), 0))
	case provider.StartLast, provider.StartLastPerSubject:
		wanted, err = c.lastOffsets(ctx, r, e, start.Policy == provider.StartLastPerSubject)
	default:
		err = fmt.Errorf("deliver policy %q: %w", start.Policy, provider.ErrUnsupported)
	}
	for id, end := range e.end {
		if offset, ok := wanted[id]; ok && offset >= 0 {
			e.first[id] = min(max(offset, e.first[id]), end)
		} else {
			e.first[id] = end
		}
	}
	return e, err
}

// lastOffsets finds the newest record of all, or of each topic. Partitions have
// no order between them but their timestamps, so records that tie all count.
func (c *conn) lastOffsets(ctx context.Context, r *route, e extent, perTopic bool) (offsets, error) {
	if perTopic && r.bound && len(r.address.Params()) > len(r.topics.Params()) {
		return nil, fmt.Errorf("deliver policy lastPerSubject where addresses share the topic %s: %w", r.topics, provider.ErrUnsupported)
	}
	lasts, err := c.lastRecords(ctx, r, e)
	subject := func(id partitionID) string {
		if perTopic {
			return id.topic
		}
		return ""
	}
	newest := map[string]int64{}
	for id, m := range lasts {
		newest[subject(id)] = max(newest[subject(id)], m.Time.UnixMilli())
	}
	found := offsets{}
	for id, m := range lasts {
		if m.Time.UnixMilli() >= newest[subject(id)] {
			found[id] = int64(m.Position.Sequence)
		}
	}
	return found, err
}

// lastRecords reads backwards in growing steps, since a partition may end in
// transaction markers, aborted records or those of other addresses.
func (c *conn) lastRecords(ctx context.Context, r *route, e extent) (map[partitionID]*provider.Incoming, error) {
	lasts := map[partitionID]*provider.Incoming{}
	for reach, searched := int64(16), int64(0); ; reach, searched = reach*16, reach {
		step := extent{first: offsets{}, end: offsets{}}
		for id, end := range e.end {
			if lasts[id] == nil && end-searched > e.first[id] {
				step.first[id] = max(end-reach, e.first[id])
				step.end[id] = end - searched
			}
		}
		if len(step.end) == 0 {
			return lasts, nil
		}
		for record, err := range c.scan(ctx, step) {
			if err != nil {
				return nil, err
			}
			m := new(provider.Incoming)
			r.read(m, record, nil)
			if r.includes(m) {
				lasts[partitionID{record.Topic, record.Partition}] = m
			}
		}
	}
}

// commit is a group's stored position in a partition.
type commit struct {
	offset   int64
	metadata string
}

type commits map[partitionID]commit

// committed returns what a group has stored for topics.
func (c *conn) committed(ctx context.Context, group string, topics topicSet) (commits, error) {
	ctx, cancel := context.WithTimeout(ctx, failoverTimeout)
	defer cancel()
	stored := commits{}
	return stored, retry(ctx, isTemporary, func() error {
		responses, err := c.admin.FetchOffsets(ctx, group)
		if errors.Is(err, kerr.GroupIDNotFound) {
			return nil
		}
		for name := range topics {
			for index, r := range responses[name] {
				err = errors.Join(err, r.Err)
				if r.At >= 0 {
					stored[partitionID{name, index}] = commit{r.At, r.Metadata}
				}
			}
		}
		if err != nil {
			return fmt.Errorf("offsets of group %s: %w", group, err)
		}
		return nil
	})
}

// store commits for a group: as a member if client is one, else from outside,
// which Kafka allows only while the group has no members.
func store(ctx context.Context, client *kgo.Client, group string, positions commits) error {
	if len(positions) == 0 {
		return nil
	}
	request := kmsg.NewPtrOffsetCommitRequest()
	request.Group = group
	request.MemberID, request.Generation = client.GroupMetadata()
	byTopic := map[string][]kmsg.OffsetCommitRequestTopicPartition{}
	for id, position := range positions {
		p := kmsg.NewOffsetCommitRequestTopicPartition()
		p.Partition = id.index
		p.Offset = position.offset
		p.Metadata = &position.metadata
		byTopic[id.topic] = append(byTopic[id.topic], p)
	}
	for topic, partitions := range byTopic {
		request.Topics = append(request.Topics, kmsg.OffsetCommitRequestTopic{Topic: topic, Partitions: partitions})
	}
	response, err := request.RequestWith(ctx, client)
	if err != nil {
		return fmt.Errorf("commit for group %s: %w", group, err)
	}
	for _, t := range response.Topics {
		for _, p := range t.Partitions {
			if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
				return fmt.Errorf("commit for group %s in topic %s: %w", group, t.Topic, err)
			}
		}
	}
	return nil
}

// isRebalancing reports whether a commit failed over who is in the group.
func isRebalancing(err error) bool {
	return isAny(err, kerr.UnknownMemberID, kerr.IllegalGeneration, kerr.RebalanceInProgress, kerr.StaleMemberEpoch, kerr.GroupIDNotFound)
}
