package mqtt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/evgen-dev/evgen/runtime/provider"
	"github.com/evgen-dev/evgen/runtime/provider/providerkit"
)

// entryFormat is the body of an index entry: the format's version, the time of storing and the number of parts.
const entryFormat = "evgen-dead-index/1 %d %d"

// letterTopics are those of one service's dead letters of one channel. A letter is cut
// into parts, which fit wherever its original did, and exists from the moment that its index entry does.
type letterTopics struct {
	// root starts the topics of the parts and the catalog, and index those of the entries.
	root, index string
	// depth is how many digits of a letter's key are topic levels, by which the index is read in pages.
	depth int
}

func (c *client) channelID(ch *provider.Channel) string {
	shape := providerkit.Shape(ch)
	return providerkit.Digest(c.root(shape) + shape)
}

func (c *client) letterTopics(s service, ch *provider.Channel) letterTopics {
	start := c.branch(deadBranch, s) + c.channelID(ch)
	if s == noService {
		return letterTopics{root: start + "/", index: start + "/index/", depth: 4}
	}
	// An entry's topic has eight levels, the most that AWS IoT allows.
	return letterTopics{root: start + "/", index: start + "-index/", depth: 3}
}

func (t letterTopics) entry(key string) string {
	return t.index + strings.Join(strings.Split(key[:t.depth], ""), "/") + "/" + key
}

func (t letterTopics) parts(key string) string { return t.root + "letter/" + key + "/" }

func (t letterTopics) part(key string, i int) string { return t.parts(key) + strconv.Itoa(i) }

// split cuts a letter's record into parts that the broker takes.
func (t letterTopics) split(record []byte, bodySize, maxPacket int) [][]byte {
	size := max(bodySize*3/4, len(record)/64, 1024)
	room := max(maxPacket-len(t.root)-128, 64)
	return slices.Collect(slices.Chunk(record, min(size, room)))
}

// join returns a letter's record from messages by topic. Parts that are missing are left out.
func (t letterTopics) join(e entry, messages map[string][]byte) []byte {
	var record []byte
	for i := range min(e.parts, len(messages)) {
		record = append(record, messages[t.part(e.key, i)]...)
	}
	return record
}

// entry is a letter in an index.
type entry struct {
	key      string
	storedAt int64
	parts    int
}

func decodeEntry(topic string, body []byte) (entry, error) {
	e := entry{key: topic[strings.LastIndexByte(topic, '/')+1:]}
	_, err := fmt.Sscanf(string(body), entryFormat, &e.storedAt, &e.parts)
	if err != nil || len(e.key) != digestLength {
		return e, fmt.Errorf("topic %s holds no index entry that this evgen can read", topic)
	}
	return e, nil
}

func (e entry) encode() []byte { return fmt.Appendf(nil, entryFormat, e.storedAt, e.parts) }

// storedLetter is an entry, and where its letter is.
type storedLetter struct {
	entry
	topics letterTopics
	// conn can read the parts. It is nil where messages holds them already.
	conn     *serviceConn
	messages map[string][]byte
}

// load returns nil for a letter that has been deleted since it was listed.
func (s storedLetter) load(ctx context.Context) (*provider.DeadLetter, error) {
	l, err := s.topics.decode(s.entry, s.messages)
	if s.conn == nil {
		return l, err
	}
	if err != nil {
		return retainedLetters{conn: s.conn, topics: s.topics}.load(ctx, s.entry)
	}
	l.Locator = location{topics: s.topics, entry: s.entry}
	return l, nil
}

// location is the [provider.DeadLetter.Locator] of a retained letter.
type location struct {
	topics letterTopics
	entry  entry
}

// listedAt returns the letter's entry, if a listing has found that under t.
func listedAt(l *provider.DeadLetter, t letterTopics) (entry, bool) {
	at, ok := l.Locator.(location)
	return at.entry, ok && at.topics == t && at.entry.key == providerkit.Digest(l.ID)
}

// letterStore keeps one service's letters of one channel.
type letterStore interface {
	// put does nothing if key is stored already.
	put(ctx context.Context, key string, parts [][]byte) error
	// list may return some letters together with an error.
	list(ctx context.Context) ([]storedLetter, error)
	remove(ctx context.Context, key string) (found bool, err error)
}

// letterStore picks the store that the broker can support.
func (c *client) letterStore(s *serviceConn, t letterTopics) letterStore {
	if s.retention == retainsNothing {
		return queuedLetters{client: c, topics: t}
	}
	return retainedLetters{conn: s, topics: t}
}

// onService runs f with a service's connection, and names what failed.
func (c *client) onService(ctx context.Context, name service, what string, f func(*serviceConn) error) error {
	s, err := c.service(ctx, name)
	if err == nil {
		err = f(s)
	}
	if err != nil {
		return fmt.Errorf("mqtt: %s: %w", what, err)
	}
	return nil
}

