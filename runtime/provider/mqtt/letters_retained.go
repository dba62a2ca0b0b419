package mqtt

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/evgen-dev/evgen/runtime/provider"
)

const (
	// pageLimit is half of what Mosquitto queues for a client by default. A fuller page may be missing entries.
	pageLimit = 500
	// maxParts is far more than a letter has. It bounds the work that a damaged entry can cause.
	maxParts  = 1 << 16
	hexDigits = "0123456789abcdef"
)

// retainedLetters keeps letters as retained messages. Where a wildcard gets
// none of those, a catalog lists the keys, in a set for each first digit.
type retainedLetters struct {
	conn   *serviceConn
	topics letterTopics
}

func (r retainedLetters) catalog(digit byte) string {
	return r.topics.root + "catalog/" + string(digit)
}

// catalogCopies returns the topics that each hold the set. A writer that is killed between overwriting
// another's addition and repairing it damages one copy only, since it writes them in turn.
func (r retainedLetters) catalogCopies(digit byte) []string {
	return []string{r.catalog(digit), r.catalog(digit) + "-copy"}
}

func (r retainedLetters) updateCatalog(ctx context.Context, key string, present bool) error {
	for _, topic := range r.catalogCopies(key[0]) {
		if err := r.conn.updateSet(ctx, topic, key, present); err != nil {
			return err
		}
	}
	return nil
}

func (r retainedLetters) put(ctx context.Context, key string, parts [][]byte) error {
	stored, err := r.conn.retainedAt(ctx, r.topics.entry(key))
	if err == nil && stored == nil {
		err = r.write(ctx, key, parts)
	}
	if err != nil || r.conn.retention == retainsFully {
		return err
	}
	return r.updateCatalog(ctx, key, true)
}

// write reads back what it has written. A broker may ack what it does not keep: MQTT 3.1.1 cannot even refuse a publish.
func (r retainedLetters) write(ctx context.Context, key string, parts [][]byte) error {
	e := entry{key: key, storedAt: time.Now().UnixNano(), parts: len(parts)}
	writes := make([]*packet, len(parts))
	for i, part := range parts {
		writes[i] = newPacket(r.topics.part(key, i), part, true)
	}
	if err := r.conn.publishAll(ctx, writes); err != nil {
		return err
	}
	stored, err := r.readParts(ctx, e)
	if err != nil {
		return err
	}
	if !bytes.Equal(r.topics.join(e, stored), slices.Concat(parts...)) {
		return r.notRetained()
	}
	if err := r.conn.retain(ctx, r.topics.entry(key), e.encode()); err != nil {
		return err
	}
	body, err := r.conn.retainedAt(ctx, r.topics.entry(key))
	if err == nil && body == nil {
		return r.notRetained()
	}
	return err
}

func (r retainedLetters) notRetained() error {
	return fmt.Errorf("the broker did not retain it under %s", r.topics.root)
}

func (t letterTopics) allParts(e entry) []string {
	var topics []string
	for i := range min(e.parts, maxParts) {
		topics = append(topics, t.part(e.key, i))
	}
	return topics
}

func (r retainedLetters) readParts(ctx context.Context, e entry) (map[string][]byte, error) {
	return r.conn.retainedAtEach(ctx, r.topics.allParts(e))
}

// readPartsOf reads the parts of several letters at once. Any connection will do, since all are one user's.
func readPartsOf(ctx context.Context, letters []storedLetter) (map[string][]byte, error) {
	var conn *serviceConn
	var topics []string
	for _, s := range letters {
		if s.conn != nil {
			conn = s.conn
			topics = append(topics, s.topics.allParts(s.entry)...)
		}
	}
	if conn == nil {
		return nil, nil
	}
	return conn.retainedAtEach(ctx, topics)
}

// readIndex returns the entries under a page of the index, by topic. The empty page is all of it.
func readIndex(ctx context.Context, s *serviceConn, t letterTopics, page string) (map[string][]byte, error) {
	found, err := s.retained(ctx, t.index+page+"#")
	if err != nil || len(found) < pageLimit || len(page) == 2*t.depth {
		return found, err
	}
	for _, digit := range hexDigits {
		more, err := readIndex(ctx, s, t, page+string(digit)+"/")
		if err != nil {
			return nil, err
		}
		maps.Copy(found, more)
	}
	return found, nil
}

// readCatalog is readIndex for a broker whose wildcards get no retained message.
func (r retainedLetters) readCatalog(ctx context.Context) (map[string][]byte, error) {
	var topics []string
	for _, digit := range []byte(hexDigits) {
		topics = append(topics, r.catalogCopies(digit)...)
	}
	pages, err := r.conn.retainedAtEach(ctx, topics)
	if err != nil {
		return nil, err
	}
	var entries []string
	for topic, page := range pages {
		for _, key := range decodeSet(page) {
			if len(key) != digestLength {
				return nil, fmt.Errorf("topic %s holds no catalog that this evgen can read", topic)
			}
			entries = append(entries, r.topics.entry(key))
		}
	}
	slices.Sort(entries)
	return r.conn.retainedAtEach(ctx, slices.Compact(entries))
}

func (r retainedLetters) readEntries(ctx context.Context) (map[string][]byte, error) {
	if r.conn.retention == retainsFully {
		return readIndex(ctx, r.conn, r.topics, "")
	}
	return r.readCatalog(ctx)
}

func (r retainedLetters) list(ctx context.Context) ([]storedLetter, error) {
	index, err := r.readEntries(ctx)
	if err != nil {
		return nil, err
	}
	var letters []storedLetter
	for topic, body := range index {
		e, err := decodeEntry(topic, body)
		if err != nil {
			return nil, err
		}
		letters = append(letters, r.stored(e))
	}
	return letters, nil
}

func (r retainedLetters) stored(e entry) storedLetter {
	return storedLetter{entry: e, topics: r.topics, conn: r.conn}
}

// load reads one letter. It returns nil if that has been deleted.
func (r retainedLetters) load(ctx context.Context, e entry) (*provider.DeadLetter, error) {
	parts, err := r.readParts(ctx, e)
	if err != nil {
		return nil, err
	}
	l, damage := r.topics.decode(e, parts)
	if damage == nil {
		return l, nil
	}
	body, err := r.conn.retainedAt(ctx, r.topics.entry(e.key))
	if err != nil || body == nil {
		return nil, err
	}
	return nil, damage
}

func (r retainedLetters) remove(ctx context.Context, key string) (found bool, err error) {
	topic := r.topics.entry(key)
	body, err := r.conn.retainedAt(ctx, topic)
	if err != nil || body == nil {
		return false, err
	}
	e, err := decodeEntry(topic, body)
	if err != nil {
		return true, err
	}
	return true, r.clear(ctx, e)
}

func (r retainedLetters) clear(ctx context.Context, e entry) error {
	key := e.key
	topic := r.topics.entry(key)
	// The entry goes first, so that nobody lists a letter with parts missing.
	if err := r.conn.retain(ctx, topic, nil); err != nil {
		return err
	}
	if !r.conn.refusesAloud {
		body, err := r.conn.retainedAt(ctx, topic)
		if err != nil {
			return err
		}
		if body != nil {
			return fmt.Errorf("the broker did not clear %s: this user may not write it", topic)
		}
	}
	var clears []*packet
	for _, part := range r.topics.allParts(e) {
		clears = append(clears, newPacket(part, nil, true))
	}
	if err := r.conn.publishAll(ctx, clears); err != nil {
		return err
	}
	if r.conn.retention == retainsFully {
		return nil
	}
	return r.updateCatalog(ctx, key, false)
}
