package mqtt

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

const (
	// entryFormat is the body of an index entry: the format's version, the time of storing and the number of parts.
	entryFormat = "evgen-dead-index/1 %d %d"
	// indexDepth is how many digits of a letter's key are topic levels, by which the index is read in pages.
	indexDepth = 4
	// pageLimit is half of what Mosquitto queues for a client by default. A fuller page may be missing entries.
	pageLimit = 500
	// replayOverhead is what a replay's topic adds to the prefix and the address.
	replayOverhead = len("replay/") + 18 + len("/")
)

// letters is the topic under which a channel's dead letters are retained. A
// letter is cut into parts, which fit wherever its original did, and exists
// from the moment that its index entry does.
type letters string

func (c *client) lettersOf(ch *provider.Channel) letters {
	return letters(c.prefix + "dead/" + providerkit.Digest(c.root(providerkit.Shape(ch))+providerkit.Shape(ch)) + "/")
}

func (t letters) entry(key string) string {
	return string(t) + "index/" + strings.Join(strings.Split(key[:indexDepth], ""), "/") + "/" + key
}

func (t letters) parts(key string) string { return string(t) + "letter/" + key + "/" }

// onPublisher runs f on the publishing connection, and names what failed.
func (c *client) onPublisher(ctx context.Context, what string, f func(*publisher) error) error {
	p, err := c.publishers.Get(ctx)
	if err == nil {
		err = f(p)
	}
	if err != nil {
		return fmt.Errorf("mqtt: %s: %w", what, err)
	}
	return nil
}

// onOwnTopics is onPublisher for work under the prefix.
func (c *client) onOwnTopics(ctx context.Context, what string, f func(*publisher) error) error {
	return c.onPublisher(ctx, what, func(p *publisher) error {
		if err := c.checkAccess(ctx, p); err != nil {
			return err
		}
		return f(p)
	})
}

func (c *client) PutDeadLetter(ctx context.Context, ch *provider.Channel, l *provider.DeadLetter) error {
	record, err := l.MarshalBinary()
	if err != nil {
		return err
	}
	t, key := c.lettersOf(ch), providerkit.Digest(l.ID)
	return c.onOwnTopics(ctx, "store dead letter", func(p *publisher) error {
		if stored, err := p.retained(ctx, t.entry(key)); err != nil || len(stored) > 0 {
			return err
		}
		n := 0
		for part := range slices.Chunk(record, min(max(len(l.Message.Body)*3/4, len(record)/64, 1024), max(p.maxPacket-len(t)-128, 64))) {
			if err := p.retain(ctx, t.parts(key)+strconv.Itoa(n), part); err != nil {
				return err
			}
			n++
		}
		// A broker may ack what it does not keep: MQTT 3.1.1 cannot even refuse a publish.
		if stored, err := t.record(ctx, p, key, n); err != nil {
			return err
		} else if !bytes.Equal(stored, record) {
			return fmt.Errorf("the broker did not retain it under %s", t)
		}
		return p.retain(ctx, t.entry(key), fmt.Appendf(nil, entryFormat, time.Now().UnixNano(), n))
	})
}

func (t letters) record(ctx context.Context, p *publisher, key string, parts int) ([]byte, error) {
	found, err := p.retained(ctx, t.parts(key)+"+")
	var record []byte
	for i := range min(parts, len(found)) {
		record = append(record, found[t.parts(key)+strconv.Itoa(i)]...)
	}
	return record, err
}

type entry struct {
	key      string
	storedAt int64
	parts    int
}

// index returns the entries under a page of the index, which is empty for all of it.
func (t letters) index(ctx context.Context, p *publisher, page string) ([]entry, error) {
	found, err := p.retained(ctx, string(t)+"index/"+page+"#")
	if err != nil {
		return nil, err
	}
	var entries []entry
	if len(found) >= pageLimit && len(page) < 2*indexDepth {
		for digit := range 16 {
			more, err := t.index(ctx, p, fmt.Sprintf("%s%x/", page, digit))
			if err != nil {
				return nil, err
			}
			entries = append(entries, more...)
		}
		return entries, nil
	}
	for topic, body := range found {
		e := entry{key: topic[strings.LastIndexByte(topic, '/')+1:]}
		if _, err := fmt.Sscanf(string(body), entryFormat, &e.storedAt, &e.parts); err != nil {
			return nil, fmt.Errorf("topic %s holds no index entry that this evgen can read", topic)
		}
		entries = append(entries, e)
	}
	return entries, nil
}

