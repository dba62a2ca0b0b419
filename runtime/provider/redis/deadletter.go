package redis

import (
	"context"
	"errors"
	"fmt"
	"iter"

	goredis "github.com/redis/go-redis/v9"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// letterPage is how many letters of one group a listing holds at a time.
const letterPage = 32

var putLetterScript = scriptText("put_letter")

func (p *connection) PutDeadLetter(ctx context.Context, c *provider.Channel, l *provider.DeadLetter) error {
	stream, err := p.streamOf(ctx, c)
	if err != nil {
		return err
	}
	data, err := l.MarshalBinary()
	if err != nil {
		return err
	}
	letters, order := letterKeys(l.Group, stream)
	put := goredis.NewCmd(ctx, "eval", putLetterScript, 3, letters, order, letterGroupsKey(stream), l.Group, l.ID, data)
	return atKey(letters, p.changeLetters(ctx, put))
}

func (p *connection) Replay(ctx context.Context, c *provider.Channel, l *provider.DeadLetter) error {
	command, err := replayCommand(c, l)
	if err != nil {
		return err
	}
	return atKey("the replays of group "+l.Group, p.changeLetters(ctx, goredis.NewCmd(ctx, command...)))
}

func (p *connection) ReplayBatch(ctx context.Context, c *provider.Channel, letters []*provider.DeadLetter) (errs []error) {
	for _, result := range p.send(ctx, len(letters), func(i int) ([]any, error) { return replayCommand(c, letters[i]) }) {
		errs = append(errs, result.Err)
	}
	return errs
}

func replayCommand(c *provider.Channel, l *provider.DeadLetter) ([]any, error) {
	if c.Transient || l.Group == "" {
		return nil, fmt.Errorf("dead letter %s has no durable group to replay it to: %w", l.ID, provider.ErrUnsupported)
	}
	data, err := l.MarshalBinary()
	return []any{"xadd", groupKey(nameGroup(l.Group, l.Subscription), "replays"), "*", letterField, data}, err
}

// DeleteDeadLetter uses no transaction, which a full server would refuse. Listings pass over an ID whose letter is gone.
func (p *connection) DeleteDeadLetter(ctx context.Context, c *provider.Channel, l *provider.DeadLetter) error {
	stream, err := p.streamOf(ctx, c)
	if err != nil {
		return err
	}
	letters, order := letterKeys(l.Group, stream)
	return atKey(letters, p.changeLetters(ctx, goredis.NewCmd(ctx, "hdel", letters, l.ID), goredis.NewCmd(ctx, "zrem", order, l.ID)))
}

// changeLetters sends commands in one pipeline with those of concurrent callers, and returns the first one's error.
func (p *connection) changeLetters(ctx context.Context, commands ...goredis.Cmder) error {
	p.letterChanges.Add(commands...)
	if err := providerkit.Await(ctx, p.letterChanges.Flush); err != nil {
		return err
	}
	return commands[0].Err()
}

// atKey adds the key to an error, since the server's refusals do not name it.
func atKey(key string, err error) error {
	if err != nil {
		return fmt.Errorf("redis: %s: %w", key, err)
	}
	return nil
}

// ignoreNil drops the error by which the client says that it has found nothing.
func ignoreNil(err error) error {
	if errors.Is(err, goredis.Nil) {
		return nil
	}
	return err
}

func (p *connection) DeadLetters(ctx context.Context, q provider.DeadLetterQuery) iter.Seq2[*provider.DeadLetter, error] {
	return providerkit.Letters(q, func() ([]letterList, error) { return p.letterLists(ctx, q) })
}

type letterList = iter.Seq2[providerkit.StoredLetter, error]

// letterLists returns a list for each group and stream that q may select.
func (p *connection) letterLists(ctx context.Context, q provider.DeadLetterQuery) (lists []letterList, err error) {
	listed := map[string]bool{}
	for _, c := range (provider.Topology{Channels: q.Channels}).Durable().Channels {
		stream, err := p.streamOf(ctx, c)
		if err != nil {
			return nil, err
		}
		groups := []string{q.Group}
		if q.Group == "" {
			groups, err = p.client.SMembers(ctx, letterGroupsKey(stream)).Result()
		}
		if err != nil {
			return nil, atKey(letterGroupsKey(stream), err)
		}
		for _, group := range groups {
			if letters, order := letterKeys(group, stream); !listed[letters] {
				listed[letters] = true
				lists = append(lists, providerkit.Sequence(func(yield func(providerkit.StoredLetter) bool) error {
					return atKey(letters, p.listLetters(ctx, letters, order, yield))
				}))
			}
		}
	}
	return lists, nil
}

// listLetters yields what one hash of letters holds now, oldest first.
func (p *connection) listLetters(ctx context.Context, letters, order string, yield func(providerkit.StoredLetter) bool) error {
	newest, err := p.client.ZRangeWithScores(ctx, order, -1, -1).Result()
	if err != nil || len(newest) == 0 {
		return err
	}
	span := goredis.ZRangeArgs{Key: order, Start: 0, Stop: newest[0].Score, ByScore: true, Count: letterPage}
	for {
		page, err := p.client.ZRangeArgsWithScores(ctx, span).Result()
		if err != nil || len(page) == 0 {
			return err
		}
		var ids []string
		for _, z := range page {
			ids = append(ids, fmt.Sprint(z.Member))
			span.Start = z.Score + 1
		}
		values, err := p.client.HMGet(ctx, letters, ids...).Result()
		if err != nil {
			return err
		}
		for i, value := range values {
			data, stored := value.(string) // it may have been deleted meanwhile
			if stored && !yield(providerkit.StoredLetter{Data: []byte(data), Time: int64(page[i].Score), Where: letters + ", field " + ids[i]}) {
				return nil
			}
		}
	}
}
