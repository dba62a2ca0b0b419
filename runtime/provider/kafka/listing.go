package kafka

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

func (c *conn) DeadLetters(ctx context.Context, q provider.DeadLetterQuery) iter.Seq2[*provider.DeadLetter, error] {
	return providerkit.Sequence(func(yield func(*provider.DeadLetter) bool) error {
		if err := c.deadLetters(ctx, q, yield); err != nil {
			return fmt.Errorf("kafka: list dead letters: %w", err)
		}
		return nil
	})
}

func (c *conn) deadLetters(ctx context.Context, q provider.DeadLetterQuery, yield func(*provider.DeadLetter) bool) error {
	if err := c.open(); err != nil {
		return err
	}
	topics, err := c.deadTopicsFor(ctx, q)
	if err != nil {
		return err
	}
	current, e, err := c.locateLetters(ctx, topics, q.ID)
	if err != nil {
		return err
	}
	var failures []error
	for _, sameChannel := range current.topicsByChannel() {
		// A message that failed before and after an upgrade has its letter in two topics.
		listed := map[string]bool{}
		open := func() ([]letterList, error) { return c.letterLists(ctx, e, current, sameChannel), nil }
		for l, err := range providerkit.Letters(q, open) {
			if err != nil {
				failures = append(failures, err)
				break
			}
			identity := l.Group + "\x00" + l.ID
			l.Locator = current.locate(sameChannel, l.ID)
			if !listed[identity] && !yield(l) {
				return nil
			}
			listed[identity] = true
		}
	}
	return errors.Join(failures...)
}

// noteOwnGroup records that a listing is incomplete without this group's letters.
func (c *conn) noteOwnGroup(s provider.Subscription) {
	topic := c.deadTopic(s.Channel, s.Group)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.letterTopics[topic] = struct{}{}
}

// deadTopicsFor returns the existing topics that can hold letters for q.
// Those of other services, which the user may not see, are left out.
func (c *conn) deadTopicsFor(ctx context.Context, q provider.DeadLetterQuery) (topicSet, error) {
	// With a group the names are known, which spares a list of all the cluster's topics.
	var names []string
	for _, channel := range q.Channels {
		if q.Group != "" {
			names = append(names, c.deadTopic(channel, q.Group), sharedDeadTopic(channel))
		}
	}
	slices.Sort(names)
	visible, _, err := c.lookUp(ctx, slices.Compact(names)...)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(visible, func(name string, _ topicInfo) bool { return !strings.HasPrefix(name, deadPrefix) })
	if len(q.Channels) == 0 {
		return visible, nil
	}
	topics := topicSet{}
	for _, channel := range q.Channels {
		if err := c.checkLettersVisible(ctx, channel, q.Group, visible); err != nil {
			return nil, err
		}
		for name, info := range visible {
			if holdsLettersOf(name, channel) {
				topics[name] = info
			}
		}
	}
	return topics, nil
}

// checkLettersVisible keeps letters that the user may not see from passing for
// none. Kafka leaves forbidden topics out of its list, so it asks by name for
// those of the group, or with no group for those of this application.
func (c *conn) checkLettersVisible(ctx context.Context, channel *provider.Channel, group string, visible topicSet) error {
	var expected []string
	if group != "" {
		expected = []string{c.deadTopic(channel, group)}
	} else {
		c.mu.Lock()
		expected = slices.Collect(maps.Keys(c.letterTopics))
		c.mu.Unlock()
		expected = slices.DeleteFunc(expected, func(name string) bool { return !holdsLettersOf(name, channel) })
	}
	if len(expected) == 0 && len(visible) == 0 {
		// The groups are not known. The right to the application's name shows that the list is truly empty.
		_, err := c.describe(ctx, c.deadTopic(channel, ""))
		if isForbidden(err) {
			return fmt.Errorf("the user may see no topic that begins with %q: %w", deadPrefix, kerr.TopicAuthorizationFailed)
		}
		return err
	}
	expected = slices.DeleteFunc(expected, func(name string) bool { return visible[name].partitions > 0 })
	if len(expected) == 0 {
		return nil
	}
	_, err := c.describe(ctx, expected...)
	if _, usesShared := visible[sharedDeadTopic(channel)]; usesShared && isForbidden(err) {
		c.log.Debug("kafka: listing only the dead letters in the shared topic", "error", err)
		return nil
	}
	return err
}