// letter returns nil for one that has been deleted since the index was read.
func (t letters) letter(ctx context.Context, p *publisher, e entry) (*provider.DeadLetter, error) {
	record, err := t.record(ctx, p, e.key, e.parts)
	if err != nil {
		return nil, err
	}
	l := new(provider.DeadLetter)
	if err = l.UnmarshalBinary(record); err == nil {
		return l, nil
	}
	if stored, lookErr := p.retained(ctx, t.entry(e.key)); lookErr != nil || len(stored) == 0 {
		return nil, lookErr
	}
	return nil, fmt.Errorf("topic %s: %w", t.parts(e.key), err)
}

func (c *client) DeadLetters(ctx context.Context, q provider.DeadLetterQuery) iter.Seq2[*provider.DeadLetter, error] {
	return func(yield func(*provider.DeadLetter, error) bool) {
		listed := map[letters]bool{}
		for _, ch := range q.Channels {
			if t := c.lettersOf(ch); !listed[t] {
				if listed[t] = true; !c.list(ctx, t, q, yield) {
					return
				}
			}
		}
	}
}

func (c *client) list(ctx context.Context, t letters, q provider.DeadLetterQuery, yield func(*provider.DeadLetter, error) bool) bool {
	more := true
	err := c.onOwnTopics(ctx, "list dead letters", func(p *publisher) error {
		entries, err := t.index(ctx, p, "")
		if q.ID != "" {
			key := providerkit.Digest(q.ID)
			entries = slices.DeleteFunc(entries, func(e entry) bool { return e.key != key })
		}
		slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(cmp.Compare(a.storedAt, b.storedAt), cmp.Compare(a.key, b.key)) })
		for _, e := range entries {
			switch l, err := t.letter(ctx, p, e); {
			case err != nil && (ctx.Err() != nil || p.Context().Err() != nil):
				return err
			case err != nil:
				more = yield(nil, fmt.Errorf("mqtt: %w", err))
			case l != nil && q.Matches(l):
				more = yield(l, nil)
			}
			if !more {
				break
			}
		}
		return err
	})
	return more && (err == nil || yield(nil, err))
}

func (c *client) Replay(ctx context.Context, ch *provider.Channel, l *provider.DeadLetter) error {
	return c.onOwnTopics(ctx, "replay "+l.ID, func(p *publisher) error {
		if l.Group == "" {
			return fmt.Errorf("its consumer had no group: %w", provider.ErrUnsupported)
		}
		out := c.packetOf(&l.Message)
		out.Address = c.replayTopic(groupID(c.root(cmp.Or(ch.Address, l.Subscription))+l.Subscription, l.Group)) + l.Message.Address
		wait, err := p.start(ctx, &out)
		if err == nil {
			err = wait(ctx)
		}
		if errors.Is(err, errNobody) {
			return fmt.Errorf("the broker has no session of group %s: start its consumer first", l.Group)
		}
		return err
	})
}

func (c *client) replayTopic(group string) string { return c.prefix + "replay/" + group + "/" }

func (c *client) DeleteDeadLetter(ctx context.Context, ch *provider.Channel, l *provider.DeadLetter) error {
	t, key := c.lettersOf(ch), providerkit.Digest(l.ID)
	return c.onOwnTopics(ctx, "delete dead letter "+l.ID, func(p *publisher) error {
		parts, err := p.retained(ctx, t.parts(key)+"+")
		for _, topic := range slices.AppendSeq([]string{t.entry(key)}, maps.Keys(parts)) {
			if err == nil {
				err = p.retain(ctx, topic, nil)
			}
		}
		return err
	})
}
