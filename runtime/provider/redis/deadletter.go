package redis

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"

	goredis "github.com/redis/go-redis/v9"

	"github.com/evgen-dev/evgen/runtime/provider"
)

// letterPage is how many letters of one group a listing holds at a time.
const letterPage = 32

// PutDeadLetter implements [provider.DeadLetterStore].
func (p *connection) PutDeadLetter(ctx context.Context, c *provider.Channel, l *provider.DeadLetter) error {
	stream, err := p.storedStream(ctx, c, l.Subscription)
	if err != nil {
		return err
	}
	data, err := l.MarshalBinary()
	if err != nil {
		return err
	}
	keys := []string{lettersKey(l.Group, stream), letterOrderKey(l.Group, stream), letterGroupsKey(stream)}
	return atKey(keys[0], putLetterScript.Run(ctx, p.client, keys, l.Group, l.ID, data).Err())
}

// Replay implements [provider.DeadLetterStore].
func (p *connection) Replay(ctx context.Context, c *provider.Channel, l *provider.DeadLetter) error {
	if c.Transient || l.Group == "" {
		return fmt.Errorf("dead letter %s has no durable group to replay it to: %w", l.ID, provider.ErrUnsupported)
	}
	data, err := l.MarshalBinary()
	if err != nil {
		return err
	}
	key := nameGroup(l.Group, l.Subscription).replaysKey()
	return atKey(key, p.client.XAdd(ctx, &goredis.XAddArgs{Stream: key, Values: []any{letterField, data}}).Err())
}

// DeleteDeadLetter implements [provider.DeadLetterStore].
func (p *connection) DeleteDeadLetter(ctx context.Context, c *provider.Channel, l *provider.DeadLetter) error {
	if c.Transient {
		return nil
	}
	stream, err := p.existingStream(ctx, c, l.Subscription)
	if err != nil {
		return err
	}
	keys := []string{lettersKey(l.Group, stream), letterOrderKey(l.Group, stream)}
	return atKey(keys[0], deleteLetterScript.Run(ctx, p.client, keys, l.ID).Err())
}

// atKey adds the key to an error, since the server's refusals do not name it.
func atKey(key string, err error) error {
	if err != nil {
		return fmt.Errorf("redis: %s: %w", key, err)
	}
	return nil
}

// DeadLetters implements [provider.DeadLetterStore]. It merges the lists of the groups by time.
func (p *connection) DeadLetters(ctx context.Context, q provider.DeadLetterQuery) iter.Seq2[*provider.DeadLetter, error] {
	return func(yield func(*provider.DeadLetter, error) bool) {
		lists, err := p.openLists(ctx, q)
		for err == nil {
			lists = slices.DeleteFunc(lists, func(l *letterList) bool { return len(l.page) == 0 })
			if len(lists) == 0 {
				return
			}
			oldest := slices.MinFunc(lists, func(a, b *letterList) int { return cmp.Compare(a.page[0].score, b.page[0].score) })
			if letter := oldest.page[0].letter; q.Matches(letter) && !yield(letter, nil) {
				return
			}
			oldest.page = oldest.page[1:]
			err = oldest.fill(ctx, p.client)
		}
		yield(nil, err)
	}
}

func (p *connection) openLists(ctx context.Context, q provider.DeadLetterQuery) ([]*letterList, error) {
	var lists []*letterList
	opened := map[string]bool{}
	for _, c := range q.Channels {
		if c.Transient {
			continue
		}
		streams, err := p.letterStreams(ctx, c)
		if err != nil {
			return nil, err
		}
		for _, stream := range streams {
			if opened[stream] {
				continue
			}
			opened[stream] = true
			groups := []string{q.Group}
			if q.Group == "" {
				groups, err = p.client.SMembers(ctx, letterGroupsKey(stream)).Result()
				if err != nil {
					return nil, atKey(letterGroupsKey(stream), err)
				}
			}
			for _, group := range groups {
				lists = append(lists, &letterList{letters: lettersKey(group, stream), order: letterOrderKey(group, stream)})
			}
		}
	}
	for _, list := range lists {
		if err := list.open(ctx, p.client, q.ID); err != nil {
			return nil, err
		}
	}
	return lists, nil
}

// letterStreams returns the streams that a channel's letters can have come from. For one with no address, that is any.
func (p *connection) letterStreams(ctx context.Context, c *provider.Channel) ([]string, error) {
	if c.Address != "" {
		stream, err := p.existingStream(ctx, c, "")
		return []string{stream}, err
	}
	index, err := readIndex(ctx, p.client)
	var streams []string
	for _, record := range index {
		streams = append(streams, record.Stream)
	}
	return streams, err
}

// letterList reads the letters of one group and stream, oldest first.
type letterList struct {
	letters, order string
	// The scores from next to last are yet to be read.
	next, last int64
	page       []scoredLetter
}

type scoredLetter struct {
	score  int64
	letter *provider.DeadLetter
}

// open limits the list to what is stored now, or to the letter with the ID.
func (l *letterList) open(ctx context.Context, client *goredis.Client, id string) error {
	if id != "" {
		scores, err := client.ZMScore(ctx, l.order, id).Result()
		if err != nil {
			return atKey(l.order, err)
		}
		l.next = int64(scores[0])
		l.last = l.next
		return l.fill(ctx, client)
	}
	newest, err := client.ZRangeWithScores(ctx, l.order, -1, -1).Result()
	if err != nil || len(newest) == 0 {
		return atKey(l.order, err)
	}
	l.last = int64(newest[0].Score)
	return l.fill(ctx, client)
}

// fill reads the next page if this one is used up. At the end it leaves the page empty.
func (l *letterList) fill(ctx context.Context, client *goredis.Client) error {
	for len(l.page) == 0 && l.next <= l.last {
		span := goredis.ZRangeArgs{Key: l.order, Start: l.next, Stop: l.last, ByScore: true, Count: letterPage}
		members, err := client.ZRangeArgsWithScores(ctx, span).Result()
		if err != nil || len(members) == 0 {
			return atKey(l.order, err)
		}
		var ids []string
		for _, member := range members {
			ids = append(ids, fmt.Sprint(member.Member))
			l.next = int64(member.Score) + 1
		}
		values, err := client.HMGet(ctx, l.letters, ids...).Result()
		if err != nil {
			return atKey(l.letters, err)
		}
		for i, value := range values {
			data, stored := value.(string)
			if !stored {
				continue // it was deleted meanwhile
			}
			letter := new(provider.DeadLetter)
			if err := letter.UnmarshalBinary([]byte(data)); err != nil {
				return atKey(l.letters+", field "+ids[i], err)
			}
			l.page = append(l.page, scoredLetter{int64(members[i].Score), letter})
		}
	}
	return nil
}