func (c *client) PutDeadLetter(ctx context.Context, ch *provider.Channel, l *provider.DeadLetter) error {
	record, err := l.MarshalBinary()
	if err != nil {
		return err
	}
	name := c.serviceOf(l.Group)
	c.services.addOwn(name)
	t := c.letterTopics(name, ch)
	return c.onService(ctx, name, "store dead letter", func(s *serviceConn) error {
		if err := c.addToDirectory(ctx, s, name, ch); err != nil {
			return err
		}
		return c.letterStore(s, t).put(ctx, providerkit.Digest(l.ID), t.split(record, len(l.Message.Body), s.maxPacket))
	})
}

func (c *client) DeadLetters(ctx context.Context, q provider.DeadLetterQuery) iter.Seq2[*provider.DeadLetter, error] {
	return func(yield func(*provider.DeadLetter, error) bool) {
		listed := map[string]bool{}
		for _, ch := range q.Channels {
			id := c.channelID(ch)
			if listed[id] {
				continue
			}
			listed[id] = true
			if !c.yieldLetters(ctx, ch, q, yield) {
				return
			}
		}
	}
}

// yieldLetters lists one channel's letters, and reports whether the caller wants more.
func (c *client) yieldLetters(ctx context.Context, ch *provider.Channel, q provider.DeadLetterQuery, yield func(*provider.DeadLetter, error) bool) bool {
	stored, listErr := c.findLetters(ctx, ch, q)
	slices.SortStableFunc(stored, func(a, b storedLetter) int {
		return cmp.Or(cmp.Compare(a.storedAt, b.storedAt), cmp.Compare(a.key, b.key))
	})
	seen := map[string]bool{}
	stored = slices.DeleteFunc(stored, func(s storedLetter) bool {
		repeated := seen[s.key]
		seen[s.key] = true
		return repeated || q.ID != "" && s.key != providerkit.Digest(q.ID)
	})
	for l, err := range loadAll(ctx, stored) {
		switch {
		case errors.As(err, new(damagedError)):
			if !yield(nil, fmt.Errorf("mqtt: %w", err)) {
				return false
			}
		case err != nil:
			return yield(nil, fmt.Errorf("mqtt: list dead letters: %w", err))
		case l != nil && q.Matches(l) && !yield(l, nil):
			return false
		}
	}
	return listErr == nil || yield(nil, fmt.Errorf("mqtt: list dead letters: %w", listErr))
}

// loadAll reads many letters at a time, since each reading costs several round trips.
// Their sizes are not known before, so it starts with few, and takes more while they are small.
func loadAll(ctx context.Context, stored []storedLetter) iter.Seq2[*provider.DeadLetter, error] {
	const fewest, most, smallReading = 8, 128, 1 << 20
	return func(yield func(*provider.DeadLetter, error) bool) {
		for count := fewest; len(stored) > 0; {
			some := stored[:min(count, len(stored))]
			stored = stored[len(some):]
			messages, err := readPartsOf(ctx, some)
			if err != nil {
				yield(nil, err)
				return
			}
			count = min(2*count, most)
			if totalSize(messages) > smallReading {
				count = fewest
			}
			for _, s := range some {
				if s.conn != nil {
					s.messages = messages
				}
				if !yield(s.load(ctx)) {
					return
				}
			}
		}
	}
}

func totalSize(messages map[string][]byte) int {
	size := 0
	for _, body := range messages {
		size += len(body)
	}
	return size
}

// damagedError is that of one letter that cannot be read. The others still can.
type damagedError struct{ error }

func (t letterTopics) decode(e entry, messages map[string][]byte) (*provider.DeadLetter, error) {
	l := new(provider.DeadLetter)
	if err := l.UnmarshalBinary(t.join(e, messages)); err != nil {
		return nil, damagedError{fmt.Errorf("topic %s: %w", t.parts(e.key), err)}
	}
	return l, nil
}

func (c *client) DeleteDeadLetter(ctx context.Context, ch *provider.Channel, l *provider.DeadLetter) error {
	name := c.serviceOf(l.Group)
	key := providerkit.Digest(l.ID)
	return c.onService(ctx, name, "delete dead letter "+l.ID, func(s *serviceConn) error {
		t := c.letterTopics(name, ch)
		if e, ok := listedAt(l, t); ok {
			return retainedLetters{conn: s, topics: t}.clear(ctx, e)
		}
		found, err := c.letterStore(s, t).remove(ctx, key)
		if err != nil || found || s.retention != retainsFully {
			return err
		}
		return c.deleteFormat1(ctx, s, name, ch, key)
	})
}

// deleteFormat1 removes a letter that was stored before topics had a level for the service, if the user can see it.
func (c *client) deleteFormat1(ctx context.Context, s *serviceConn, name service, ch *provider.Channel, key string) error {
	t := c.letterTopics(noService, ch)
	var stored []byte
	_, err := c.ifAllowed(ctx, name, func(trial *serviceConn) (err error) {
		stored, err = trial.retainedAt(ctx, t.entry(key))
		return err
	})
	if err != nil || stored == nil {
		return err
	}
	_, err = retainedLetters{conn: s, topics: t}.remove(ctx, key)
	return err
}