// letterOffsets has, for each topic, the offset of each letter that is not deleted, by its id.
type letterOffsets map[string]map[string]int64

// locateLetters returns the letters in topics, and the part of the topics that holds them.
func (c *conn) locateLetters(ctx context.Context, topics topicSet, onlyID string) (letterOffsets, extent, error) {
	current := letterOffsets{}
	e := extent{first: offsets{}, end: offsets{}}
	for topic, info := range topics {
		err := c.readLetterState(ctx, topic, info, func(state letterState) { current[topic] = maps.Clone(state.letters) })
		if err != nil {
			return nil, e, err
		}
		maps.DeleteFunc(current[topic], func(id string, _ int64) bool { return onlyID != "" && id != onlyID })
		stored := slices.Collect(maps.Values(current[topic]))
		if len(stored) == 0 {
			continue
		}
		if info.partitions == 1 {
			e.first[partitionID{topic: topic}] = slices.Min(stored)
			e.end[partitionID{topic: topic}] = slices.Max(stored) + 1
			continue
		}
		whole, err := c.extent(ctx, topicSet{topic: info})
		if err != nil {
			return nil, e, err
		}
		maps.Copy(e.first, whole.first)
		maps.Copy(e.end, whole.end)
	}
	return current, e, nil
}

// locate returns the one of topics that has a letter, or "" if several have.
func (index letterOffsets) locate(topics []string, id string) (found onlyTopic) {
	for _, topic := range topics {
		if _, ok := index[topic][id]; !ok {
			continue
		}
		if found != "" {
			return ""
		}
		found = onlyTopic(topic)
	}
	return found
}

// topicsByChannel groups the topics that have letters by the hash that ends their names.
func (index letterOffsets) topicsByChannel() [][]string {
	byHash := map[string][]string{}
	for topic, letters := range index {
		if len(letters) > 0 {
			hash := topic[strings.LastIndexByte(topic, '.'):]
			byHash[hash] = append(byHash[hash], topic)
		}
	}
	var groups [][]string
	for _, hash := range slices.Sorted(maps.Keys(byHash)) {
		groups = append(groups, byHash[hash])
	}
	return groups
}

type letterList = iter.Seq2[providerkit.StoredLetter, error]

// letterLists returns the indexed records of each topic.
func (c *conn) letterLists(ctx context.Context, e extent, index letterOffsets, topics []string) (lists []letterList) {
	for _, topic := range topics {
		lists = append(lists, providerkit.Sequence(func(yield func(providerkit.StoredLetter) bool) error {
			for r, err := range c.scan(ctx, e.of(topic)) {
				if err != nil {
					return err
				}
				if offset, ok := index[topic][string(r.Key)]; !ok || offset != r.Offset {
					continue
				}
				if !yield(providerkit.StoredLetter{Data: r.Value, Time: storedAt(r), Where: fmt.Sprintf("topic %s, offset %d", topic, r.Offset)}) {
					break
				}
			}
			return nil
		}))
	}
	return lists
}

// storedAt returns when a letter was stored, in Unix nanoseconds.
func storedAt(r *kgo.Record) int64 {
	for _, h := range r.Headers {
		if nanoseconds, err := strconv.ParseInt(string(h.Value), 10, 64); h.Key == storedAtHeader && err == nil {
			return nanoseconds
		}
	}
	return r.Timestamp.UnixNano()
}

// of returns the part of e that is in one topic.
func (e extent) of(topic string) extent {
	part := extent{first: maps.Clone(e.first), end: e.end}
	maps.DeleteFunc(part.first, func(id partitionID, _ int64) bool { return id.topic != topic })
	return part
}
